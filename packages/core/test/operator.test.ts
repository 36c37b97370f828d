import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn } from "../../../test-support/waiting.ts";
import { queue, TestBroker, textOf, topic } from "./harness.ts";

const [ORDERS, DEAD] = [queue("orders"), queue("ActiveMQ.DLQ")];

async function start(options) {
  const broker = await TestBroker.start(options);
  const { operator } = broker.core;
  const why = async (destination) => {
    await nextTurn();
    return (await operator.why(destination)).map(({ code }) => code);
  };
  return {
    broker,
    operator,
    why,
    client: await broker.connect(),
    idOf: (destination) => operator.queue(destination).id,
  };
}

test("browsing pages through memory and disk without gaps, and marks what a consumer holds", async () => {
  const { client, operator, idOf } = await start({ policy: { memoryLimit: 4096 } });
  await client.subscribe(ORDERS, { credit: 2 });
  await client.sendAll(ORDERS, numbered(95));
  const seen = [];

  let page = { next: undefined };
  do {
    page = await operator.browse(idOf(ORDERS), {}, 10, page.next);
    seen.push(...page.messages);
  } while (page.next !== undefined);

  expect(seen.map(textOf)).toEqual(numbered(95));
  expect(seen.filter(({ inFlight }) => inFlight).map(textOf)).toEqual(["0", "1"]);
});

test("a move takes what the selector picks, in order, and a purge the rest, both for good", async () => {
  const { broker, client, operator, idOf } = await start({ policy: { memoryLimit: 4096 } });
  await Promise.all(numbered(100).map((text) => client.send(ORDERS, text, { priority: text < 50 ? 1 : 9 })));

  const move = { kind: "move", to: queue("urgent") };
  expect(await operator.act(idOf(ORDERS), { selector: "JMSPriority = 9" }, move)).toEqual({ count: 50, left: {} });
  expect(await operator.act(idOf(ORDERS), {}, { kind: "delete" })).toEqual({ count: 50, left: {} });
  expect(operator.queue(ORDERS)).toMatchObject({ consumed: 0, moved: 50, dropped: { purged: 50 } });
  await broker.crash();

  const reader = await broker.connect();
  await reader.subscribe(queue(">"));
  expect(await reader.drain()).toEqual(numbered(50, 50));
});

test("dead letters are grouped by cause, and a subscription's is replayed to that subscription alone", async () => {
  const { broker, client, operator, idOf } = await start();
  const [failing, healthy] = [await broker.connect({ clientId: "a" }), await broker.connect({ clientId: "b" })];
  for (const each of [failing, healthy]) {
    await each.subscribe(topic("t"), { subscription: { name: "s", lifetime: "durable" } });
  }
  await client.sendAll(topic("t"), ["0", "1", "2"]);
  for (const delivery of await failing.take()) {
    await failing.settle(delivery, "dead-letter", { cause: textOf(delivery) === "1" ? "bad date" : "timeout" });
  }
  await healthy.drain();

  expect(await operator.deadLetterGroups(idOf(DEAD))).toEqual([
    { cause: "timeout", origin: "topic://t", refusedBy: "a:s", count: 2 },
    { cause: "bad date", origin: "topic://t", refusedBy: "a:s", count: 1 },
  ]);
  await operator.act(idOf(DEAD), { cause: "timeout" }, { kind: "replay" });
  expect([await failing.drain(), await healthy.drain()]).toEqual([["0", "2"], []]);
});

test("a paused queue takes sends, says that it is paused, and delivers once resumed", async () => {
  const { client, operator, idOf, why } = await start();
  await client.subscribe(ORDERS);
  await operator.setPaused(idOf(ORDERS), true);
  await client.send(ORDERS, "waits");

  expect([await client.texts(), await why(ORDERS)]).toEqual([[], ["paused"]]);
  await operator.setPaused(idOf(ORDERS), false);
  expect(await client.texts()).toEqual(["waits"]);
});

test("why: no such queue, no consumer, no selector matches, then nothing waiting", async () => {
  const { client, why } = await start();
  expect(await why(ORDERS)).toEqual(["unknown-destination"]);
  await client.send(ORDERS, "x");
  expect(await why(ORDERS)).toEqual(["no-consumer"]);
  await client.subscribe({ destination: ORDERS, selector: "JMSPriority = 9" });
  expect(await why(ORDERS)).toEqual(["no-selector-matches"]);
  await client.subscribe(ORDERS, { presettle: "all" });
  expect(await why(ORDERS)).toEqual(["nothing-waiting"]);
});

test("why: a full prefetch, with how long it has been full", async () => {
  const { broker, client, operator } = await start();
  await client.subscribe(ORDERS, { credit: 1 });
  await client.sendAll(ORDERS, numbered(3));
  await broker.advance(42_000);

  expect(await operator.why(ORDERS)).toEqual([
    {
      code: "prefetch-full",
      severity: "warning",
      connectionId: client.connection.id,
      text: expect.stringContaining("holds 1 message and has acknowledged none for 42 seconds"),
    },
  ]);
});

test.each([
  ["held-by-group", {}, { details: { groupId: "g" } }],
  ["held-by-exclusive-consumer", { exclusive: true }, {}],
])("why: %s", async (code, request, fields) => {
  const { broker, client, why } = await start();
  await client.subscribe(ORDERS, { credit: 1, ...request });
  await client.subscribe(ORDERS);
  await client.sendAll(ORDERS, numbered(3), fields);
  await broker.advance(30_000);
  expect(await why(ORDERS)).toEqual(["prefetch-full", code]);
});

test("why: a subscriber spelt the name with the other protocol's separator", async () => {
  const { client, why } = await start();
  await client.subscribe(topic("home/#"));
  await client.send(topic("home.kitchen"), "21");
  expect(await why(topic("home.kitchen"))).toEqual(["no-subscriber", "misspelt-subscription"]);
  expect(await why(topic("home/#"))).toEqual(["misspelt-subscription", "nothing-waiting"]);
});

test("why: which backlog holds the disk that producers are waiting for", async () => {
  const { broker, client, operator } = await start();
  await client.sendAll(queue("forgotten"), numbered(10));
  broker.disk.isFull = true;
  client.send(ORDERS, "held");
  await nextTurn();

  expect((await operator.why(ORDERS)).slice(0, 2)).toMatchObject([
    { code: "producers-held" },
    { code: "store-filling", text: expect.stringContaining("largest holder is queue://forgotten") },
  ]);
});

test("a trace follows the messages of its pattern, and nothing once it is stopped", async () => {
  const { client, operator } = await start();
  const stages = [];
  await client.subscribe(queue(">"));
  const stop = operator.trace(ORDERS, ({ stage }) => stages.push(stage));

  await client.send(ORDERS, "traced");
  await client.send(queue("other"), "not traced");
  await client.drain();
  stop();
  await client.send(ORDERS, "too late");

  expect(stages).toEqual(["accepted", "stored", "delivered", "acknowledged"]);
});

test("one message deep in a backlog is opened and deleted without reading what comes before it", async () => {
  const { broker, client, operator, idOf } = await start({ policy: { memoryLimit: 4096 } });
  const messages = numbered(500).map((text) => client.message(ORDERS, text));
  await Promise.all(messages.map((message) => client.ask({ kind: "send", message })));
  const selection = { sequences: [messages[400].sequence] };

  expect((await operator.browse(idOf(ORDERS), selection, 10)).messages.map(textOf)).toEqual(["400"]);
  expect(await operator.act(idOf(ORDERS), selection, { kind: "delete" })).toEqual({ count: 1, left: {} });

  expect(broker.disk.readCount).toBe(2);
});

test("a paused queue and a paused subscription stay paused through a crash, until they are resumed", async () => {
  const { broker, client, operator, idOf } = await start();
  const durable = { subscription: { name: "audit", lifetime: "durable" } };
  await (await broker.connect({ clientId: "auditor" })).subscribe(topic("news"), durable);
  await client.send(ORDERS, "order");
  const ids = [idOf(ORDERS), broker.backlog("audit").id];
  for (const id of ids) await operator.setPaused(id, true);
  await client.send(topic("news"), "news");

  await broker.crash();
  const reader = await broker.connect({ clientId: "auditor" });
  await reader.subscribe(ORDERS);
  await reader.subscribe(topic("news"), durable);
  expect(await reader.texts()).toEqual([]);

  for (const id of ids) await broker.core.operator.setPaused(id, false);
  expect(await reader.texts()).toEqual(["order", "news"]);
  await broker.restart();
  expect(broker.core.backlogs().map(({ paused }) => paused)).toEqual([false, false]);
});
