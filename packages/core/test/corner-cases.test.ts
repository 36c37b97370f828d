import { encodeContent, NO_HEADERS } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { DEFAULT_REDELIVERY_POLICY } from "../src/index.ts";
import { queue, TestBroker, topic } from "./harness.ts";

const STATE = topic("$SYS.broker.connection.d.state");
const allowing = (allows) => ({
  allows: ({ name }, _id, permission, { key }) => allows(name, permission, key),
  allowsClientId: () => true,
});
const BIG = "x".repeat(100_000);

test.each([
  ["not retained", STATE, BIG, {}, {}],
  ["scheduled", STATE, "1", { details: { schedule: { delay: 1e9, period: 1, repeat: -1 } } }, {}],
  ["retained, second in a list", topic("mine"), BIG, { retain: true }, { alsoTo: [STATE] }],
])(
  "a client without permission can put nothing but its state on its state topic: %s",
  async (_, to, text, fields, more) => {
    const broker = await TestBroker.start({
      authorizer: allowing((_name, _permission, key) => key === "topic://mine"),
    });
    const client = await broker.connect({ userName: "ann", clientId: "d" });
    await expect(client.send(to, text, fields, more)).rejects.toThrow();
  },
);

test("browsing a subscription shows only what the user may read now", async () => {
  const broker = await TestBroker.start({ authorizer: allowing(() => true) });
  const ann = await broker.connect({ userName: "ann", clientId: "c" });
  const subscription = { name: "s", lifetime: "durable" };
  await ann.ask({ kind: "detach", consumerId: await ann.subscribe(topic("a.>"), { subscription }) });
  await ann.send(topic("a.secret"), "secret");
  await broker.core.reconfigure({
    ...broker.configuration,
    authorizer: allowing((_n, _p, key) => key !== "topic://a.secret"),
  });
  await ann.subscribe(undefined, { subscription, browse: true });
  expect(await ann.texts()).toEqual([]);
});

test("why does not say 'being delivered' of what the only consumer may not read", async () => {
  const broker = await TestBroker.start({ authorizer: allowing(() => true) });
  const ann = await broker.connect({ userName: "ann", clientId: "c" });
  await ann.subscribe(topic("a.>"), {
    subscription: { name: "s", lifetime: "durable" },
    credit: 0,
    creditMode: "count",
  });
  await ann.send(topic("a.secret"), "secret");
  await broker.core.reconfigure({
    ...broker.configuration,
    authorizer: allowing((_n, _p, key) => key !== "topic://a.secret"),
  });
  ann.vanish();
  const again = await broker.connect({ userName: "ann", clientId: "c" });
  await again.subscribe(topic("a.>"), { subscription: { name: "s", lifetime: "durable" } });
  await broker.advance(60_000);
  expect(await again.texts()).toEqual([]);
  const findings = await broker.core.operator.whyBacklog(broker.core.backlogs()[0].id);
  expect(findings[0].code).toBe("not-authorized");
});

test("a broker with no link never waits for another broker's receipt", async () => {
  const broker = await TestBroker.start({ limits: { destinations: 100_000 } });
  const client = await broker.connect();
  await Promise.all(numbered(5000).map((n) => client.send(queue(`q${n}`), "x")));
  await client.subscribe(queue("last"));
  await client.send(queue("last"), "x");
  const [delivery] = await client.take();
  await client.ask({ kind: "begin", transactionId: "t" });
  const troubles = broker.core.operator.troubles();
  await client.settle(delivery, "accept", { transactionId: "t" });
  expect((await troubles).counts.map(({ code }) => code)).toEqual(["no-consumer"]);
});

test("a released store with a replay under way for a.>.> opens", async () => {
  const broker = await TestBroker.start();
  const client = await broker.connect({ clientId: "c" });
  await client.subscribe(topic("b"), { subscription: { name: "s", lifetime: "durable" } });
  const [{ id }] = broker.core.backlogs();
  await broker.core.stop();
  const destination = "topic://a.>.>";
  const name = JSON.stringify([id, destination]);
  broker.disk.batches.push([
    { kind: "record", key: `filter/${name}`, value: JSON.stringify({ destination }) },
    { kind: "record", key: `replay/${name}`, value: JSON.stringify({ after: 0, upTo: 1 }) },
  ]);
  await broker.restart();
  await broker.restart();
  expect(broker.faults).toEqual([]);
});

test("statistics replies respect a full destination", async () => {
  const policy = { vmQueueCursor: true, memoryLimit: 4096 };
  const broker = await TestBroker.start({ policy, statisticsRequests: { brokerFacts: {} } });
  const client = await broker.connect();
  const content = encodeContent({ ...NO_HEADERS, replyTo: queue("r") }, { kind: "map", entries: new Map() });
  for (const _ of numbered(500)) client.send(queue("ActiveMQ.Statistics.Broker"), "", content).catch(() => {});
  await client.take();
  expect(broker.core.operator.queue(queue("r")).memoryBytes).toBeLessThan(20_000);
});

test("the selector cache remembers only for a virtual topic's queues", async () => {
  const selectorCache = { singleSelectorPerDestination: false, ignoreWildcardSelectors: false };
  const broker = await TestBroker.start({ selectorCache });
  const client = await broker.connect();
  // Request and reply by correlation id, on a queue that no virtual topic feeds.
  for (const n of numbered(50)) {
    const consumerId = await client.subscribe({ destination: queue("replies"), selector: `JMSCorrelationID = '${n}'` });
    await client.ask({ kind: "detach", consumerId });
  }
  expect(broker.disk.batches.flat().filter(({ key }) => key?.startsWith("selectors/"))).toHaveLength(0);
});

test("a purge takes the messages that wait for a retry in slices", async () => {
  const redelivery = { ...DEFAULT_REDELIVERY_POLICY, initialDelayMs: 60_000, keepOrder: false };
  const broker = await TestBroker.start({ policy: { redelivery } });
  const client = await broker.connect();
  await client.sendAll(queue("q"), numbered(30_000));
  client.onEvent = ({ kind, consumerId, deliveryId }) =>
    kind === "deliver" && client.tell({ kind: "settle", consumerId, deliveryId, outcome: "retry" });
  await client.subscribe(queue("q"));
  while (broker.backlog("queue://q").waiting > 0) await client.take();
  const most = broker.watchSlices(() => broker.core.statistics().messages.dropped.purged ?? 0);
  await broker.core.operator.act(broker.backlog("queue://q").id, {}, { kind: "delete" });
  expect(most()).toBeLessThan(15_000);
});

test("a purge of what was counted leaves a replay that began afterwards", async () => {
  const broker = await TestBroker.start();
  const { operator } = broker.core;
  const client = await broker.connect();
  const consumerId = await client.subscribe(topic("own"), { credit: 1 });
  await client.sendAll(topic("own"), numbered(3));
  const [{ id }] = broker.core.backlogs();
  const { upTo } = await operator.count(id, {});
  await client.send(topic("r.1"), "retained later", { retain: true });
  await client.ask({ kind: "addFilter", consumerId, filter: { destination: topic("r.>"), retained: "always" } });
  await operator.act(id, { upTo }, { kind: "delete" });
  expect(await client.drain()).toEqual(["0", "retained later"]);
});

test("a move does not say 'moved' of what the subscriber's limit drops on arrival", async () => {
  const broker = await TestBroker.start({ policy: { pendingMessageLimit: { constant: 10 } } });
  const { operator } = broker.core;
  const client = await broker.connect();
  await client.sendAll(queue("q"), numbered(500));
  await client.subscribe(topic("t"), { credit: 1 });
  const { count } = await operator.act(operator.queue(queue("q")).id, {}, { kind: "move", to: topic("t") });
  expect(count).toBeGreaterThanOrEqual(10);
  expect(await client.drain()).toHaveLength(count);
});

test("an imported subscription keeps its messages though its client comes back with noLocal", async () => {
  const broker = await TestBroker.start();
  const subscription = { name: "s", lifetime: "durable" };
  const importer = broker.openInternal({ owner: { name: "", groups: [], anonymous: true } });
  await importer.ask({ kind: "connect", clientId: "c" });
  await importer.subscribe(topic("t"), { subscription, credit: 0 });
  await importer.send(topic("t"), "brought over");
  await broker.restart();

  const client = await broker.connect({ clientId: "c" });
  await client.subscribe({ destination: topic("t"), noLocal: true }, { subscription });
  expect(await client.texts()).toEqual(["brought over"]);
});
