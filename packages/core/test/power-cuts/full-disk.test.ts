import { FakeClock, SILENT_LOG } from "@ferrymq/commands/testing";
import { Journal } from "@ferrymq/store";
import { SimulatedDisk } from "@ferrymq/store/testing";
import { expect, test } from "vitest";
import { queue, textOf } from "../harness.ts";
import { browse, pullAll, startOn } from "./journal-broker.ts";

const ORDERS = queue("orders");
const CAPACITY_BYTES = 512 * 1024;

const text = (number) => String(number).padEnd(1000);

async function start(disk, settings = {}) {
  const clock = new FakeClock();
  const journal = new Journal({
    directory: "/journal",
    log: SILENT_LOG,
    segmentBytes: 32 * 1024,
    disk: disk.mount(),
    clock,
  });
  const fatal = [];
  const broker = await startOn(journal, { settings, clock, onFatal: (error) => fatal.push(error) });

  /** Lets time pass, for as long as the promise takes. */
  async function inTime(promise) {
    let isOver = false;
    const outcome = promise.finally(() => {
      isOver = true;
    });
    outcome.catch(() => {});
    while (!isOver) await broker.advance(100);
    return outcome;
  }
  return { broker, journal, fatal, inTime, producer: await broker.connect() };
}

/** Where a store cannot tell how much room is left, even one backlog can fill it. */
async function fill({ journal, producer }) {
  Object.defineProperty(journal, "freeBytes", { value: undefined });
  const confirmed = [];
  while (!journal.isFull) {
    confirmed.push(text(confirmed.length));
    await producer.send(ORDERS, confirmed.at(-1));
    await journal.tidy();
  }
  return confirmed;
}

async function consumeAll(broker) {
  const consumer = await broker.connect();
  await pullAll(consumer, ORDERS);
  for (const delivery of consumer.deliveries) await consumer.settle(delivery);
  return consumer.deliveries.map(textOf);
}

async function afterPowerCut(disk) {
  disk.cutPower();
  return browse((await start(disk)).producer, ORDERS);
}

test("on a full disk a send is held, consumers drain, and then the send goes through by itself", async () => {
  const disk = new SimulatedDisk(1, CAPACITY_BYTES);
  const life = await start(disk);
  const confirmed = await fill(life);

  const held = life.producer.send(ORDERS, "held");
  for (let seconds = 0; seconds < 10; seconds++) await life.broker.advance(1000);
  expect(await browse(await life.broker.connect(), ORDERS)).toEqual(confirmed);
  expect(await life.inTime(consumeAll(life.broker))).toEqual(confirmed);
  await life.inTime(held);

  expect(confirmed.length).toBeGreaterThan(300);
  expect(life.broker.faults).toEqual([]);
  expect(await afterPowerCut(disk)).toEqual(["held"]);
});

test("one queue leaves the last tenth of a small disk to the others", async () => {
  const { journal, producer } = await start(new SimulatedDisk(4, CAPACITY_BYTES), { sendFailIfNoSpace: true });
  const fillOneQueue = async () => {
    for (;;) await producer.send(ORDERS, text(0)).then(() => journal.tidy());
  };

  await expect(fillOneQueue()).rejects.toMatchObject({ message: expect.stringContaining("kept for smaller backlogs") });

  expect(journal.isFull).toBe(false);
  await producer.send(queue("other"), text(0));
});

test("when another program takes the last byte, sends are refused, consumers drain, and room comes back", async () => {
  const disk = new SimulatedDisk(2, CAPACITY_BYTES);
  const { broker, journal, producer, inTime } = await start(disk, { sendFailIfNoSpace: true });
  const confirmed = Array.from({ length: 200 }, (_, number) => text(number));
  await producer.sendAll(ORDERS, confirmed);
  await journal.tidy();
  disk.writeFile("/other", Buffer.alloc(CAPACITY_BYTES - disk.usedBytes));
  while (!journal.isFull) await broker.advance(1000);

  await expect(producer.send(ORDERS, "refused")).rejects.toMatchObject({ reason: "no-space" });
  expect(await inTime(consumeAll(broker))).toEqual(confirmed);
  while (journal.isFull) await broker.advance(1000);
  await producer.send(ORDERS, "accepted");

  expect(broker.faults).toEqual([]);
  expect(await afterPowerCut(disk)).toEqual(["accepted"]);
});

test("a sync that fails in the housekeeping of a full disk stops the broker, rather than hold its sends for ever", async () => {
  const disk = new SimulatedDisk(3, CAPACITY_BYTES);
  const life = await start(disk);
  await fill(life);
  disk.faultAt = ({ action, path }) => (action === "sync" && !path.endsWith(".log") ? "failed-sync" : undefined);
  const consumer = await life.broker.connect();
  await pullAll(consumer, ORDERS);
  disk.writeFile("/other", Buffer.alloc(8 * 1024));
  // The survivors make it compact.
  const most = consumer.deliveries.filter((_delivery, index) => index % 10 !== 0);
  await Promise.all(most.map((delivery) => consumer.settle(delivery)));
  await expect(life.journal.tidy()).rejects.toThrow("failed to sync");

  life.producer.tell({ kind: "send", message: life.producer.message(ORDERS, "held") });
  for (let seconds = 0; seconds < 60 && life.fatal.length === 0; seconds++) await life.broker.advance(1000);

  expect(life.fatal.map(String)).toEqual([expect.stringContaining("failed to sync")]);
});
