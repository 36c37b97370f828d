import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn } from "../../../test-support/waiting.ts";
import { coloured, queue, TestBroker, topic } from "./harness.ts";

const ORDERS = queue("orders");
const SESSION = { session: { resume: true, keepForMs: Infinity } };

async function start(options) {
  const broker = await TestBroker.start(options);
  const { operator } = broker.core;
  const why = async (destination) => {
    await nextTurn();
    return operator.why(destination);
  };
  return { broker, operator, why, producer: await broker.connect() };
}

async function worker(broker, clientId, request) {
  const client = await broker.connect({ clientId });
  await client.subscribe(ORDERS, request);
  return client;
}

test("a consumer that never acknowledges is named, though nothing waits", async () => {
  const { broker, operator, producer, why } = await start();
  const [healthy, stuck] = [await worker(broker, "healthy"), await worker(broker, "stuck")];
  await producer.sendAll(ORDERS, numbered(40));
  const sentAt = broker.clock.now();
  await broker.advance(1000);
  await healthy.drain();
  expect(await why(ORDERS)).toMatchObject([{ code: "flowing", severity: "ok" }]);

  await broker.advance(29_000);

  expect(await why(ORDERS)).toEqual([
    {
      code: "stuck-consumer",
      severity: "warning",
      connectionId: stuck.connection.id,
      text: "Consumer stuck (test, 127.0.0.1:1) holds 20 messages and has acknowledged none for 30 seconds.",
    },
  ]);
  expect([...operator.consumersOf(operator.queue(ORDERS).id)]).toMatchObject([
    { clientId: "healthy", lastAcknowledgedAt: sentAt + 1000, holdingSince: undefined, consumed: 20 },
    { clientId: "stuck", lastAcknowledgedAt: undefined, holdingSince: sentAt, dispatched: 20 },
  ]);
});

test("of twelve workers the stuck one comes first, and the busy ones are no warning", async () => {
  const { broker, producer, why } = await start();
  const workers = [];
  for (const name of numbered(12)) workers.push(await worker(broker, name, { credit: 1 }));
  await producer.sendAll(ORDERS, numbered(400));
  for (let second = 0; second < 20; second++) {
    await broker.advance(1000);
    for (const each of workers.slice(0, 11)) await each.settle((await each.take())[0]);
  }

  expect(await why(ORDERS)).toMatchObject([
    { code: "prefetch-full", severity: "warning", connectionId: workers[11].connection.id },
    { severity: "ok", text: "11 consumers are busy with the messages that they have." },
  ]);
});

test("a consumer that works through a long prefetch is not stuck, and one that skips a message is", async () => {
  const { broker, producer, why } = await start();
  const client = await worker(broker, "slow");
  await producer.sendAll(ORDERS, numbered(20));
  const deliveries = await client.take();
  const settleSlowly = async (some) => {
    for (const delivery of some) {
      await broker.advance(3000);
      await client.settle(delivery);
    }
  };

  await settleSlowly(deliveries.slice(0, 10));
  expect(await why(ORDERS)).toMatchObject([{ severity: "ok" }]);
  await settleSlowly(deliveries.slice(11, 16));
  expect((await why(ORDERS))[0].text).toContain("has left the oldest unacknowledged for 15 seconds");
});

test("a pattern finds the offline sessions whose filters it overlaps, and no others", async () => {
  const { broker, producer, why } = await start();
  for (const [clientId, filter] of [
    ["sensor", "plant.a.temp"],
    ["wide", "*.a.>"],
    ["other", "office.>"],
  ]) {
    const device = await broker.connect({ clientId, ...SESSION });
    await device.subscribe(topic(filter), { subscription: { name: "s", lifetime: "session" } });
    device.vanish();
  }
  await producer.sendAll(topic("plant.a.temp"), numbered(12));
  await producer.send(topic("office.door"), "open");

  expect((await why(topic("plant.>"))).map(({ text }) => text).sort()).toEqual([
    "12 messages wait in subscription sensor:s to topic://plant.a.temp, whose client is not connected.",
    "12 messages wait in subscription wide:s to topic://*.a.>, whose client is not connected.",
  ]);
});

test("a virtual topic is explained by its queues, and asking makes no destination", async () => {
  const { operator, producer, why } = await start();
  await operator.createDestination(queue("Consumer.A.VirtualTopic.t"));
  expect(await operator.hasReader(topic("VirtualTopic.t"))).toBe(true);
  expect(await operator.hasReader(topic("VirtualTopic.u"))).toBe(false);
  expect([...operator.topics()]).toEqual([]);

  await producer.send(topic("VirtualTopic.t"), "x");

  expect(await why(topic("VirtualTopic.t"))).toMatchObject([{ code: "no-consumer" }]);
});

test("a transaction that is left open is named, for what it has taken and for what it has sent", async () => {
  const { broker, producer, why } = await start();
  const client = await worker(broker, "forgetful");
  await producer.send(ORDERS, "x");
  await client.ask({ kind: "begin", transactionId: "t" });
  await client.settle((await client.take())[0], "accept", { transactionId: "t" });
  await client.send(queue("invoices"), "y", {}, { transactionId: "t" });
  await broker.advance(60_000);

  for (const name of [ORDERS, queue("invoices")]) {
    expect((await why(name))[0]).toMatchObject({
      severity: "warning",
      text: expect.stringContaining("begun 60 seconds ago by forgetful"),
    });
  }
});

test("the survey of the whole broker counts each cause, and lists warnings before what is only deep", async () => {
  const { broker, operator, producer } = await start();
  for (const clientId of numbered(30)) {
    const device = await broker.connect({ clientId, ...SESSION });
    await device.subscribe(topic("news"), { subscription: { name: "s", lifetime: "session" } });
    device.vanish();
  }
  await worker(broker, "stuck");
  await producer.subscribe(queue("fine"), { presettle: "all" });
  await producer.sendAll(topic("news"), numbered(5));
  for (const name of [ORDERS, queue("fine"), queue("unread")]) await producer.send(name, "x");
  await broker.advance(30_000);

  const { counts, items } = await operator.troubles();

  expect(counts).toEqual([
    { code: "stuck-consumer", severity: "warning", count: 1 },
    { code: "no-consumer", severity: "warning", count: 1 },
    { code: "subscriber-offline", severity: "info", count: 30 },
  ]);
  expect(items.slice(0, 2).map(({ label }) => label)).toEqual(["queue://orders", "queue://unread"]);
  expect(items).toHaveLength(20);
});

test("a client that announces no producer counts as one for what it has sent to, until it leaves", async () => {
  const { broker, operator, producer } = await start();
  const declaring = await broker.connect();
  await declaring.ask({ kind: "openProducer", producerId: 1, destinations: [topic("a")] });
  for (const name of ["a", "b", "a", "b"])
    for (const client of [producer, declaring]) await client.send(topic(name), "x");
  const counts = () => [...operator.topics()].map(({ producers }) => producers);

  expect(counts()).toEqual([2, 1]);
  producer.vanish();
  expect(counts()).toEqual([1, 0]);
});

test.each(["restart", "crash"])("a subscription's number names no other after a %s", async (reboot) => {
  const { broker, producer } = await start();
  await producer.subscribe(topic("a"));
  const { id } = broker.backlog("topic://a");

  await broker[reboot]();
  await (await broker.connect()).subscribe(topic("b"));

  expect(broker.core.operator.subscription(id)).toBeUndefined();
});

test("a message that a selector matches waits for its group, whose owner's selector does not", async () => {
  const { broker, producer, why } = await start();
  const [blue, red] = [await broker.connect(), await broker.connect()];
  await blue.subscribe({ destination: ORDERS, selector: "colour = 'blue'" });
  await red.subscribe({ destination: ORDERS, selector: "colour = 'red'" });
  for (const colour of ["blue", "red"]) {
    await producer.send(ORDERS, "", { ...coloured(colour, colour), details: { groupId: "g" } });
  }
  expect(await blue.drain()).toEqual(["blue"]);

  const [first] = await why(ORDERS);

  expect(first).toMatchObject({ code: "held-by-group", severity: "warning" });
  expect(first.text).toContain('group "g"');
});
