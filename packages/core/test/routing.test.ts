import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { connectDevice } from "./devices.ts";
import { queue, TestBroker, topic } from "./harness.ts";

test("a new group goes to the consumer with the fewest, though a busy group comes between the new ones", async () => {
  const broker = await TestBroker.start();
  const workers = [await broker.connect(), await broker.connect()];
  for (const worker of workers) await worker.subscribe(queue("jobs"));
  const producer = await broker.connect();

  for (const groupId of numbered(24).flatMap((name) => ["busy", name])) {
    await producer.send(queue("jobs"), groupId, { details: { groupId } });
  }

  const groupCounts = await Promise.all(workers.map(async (worker) => new Set(await worker.texts()).size));
  expect(groupCounts.sort()).toEqual([12, 13]);
});

test("a topic that an operator created is there after a restart, until it is deleted", async () => {
  const broker = await TestBroker.start();
  await broker.core.operator.createDestination(topic("news"));
  await broker.crash();
  expect(broker.core.operator.topic(topic("news"))).toBeDefined();

  await broker.core.operator.deleteDestination(topic("news"));
  await broker.crash();

  expect(broker.core.operator.topic(topic("news"))).toBeUndefined();
});

test("a topic that nobody has used needs only read or write, while a new queue needs admin", async () => {
  const allowed = { reader: "read", writer: "write" };
  const authorizer = { allows: (principal, _clientId, action) => allowed[principal.name] === action };
  const broker = await TestBroker.start({ authorizer });
  const [reader, writer] = [await broker.connect({ userName: "reader" }), await broker.connect({ userName: "writer" })];

  await reader.subscribe(topic("news"));
  await writer.send(topic("other"), "unheard");
  await writer.send(topic("news"), "heard");

  expect(await reader.texts()).toEqual(["heard"]);
  await expect(writer.send(queue("new"), "text")).rejects.toMatchObject({ reason: "not-authorized" });
});

test.each([
  ["alarms", "readings"],
  ["readings", "alarms"],
])("priorities follow the message's topic when a session subscribes to %s and then %s", async (...names) => {
  const policies = [{ pattern: topic("alarms"), policy: { prioritizedMessages: true } }];
  const broker = await TestBroker.start({ policies });
  const before = await connectDevice(broker, "device");
  for (const name of names) await before.addFilter(topic(name));
  before.vanish();
  const producer = await broker.connect();

  await producer.send(topic("readings"), "first reading");
  await producer.send(topic("readings"), "urgent reading", { priority: 9 });
  await producer.send(topic("alarms"), "urgent alarm", { priority: 9 });

  const received = await (await connectDevice(broker, "device")).texts();
  expect(received).toEqual(["urgent alarm", "first reading", "urgent reading"]);
});
