import { Destination, Persistence } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn } from "../../../test-support/waiting.ts";
import { queue, TestDisk, topic } from "../../core/test/harness.ts";
import { World } from "./world.ts";

const JOBS = queue("jobs");
const VIRTUAL = topic("VirtualTopic.orders");

async function pair(options) {
  const world = new World();
  const [a, b] = await world.addBrokers(["a", "b"], options);
  return { world, a, b, link: await world.link(a, b, { duplex: true }) };
}

async function consumer(broker, filter, request, connect) {
  const client = await broker.connect(connect);
  await client.subscribe(filter, request);
  await nextTurn();
  return client;
}

test("a shared subscription whose only member is slow and on another broker does not stop this one", async () => {
  const { a, b, link } = await pair({ policy: { tempLimit: 1000, memoryLimit: 1000 } });
  await consumer(a, topic("ActiveMQ.Advisory.TempQueue"));
  await consumer(b, topic("news"), { subscription: { name: "g", global: true, shared: true, lifetime: "consumers" } });
  link.cut(() => false);

  const producer = await a.connect();
  for (const text of numbered(1100)) {
    producer.tell({ kind: "send", message: producer.message(topic("news"), text, { persistence: Persistence.none }) });
  }
  await nextTurn();

  expect(a.faults).toEqual([]);
});

test("with all consumers exclusive, a hub still forwards to the spoke that has the consumer", async () => {
  const world = new World();
  const [hub, b, c] = await world.addBrokers(["hub", "b", "c"], { policy: { allConsumersExclusiveByDefault: true } });
  await world.link(hub, b, { duplex: true });
  await world.link(hub, c, { duplex: true });
  const worker = await consumer(c, JOBS);

  await (await hub.connect()).sendAll(JOBS, numbered(3));

  expect(await worker.drain()).toEqual(numbered(3));
});

test("a virtual topic still reaches a remote consumer after its queue here has been idle", async () => {
  const { world, a, b } = await pair({ policy: { gcInactiveDestinations: true } });
  const worker = await consumer(b, queue("Consumer.A.VirtualTopic.orders"));
  await world.advance(120_000);

  await (await a.connect()).send(VIRTUAL, "order");

  expect(await worker.drain()).toEqual(["order"]);
});

test("a virtual topic reaches a wildcard queue consumer on another broker", async () => {
  const { a, b } = await pair();
  const worker = await consumer(b, queue("Consumer.A.VirtualTopic.>"));

  await (await a.connect()).send(VIRTUAL, "from afar");
  await (await b.connect()).send(VIRTUAL, "from here");

  expect((await worker.drain()).sort()).toEqual(["from afar", "from here"]);
});

test("a shared durable subscription's new filters apply on every broker", async () => {
  const { a, b } = await pair();
  const group = { subscription: { name: "g", global: true, shared: true, lifetime: "durable" } };
  (await consumer(b, topic("old"), group)).vanish();
  await nextTurn();
  const member = await consumer(b, topic("new"), group);

  const producer = await a.connect();
  await producer.send(topic("old"), "unwanted");
  await producer.send(topic("new"), "wanted");

  expect(await member.drain()).toEqual(["wanted"]);
});

test("a subscription that has moved gets its new broker's own topics", async () => {
  const { world, a, b } = await pair();
  const uptime = Destination.fromPath("topic", "$SYS/broker/uptime");
  const connect = { clientId: "dashboard", takeOver: true, session: { resume: true, keepForMs: Infinity } };
  const own = { subscription: { name: "own", lifetime: "session" } };
  await consumer(a, uptime, own, connect);
  const moved = await consumer(b, undefined, own, connect);
  await world.advance(15 * 60_000);
  await moved.drain();

  await world.advance(30_000);

  expect(await moved.drain()).not.toEqual([]);
});

test("the retained messages of a broker that came back with a new store reach its peer", async () => {
  const { world, a, b } = await pair({ isEphemeral: true });
  const earlier = await b.connect();
  await earlier.sendAll(topic("noise"), numbered(100));
  await earlier.send(topic("state.old"), "old", { retain: true });
  await nextTurn();
  world.kill(b);
  b.disk = new TestDisk();
  await world.revive(b);
  await (await b.connect()).send(topic("state.new"), "new", { retain: true });

  await world.advance(5000);

  const late = await consumer(a, { destination: topic("state.new"), retained: "always" });
  expect(await late.drain()).toEqual(["new"]);
});

test("consumers that come and go do not make a link read a paged queue again", async () => {
  const { a, b } = await pair({ policy: { memoryLimit: 10_000 } });
  await (await a.connect()).sendAll(JOBS, numbered(3000));
  await consumer(b, { destination: JOBS, selector: "colour = 'red'" });
  const readsBefore = a.disk.readCount;

  for (let round = 0; round < 10; round++) {
    (await consumer(a, JOBS, { creditMode: "count" })).vanish();
    await nextTurn();
  }

  expect(a.disk.readCount - readsBefore).toBeLessThan(readsBefore);
});

test("a broker that is forgotten for a long absence does not hand over a second time what had arrived", async () => {
  const world = new World();
  const a = await world.addBroker("a", { isEphemeral: true });
  const b = await world.addBroker("b");
  const link = await world.link(a, b, { duplex: true });
  const worker = await consumer(b, JOBS);
  const release = b.disk.hold();
  await (await a.connect()).send(JOBS, "once");
  await nextTurn();
  link.cut();
  release();

  await world.advance(6 * 60_000);
  await link.heal();
  await world.advance(5000);

  expect(await worker.drain()).toEqual(["once"]);
});

test("a wildcard consumer that may not read a queue does not draw its messages from another broker", async () => {
  const authorizer = {
    allows: ({ name }, _clientId, _permission, destination) => name !== "limited" || destination.name !== "a.secret",
    allowsClientId: () => true,
  };
  const { a, b } = await pair({ authorizer });
  await consumer(b, queue("a.*"), {}, { userName: "limited" });
  const worker = await consumer(a, queue("a.secret"));

  await worker.sendAll(queue("a.secret"), numbered(4));

  expect((await worker.drain()).sort()).toEqual(numbered(4));
});

test("deleting a shared durable subscription ends it on every broker that it was used on", async () => {
  const { a, b } = await pair();
  const subscription = { name: "g", global: true, shared: true, lifetime: "durable" };
  for (const broker of [a, b]) (await consumer(broker, topic("news"), { subscription })).vanish();

  await (await b.connect()).ask({ kind: "deleteSubscription", subscription });
  await nextTurn();
  await (await b.connect()).sendAll(topic("news"), numbered(3));
  await nextTurn();

  expect([a, b].map(({ core }) => core.statistics().messages.waiting)).toEqual([0, 0]);
});
