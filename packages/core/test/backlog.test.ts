import { Persistence } from "@ferrymq/commands";
import { expect, test, vi } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn } from "../../../test-support/waiting.ts";
import { coloured, queue, TestBroker, textOf, topic } from "./harness.ts";

const ORDERS = queue("orders");
const TRANSIENT = { persistence: Persistence.none };

test("a persistent message is neither confirmed nor delivered before it is durable, and later ones wait behind it", async () => {
  const broker = await TestBroker.start();
  const [producer, consumer] = [await broker.connect(), await broker.connect()];
  await consumer.subscribe(ORDERS);
  const release = broker.disk.hold();
  let confirmed = false;

  producer.send(ORDERS, "stored").then(() => {
    confirmed = true;
  });
  producer.send(ORDERS, "transient", TRANSIENT);

  expect(await consumer.texts()).toEqual([]);
  expect(confirmed).toBe(false);
  release();
  expect(await consumer.texts()).toEqual(["stored", "transient"]);
  expect(confirmed).toBe(true);
});

test("a plain subscriber does not see a message before the durable subscriber's copy is stored", async () => {
  const broker = await TestBroker.start();
  const [plain, durable] = [await broker.connect(), await broker.connect({ clientId: "d" })];
  await plain.subscribe(topic("news"), { presettle: "all" });
  await durable.subscribe(topic("news"), { subscription: { name: "s", lifetime: "durable" } });
  const release = broker.disk.hold();

  plain.send(topic("news"), "headline");

  expect(await plain.texts()).toEqual([]);
  release();
  expect(await plain.texts()).toEqual(["headline"]);
});

test("what arrives during one commit shares the next, and a body is stored once for all its backlogs", async () => {
  const broker = await TestBroker.start({
    destinations: ["A", "B", "C"].map((name) => queue(`Consumer.${name}.VirtualTopic.x`)),
  });
  const client = await broker.connect();
  const before = broker.disk.batches.length;

  await client.sendAll(topic("VirtualTopic.x"), numbered(50));

  const batches = broker.disk.batches.slice(before);
  expect(batches).toHaveLength(1);
  expect(batches[0].map(({ placements }) => placements.length)).toEqual(Array(50).fill(3));
});

test("a failed commit confirms nothing and is fatal", async () => {
  const broker = await TestBroker.start({ destinations: [ORDERS] });
  const client = await broker.connect();
  broker.disk.failure = new Error("I/O error");
  client.events.length = 0;

  client.send(ORDERS, "lost");
  await nextTurn();
  await broker.core.stop();

  expect(broker.faults).toEqual([broker.disk.failure]);
  expect(client.events.map(({ kind }) => kind)).toEqual(["closed"]);
});

test("a backlog beyond its window pages out, and comes back with persistent and other messages in one order", async () => {
  const broker = await TestBroker.start({ policy: { memoryLimit: 8192 } });
  const client = await broker.connect();
  const texts = numbered(3000);

  await Promise.all(texts.map((text, index) => client.send(ORDERS, text, index % 3 === 0 ? TRANSIENT : {})));

  expect(broker.backlog(ORDERS).memoryBytes).toBeLessThan(9000);
  expect(broker.backlog(ORDERS).tempBytes).toBeGreaterThan(0);
  await client.subscribe(ORDERS, { credit: 100 });
  expect(await client.drain()).toEqual(texts);
  expect(broker.core.statistics()).toMatchObject({ memoryBytes: 0, tempBytes: 0 });
});

test("a selector reaches its match on disk, and later arrivals cause no second scan", async () => {
  const broker = await TestBroker.start({ policy: { memoryLimit: 16_384 } });
  const client = await broker.connect();
  await Promise.all(numbered(2000).map((text) => client.send(ORDERS, "", coloured(text, "grey"))));
  await client.send(ORDERS, "", coloured("match", "red"));

  await client.subscribe({ destination: ORDERS, selector: "colour = 'red'" });
  expect(await client.drain()).toEqual(["match"]);

  const readsBefore = broker.disk.readCount;
  for (const text of numbered(20)) await client.send(ORDERS, "", coloured(text, "grey"));
  await client.send(ORDERS, "", coloured("second match", "red"));
  expect(await client.drain()).toEqual(["second match"]);
  expect(broker.disk.readCount - readsBefore).toBe(1);
});

test("priorities hold across the part of a queue that is on disk, and across a restart", async () => {
  const broker = await TestBroker.start({ policy: { prioritizedMessages: true, memoryLimit: 2048 } });
  const producer = await broker.connect();
  await producer.sendAll(ORDERS, numbered(100), { priority: 1 });
  await producer.sendAll(ORDERS, numbered(100, 100), { priority: 9 });
  await broker.restart();

  const consumer = await broker.connect();
  await consumer.subscribe(ORDERS, { credit: 7 });

  expect(await consumer.drain()).toEqual([...numbered(100, 100), ...numbered(100)]);
});

test("after a start the first pages are small, and they grow to their full size", async () => {
  const broker = await TestBroker.start();
  const texts = numbered(70_000);
  await (await broker.connect()).sendAll(ORDERS, texts);
  await broker.restart();
  const read = vi.spyOn(broker.disk, "read");

  const consumer = await broker.connect();
  await consumer.subscribe(ORDERS, { credit: texts.length });

  expect(await consumer.drain()).toEqual(texts);
  const counts = read.mock.calls.map(([{ maxCount }]) => maxCount);
  expect([counts[0], counts.at(-1)]).toEqual([64, 1024]);
  expect(counts).toEqual(counts.toSorted((first, second) => first - second));
});

test("a full group at the head of a queue does not keep another group from an idle consumer", async () => {
  const broker = await TestBroker.start({ policy: { memoryLimit: 4096 } });
  const [busy, idle] = [await broker.connect(), await broker.connect()];
  await busy.subscribe(ORDERS, { credit: 1 });
  await busy.sendAll(ORDERS, numbered(200), { details: { groupId: "first" } });
  await idle.subscribe(ORDERS, { credit: 1 });

  await busy.send(ORDERS, "other", { details: { groupId: "second" } });

  expect(await idle.drain()).toEqual(["other"]);
  busy.vanish();
  expect(await idle.drain()).toEqual(numbered(200));
});

test("after a crash what may have been sent is flagged and not charged, and an untouched queue is not flagged", async () => {
  const broker = await TestBroker.start();
  const before = await broker.connect();
  await before.subscribe(ORDERS);
  await before.send(ORDERS, "sent");
  await before.send(queue("untouched"), "never sent");
  await before.take();

  await broker.crash();

  const after = await broker.connect();
  await after.send(ORDERS, "new");
  await after.subscribe(ORDERS);
  await nextTurn();
  await after.subscribe(queue("untouched"));
  expect((await after.take()).map((delivery) => [textOf(delivery), delivery.redelivered, delivery.failures])).toEqual([
    ["sent", true, 0],
    ["new", false, 0],
    ["never sent", false, 0],
  ]);
});

test("after a clean stop only what was delivered is flagged", async () => {
  const broker = await TestBroker.start();
  const before = await broker.connect();
  await before.subscribe(ORDERS, { credit: 1 });
  await before.sendAll(ORDERS, ["delivered", "waiting"]);
  await before.take();

  await broker.restart();

  const after = await broker.connect();
  await after.subscribe(ORDERS);
  expect((await after.take()).map(({ redelivered, failures }) => [redelivered, failures])).toEqual([
    [true, 0],
    [false, 0],
  ]);
});

test("message ids do not repeat after a crash, even those that were never stored", async () => {
  const broker = await TestBroker.start();
  const sequences = [];
  for (let run = 0; run < 3; run++) {
    const client = await broker.connect();
    await client.subscribe(topic("t"), { presettle: "all" });
    await client.send(topic("t"), "x", TRANSIENT);
    sequences.push((await client.take())[0].message.originSequence);
    await broker.crash();
  }
  expect(new Set(sequences).size).toBe(3);
});

test("messages on disk expire with no consumer, also after a restart, and only due stretches are read", async () => {
  const broker = await TestBroker.start({ policy: { deadLetter: { strategy: "discard" } } });
  const client = await broker.connect();
  await client.sendAll(ORDERS, numbered(50), { expiration: broker.clock.now() + 45_000 });
  await client.send(ORDERS, "keeps");
  await broker.restart();

  await broker.advance(30_000);
  expect(broker.backlog(ORDERS).waiting).toBe(51);
  await broker.advance(30_000);
  expect(broker.backlog(ORDERS)).toMatchObject({ waiting: 1, dropped: { expired: 50 } });

  const readsBefore = broker.disk.readCount;
  await broker.advance(30_000);
  expect(broker.disk.readCount).toBe(readsBefore);
});

test("a browser sees what is in flight, in memory and on disk, in order, and takes nothing", async () => {
  const broker = await TestBroker.start({ policy: { memoryLimit: 4096 } });
  const [worker, browser] = [await broker.connect(), await broker.connect()];
  await worker.subscribe(ORDERS, { credit: 3 });
  await worker.sendAll(ORDERS, numbered(100));

  await browser.subscribe(ORDERS, { browse: true, credit: 10 });

  expect(await browser.drain()).toEqual(numbered(100));
  expect(browser.events.at(-1).kind).toBe("endOfBrowse");
  expect(await worker.drain()).toEqual(numbered(100));
});

test("a drain waits for the disk, then cancels the credit that is left", async () => {
  const broker = await TestBroker.start();
  const client = await broker.connect();
  await client.sendAll(ORDERS, ["a", "b"]);
  const consumerId = await client.subscribe(ORDERS, { creditMode: "count" });
  client.events.length = 0;

  client.tell({ kind: "setCredit", consumerId, credit: 5, drainAfterMs: 0 });
  await nextTurn();
  await client.send(ORDERS, "late");
  await nextTurn();

  expect(client.events.map(({ kind }) => kind)).toEqual(["deliver", "deliver", "drained", "confirmed"]);
});

test("an idle queue gives its memory back when the broker is short of it", async () => {
  const broker = await TestBroker.start({ memoryLimit: 40_000 });
  const client = await broker.connect();
  await client.subscribe(ORDERS, { credit: 1 });
  await client.sendAll(ORDERS, numbered(100));
  await client.take();

  client.vanish();

  expect(broker.backlog(ORDERS).memoryBytes).toBe(0);
  const next = await broker.connect();
  await next.subscribe(ORDERS);
  expect((await next.take()).map((delivery) => [textOf(delivery), delivery.redelivered])).toEqual(
    numbered(100).map((text) => [text, text === "0"]),
  );
});

test("a master that has been replaced neither delivers nor confirms", async () => {
  const broker = await TestBroker.start();
  const client = await broker.connect();
  await client.subscribe(ORDERS, { credit: 1 });
  await client.sendAll(ORDERS, ["a", "b"]);
  const [first] = await client.take();
  client.events.length = 0;

  broker.disk.isDeposed = true;
  client.settle(first);
  client.send(ORDERS, "c", TRANSIENT);
  await nextTurn();

  expect(client.events).toEqual([]);
});

test("a message that stays with a consumer, or waits for one, soon lets go of the chunk that it came in", async () => {
  const broker = await TestBroker.start();
  const client = await broker.connect();
  await client.subscribe(ORDERS, { credit: 1 });
  const chunk = Buffer.alloc(65_536, "x");
  const messages = [0, 10].map((start) => client.message(ORDERS, "", { body: chunk.subarray(start, start + 10) }));
  await Promise.all(messages.map((message) => client.ask({ kind: "send", message })));

  await broker.advance(200);

  expect(messages.map(({ body }) => body.buffer === chunk.buffer)).toEqual([false, false]);
});

test("an acknowledgement that nobody waits for shares the next sync, or gets its own a moment later", async () => {
  const broker = await TestBroker.start({ lingerMs: 2 });
  const client = await broker.connect();
  await client.subscribe(ORDERS);
  await client.send(ORDERS, "first");
  const before = broker.disk.batches.length;
  const written = () => broker.disk.batches.slice(before).map((batch) => batch.map(({ kind }) => kind).join());

  await client.drain();
  expect(written()).toEqual([]);
  await client.send(ORDERS, "second");
  await client.drain();
  await broker.advance(2);
  expect(written()).toEqual(["remove,add", "remove"]);

  await client.send(ORDERS, "third");
  await client.settle((await client.take())[0]);
  expect(written().at(-1)).toBe("remove");
});

test.each([
  ["unsubscribes", (client, consumerId) => client.ask({ kind: "detach", consumerId })],
  ["disconnects", (client) => client.ask({ kind: "disconnect" })],
])("a script that looks at a message and %s, however often, never makes a dead letter of it", async (_, leave) => {
  const broker = await TestBroker.start();
  await (await broker.connect()).send(queue("orders"), "order");

  for (let look = 0; look < 10; look++) {
    const client = await broker.connect();
    const consumerId = await client.subscribe(queue("orders"));
    expect(await client.take()).toMatchObject([{ redelivered: look > 0, failures: 0 }]);
    await leave(client, consumerId);
    client.vanish();
  }
});

test("deliveries that are slow to make give way to other clients after a few hundred, and keep their order", async () => {
  const broker = await TestBroker.start();
  const consumer = await broker.connect();
  const texts = numbered(1000);
  await consumer.sendAll(ORDERS, texts);
  const MS_FOR_EACH = 0.05;
  broker.clock.monotonic = () => consumer.deliveries.length * MS_FOR_EACH;
  const mostAtOnce = broker.watchSlices(() => consumer.deliveries.length);

  await consumer.subscribe(ORDERS, { credit: texts.length });
  await nextTurn();

  expect(consumer.deliveries.map(textOf)).toEqual(texts);
  expect(mostAtOnce()).toBeLessThanOrEqual(256);
});
