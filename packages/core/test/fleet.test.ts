// A fleet's ordinary day at a small size. Memory is judged in bytes, and pauses by the work done in one slice.
import { Persistence } from "@ferrymq/commands";
import { expect, test, vi } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn } from "../../../test-support/waiting.ts";
import { Consumer } from "../src/clients/consumer.ts";
import { connectDevice, sleepingDevices } from "./devices.ts";
import { queue, TestBroker, topic } from "./harness.ts";

const KIB = 1024;
const MIB = 1024 * KIB;
const DAY_MS = 24 * 3_600_000;
const NEWS = topic("news");
const SMALL_MEMORY = { memoryLimit: MIB, memoryHeadroomBytes: 512 * KIB };
const THREE_KILOBYTES = { body: Buffer.alloc(3000) };

/** It is asked about each destination that a pattern reaches, which shows how far a search has got. */
function countingAuthorizer() {
  const authorizer = { count: 0, allows: () => ++authorizer.count > 0 };
  return authorizer;
}

async function fleetWithExpiringMessages() {
  const broker = await TestBroker.start(SMALL_MEMORY);
  await sleepingDevices(broker, 100, NEWS);
  const fields = { ...THREE_KILOBYTES, expiration: broker.clock.now() + DAY_MS };
  await (await broker.connect()).sendAll(NEWS, numbered(200), fields);
  await broker.restart();
  return broker;
}

test("after a restart, the expiry sweep reads nothing until something is due", async () => {
  const broker = await fleetWithExpiringMessages();
  await broker.advance(60_000);
  expect(broker.disk.bytesRead).toBe(0);
  expect(broker.core.statistics().messages.waiting).toBe(20_000);
});

test("when a whole fleet's messages expire at once, they are read within the budget", async () => {
  const broker = await fleetWithExpiringMessages();
  const mostMemory = broker.watchMemory();

  broker.clock.stepWallClock(DAY_MS);
  await broker.advance(30_000);

  expect(broker.core.statistics().messages.waiting).toBe(0);
  expect(mostMemory()).toBeLessThan(1.5 * MIB);
});

test("a large message that waits for many sessions is read once, and counted once", async () => {
  const broker = await TestBroker.start();
  const clientIds = await sleepingDevices(broker, 300, NEWS);
  await (await broker.connect()).send(NEWS, "", { body: Buffer.alloc(20 * MIB) });
  await broker.restart();

  const devices = await Promise.all(clientIds.map((clientId) => connectDevice(broker, clientId)));
  await nextTurn();

  expect(devices.map(({ deliveries }) => deliveries.length)).toEqual(clientIds.map(() => 1));
  expect(broker.disk.bytesRead).toBeLessThan(21 * MIB);
  expect(broker.core.statistics().memoryBytes).toBeLessThan(21 * MIB);
});

test("a wildcard consumer with a prefetch of 1 drains many deep queues in order, within the budget", async () => {
  const broker = await TestBroker.start(SMALL_MEMORY);
  const client = await broker.connect();
  const names = numbered(100).map((name) => `jobs.${name}`);
  const texts = numbered(50).map((text) => text.padEnd(3000));
  for (const name of names) await client.sendAll(queue(name), texts);
  await broker.restart();
  const mostMemory = broker.watchMemory();
  const worker = await broker.connect();
  const received = new Map(names.map((name) => [queue(name).key, []]));
  worker.onEvent = ({ kind, consumerId, deliveryId, message }) => {
    if (kind !== "deliver") return;
    received.get(message.destination.key).push(message.body.toString());
    queueMicrotask(() => worker.tell({ kind: "settle", consumerId, deliveryId, outcome: "accept" }));
  };

  await worker.subscribe(queue("jobs.>"), { credit: 1 });
  await nextTurn();

  expect([...received.values()]).toEqual(names.map(() => texts));
  expect(mostMemory()).toBeLessThan(1.5 * MIB);
  expect(broker.core.statistics().memoryBytes).toBe(0);
});

test("a burst to many sleeping sessions is written in short batches, and all of it is confirmed", async () => {
  const broker = await TestBroker.start();
  await sleepingDevices(broker, 1000, NEWS);
  const mostMemory = broker.watchMemory();
  const mostInOneSlice = broker.watchSlices(() => broker.core.statistics().messages.enqueued);

  await (await broker.connect()).sendAll(NEWS, numbered(300));

  const placementsIn = (batch) => batch.reduce((sum, { placements = [] }) => sum + placements.length, 0);
  expect(Math.max(...broker.disk.batches.map(placementsIn))).toBeLessThan(30_000);
  expect(mostInOneSlice()).toBeLessThan(15_000);
  expect(mostMemory()).toBeLessThan(4 * MIB);
  expect(broker.core.statistics().messages.waiting).toBe(300_000);
});

test("long names count against the heap by their length, and the filled broker starts again", async () => {
  const broker = await TestBroker.start({ heapBytes: 16 * MIB });
  const client = await broker.connect();
  const fill = async () => {
    for (const name of numbered(100)) await client.send(queue(name.padEnd(60_000, "x")), "text");
  };
  await expect(fill()).rejects.toMatchObject({ reason: "limit-exceeded" });
  const { queues } = broker.core.statistics();
  expect(queues).toBeLessThan(20);

  await broker.restart();

  expect(broker.core.statistics()).toMatchObject({ queues, messages: { waiting: queues } });
});

test("a subscription to very many retained topics is served in slices", async () => {
  const authorizer = countingAuthorizer();
  const broker = await TestBroker.start({ authorizer });
  const client = await broker.connect();
  const names = numbered(30_000);
  await Promise.all(names.map((name) => client.send(topic(`fleet.${name}`), name, { retain: true })));
  const mostInOneSlice = broker.watchSlices(() => authorizer.count);

  await client.subscribe({ destination: topic("fleet.>"), retained: "always" }, { presettle: "all", credit: 1e6 });

  expect(await client.texts()).toEqual(names);
  expect(mostInOneSlice()).toBeLessThan(10_000);
});

test("a wildcard consumer attaches to very many queues in slices", async () => {
  const authorizer = countingAuthorizer();
  const broker = await TestBroker.start({ authorizer });
  const client = await broker.connect();
  const names = numbered(20_000);
  const transient = { persistence: Persistence.none };
  await Promise.all(names.map((name) => client.send(queue(`jobs.${name}`), name, transient)));
  const mostInOneSlice = broker.watchSlices(() => authorizer.count);

  await client.subscribe(queue("jobs.>"), { credit: 1e6 });

  expect(await client.take()).toHaveLength(names.length);
  expect(mostInOneSlice()).toBeLessThan(names.length * 0.6);
});

test("a persistent send costs no more with many idle workers than with few", async () => {
  const asked = vi.spyOn(Consumer.prototype, "hasRoom", "get");
  const questionsWith = async (workerCount) => {
    const client = await (await TestBroker.start()).connect();
    for (const _ of numbered(workerCount)) await client.subscribe(queue("jobs"), { credit: 1 });
    asked.mockClear();
    for (const text of numbered(20)) {
      await client.send(queue("jobs"), text);
      await client.drain();
    }
    return asked.mock.calls.length;
  };

  const [withFew, withMany] = [await questionsWith(10), await questionsWith(1000)];

  asked.mockRestore();
  expect(withFew).toBeGreaterThan(0);
  expect(withMany).toBe(withFew);
});

test("scheduled messages that fall due together are published in slices", async () => {
  const broker = await TestBroker.start();
  const texts = numbered(20_000);
  await (await broker.connect()).sendAll(queue("jobs"), texts, { details: { schedule: { delay: 1000 } } });
  const mostInOneSlice = broker.watchSlices(() => broker.core.statistics().messages.enqueued);

  await broker.advance(1000);

  expect(broker.backlog("jobs").waiting).toBe(texts.length);
  expect(mostInOneSlice()).toBeLessThan(10_000);
});

test("sessions that expire together are ended in slices", async () => {
  const broker = await TestBroker.start();
  await sleepingDevices(broker, 5000, NEWS, 1000);
  const mostInOneSlice = broker.watchSlices(() => -broker.core.statistics().offlineSessions);

  await broker.advance(1000);

  expect(broker.core.statistics().offlineSessions).toBe(0);
  expect(mostInOneSlice()).toBeLessThan(2000);
});
