import { describe, expect, test } from "vitest";
import { until } from "../../../test-support/waiting.ts";
import { queue, textOf, topic } from "./harness.ts";
import {
  A,
  ALL,
  B,
  caughtUp,
  FIRST,
  follow,
  HOUR,
  keeping,
  numbers,
  read,
  readTexts,
  start,
} from "./history-support.ts";

// A history for each of many topics. These tests count bytes and reads, never time.

const MIB = 1024 * 1024;
const devices = (count) => numbers(0, count).map((name) => topic(`d.${name}`));
const sendToEach = (sender, topics) => Promise.all(topics.map((each) => sender.send(each, "x")));

/** How many times over a reader of all topics reads what history has. */
async function timesRead(broker) {
  const { bytes, messages } = broker.core.statistics().history;
  const before = broker.disk.bytesRead;
  const reader = await follow(broker, ALL, { from: FIRST, presettle: "all" });
  await caughtUp(broker);
  expect(reader.deliveries).toHaveLength(messages);
  return (broker.disk.bytesRead - before) / bytes;
}

describe("a wildcard reader reads each message once", () => {
  test("among 6,000 topics", async () => {
    const { broker, sender } = await start({ perTopic: true });
    for (const _round of numbers(0, 12)) await sendToEach(sender, devices(6000));
    expect(await timesRead(broker)).toBe(1);
  });

  test("while memory is tight", async () => {
    const { broker, sender } = await start({ perTopic: true }, { memoryLimit: MIB });
    await Promise.all(numbers(0, 2000).map((text) => sender.send(text % 2 ? A : B, text)));
    await (await broker.connect()).subscribe(queue("q"));
    await sender.send(queue("q"), "x".repeat(900_000));
    expect(await timesRead(broker)).toBe(1);
  });
});

test("wildcard readers are refused once their places in all the histories fill the heap, until some leave", async () => {
  const { broker, sender } = await start({ perTopic: true }, { heapBytes: 64 * MIB });
  await sendToEach(sender, devices(3000));
  const stalled = await broker.connect();
  const subscribe = () => stalled.subscribe(ALL, { from: FIRST, credit: 1 });
  const results = await Promise.allSettled(numbers(0, 100).map(subscribe));
  const refusals = results.filter(({ status }) => status === "rejected");
  expect(refusals.length).toBeGreaterThan(50);
  expect(refusals.length).toBeLessThan(80);
  expect(refusals[0].reason.message).toContain("The broker has no memory for another");
  stalled.vanish();
  await caughtUp(broker);
  expect(await read(broker, ALL, FIRST)).toHaveLength(3000);
});

test("a wildcard reader of many topics gets every new message, however few each keeps", async () => {
  const { broker, sender } = await start({ perTopic: true, maxMessages: 1 });
  await sendToEach(sender, devices(5000));
  const reader = await broker.connect();
  const consumerId = await reader.subscribe(ALL, { from: FIRST, creditMode: "count", credit: 1, presettle: "all" });
  await until(() => reader.deliveries.length === 1);
  await sender.sendAll(topic("d.0"), numbers(0, 50));
  reader.tell({ kind: "setCredit", consumerId, credit: Infinity });
  await caughtUp(broker);
  expect(reader.deliveries.slice(5000).map(textOf)).toEqual(numbers(0, 50));
});

test("a slow wildcard reader of many deep histories takes no space of its own", async () => {
  const { broker, sender } = await start({ perTopic: true });
  const send = (texts) => Promise.all(texts.map((text) => sender.send(topic(`d.${text % 100}`), text)));
  await send(numbers(0, 6000));
  const reader = await broker.connect();
  const consumerId = await reader.subscribe(ALL, { from: FIRST, creditMode: "count", credit: 1, presettle: "all" });
  await send(numbers(6000, 7000));
  expect(broker.backlog("a subscriber").waiting).toBeLessThanOrEqual(1);
  reader.tell({ kind: "setCredit", consumerId, credit: Infinity });
  await caughtUp(broker);
  expect(await reader.texts()).toEqual(numbers(0, 7000));
});

describe("with a small heap", () => {
  async function fleetOf(count) {
    const policies = [keeping("d.>", { perTopic: true, maxAgeMs: 16 * HOUR }), keeping("audit", { maxMessages: 100 })];
    const { broker, sender } = await start({}, { policies, heapBytes: 64 * MIB });
    await sender.sendAll(topic("audit"), numbers(0, 10));
    for (const _hour of numbers(0, 15)) {
      await sendToEach(sender, devices(count));
      await broker.advance(HOUR + 1);
    }
    return broker;
  }

  test("topics that are sent to all the time keep all that their limits allow", async () => {
    expect((await fleetOf(1500)).core.statistics().history.messages).toBe(10 + 1500 * 15);
  });

  test("too many of them lose their own oldest messages, and not those of another policy", async () => {
    const broker = await fleetOf(3000);
    expect(broker.core.statistics().history.messages).toBeLessThan(3000 * 15);
    expect(await readTexts(broker, topic("audit"), FIRST)).toEqual(numbers(0, 10));
  });
});
