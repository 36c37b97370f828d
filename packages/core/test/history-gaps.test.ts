import { describe, expect, test } from "vitest";
import { nextTurn, until } from "../../../test-support/waiting.ts";
import { queue } from "./harness.ts";
import {
  A,
  ALL,
  B,
  caughtUp,
  DURABLE,
  FIRST,
  follow,
  HOUR,
  keeping,
  missedIn,
  numbers,
  read,
  start,
  withGaps,
} from "./history-support.ts";

const FROM_START = { kind: "offset", offset: 0 };
const REQUEST = { subscription: DURABLE, from: FROM_START };

test("a reader from the first message is told what it misses of a topic that it has not come to yet", async () => {
  const { broker, sender } = await start({ maxMessages: 5000, perTopic: true });
  await sender.sendAll(A, numbers(0, 5000));
  await sender.send(B, "old");
  const reader = await broker.connect();
  const consumerId = await reader.subscribe(ALL, { from: FIRST, creditMode: "count", credit: 10, presettle: "all" });
  await until(() => reader.deliveries.length === 10);
  await sender.sendAll(B, numbers(0, 7000));
  reader.tell({ kind: "setCredit", consumerId, credit: Infinity });
  await caughtUp(broker);
  expect([reader.deliveries.length, missedIn(reader.deliveries)]).toEqual([10_000, 2001]);
});

test.each([
  ["maxMessages", { maxMessages: 10 }],
  ["maxBytes", { maxBytes: 10 * 323 }],
])("it has not missed what %s took from another topic before it began", async (_name, limits) => {
  const { broker, sender } = await start({ ...limits, perTopic: true });
  await sender.send(A, "old");
  await sender.sendAll(B, numbers(100, 600));
  const expected = ["old", ...numbers(590, 600)].map((text) => [text, undefined]);
  expect(withGaps(await read(broker, ALL, FIRST))).toEqual(expected);
});

test("a topic whose whole history gave way to a full store still tells of the gap", async () => {
  const { broker, sender } = await start({ perTopic: true, maxAgeMs: HOUR }, { storeLimit: 2_000_000 });
  await sender.sendAll(A, numbers(0, 10));
  const { offset } = (await read(broker, A, FIRST))[2];
  for (const _ of numbers(0, 60)) await sender.sendAll(B, Array(50).fill("x".repeat(1000)));
  await sender.send(A, "new");
  expect(withGaps(await read(broker, A, { kind: "offset", offset: offset + 1 }))).toEqual([["new", 7]]);
});

test("a copy to a queue says how much of its range had gone", async () => {
  const { broker, sender } = await start({ maxMessages: 5 });
  await sender.sendAll(A, numbers(0, 20));
  const copy = await broker.core.operator.copyHistory({ pattern: A, from: FROM_START }, queue("q"));
  expect(copy).toMatchObject({ count: 5, missed: 15 });
});

test("a gap is told with the next message if the one that carried it expires", async () => {
  const { broker, sender } = await start({ maxMessages: 2 });
  await sender.sendAll(A, numbers(0, 5));
  await sender.send(A, "expires", { expiration: broker.clock.now() + 1000 });
  await sender.send(A, "last");
  const before = await broker.connect({ clientId: "c" });
  await before.subscribe(A, REQUEST);
  await caughtUp(broker);
  before.vanish();
  await broker.advance(5000);
  const after = await follow(broker, A, REQUEST, { clientId: "c" });
  expect(withGaps(await after.take())).toEqual([["last", 5]]);
});

describe("a gap at the end of a replay", () => {
  async function afterGap(request = {}, more = {}) {
    const { pattern, policy } = keeping("d.>", { maxAgeMs: HOUR });
    const { broker, sender } = await start({}, { policies: [{ pattern, policy: { ...policy, ...more } }] });
    await sender.sendAll(A, numbers(0, 5));
    await broker.advance(2 * HOUR);
    const client = await broker.connect({ clientId: "c" });
    await client.subscribe(A, { ...REQUEST, ...request });
    await caughtUp(broker);
    const sendAndReconnect = async (text) => {
      await (await broker.connect()).send(A, text);
      await nextTurn();
      return withGaps(await (await follow(broker, A, REQUEST, { clientId: "c" })).take());
    };
    return { broker, sender, client, sendAndReconnect };
  }

  test("is told after a crash, and only once", async () => {
    const { broker, sendAndReconnect } = await afterGap();
    await broker.crash();
    expect(await sendAndReconnect("first")).toEqual([["first", 5]]);
    await broker.restart();
    expect(await sendAndReconnect("second")).toEqual([["second", undefined]]);
  });

  test("is told again with a redelivery", async () => {
    const { sender, client, sendAndReconnect } = await afterGap();
    await sender.send(A, "first");
    expect(withGaps(await client.take())).toEqual([["first", 5]]);
    client.vanish();
    expect(await sendAndReconnect("second")).toEqual([
      ["first", 5],
      ["second", undefined],
    ]);
  });

  test("is told once to a consumer that does not acknowledge", async () => {
    const { broker, sender, client, sendAndReconnect } = await afterGap({ presettle: "all" });
    await sender.send(A, "first");
    expect(withGaps(await client.take())).toEqual([["first", 5]]);
    await broker.restart();
    expect(await sendAndReconnect("second")).toEqual([["second", undefined]]);
  });

  test("is told with the next message if the one that told of it is dropped", async () => {
    const { sender, client, sendAndReconnect } = await afterGap({}, { offlineMessageLimit: 1 });
    await sender.send(A, "dropped");
    await client.take();
    client.vanish();
    expect(await sendAndReconnect("kept")).toEqual([["kept", 5]]);
  });

  test("is not counted again by a rewind", async () => {
    const { broker, sender, client } = await afterGap();
    await broker.core.operator.rewind(broker.backlog("subscription c:s").id, FROM_START);
    await sender.send(A, "first");
    await caughtUp(broker);
    expect(withGaps(await client.take())).toEqual([["first", 5]]);
  });

  test("is not forgotten when an earlier, replayed message is acknowledged", async () => {
    const { broker, sender } = await start({ perTopic: true, maxMessages: 1 });
    await sender.send(A, "old");
    await sender.send(B, "lost");
    const before = await broker.connect({ clientId: "c" });
    const consumerId = await before.subscribe(ALL, { ...REQUEST, creditMode: "count", credit: 0 });
    await sender.send(B, "new");
    before.tell({ kind: "setCredit", consumerId, credit: 2 });
    await until(() => before.deliveries.length === 2);
    await before.settle(before.deliveries[0]);
    before.vanish();
    const after = await follow(broker, ALL, REQUEST, { clientId: "c" });
    expect(withGaps(await after.take())).toEqual([["new", 1]]);
  });

  test("leaves no record once its subscription has gone", async () => {
    const { broker, client } = await afterGap();
    const gapRecords = async () => {
      const keys = [...(await broker.disk.open()).records.keys()];
      return keys.filter((key) => key.startsWith("history-gap"));
    };
    expect(await gapRecords()).toHaveLength(1);
    client.vanish();
    await broker.core.operator.deleteSubscription(broker.backlog("subscription c:s").id);
    expect(await gapRecords()).toEqual([]);
  });
});
