// What one forgotten or careless client can make the broker keep, and what stops it.
import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { nextTurn } from "../../../test-support/waiting.ts";
import { connectDevice, sleepingDevices } from "./devices.ts";
import { queue, TestBroker, topic } from "./harness.ts";

const NEWS = topic("news");
const KILOBYTE = "x".repeat(1000);

test("offlineDurableSubscriberTimeout ends a session too, across a restart, and its client is told", async () => {
  const broker = await TestBroker.start({ offlineDurableSubscriberTimeoutMs: 60_000 });
  const device = await connectDevice(broker, "forgotten");
  expect(device.connected.keepForMs).toBe(60_000);
  await device.addFilter(NEWS);
  await broker.advance(120_000);
  device.vanish();
  await (await broker.connect()).send(NEWS, "unread");
  await broker.advance(40_000);
  await broker.restart();
  expect(broker.core.statistics().offlineSessions).toBe(1);

  await broker.advance(20_000);

  expect(broker.core.statistics()).toMatchObject({ offlineSessions: 0, subscriptions: 0, messages: { waiting: 0 } });
});

test.each([
  ["offlineMessageLimit", { offlineMessageLimit: 5 }],
  ["offlineSizeLimit", { offlineSizeLimit: 7000 }],
])("%s drops the oldest of what waits for an offline subscriber, and why says so", async (_, policy) => {
  const broker = await TestBroker.start({ policy });
  const [clientId] = await sleepingDevices(broker, 1, NEWS);
  const texts = numbered(20).map((text) => text.padEnd(1000));

  await (await broker.connect()).sendAll(NEWS, texts);
  await nextTurn();

  expect(broker.backlog(clientId)).toMatchObject({ waiting: 5, dropped: { "offline-limit": 15 } });
  expect(await broker.core.operator.why(NEWS)).toContainEqual({
    code: "offline-limit",
    severity: "info",
    text: expect.stringContaining("has lost 15 messages"),
  });
  await broker.crash();
  expect(await (await connectDevice(broker, clientId)).drain()).toEqual(texts.slice(15));
});

test("an offline limit spares a subscriber that is connected, however far behind it is", async () => {
  const broker = await TestBroker.start({ policy: { offlineMessageLimit: 5 } });
  const device = await connectDevice(broker, "slow");
  device.tell({ kind: "setConnectionWindow", size: 1 });
  await device.addFilter(NEWS);

  await (await broker.connect()).sendAll(NEWS, numbered(20));

  expect(await device.drain()).toEqual(numbered(20));
});

test("one backlog cannot take the store's last tenth, so other destinations go on and nothing is dropped", async () => {
  const broker = await TestBroker.start({ storeLimit: 100_000, sendFailIfNoSpace: true });
  const [clientId] = await sleepingDevices(broker, 1, NEWS);
  const client = await broker.connect();
  let confirmedCount = 0;
  const fill = async () => {
    for (; confirmedCount < 1000; confirmedCount++) await client.send(NEWS, KILOBYTE);
  };

  await expect(fill()).rejects.toMatchObject({ reason: "no-space", message: expect.stringContaining("smaller") });

  expect(broker.core.statistics().storeBytes).toBeLessThan(92_000);
  await expect(client.send(queue("orders"), KILOBYTE)).resolves.toBeUndefined();
  expect(await (await connectDevice(broker, clientId)).drain()).toHaveLength(confirmedCount);
});

test("idle topics that hold nothing give way at limits.destinations, and those in use stay", async () => {
  const broker = await TestBroker.start({ limits: { destinations: 10 } });
  const [client, careless] = [await broker.connect(), await broker.connect()];
  await broker.core.operator.createDestination(topic("declared"));
  await client.subscribe(topic("watched"));
  await client.send(topic("kept"), "value", { retain: true });

  for (const name of numbered(100)) await careless.send(topic(`unique.${name}`), "text");

  await client.send(topic("watched"), "live");
  await client.subscribe({ destination: topic("kept"), retained: "always" });
  expect(await client.texts()).toEqual(["live", "value"]);
  expect(broker.core.operator.topic(topic("declared"))).toBeDefined();
  expect(broker.core.statistics().topics).toBeLessThanOrEqual(10);
});

test("a store that takes no more, though it is within its limit, is not said to have reached that", async () => {
  const broker = await TestBroker.start({ sendFailIfNoSpace: true });
  broker.disk.isFull = true;
  await expect((await broker.connect()).send(queue("orders"), "text")).rejects.toMatchObject({
    reason: "no-space",
    message: expect.stringContaining("disk is full, or too few of its replicas"),
  });
});
