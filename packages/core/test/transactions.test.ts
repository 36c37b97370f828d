import { encodeContent, Persistence, READ_ONLY } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { nextTurn } from "../../../test-support/waiting.ts";
import { connectDevice } from "./devices.ts";
import { queue, TestBroker, topic } from "./harness.ts";

const [INPUT, OUTPUT] = [queue("input"), queue("output")];
const inTransaction = { transactionId: "x" };

/** Consumes the second of two messages and sends one on, in a two-phase transaction. */
async function brokerWithWorkInTransaction() {
  const broker = await TestBroker.start();
  const worker = await broker.connect({ userName: "worker" });
  await worker.sendAll(INPUT, ["other", "request"]);
  await worker.subscribe(INPUT);
  await worker.ask({ kind: "begin", global: true, ...inTransaction });
  await worker.settle((await worker.take())[1], "accept", inTransaction);
  await worker.send(OUTPUT, "reply", {}, inTransaction);
  return { broker, worker };
}

async function contentsOf(broker) {
  const reader = await broker.connect();
  await reader.subscribe(INPUT);
  await nextTurn();
  await reader.subscribe(OUTPUT);
  return reader.drain();
}

test("a commit is one batch, so a crash leaves all of it or none", async () => {
  const { broker, worker } = await brokerWithWorkInTransaction();
  const before = broker.disk.batches.length;

  await worker.ask({ kind: "commit", ...inTransaction });

  const [batch, ...others] = broker.disk.batches.slice(before);
  expect(batch.map(({ kind }) => kind)).toEqual(["remove", "add"]);
  expect(others).toEqual([]);
});

test("a transaction that was not prepared is gone after a crash", async () => {
  const { broker } = await brokerWithWorkInTransaction();
  await broker.crash();
  expect(await contentsOf(broker)).toEqual(["other", "request"]);
});

test.each([
  ["commit", ["reply"]],
  ["rollback", ["request"]],
])("a prepared transaction survives crashes, hides its work, and can then %s", async (kind, expected) => {
  const { broker, worker } = await brokerWithWorkInTransaction();
  await worker.ask({ kind: "prepare", ...inTransaction });
  await broker.crash();
  await broker.crash();

  const reader = await broker.connect();
  await reader.subscribe(INPUT);
  await reader.subscribe(OUTPUT);
  expect(await reader.drain()).toEqual(["other"]);
  const manager = await broker.connect({ userName: "worker" });
  expect((await manager.ask({ kind: "recover" })).transactionIds).toEqual(["x"]);
  await manager.ask({ kind, ...inTransaction });
  expect(await reader.drain()).toEqual(expected);

  await broker.restart();
  expect(await contentsOf(broker)).toEqual([]);
  expect((await (await broker.connect({ userName: "worker" })).ask({ kind: "recover" })).transactionIds).toEqual([]);
});

test("a prepared transaction outlives its connection, and is hidden from other users", async () => {
  const { broker, worker } = await brokerWithWorkInTransaction();
  await worker.ask({ kind: "prepare", ...inTransaction });
  worker.vanish();

  const stranger = await broker.connect({ userName: "stranger" });
  expect((await stranger.ask({ kind: "recover" })).transactionIds).toEqual([]);
  await expect(stranger.ask({ kind: "commit", ...inTransaction })).rejects.toMatchObject({
    reason: "unknown-transaction",
  });
  await (await broker.connect({ userName: "worker" })).ask({ kind: "commit", ...inTransaction });
  expect(await contentsOf(broker)).toEqual(["other", "reply"]);
});

test("preparing an empty transaction ends it", async () => {
  const client = await (await TestBroker.start()).connect();
  await client.ask({ kind: "begin", global: true, ...inTransaction });
  expect(await client.ask({ kind: "prepare", ...inTransaction })).toBe(READ_ONLY);
  expect((await client.ask({ kind: "recover" })).transactionIds).toEqual([]);
});

test.each([
  ["is past the size limit", OUTPUT, "x".repeat(2000), "limit-exceeded"],
  ["names a wildcard", topic("a.*"), "x", "invalid-destination"],
])(
  "a send that %s is refused, and the rest of its transaction cannot be committed",
  async (_, destination, text, reason) => {
    const broker = await TestBroker.start({ limits: { transactionBytes: 2000 } });
    const client = await broker.connect();
    await client.ask({ kind: "begin", ...inTransaction });
    await client.send(OUTPUT, "fits", {}, inTransaction);

    await expect(client.send(destination, text, {}, inTransaction)).rejects.toMatchObject({ reason });

    await expect(client.ask({ kind: "commit", ...inTransaction })).rejects.toMatchObject({ reason: "rolled-back" });
    expect(await contentsOf(broker)).toEqual([]);
  },
);

test("a repeated send is confirmed and kept once, across a crash too", async () => {
  const broker = await TestBroker.start();
  const send = async (producerSequence) => {
    const details = { producerId: "p", producerSequence };
    await (await broker.connect()).send(OUTPUT, String(producerSequence), { details }, { deduplicate: true });
  };
  await send(1);
  await send(1);
  await broker.crash();
  await send(1);
  await send(2);
  expect(await contentsOf(broker)).toEqual(["1", "2"]);
});

test("no subscriber sees a transaction's message, or its retained value, before the commit is durable", async () => {
  const broker = await TestBroker.start();
  const [client, early, late] = [await broker.connect(), await broker.connect(), await broker.connect()];
  await early.subscribe(topic("news"), { presettle: "all" });
  await client.ask({ kind: "begin", ...inTransaction });
  await client.send(topic("news"), "shipped", { persistence: Persistence.none, retain: true }, inTransaction);
  await client.send(OUTPUT, "order", {}, inTransaction);
  const release = broker.disk.hold();

  client.tell({ kind: "commit", ...inTransaction });
  void late.subscribe({ destination: topic("news"), retained: "always" }, { presettle: "all" });

  expect([await early.texts(), await late.texts()]).toEqual([[], []]);
  release();
  expect([await early.texts(), await late.texts()]).toEqual([["shipped"], ["shipped"]]);
});

test("a failure half way through a commit halts the broker, and none of the transaction is stored", async () => {
  const { broker, worker } = await brokerWithWorkInTransaction();
  const broken = worker.message(OUTPUT, "second reply");
  await worker.ask({ kind: "send", message: broken, ...inTransaction });
  broken.with = () => {
    throw new Error("unexpected");
  };

  worker.tell({ kind: "commit", ...inTransaction });
  await nextTurn();

  expect(broker.faults).toMatchObject([{ message: expect.stringContaining("failed half way") }]);
  await broker.restart();
  expect(await contentsOf(broker)).toEqual(["other", "request"]);
});

test("a prepare waits for a send of its transaction that is held on another connection", async () => {
  const broker = await TestBroker.start();
  const [sender, manager] = [await broker.connect(), await broker.connect()];
  await sender.ask({ kind: "begin", global: true, ...inTransaction });
  broker.disk.isFull = true;
  const sent = sender.send(OUTPUT, "held", {}, inTransaction);

  const prepared = manager.ask({ kind: "prepare", ...inTransaction });
  await nextTurn();
  broker.disk.isFull = false;
  await broker.advance(100);
  await Promise.all([sent, prepared]);
  await manager.ask({ kind: "commit", ...inTransaction });

  expect(await contentsOf(broker)).toEqual(["held"]);
});

test.each([
  ["commit", [["k", "v"]]],
  ["rollback", []],
])("the records of a transacted send stand or fall with its %s", async (kind, expected) => {
  const broker = await TestBroker.start();
  const device = await connectDevice(broker, "device");
  await device.ask({ kind: "begin", ...inTransaction });
  await device.send(OUTPUT, "text", {}, { records: [{ key: "k", value: "v" }], ...inTransaction });
  await device.ask({ kind, ...inTransaction });

  await broker.crash();

  expect([...(await connectDevice(broker, "device")).connected.records]).toEqual(expected);
});

test("a request to the scheduler is served though it is sent in a transaction", async () => {
  const broker = await TestBroker.start();
  const client = await broker.connect();
  await client.send(OUTPUT, "later", { details: { schedule: { delay: 60_000 } } });
  const properties = new Map([["AMQ_SCHEDULER_ACTION", "REMOVEALL"]]);
  const request = encodeContent({ properties }, { kind: "text", bytes: Buffer.alloc(0) });

  await client.ask({ kind: "begin", ...inTransaction });
  await client.send(topic("ActiveMQ.Scheduler.Management"), "", request, inTransaction);
  await client.ask({ kind: "commit", ...inTransaction });

  expect(broker.core.statistics().scheduledMessages).toBe(0);
});
