import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { DEFAULT_REDELIVERY_POLICY } from "../src/index.ts";
import { queue, TestBroker, textOf, topic } from "./harness.ts";

const [ORDERS, DEAD, PARKED] = [queue("orders"), queue("ActiveMQ.DLQ"), queue("parked")];
const DELETE = { kind: "delete" };
const REPLAY = { kind: "replay" };

async function start(options) {
  const broker = await TestBroker.start(options);
  const { operator } = broker.core;
  const act = (destination, action, selection = {}, more = {}) =>
    operator.act(operator.queue(destination).id, selection, action, more);
  return { broker, operator, act, client: await broker.connect() };
}

async function deadLetter(client, texts) {
  await client.subscribe(ORDERS);
  await client.sendAll(ORDERS, texts);
  for (const delivery of await client.take()) await client.settle(delivery, "dead-letter", { cause: "bad date" });
}

test("dead letters that were parked keep their cause through a restart, and a replay sends them home", async () => {
  const { broker, act, client } = await start();
  await deadLetter(client, numbered(3));
  await act(DEAD, { kind: "move", to: PARKED });
  await broker.restart();
  const { operator } = broker.core;
  const { id } = operator.queue(PARKED);

  expect(await operator.deadLetterGroups(id)).toMatchObject([{ cause: "bad date", origin: ORDERS.key, count: 3 }]);
  await operator.act(id, {}, REPLAY);

  const reader = await broker.connect();
  await reader.subscribe(ORDERS);
  const deliveries = await reader.take();
  expect(deliveries.map(textOf)).toEqual(numbered(3));
  expect(deliveries[0].message.details.deadLetterCause).toBeUndefined();
});

test("a parked dead letter that fails again is dead-lettered again", async () => {
  const { operator, act, client } = await start();
  await deadLetter(client, ["x"]);
  await act(DEAD, { kind: "move", to: PARKED });
  await client.subscribe(PARKED);

  await client.settle((await client.take())[0], "dead-letter", { cause: "still bad" });

  expect(await operator.deadLetterGroups(operator.queue(DEAD).id)).toMatchObject([
    { cause: "still bad", origin: PARKED.key },
  ]);
});

test("a move to a topic is refused if only a tail watches it, and leaves what no selector wants", async () => {
  const { operator, act, client } = await start();
  await Promise.all([1, 9, 9].map((priority) => client.send(ORDERS, "x", { priority })));
  const move = { kind: "move", to: topic("t") };
  await client.subscribe({ destination: topic("t"), passive: true });
  await expect(act(ORDERS, move)).rejects.toThrow("Nobody subscribes to topic://t");
  expect([...operator.topics()]).toEqual([]);

  await client.subscribe({ destination: topic("t"), selector: "JMSPriority = 9" });

  expect(await act(ORDERS, move)).toEqual({ count: 2, left: { "no-reader": 1 } });
  expect(operator.queue(ORDERS).waiting).toBe(1);
});

test.each([DELETE, { kind: "move", to: PARKED }])("$kind takes what waits for a retry, for good", async (action) => {
  const redelivery = { ...DEFAULT_REDELIVERY_POLICY, initialDelayMs: 60_000, keepOrder: true };
  const { broker, operator, act, client } = await start({ policy: { redelivery } });
  await client.subscribe(ORDERS);
  await client.sendAll(ORDERS, numbered(3));
  for (const delivery of await client.take()) await client.settle(delivery, "retry");
  const { messages } = await operator.browse(operator.queue(ORDERS).id, {}, 10);
  expect(messages[0]).toMatchObject({ inFlight: false, retryAt: broker.clock.now() + 60_000 });

  expect(await act(ORDERS, action)).toEqual({ count: 3, left: {} });
  await client.send(ORDERS, "no longer behind them");

  expect(await client.drain()).toEqual(["no longer behind them"]);
  await broker.advance(120_000);
  expect([await client.drain(), broker.faults]).toEqual([[], []]);
});

test("an action takes only what was counted, stops at its limit, and says why the rest stayed", async () => {
  const { operator, act, client } = await start({ policy: { memoryLimit: 4096 } });
  await client.subscribe(ORDERS, { credit: 2 });
  await client.sendAll(ORDERS, numbered(50));
  const { id } = operator.queue(ORDERS);
  const counted = await operator.count(id, { selector: "JMSPriority = 4" });
  expect(counted).toEqual({ ...(await operator.count(id, {})), count: 48, held: 2 });
  await client.send(ORDERS, "later");
  const selection = { upTo: counted.upTo };

  expect(await act(ORDERS, REPLAY, selection)).toEqual({ count: 0, left: { "not-dead-letter": 48, held: 2 } });
  expect((await act(ORDERS, DELETE, selection, { limit: 5 })).count).toBe(5);
  expect(await act(ORDERS, DELETE, selection)).toEqual({ count: 43, left: { held: 2 } });
  expect(await client.drain()).toEqual(["0", "1", "later"]);
});

test("a purge also ends the replay of retained messages that a subscription has not had yet", async () => {
  const { broker, operator, client } = await start();
  for (const name of numbered(600)) client.send(topic(`r.${name}`), "x", { retain: true });
  await client.take();
  await client.subscribe({ destination: topic("r.>"), retained: "always" }, { credit: 1 });

  await operator.act(broker.backlog("r.>").id, {}, DELETE);

  expect(await client.drain()).toHaveLength(1);
});

test("every policy's dead-letter queues are known as such", async () => {
  const { deadLetter: defaults } = (await start()).operator.policyOf(ORDERS);
  const { operator } = await start({
    policy: { deadLetter: { ...defaults, strategy: "individual", queuePrefix: "DLQ." } },
  });
  for (const name of ["DLQ.orders", "ActiveMQ.DLQ", "ActiveMQ.DLQ.Topic.t", "orders"])
    await operator.createDestination(queue(name));

  expect([...operator.deadLetterQueues()].map((view) => view?.name)).toEqual([
    "DLQ.orders",
    "ActiveMQ.DLQ",
    "ActiveMQ.DLQ.Topic.t",
    undefined,
  ]);
});

test("a recurring job shows its schedule and its next times", async () => {
  const { broker, operator, client } = await start();
  const schedule = { cron: "0 * * * *" };
  await client.send(ORDERS, "hourly", { details: { schedule } });
  const [job] = operator.scheduled();

  expect(job.schedule).toEqual(schedule);
  expect(operator.upcoming(job.id, 3)).toEqual([1, 2, 3].map((hours) => broker.clock.now() + hours * 3_600_000));
});
