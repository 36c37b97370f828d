import { Persistence } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn } from "../../../test-support/waiting.ts";
import { queue, TestBroker, topic } from "./harness.ts";

const JOBS = queue("jobs");
const ROOM_FOR_ONE = { policy: { vmQueueCursor: true, memoryLimit: 300 } };
const device = (resume = true) => ({ clientId: "device", session: { resume, keepForMs: Infinity } });
const DURABLE = { subscription: { name: "s", lifetime: "durable" } };

/** A device whose exactly-once send is held when its connection ends. */
async function leaveWithHeldSend(broker) {
  const client = await broker.connect(device());
  await client.send(JOBS, "first");
  void client.send(JOBS, "held", {}, { records: [{ key: "in/1", value: "" }] });
  await nextTurn();
  client.vanish();
}

test("the broker starts again after a held send with records has outlived its session", async () => {
  const broker = await TestBroker.start(ROOM_FOR_ONE);
  await leaveWithHeldSend(broker);
  (await broker.connect({ clientId: "device", session: { resume: false, keepForMs: 0 } })).vanish();
  const worker = await broker.connect();
  await worker.subscribe(JOBS);
  await worker.drain();

  await expect(broker.restart()).resolves.toBeUndefined();
});

test("a held send with records arrives once, though its client comes back and sends it again", async () => {
  const broker = await TestBroker.start(ROOM_FOR_ONE);
  await leaveWithHeldSend(broker);
  const back = await broker.connect(device());
  if (!back.connected.records.has("in/1")) void back.send(JOBS, "held", {}, { records: [{ key: "in/1", value: "" }] });

  const worker = await broker.connect();
  await worker.subscribe(JOBS);

  expect(await worker.drain()).toEqual(["first", "held"]);
});

test("a suspect message does not stop a queue whose consumer acknowledges in batches", async () => {
  const broker = await TestBroker.start();
  const producer = await broker.connect();
  await producer.send(JOBS, "suspect");
  const first = await broker.connect();
  await first.subscribe(JOBS, { credit: 1 });
  await first.take();
  first.vanish();
  const second = await broker.connect();
  await second.subscribe(JOBS, { credit: 1 });
  await second.take();
  const batcher = await broker.connect();
  await batcher.subscribe(JOBS);
  await producer.send(JOBS, "one of ten");
  expect(await batcher.texts()).toEqual(["one of ten"]);

  second.vanish();
  await producer.sendAll(JOBS, numbered(8));
  for (let round = 0; round < 6; round++) await broker.advance(10_000);

  expect(await batcher.texts()).toEqual(["suspect", ...numbered(8)]);
});

test("after a restart, users who may not create a durable subscription's topic can still use it", async () => {
  const authorizer = {
    allows: ({ name }, _clientId, permission) => name === "operator" || permission !== "admin",
    allowsClientId: () => true,
  };
  const broker = await TestBroker.start({ authorizer });
  await (await broker.connect({ userName: "operator" })).ask({ kind: "createDestination", destination: topic("news") });
  await (await broker.connect({ userName: "reader", clientId: "app" })).subscribe(topic("news"), DURABLE);
  await (await broker.connect({ userName: "writer" })).send(topic("news"), "before");

  await broker.restart();
  await (await broker.connect({ userName: "writer" })).send(topic("news"), "after");
  const reader = await broker.connect({ userName: "reader", clientId: "app" });
  await reader.subscribe(topic("news"), DURABLE);

  expect(await reader.drain()).toEqual(["before", "after"]);
});

test("a shared subscription does not collect what none of its members may read", async () => {
  const authorizer = {
    allows: ({ name }, _clientId, _permission, { name: destination }) =>
      name === "writer" || destination !== "a.secret",
    allowsClientId: () => true,
  };
  const broker = await TestBroker.start({ authorizer });
  const member = await broker.connect({ userName: "member", ...device() });
  await member.subscribe(topic("a.*"), {
    subscription: { name: "g", global: true, shared: true, lifetime: "session" },
  });

  await (await broker.connect({ userName: "writer" })).sendAll(topic("a.secret"), numbered(100));
  await member.drain();

  expect(broker.core.statistics().messages.waiting).toBe(0);
});

test("one user's producer id does not make another user's sends count as duplicates", async () => {
  const broker = await TestBroker.start();
  const send = async (userName, text, producerSequence) => {
    const client = await broker.connect({ userName });
    await client.send(JOBS, text, { details: { producerId: "ID:p:1:1", producerSequence } }, { deduplicate: true });
  };
  await send("other", "theirs", 1_000_000);
  await send("owner", "ours", 1);

  const worker = await broker.connect();
  await worker.subscribe(JOBS);

  expect(await worker.drain()).toEqual(["theirs", "ours"]);
});

test("another user cannot keep a session's owner out by connecting under its client id", async () => {
  const broker = await TestBroker.start();
  (await broker.connect({ userName: "owner", ...device() })).vanish();
  await broker.connect({ userName: "other", clientId: "device" }).catch(() => {});

  const owner = await broker.connect({ userName: "owner", takeOver: true, ...device() });

  expect(owner.connected.sessionResumed).toBe(true);
});

test("open transactions together cannot hold many times the memory limit", async () => {
  const memoryLimit = 1024 * 1024;
  const broker = await TestBroker.start({ memoryLimit, limits: { transactionBytes: memoryLimit } });
  const client = await broker.connect();
  const body = Buffer.alloc(memoryLimit / 2);
  let acceptedBytes = 0;

  for (const transactionId of numbered(100)) {
    await client.ask({ kind: "begin", transactionId });
    client.send(JOBS, "", { body }, { transactionId }).then(
      () => {
        acceptedBytes += body.length;
      },
      () => {},
    );
  }
  await nextTurn();

  expect(acceptedBytes).toBeLessThan(memoryLimit * 10);
});

test("a scheduled message whose timestamp is far beyond its expiration does not stop the broker", async () => {
  const broker = await TestBroker.start();
  const client = await broker.connect();
  const fields = { timestamp: 9e15, expiration: broker.clock.now() + 60_000, details: { schedule: { delay: 1000 } } };
  await client.send(JOBS, "odd", fields);

  await broker.advance(1000);
  await broker.crash();
  await broker.advance(1000);

  expect(broker.faults).toEqual([]);
});

test("a backlog that gives up its memory does not read back a spilled message that was consumed", async () => {
  const broker = await TestBroker.start({ memoryLimit: 2000, policy: { memoryLimit: 900 } });
  const producer = await broker.connect();
  const transient = { persistence: Persistence.none };
  await producer.sendAll(queue("filler"), numbered(2), transient);
  await producer.send(JOBS, "first");
  await producer.send(JOBS, "consumed", transient);
  await producer.sendAll(JOBS, numbered(10));
  await producer.send(JOBS, "last", transient);
  await nextTurn();
  const release = broker.spill.hold();
  const first = await broker.connect();
  await first.subscribe(JOBS, { credit: 2 });
  await first.settle((await first.take())[1]);
  await nextTurn();

  first.vanish();
  const second = await broker.connect();
  await second.subscribe(JOBS);
  await nextTurn();
  release();

  expect(await second.drain()).toEqual(["first", ...numbered(10), "last"]);
});

test("replaying a dead letter whose subscription is gone does not give it again to the topic's other subscribers", async () => {
  const broker = await TestBroker.start();
  const [failing, healthy] = [await broker.connect(), await broker.connect()];
  await failing.subscribe(topic("news"));
  await healthy.subscribe(topic("news"));
  await healthy.send(topic("news"), "once");
  await failing.settle((await failing.take())[0], "dead-letter");
  failing.vanish();

  const { id } = broker.core.operator.queue(queue("ActiveMQ.DLQ"));
  await broker.core.operator.act(id, {}, { kind: "replay" });

  expect(await healthy.drain()).toEqual(["once"]);
});

test("scheduled messages keep their order when their queue is full for a while", async () => {
  const broker = await TestBroker.start(ROOM_FOR_ONE);
  const client = await broker.connect();
  await client.send(JOBS, "earlier", { details: { schedule: { delay: 100 } } });
  await client.send(JOBS, "later", { details: { schedule: { delay: 600 } } });
  await client.send(JOBS, "filler");
  await broker.advance(100);

  await client.subscribe(JOBS, { presettle: "all" });
  // There is room for one at a time, and each has to reach the disk before it leaves.
  for (const stepMs of [500, 500, 500]) await broker.advance(stepMs);

  expect(await client.texts()).toEqual(["filler", "earlier", "later"]);
});

test("a reload with a composite's selector that cannot be read leaves the broker running as it was", async () => {
  const broker = await TestBroker.start();
  const forwardTo = [{ destination: queue("red"), selector: "colour = " }];
  const compositeDestinations = [{ name: JOBS, forwardOnly: true, forwardTo }];
  const settings = { ...broker.configuration.settings, compositeDestinations };

  expect(() => broker.core.reconfigure({ ...broker.configuration, settings })).toThrow();
  await nextTurn();

  expect(broker.faults).toEqual([]);
});
