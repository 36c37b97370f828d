import { Persistence } from "@ferrymq/commands";
import { expect, onTestFinished, test, vi } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn, until } from "../../../test-support/waiting.ts";
import { ScheduledMessages } from "../src/scheduler/scheduled-messages.ts";
import { queue, TestBroker, topic } from "./harness.ts";

// Scheduled messages that are due, and wait in a line for a queue that is full.

const JOBS = queue("jobs");
const ROOM_FOR_ONE = { policy: { vmQueueCursor: true, memoryLimit: 300 } };
const after = (delay) => ({ details: { schedule: { delay } } });

test("a long line of scheduled messages behind a full queue is handled only as far as there is room", async () => {
  const broker = await TestBroker.start(ROOM_FOR_ONE);
  const client = await broker.connect();
  const texts = numbered(5000);
  await client.sendAll(JOBS, texts, after(100));
  const takeNext = vi.spyOn(ScheduledMessages.prototype, "takeNext");
  onTestFinished(() => takeNext.mockRestore());
  await broker.advance(100);
  await until(() => takeNext.mock.calls.length >= texts.length);
  await client.subscribe(JOBS, { presettle: "all" });
  takeNext.mockClear();
  while (client.deliveries.length < 4) await broker.advance(100);

  expect((await client.texts()).slice(0, 4)).toEqual(texts.slice(0, 4));
  expect(takeNext.mock.calls.length).toBeLessThan(texts.length / 2);
});

test("a scheduled message that is cancelled while it waits for room holds up no other", async () => {
  const broker = await TestBroker.start(ROOM_FOR_ONE);
  const client = await broker.connect();
  const other = topic("other");
  await client.send(other, "for both", after(100), { alsoTo: [JOBS] });
  await client.send(JOBS, "filler");
  await broker.advance(100);
  const [{ id }] = broker.core.operator.scheduled();
  await broker.core.operator.cancelScheduled(id);
  await client.subscribe(other, { presettle: "all" });
  await client.send(other, "for one", after(100));
  for (const stepMs of [100, 100]) await broker.advance(stepMs);

  expect(await client.texts()).toEqual(["for one"]);
});

test("many lines that keep getting a little room do not hold up a message for a free destination", async () => {
  const broker = await TestBroker.start(ROOM_FOR_ONE);
  const [client, listener] = [await broker.connect(), await broker.connect()];
  const queues = numbered(40).map((name) => queue(`q${name}`));
  for (const each of queues) await client.sendAll(each, numbered(60), after(100));
  await client.send(topic("free"), "punctual", after(1000));
  const dueAt = broker.clock.now() + 1000;
  await listener.subscribe(topic("free"), { presettle: "all" });
  for (const each of queues) await client.subscribe(each, { presettle: "all" });
  const usualDelay = broker.disk.delay;
  broker.disk.delay = () => new Promise((resolve) => broker.clock.after(4, resolve));
  while (listener.deliveries.length === 0) await broker.advance(4);
  expect(broker.clock.now() - dueAt).toBeLessThan(200);
  broker.disk.delay = usualDelay;
  await broker.advance(4);
});

test("a message that waits for a busy store does not overtake the one that was held up before it", async () => {
  const free = queue("free");
  const broker = await TestBroker.start({ policies: [{ pattern: JOBS, ...ROOM_FOR_ONE }] });
  const [client, reader] = [await broker.connect(), await broker.connect()];
  await reader.subscribe(free, { presettle: "all" });
  const consumerId = await reader.subscribe(JOBS, { creditMode: "count", credit: 0, presettle: "all" });
  const makeRoom = () => {
    reader.tell({ kind: "setCredit", consumerId, credit: 1 });
    return nextTurn();
  };
  const fill = () => client.send(JOBS, "filler", { persistence: Persistence.none });
  await client.send(free, "first", after(10), { alsoTo: [JOBS] });
  await client.send(free, "second", after(20));
  await fill();
  await broker.advance(50);
  await makeRoom();

  // While the line's page is being read, the queue fills again and the store gets busy.
  let endRead: () => void;
  const usualDelay = broker.disk.delay;
  broker.disk.delay = () => {
    broker.disk.delay = usualDelay;
    return new Promise((resolve) => (endRead = resolve));
  };
  await broker.advance(100);
  await fill();
  const release = broker.disk.hold();
  const bulk = await broker.connect();
  for (const _ of numbered(40)) void bulk.send(queue("bulk"), "x".repeat(1_000_000));
  await nextTurn();
  endRead();
  await nextTurn();
  await makeRoom();
  await broker.advance(100);
  release();
  for (const _ of numbered(20)) await broker.advance(100);

  expect(await reader.texts()).toEqual(["filler", "filler", "first", "second"]);
});

test("a producer that keeps a queue full takes turns with the scheduled messages that wait for it", async () => {
  const broker = await TestBroker.start(ROOM_FOR_ONE);
  const [client, reader] = [await broker.connect(), await broker.connect()];
  await client.sendAll(JOBS, Array(3).fill("scheduled"), after(100));
  for (const _ of numbered(50)) void client.send(JOBS, "sent");
  await broker.advance(100);
  const consumerId = await reader.subscribe(JOBS, { creditMode: "count", credit: 0, presettle: "all" });
  for (let taken = 1; taken <= 12; taken++) {
    reader.tell({ kind: "setCredit", consumerId, credit: 1 });
    while (reader.deliveries.length < taken) await broker.advance(10);
    await broker.advance(100);
    expect(broker.core.operator.queue(JOBS).waiting).toBeLessThanOrEqual(2);
  }

  expect((await reader.texts()).filter((text) => text === "scheduled")).toHaveLength(3);
});

test("`why` says that a scheduled message is overdue", async () => {
  const broker = await TestBroker.start(ROOM_FOR_ONE);
  const client = await broker.connect();
  await client.send(JOBS, "late", after(100));
  await client.send(JOBS, "filler");
  const finding = async () => (await broker.core.operator.why(JOBS)).find(({ code }) => code === "scheduled");
  expect(await finding()).toMatchObject({ severity: "info", text: expect.stringContaining("is due at") });
  await broker.advance(20_000);
  expect(await finding()).toMatchObject({ severity: "warning", text: expect.stringContaining("waits for room") });
});
