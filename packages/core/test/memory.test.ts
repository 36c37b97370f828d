// Memory that consumers keep, or leave behind, must not stop the deliveries of others.
import { Persistence } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn } from "../../../test-support/waiting.ts";
import { connectDevice } from "./devices.ts";
import { queue, TestBroker, topic } from "./harness.ts";

const MIB = 1024 * 1024;
const SMALL_MEMORY = { memoryLimit: 4 * MIB, memoryHeadroomBytes: 4 * MIB };
const largeTexts = (count) => numbered(count).map((text) => text.padEnd(100_000));

async function expectOthersToBeServed(broker) {
  const client = await broker.connect();
  await client.send(queue("unrelated"), "hello");
  await client.subscribe(queue("unrelated"));
  expect(await client.drain()).toEqual(["hello"]);
}

test("messages that are not persistent go back to disk after their consumers have left, and keep their order", async () => {
  const broker = await TestBroker.start(SMALL_MEMORY);
  const producer = await broker.connect();
  const texts = largeTexts(40);
  const queues = numbered(20).map(queue);
  for (const destination of [...queues, ...queues]) {
    if (!broker.backlog(destination)) await producer.sendAll(destination, texts, { persistence: Persistence.none });
    const consumer = await broker.connect();
    await consumer.subscribe(destination);
    await nextTurn();
    await consumer.ask({ kind: "disconnect" });
    consumer.vanish();
  }

  await expectOthersToBeServed(broker);

  expect(broker.core.statistics().memoryBytes).toBeLessThan(5 * MIB);
  for (const destination of queues) {
    await producer.subscribe(destination);
    expect(await producer.drain()).toEqual(texts);
  }
  expect(broker.core.statistics()).toMatchObject({ memoryBytes: 0, tempBytes: 0 });
});

test("consumers that stall one after another leave room for small messages", async () => {
  const broker = await TestBroker.start(SMALL_MEMORY);
  const producer = await broker.connect();
  for (const name of numbered(100)) {
    await producer.sendAll(queue(name), largeTexts(10));
    await (await broker.connect()).subscribe(queue(name));
    await nextTurn();
  }

  await expectOthersToBeServed(broker);

  expect(broker.core.statistics().memoryBytes).toBeLessThan(8 * MIB);
});

test("a transaction may consume more than the memory limit", async () => {
  const broker = await TestBroker.start(SMALL_MEMORY);
  const worker = await broker.connect();
  await worker.sendAll(queue("jobs"), largeTexts(200));
  await worker.ask({ kind: "begin", transactionId: "t" });
  await worker.subscribe(queue("jobs"), { credit: 10 });

  for (let batch = await worker.take(); batch.length > 0; batch = await worker.take()) {
    await worker.settle(batch.at(-1), "accept", { cumulative: true, transactionId: "t" });
  }

  await expectOthersToBeServed(broker);
  await worker.ask({ kind: "commit", transactionId: "t" });
  expect(broker.backlog("jobs")).toMatchObject({ consumed: 200, waiting: 0 });
});

test("a page that makes memory tight is not read again and again for a consumer that has its share", async () => {
  const broker = await TestBroker.start({ memoryLimit: 4 * MIB, memoryHeadroomBytes: MIB });
  const client = await broker.connect();
  await client.sendAll(queue("jobs"), numbered(10), { body: Buffer.alloc(0.8 * MIB) });
  broker.disk.delay = () => (broker.disk.readCount > 100 ? new Promise(() => {}) : undefined);

  await client.subscribe(queue("jobs"));
  await nextTurn();

  expect(broker.disk.readCount).toBeLessThan(10);
  expect(await client.drain()).toHaveLength(10);
});

test("a session that leaves in the middle of a retained replay keeps no memory for its search", async () => {
  const broker = await TestBroker.start();
  const texts = numbered(2000);
  const publisher = await broker.connect();
  await Promise.all(texts.map((text) => publisher.send(topic(`fleet.${text}`), text, { retain: true })));
  const device = await connectDevice(broker, "device");
  device.tell({ kind: "setConnectionWindow", size: 1 });
  await device.addFilter(topic("fleet.*"), { retained: "always" });
  await nextTurn();

  device.vanish();
  await broker.advance(100);

  expect(broker.core.statistics().memoryBytes).toBe(broker.backlog("device").memoryBytes);
  expect(await (await connectDevice(broker, "device")).drain()).toEqual(texts);
});
