import { parseStartPoint } from "@ferrymq/commands";
import { describe, expect, test } from "vitest";
import { nextTurn, until } from "../../../test-support/waiting.ts";
import { queue, textOf, topic } from "./harness.ts";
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
  numbers,
  read,
  readTexts,
  reconfigure,
  start,
  TRANSIENT,
  withGaps,
} from "./history-support.ts";

describe("a start point", () => {
  test.each([
    ["first", FIRST],
    [" next ", { kind: "next" }],
    ["offset=12", { kind: "offset", offset: 12 }],
    ["timestamp=1700000000", { kind: "time", time: 1_700_000_000_000 }],
    ["1h", { kind: "age", ageMs: HOUR }],
    ["2D", { kind: "age", ageMs: 48 * HOUR }],
  ])("%s is read", (text, expected) => expect(parseStartPoint(text)).toEqual(expected));

  test.each(["", "12", "offset=-1", "timestamp=1700000000000", "1 h"])("'%s' is refused", (text) => {
    expect(() => parseStartPoint(text)).toThrow("offset=N");
  });
});

describe("history", () => {
  test("keeps what nobody subscribes to, and gives it from the first message, an offset, a time or an age", async () => {
    const { broker, sender } = await start();
    await sender.sendAll(A, numbers(0, 3));
    await broker.advance(HOUR);
    const time = broker.clock.now();
    await sender.sendAll(B, numbers(3, 5), TRANSIENT);
    const all = await read(broker, ALL, FIRST);

    expect(all.map(textOf)).toEqual(numbers(0, 5));
    expect(all.map(({ retained, missed }) => retained || missed)).toEqual(Array(5).fill(undefined));
    expect(await readTexts(broker, ALL, { kind: "offset", offset: all[2].offset })).toEqual(numbers(2, 5));
    expect(await readTexts(broker, ALL, { kind: "time", time })).toEqual(numbers(3, 5));
    expect(await readTexts(broker, ALL, { kind: "age", ageMs: HOUR / 2 })).toEqual(numbers(3, 5));
    expect(await readTexts(broker, A, FIRST)).toEqual(numbers(0, 3));
    expect(await readTexts(broker, ALL, { kind: "next" })).toEqual([]);
  });

  test("gives a live delivery the offset that a replay gives it, and none on other topics", async () => {
    const { broker, sender } = await start();
    const live = await follow(broker, topic(">"), {});
    await sender.send(A, "kept");
    await sender.send(topic("other"), "not kept");
    await nextTurn();
    const [replayed] = await read(broker, A, FIRST);
    expect(replayed.offset).toBeGreaterThan(0);
    expect(live.deliveries.map(({ offset }) => offset)).toEqual([replayed.offset, undefined]);
  });

  test("goes by the broker's clock, whatever the sender's says", async () => {
    const { broker, sender } = await start({ maxAgeMs: HOUR });
    await sender.send(A, "early", { timestamp: broker.clock.now() + 10 * HOUR });
    await broker.advance(HOUR / 2);
    await sender.send(A, "late", { timestamp: 0 });
    expect(await readTexts(broker, A, { kind: "age", ageMs: 1000 })).toEqual(["late"]);
    expect(await readTexts(broker, A, FIRST)).toEqual(["early", "late"]);
  });

  test("stores a message once, however many hold it, and has it after a crash", async () => {
    const { broker, sender } = await start();
    (await follow(broker, A, { subscription: DURABLE }, { clientId: "c" })).vanish();
    await sender.send(A, "once", { retain: true });
    const adds = broker.disk.batches.flat().filter(({ kind }) => kind === "add");
    expect(adds.map(({ placements }) => placements.length)).toEqual([3]);
    await broker.crash();
    await (await broker.connect()).send(A, "after");
    expect(await readTexts(broker, A, FIRST)).toEqual(["once", "after"]);
  });

  test("shows nobody a persistent message before it is durable, and holds up no other", async () => {
    const { broker, sender } = await start();
    const live = await follow(broker, B, { presettle: "all" });
    const release = broker.disk.hold();
    const sent = sender.send(A, "stored");
    (await broker.connect()).tell({ kind: "send", message: sender.message(B, "passing", TRANSIENT) });
    const reader = await follow(broker, A, { from: FIRST });
    expect(await live.texts()).toEqual(["passing"]);
    expect(await reader.texts()).toEqual([]);
    release();
    await sent;
    await caughtUp(broker);
    expect(await reader.texts()).toEqual(["stored"]);
  });

  test.each([
    ["maxMessages", { maxMessages: 10 }],
    ["maxBytes", { maxBytes: 10 * 323 }],
    ["maxAge", { maxAgeMs: 9500 }],
  ])("keeps exactly what %s allows, and takes the rest out of the store", async (_name, limits) => {
    const { broker, sender } = await start(limits);
    for (const text of numbers(100, 700)) {
      await broker.advance(1000);
      await sender.send(A, text);
    }
    expect(await readTexts(broker, A, FIRST)).toEqual(numbers(690, 700));
    expect(broker.core.statistics().history.messages).toBeLessThan(220);
    await broker.restart();
    expect(await readTexts(broker, A, FIRST)).toEqual(numbers(690, 700));
  });

  test("empties by age while nothing is sent", async () => {
    const { broker, sender } = await start({ maxAgeMs: HOUR, perTopic: true });
    await sender.send(A, "old");
    await broker.restart();
    await broker.advance(2 * HOUR);
    expect((await broker.disk.open()).backlogs.size).toBe(0);
    expect(broker.core.statistics().history).toMatchObject({ histories: 1, messages: 0, bytes: 0 });
    await broker.advance(7 * 24 * HOUR);
    expect(broker.core.statistics().history.histories).toBe(0);
  });

  test("gives each topic its own limits with perTopic, and merges them in order", async () => {
    const { broker, sender } = await start({ maxMessages: 2, perTopic: true });
    for (const text of numbers(0, 3000)) sender.send(topic(`d.${text % 1000}`), text);
    await sender.send(topic("d.0"), "3000");
    expect(await readTexts(broker, ALL, FIRST)).toEqual(numbers(1001, 3001));
  });

  test("tells a reader how much it missed, whether its start is trimmed or it is overtaken", async () => {
    const { broker, sender } = await start({ maxMessages: 5000 });
    await sender.sendAll(A, numbers(0, 5000));
    const slow = await broker.connect();
    const consumerId = await slow.subscribe(A, { from: FIRST, creditMode: "count", credit: 1, presettle: "all" });
    await until(() => slow.deliveries.length > 0);
    await sender.sendAll(A, numbers(5000, 12_000));
    slow.tell({ kind: "setCredit", consumerId, credit: Infinity });
    const [late] = await read(broker, A, { kind: "time", time: 0 });

    const missed = slow.deliveries.filter((delivery) => delivery.missed !== undefined);
    expect(missed.map(textOf)).toEqual(["7000"]);
    expect(slow.deliveries.length + missed[0].missed).toBe(12_000);
    expect([textOf(late), late.missed]).toEqual(["7000", 7000]);
  });

  test("joins the present with no gap or repeat, and a slow reader takes no space of its own", async () => {
    const { broker, sender } = await start();
    await sender.sendAll(A, numbers(0, 6000), TRANSIENT);
    const slow = await broker.connect();
    const consumerId = await slow.subscribe(ALL, { from: FIRST, creditMode: "count", presettle: "all" });
    for (let sent = 6000; sent < 16_000; sent += 1000) {
      await sender.sendAll(B, numbers(sent, sent + 1000), TRANSIENT);
      slow.tell({ kind: "setCredit", consumerId, credit: 500 });
      await nextTurn();
      expect(broker.backlog("a subscriber").waiting).toBeLessThanOrEqual(1);
    }
    slow.tell({ kind: "setCredit", consumerId, credit: Infinity });
    for (const text of numbers(16_000, 16_200)) await sender.send(A, text);
    await caughtUp(broker);
    expect(slow.deliveries.map(textOf)).toEqual(numbers(0, 16_200));
    expect(broker.core.statistics().memoryBytes).toBe(0);
  });

  test("keeps the order of a filter that also reaches topics with no history", async () => {
    const { broker, sender } = await start();
    await sender.sendAll(A, numbers(0, 5000));
    const reader = await broker.connect();
    await reader.subscribe(topic(">"), { from: FIRST });
    await Promise.all([sender.send(topic("other"), "5000"), sender.send(A, "5001")]);
    await caughtUp(broker);
    expect(await reader.texts()).toEqual(numbers(0, 5002));
  });

  test("applies selectors, permissions and expiry", async () => {
    const allows = ({ name }, _id, permission, { key }) => name !== "ann" || permission !== "read" || key !== B.key;
    const { broker, sender } = await start({}, { authorizer: { allows, allowsClientId: () => true } });
    await sender.send(A, "low");
    await sender.send(A, "high", { priority: 9 });
    await sender.send(A, "expired", { priority: 9, expiration: broker.clock.now() + 1 });
    await sender.send(B, "secret", { priority: 9 });
    await broker.advance(2);
    const filter = { destination: ALL, selector: "JMSPriority > 5" };
    const reader = await follow(broker, filter, { from: FIRST }, { userName: "ann" });
    await caughtUp(broker);
    expect(await reader.texts()).toEqual(["high"]);
  });

  test("is refused where there is none, and changes nothing", async () => {
    const { broker, sender } = await start({}, { policies: [keeping("d.>"), { pattern: topic("d.x.>"), policy: {} }] });
    for (const name of ["other", "d.x.y", "d.x.*", "$SYS.>"]) {
      await expect(sender.subscribe(topic(name), { from: FIRST })).rejects.toMatchObject({ reason: "not-found" });
    }
    await expect(sender.subscribe(queue("q"), { from: FIRST })).rejects.toMatchObject({ reason: "invalid-command" });
    expect(broker.core.statistics()).toMatchObject({ subscriptions: 0, queues: 0 });
  });

  test("refuses a send to the name of a start, which nobody could read", async () => {
    const { sender } = await start();
    await expect(sender.send(topic("$replay.1h.d.a"), "x")).rejects.toMatchObject({ reason: "invalid-destination" });
  });

  test("starts a retroactive filter from the first message, with a retained message only once", async () => {
    const { broker, sender } = await start();
    await sender.send(topic("other"), "retained", { retain: true });
    await sender.send(A, "0", { retain: true });
    await sender.send(A, "1");
    const reader = await follow(broker, { destination: topic(">"), retroactive: true }, {});
    await caughtUp(broker);
    expect(await reader.texts()).toEqual(["retained", "0", "1"]);
    expect(await readTexts(broker, { destination: topic(">"), retained: "always" }, FIRST)).toEqual(["0", "1"]);
  });

  test("gives a retroactive filter a retained message once, also when it is at its limit", async () => {
    const { broker, sender } = await start({ maxMessages: 3 });
    await sender.sendAll(A, numbers(0, 5), { retain: true });
    const reader = await follow(broker, { destination: A, retroactive: true }, {});
    await caughtUp(broker);
    expect(await reader.texts()).toEqual(["2", "3", "4"]);
  });

  test("never makes a producer wait for space, and gives way to queues", async () => {
    const { broker, sender } = await start({}, { storeLimit: 2_000_000, sendFailIfNoSpace: true });
    const body = (text) => text.padEnd(1000);
    for (let sent = 0; sent < 5000; sent += 50) await sender.sendAll(A, numbers(sent, sent + 50).map(body));
    const kept = (await readTexts(broker, A, FIRST)).map((text) => text.trim());
    expect(kept).toEqual(numbers(5000 - kept.length, 5000));
    expect(kept.length).toBeGreaterThan(1000);
    for (let sent = 0; sent < 1250; sent += 50) await sender.sendAll(queue("q"), numbers(0, 50).map(body));
    expect(broker.core.statistics().history.bytes).toBeLessThan(200_000);
  });

  test("gives way to the disk of a slave that has less room", async () => {
    const { broker, sender } = await start({}, { sendFailIfNoSpace: true });
    const { disk } = broker;
    Object.defineProperty(disk, "freeBytesOfCopies", { get: () => 2_000_000 - disk.usedBytes });
    const body = (text) => text.padEnd(1000);
    for (let sent = 0; sent < 5000; sent += 50) await sender.sendAll(A, numbers(sent, sent + 50).map(body));
    const kept = (await readTexts(broker, A, FIRST)).map((text) => text.trim());
    expect(kept).toEqual(numbers(5000 - kept.length, 5000));
    expect(kept.length).toBeGreaterThan(1000);
    expect(disk.usedBytes).toBeLessThan(1_800_000);
  });

  test("counts what a full disk had no room for, and tells readers of the gap", async () => {
    const { broker, sender } = await start();
    await sender.send(A, "0");
    broker.disk.isFull = true;
    await sender.sendAll(A, numbers(1, 4), TRANSIENT);
    broker.disk.isFull = false;
    await sender.send(A, "4");
    const deliveries = await read(broker, A, FIRST);
    expect(deliveries.map((delivery) => [textOf(delivery), delivery.missed])).toEqual([
      ["0", undefined],
      ["4", 3],
    ]);
    expect(broker.core.statistics().history).toMatchObject({ skipped: 3, missed: 3 });
  });

  test("outlives its policy until an operator deletes it, and follows new limits", async () => {
    const { broker, sender } = await start();
    await sender.sendAll(A, numbers(0, 5));
    await reconfigure(broker, [keeping("d.>", { maxMessages: 3 })]);
    await reconfigure(broker, []);
    await sender.send(A, "not kept");
    await broker.restart();
    const views = [...broker.core.operator.histories()].filter(Boolean);
    expect(views).toMatchObject([{ destination: ALL.key, isInUse: false, messages: 3, maxMessages: 3 }]);
    expect(await readTexts(broker, A, FIRST)).toEqual(numbers(2, 5));
    await broker.core.operator.deleteHistory(ALL);
    expect((await broker.disk.open()).backlogs.size).toBe(0);
    await expect(read(broker, A, FIRST)).rejects.toMatchObject({ reason: "not-found" });
  });

  test("keeps stalled readers within the memory budget, and serves others beside them", async () => {
    const { broker, sender } = await start({}, { memoryLimit: 1_000_000, memoryHeadroomBytes: 1_000_000 });
    const texts = numbers(0, 200).map((text) => text.padEnd(2000));
    await sender.sendAll(A, texts);
    const mostBytes = broker.watchMemory();
    const stalled = await broker.connect();
    for (let count = 0; count < 200; count++) await stalled.subscribe(A, { from: FIRST, credit: 1 });
    const reader = await follow(broker, A, { from: FIRST });
    await until(() => reader.deliveries.length === 200 && stalled.deliveries.length === 200);
    expect(reader.deliveries.map(textOf)).toEqual(texts);
    expect(mostBytes()).toBeLessThan(2_200_000);
    stalled.vanish();
    await caughtUp(broker);
    expect(broker.core.statistics().memoryBytes).toBe(0);
  });

  test("is read one small page at a time while clients are sending, and in large ones otherwise", async () => {
    const { broker, sender } = await start();
    await sender.sendAll(A, numbers(0, 4000));
    const countReads = async () => {
      const before = broker.disk.readCount;
      expect(await readTexts(broker, A, FIRST)).toEqual(numbers(0, 4000));
      return broker.disk.readCount - before;
    };
    // A broker that has just started reads small pages in any case.
    for (const _ of numbers(0, 16)) await countReads();
    await sender.send(queue("live"), "");
    expect(await countReads()).toBeGreaterThan(20);
    await broker.advance(1000);
    expect(await countReads()).toBe(2);
  });

  test("is in why's account, in place of a warning that nobody subscribes", async () => {
    const { broker, sender } = await start();
    await sender.send(A, "x");
    await broker.advance(3 * HOUR);
    const text = "The history of topic://d.> keeps 1 message in 321 bytes of the store, going back 3 hours.";
    expect(await broker.core.operator.why(A)).toEqual([{ code: "history", severity: "ok", text }]);
  });
});

describe("a durable subscription", () => {
  test("starts in the past once, and goes on from where it was after a crash", async () => {
    const { broker, sender } = await start();
    await sender.sendAll(A, numbers(0, 1000));
    const request = { subscription: DURABLE, from: FIRST, credit: 300 };
    const before = await broker.connect({ clientId: "c" });
    await before.subscribe(A, request);
    await until(() => before.deliveries.length === 300);
    await sender.send(A, "1000");
    await before.settle(before.deliveries[299], "accept", { cumulative: true });
    await broker.crash();
    const after = await follow(broker, A, request, { clientId: "c" });
    await until(() => after.deliveries.length === 701);
    expect(after.deliveries.map(textOf)).toEqual(numbers(300, 1001));
    expect(after.deliveries[0].offset).toBe(before.deliveries[300].offset);
  });

  test("keeps all that follows its making, even if history does not", async () => {
    const { broker, sender } = await start({ maxMessages: 5000 });
    await sender.sendAll(A, numbers(0, 5000));
    const request = { subscription: DURABLE, from: FIRST };
    const first = await broker.connect({ clientId: "c" });
    await first.subscribe(A, { ...request, credit: 1 });
    await until(() => first.deliveries.length === 1);
    first.vanish();
    await sender.sendAll(A, numbers(5000, 12_000));
    const client = await follow(broker, A, request, { clientId: "c" });
    await until(() => client.deliveries.length > 0 && textOf(client.deliveries.at(-1)) === "11999");
    expect(client.deliveries.slice(-7000).map(textOf)).toEqual(numbers(5000, 12_000));
    expect(client.deliveries.length + client.deliveries.at(-7000).missed).toBe(12_000);
  });

  test.each([0, 1])("replays QoS %i messages that are not persistent with no hole at a restart", async (qos) => {
    const { broker, sender } = await start();
    await sender.sendAll(A, numbers(0, 1000), { ...TRANSIENT, qos });
    const request = { subscription: DURABLE, from: FIRST };
    const before = await broker.connect({ clientId: "c" });
    await before.subscribe(A, { ...request, creditMode: "count", credit: 10, presettle: "all" });
    await until(() => before.deliveries.length === 10);
    await broker.restart();
    const after = await follow(broker, A, request, { clientId: "c" });
    await caughtUp(broker);
    expect(await after.texts()).toEqual(numbers(10, 1000));
  });

  test("gets once, after a rewind, what its consumer had been sent and had not acknowledged", async () => {
    const { broker, sender } = await start();
    const before = await broker.connect({ clientId: "c" });
    await before.subscribe(A, { subscription: DURABLE });
    await sender.sendAll(A, numbers(0, 8));
    for (const delivery of (await before.take()).slice(0, 3)) await before.settle(delivery);
    before.vanish();
    await sender.send(A, "expires", { expiration: broker.clock.now() + 1000 });
    for (const _sweep of numbers(0, 5)) await broker.advance(30_000);
    await broker.core.operator.rewind(broker.backlog("subscription c:s").id, FIRST);
    const after = await follow(broker, A, { subscription: DURABLE }, { clientId: "c" });
    await caughtUp(broker);
    expect(await after.texts()).toEqual(numbers(0, 8));
  });

  test("gets twice, from a rewind after a restart, only what it had been sent and had not acknowledged", async () => {
    const { broker, sender } = await start();
    const before = await broker.connect({ clientId: "c" });
    await before.subscribe(A, { subscription: DURABLE });
    await sender.sendAll(A, numbers(0, 5));
    for (const delivery of (await before.take()).slice(0, 4)) await before.settle(delivery);
    before.vanish();
    await sender.sendAll(A, numbers(5, 600));
    await broker.restart();
    await broker.core.operator.rewind(broker.backlog("subscription c:s").id, FIRST);
    const after = await follow(broker, A, { subscription: DURABLE }, { clientId: "c" });
    await until(() => after.deliveries.length > 600);
    expect(await after.texts()).toEqual([...numbers(0, 5), ...numbers(4, 600)]);
  });

  test.each([
    ["a start", ALL, { from: FIRST }, numbers(3, 5)],
    ["the start next", ALL, { from: { kind: "next" } }, []],
    ["no start", ALL, {}, numbers(0, 5)],
    ["no start, as a retroactive one", { destination: ALL, retroactive: true }, {}, [...numbers(0, 5), "3", "4"]],
  ])(
    "is a new one only with a start: it comes back with another topic and %s",
    async (_name, filter, request, texts) => {
      const { broker, sender } = await start({ maxMessages: 2 });
      (await follow(broker, A, { subscription: DURABLE }, { clientId: "c" })).vanish();
      await sender.sendAll(A, numbers(0, 5));
      const after = await follow(broker, filter, { ...request, subscription: DURABLE }, { clientId: "c" });
      await caughtUp(broker);
      expect(await after.texts()).toEqual(texts);
    },
  );

  test("gets from a rewind after a restart also what it consumed behind a message that it gave back unused", async () => {
    const { broker, sender } = await start();
    const before = await broker.connect({ clientId: "c" });
    await before.subscribe(A, { subscription: DURABLE, creditMode: "count", credit: 4 });
    await sender.sendAll(A, numbers(0, 4));
    const [first, ...others] = await before.take();
    for (const delivery of others) await before.settle(delivery);
    await before.settle(first, "release");
    await broker.restart();
    await broker.core.operator.rewind(broker.backlog("subscription c:s").id, FIRST);
    const after = await follow(broker, A, { subscription: DURABLE }, { clientId: "c" });
    await caughtUp(broker);
    expect(await after.texts()).toEqual([...numbers(0, 4), "0"]);
  });

  test.each([{ offlineMessageLimit: 2 }, { offlineSizeLimit: 700 }])(
    "loses none of its replay to %j",
    async (limit) => {
      const { pattern, policy } = keeping("d.>");
      const { broker, sender } = await start({}, { policies: [{ pattern, policy: { ...policy, ...limit } }] });
      await sender.sendAll(A, numbers(0, 1000));
      const request = { subscription: DURABLE, from: FIRST };
      const before = await broker.connect({ clientId: "c" });
      await before.subscribe(A, { ...request, credit: 20 });
      await until(() => before.deliveries.length === 20);
      await broker.restart();
      await (await broker.connect()).sendAll(A, ["dropped", "a", "b"]);
      await until(() => broker.backlog("subscription c:s").dropped["offline-limit"] === 1);
      const after = await follow(broker, A, request, { clientId: "c" });
      await until(() => after.deliveries.length >= 1002);
      expect(await after.texts()).toEqual([...numbers(0, 1000), "a", "b"]);
    },
  );

  test("that is shared gives each past message to one member", async () => {
    const { broker, sender } = await start();
    await sender.sendAll(A, numbers(0, 1000));
    const request = { subscription: { ...DURABLE, global: true, shared: true }, from: FIRST, credit: 1 };
    const members = await Promise.all([follow(broker, A, request), follow(broker, A, request)]);
    await caughtUp(broker);
    const texts = members.flatMap(({ deliveries }) => deliveries.map(textOf));
    expect(texts.sort((first, second) => first - second)).toEqual(numbers(0, 1000));
    expect(members.map(({ deliveries }) => deliveries.length > 100)).toEqual([true, true]);
  });

  test("is rewound, and gets once what waited for it", async () => {
    const { broker, sender } = await start();
    const before = await follow(broker, A, { subscription: DURABLE }, { clientId: "c" });
    await sender.sendAll(A, numbers(0, 5));
    await nextTurn();
    before.vanish();
    await sender.sendAll(A, numbers(5, 8));
    await broker.restart();
    const { id } = broker.backlog("subscription c:s");
    await broker.core.operator.rewind(id, FIRST);
    await broker.core.operator.rewind(id, { kind: "offset", offset: before.deliveries[2].offset });
    await broker.crash();
    const after = await follow(broker, A, { subscription: DURABLE }, { clientId: "c" });
    await until(() => after.deliveries.length >= 6);
    await broker.core.operator.rewind(id, { kind: "offset", offset: after.deliveries[4].offset });
    await until(() => after.deliveries.length >= 8);
    expect(await after.texts()).toEqual([...numbers(2, 8), "6", "7"]);
  });
});

describe("an operator", () => {
  test("pages through a range, and sends it to a queue as new messages", async () => {
    const { broker, sender } = await start();
    for (const text of numbers(0, 10)) await sender.send(text % 2 ? A : B, text, text % 3 ? {} : TRANSIENT);
    const { operator } = broker.core;
    const page = await operator.readHistory({ pattern: A, from: FIRST }, 3);
    const rest = await operator.readHistory({ pattern: A, from: { kind: "offset", offset: page.next } }, 3);
    expect([page.messages.map(textOf), rest.messages.map(textOf), rest.next]).toEqual([
      ["1", "3", "5"],
      ["7", "9"],
      undefined,
    ]);

    const range = { pattern: ALL, from: { kind: "offset", offset: page.messages[1].offset }, lastOffset: page.next };
    expect(await operator.copyHistory(range, queue("q"))).toEqual({ count: 5, next: undefined, missed: 0 });
    await broker.crash();
    const consumer = await broker.connect();
    await consumer.subscribe(queue("q"));
    const deliveries = await consumer.take();
    expect(deliveries.map(textOf)).toEqual(numbers(3, 8));
    expect(deliveries[0].offset).toBeUndefined();
    expect(deliveries[0].message.id).not.toBe(page.messages[1].message.id);
  });

  test("finds all of a range of time, although senders' clocks differ a little", async () => {
    const { broker, sender } = await start();
    const lastTime = broker.clock.now();
    await sender.send(A, "ahead", { timestamp: lastTime + 200 });
    await sender.send(A, "within");
    await broker.advance(1000);
    await sender.send(A, "later");
    const { messages } = await broker.core.operator.readHistory({ pattern: A, from: FIRST, lastTime }, 10);
    expect(messages.map(textOf)).toEqual(["within"]);
  });

  test("is told where a copy stopped for want of room", async () => {
    const policies = [keeping("d.>"), { pattern: queue("q"), policy: { storeLimit: 600 } }];
    const { broker, sender } = await start({}, { policies });
    await sender.sendAll(A, numbers(0, 5));
    const { count, next } = await broker.core.operator.copyHistory({ pattern: A, from: FIRST }, queue("q"));
    expect(count).toBe(2);
    expect(await readTexts(broker, A, { kind: "offset", offset: next })).toEqual(numbers(2, 5));
    expect(broker.core.statistics().memoryBytes).toBe(0);
  });
});

describe("a topic whose narrower policy has no history", () => {
  const policies = [keeping("d.>"), { pattern: topic("d.x.>"), policy: {} }];

  test("is refused a start, also once the wider one has messages", async () => {
    const { sender } = await start({}, { policies });
    await sender.send(A, "kept");
    await expect(sender.subscribe(topic("d.x.y"), { from: FIRST })).rejects.toMatchObject({ reason: "not-found" });
  });

  test("gives a retroactive filter its retained message, and so does another broker", async () => {
    const { broker, sender } = await start({}, { policies });
    await sender.send(A, "0");
    await sender.send(topic("d.x.y"), "here", { retain: true });
    broker.core.federation.receiveRetained(sender.message(B, "there", { retain: true, details: { hops: ["other"] } }));
    await sender.send(A, "1");
    const reader = await follow(broker, { destination: ALL, retroactive: true }, {});
    await caughtUp(broker);
    expect(await reader.texts()).toEqual(["here", "there", "0", "1"]);
  });
});

describe("a reader that is far behind", () => {
  async function farBehind(filter, limits) {
    const { broker, sender } = await start(limits);
    await sender.sendAll(A, numbers(0, 5000), TRANSIENT);
    const reader = await broker.connect();
    const consumerId = await reader.subscribe(filter, { from: FIRST, creditMode: "count", presettle: "all" });
    await nextTurn();
    const readOn = async () => {
      reader.tell({ kind: "setCredit", consumerId, credit: Infinity });
      await caughtUp(broker);
      return reader.deliveries;
    };
    return { broker, sender, reader, readOn };
  }

  test("gets none of its own new messages with noLocal", async () => {
    const { sender, reader, readOn } = await farBehind({ destination: A, noLocal: true });
    await reader.send(A, "own");
    await sender.send(A, "other");
    expect((await readOn()).slice(5000).map(textOf)).toEqual(["other"]);
  });

  test("keeps its order when a reload takes the history from one of its topics", async () => {
    const { broker, sender, readOn } = await farBehind(ALL);
    await reconfigure(broker, [keeping("d.>"), { pattern: B, policy: {} }]);
    await sender.send(B, "first");
    await sender.send(A, "second");
    expect((await readOn()).slice(5000).map(textOf)).toEqual(["first", "second"]);
  });

  test("is told what it missed of a topic whose whole history has gone", async () => {
    const { broker, sender, readOn } = await farBehind(ALL, { maxAgeMs: HOUR, perTopic: true });
    await sender.sendAll(A, numbers(5000, 5010));
    await broker.advance(8 * 24 * HOUR);
    await sender.send(B, "new");
    const deliveries = await readOn();
    expect(deliveries.reduce((count, { missed = 0 }) => count + 1 + missed, 0)).toBe(5011);
  });
});

describe("a shared subscription of several users", () => {
  const authorizer = {
    allows: ({ name }, _id, permission, { key }) => name !== "ann" || permission !== "read" || key !== B.key,
    allowsClientId: () => true,
  };
  const request = { subscription: { name: "g", lifetime: "consumers", global: true, shared: true }, from: FIRST };

  test("replays what any member may read, whoever made it", async () => {
    const { broker, sender } = await start({}, { authorizer });
    await sender.send(A, "a");
    await sender.send(B, "b");
    await (await broker.connect({ userName: "ann" })).subscribe(ALL, { ...request, credit: 0 });
    const bob = await follow(broker, ALL, request, { userName: "bob" });
    await caughtUp(broker);
    expect(await bob.texts()).toEqual(["a", "b"]);
  });

  test("goes on when the only member who may read a replayed message has left", async () => {
    const { broker, sender } = await start({}, { authorizer });
    await sender.sendAll(B, numbers(0, 3));
    await sender.send(A, "past");
    const bob = await broker.connect({ userName: "bob" });
    await bob.subscribe(ALL, { ...request, credit: 1 });
    await until(() => bob.deliveries.length === 1);
    const others = [];
    for (const _ of [1, 2]) others.push(await follow(broker, ALL, request, { userName: "ann" }));
    bob.vanish();
    await sender.send(A, "new");
    await nextTurn();
    expect(others.flatMap(({ deliveries }) => deliveries.map(textOf)).sort()).toEqual(["new", "past"]);
  });

  /** The replay has stopped, because so much of it waits for the one member who may read it. */
  async function heldUpByBob() {
    const { broker, sender } = await start({}, { authorizer });
    await sender.sendAll(B, numbers(0, 6000));
    await sender.send(A, "past");
    const bob = await broker.connect({ userName: "bob" });
    const consumerId = await bob.subscribe(ALL, { ...request, creditMode: "count", credit: 0, presettle: "all" });
    const ann = await follow(broker, ALL, request, { userName: "ann" });
    await until(() => broker.backlog("subscription g").waiting >= 4096);
    await sender.send(A, "new");
    return { broker, ann, bob, consumerId };
  }

  test("waits for a slow member, and drops nothing that it may read", async () => {
    const { broker, bob, consumerId } = await heldUpByBob();
    bob.tell({ kind: "setCredit", consumerId, credit: Infinity });
    await caughtUp(broker);
    expect((await bob.texts()).slice(0, 6000)).toEqual(numbers(0, 6000));
  });

  test("goes on once that member has left, and says how many it dropped to make room", async () => {
    const { broker, ann, bob } = await heldUpByBob();
    bob.vanish();
    await caughtUp(broker);
    const { dropped } = broker.backlog("subscription g");
    expect(withGaps(ann.deliveries)).toEqual([
      ["past", dropped.undeliverable],
      ["new", undefined],
    ]);
    expect(dropped.undeliverable).toBeGreaterThan(0);
  });
});

describe("a replay", () => {
  test("gives each message at the QoS of its own filter", async () => {
    const { broker, sender } = await start();
    const filters = [
      { destination: A, maxQos: 0 },
      { destination: B, maxQos: 1 },
    ];
    const client = await follow(broker, undefined, { filters, subscription: DURABLE }, { clientId: "c" });
    await Promise.all([sender.send(A, "a"), sender.send(B, "b")]);
    await nextTurn();
    await broker.core.operator.rewind(broker.backlog("subscription c:s").id, FIRST);
    await caughtUp(broker);
    expect(client.deliveries.map((delivery) => textOf(delivery) + delivery.qos)).toEqual(["a0", "b1", "a0", "b1"]);
  });

  test("of a rewind stays ahead of what waited, beside one of retained messages and through a restart", async () => {
    const { broker, sender } = await start();
    const filter = { destination: A, retained: "always" };
    const first = await follow(broker, filter, { subscription: DURABLE }, { clientId: "c" });
    await sender.sendAll(A, numbers(0, 600), { retain: true });
    await nextTurn();
    first.vanish();
    await sender.send(A, "600");
    await broker.core.operator.rewind(broker.backlog("subscription c:s").id, FIRST);
    await (await broker.connect({ clientId: "c" })).subscribe(filter, { subscription: DURABLE, credit: 1 });
    await broker.restart();
    const { deliveries } = await follow(broker, A, { subscription: DURABLE }, { clientId: "c" });
    await caughtUp(broker);
    expect(deliveries.filter(({ retained }) => !retained).map(textOf)).toEqual(numbers(0, 601));
  });

  test("of a rewind after a restart leaves out nothing that was consumed out of order", async () => {
    const { broker, sender } = await start();
    const request = { subscription: DURABLE };
    const before = await broker.connect({ clientId: "c" });
    await before.subscribe(A, request);
    await sender.sendAll(A, numbers(0, 6));
    for (const delivery of await before.take()) if (textOf(delivery) !== "1") await before.settle(delivery);
    await broker.restart();
    await broker.core.operator.rewind(broker.backlog("subscription c:s").id, FIRST);
    const after = await follow(broker, A, request, { clientId: "c" });
    await caughtUp(broker);
    expect(await after.texts()).toEqual([...numbers(0, 6), "1"]);
  });

  test("tells what was missed of a topic whose own history has emptied", async () => {
    const { broker, sender } = await start({ maxAgeMs: HOUR, perTopic: true });
    await sender.sendAll(A, numbers(0, 6));
    const [{ offset }] = await read(broker, A, FIRST);
    await broker.advance(2 * HOUR);
    await sender.send(A, "new");
    expect(await read(broker, A, { kind: "offset", offset: offset + 1 })).toMatchObject([{ missed: 5 }]);
  });

  test("ends when its durable subscription changes to another topic", async () => {
    const { broker, sender } = await start();
    await sender.sendAll(A, numbers(0, 600));
    await sender.send(B, "past");
    const before = await broker.connect({ clientId: "c" });
    await before.subscribe(A, { subscription: DURABLE, from: FIRST, credit: 1 });
    await nextTurn();
    before.vanish();
    const after = await follow(broker, B, { subscription: DURABLE }, { clientId: "c" });
    await sender.send(B, "new");
    await caughtUp(broker);
    expect(await after.texts()).toEqual(["new"]);
  });

  test("loses nothing to pendingMessageLimit", async () => {
    const { pattern, policy } = keeping("d.>");
    const policies = [{ pattern, policy: { ...policy, pendingMessageLimit: { constant: 0 } } }];
    const { broker, sender } = await start({}, { policies });
    await sender.sendAll(A, numbers(0, 6));
    const reader = await broker.connect();
    await reader.subscribe(A, { from: FIRST, credit: 1 });
    expect(await reader.drain()).toEqual(numbers(0, 6));
  });

  test("tells of a gap again with a message that is redelivered", async () => {
    const { broker, sender } = await start({ maxMessages: 2 });
    await sender.sendAll(A, numbers(0, 5));
    const request = { subscription: DURABLE, from: { kind: "offset", offset: 0 } };
    const before = await broker.connect({ clientId: "c" });
    await before.subscribe(A, request);
    await caughtUp(broker);
    await broker.crash();
    const after = await follow(broker, A, request, { clientId: "c" });
    await caughtUp(broker);
    for (const { deliveries } of [before, after])
      expect(deliveries.map(({ missed }) => missed)).toEqual([3, undefined]);
  });

  test("goes past a run that a repair of the store has lost", async () => {
    const { broker, sender } = await start();
    await sender.send(A, "0");
    await broker.restart();
    await (await broker.connect()).send(A, "lost");
    await broker.restart();
    await (await broker.connect()).send(A, "2");
    const isLost = (operation) => operation.kind === "add" && textOf(operation) === "lost";
    broker.disk.batches = broker.disk.batches.map((batch) => batch.filter((operation) => !isLost(operation)));
    await broker.restart();
    const deliveries = await read(broker, A, FIRST);
    expect(deliveries.map((delivery) => [textOf(delivery), delivery.missed])).toEqual([
      ["0", undefined],
      ["2", 1],
    ]);
  });
});
