// A burst to many subscribers is spread over several slices. Nothing that its client does later may overtake it.
import { Persistence } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { connectDevice } from "./devices.ts";
import { TestBroker, topic } from "./harness.ts";

const WIDE = topic("status.wide");
const BURST = numbered(100);
const CLEAN = { resume: false, keepForMs: 0 };

async function brokerWithWideTopic() {
  const broker = await TestBroker.start();
  const [crowd, watcher] = [await broker.connect(), await broker.connect()];
  for (const _ of numbered(300)) await crowd.subscribe(WIDE, { presettle: "all" });
  await watcher.subscribe(topic("status.>"), { presettle: "all" });
  return { broker, watcher };
}

function tell(client, destination, text, command = {}) {
  const message = client.message(destination, text, { persistence: Persistence.none });
  client.tell({ kind: "send", message, ...command });
}

function sendBurst(client) {
  for (const text of BURST) tell(client, WIDE, text);
  expect(client.broker.core.statistics().received).toBeLessThan(BURST.length);
}

test("a send to another topic follows the burst", async () => {
  const { broker, watcher } = await brokerWithWideTopic();
  const client = await broker.connect();
  sendBurst(client);
  tell(client, topic("status.other"), "done");
  expect(await watcher.texts()).toEqual([...BURST, "done"]);
});

test("the will follows the burst", async () => {
  const { broker, watcher } = await brokerWithWideTopic();
  const will = { message: watcher.message(WIDE, "offline"), delayMs: 0 };
  const device = await connectDevice(broker, "device", { ...CLEAN, will });
  sendBurst(device);
  device.vanish();
  expect(await watcher.texts()).toEqual([...BURST, "offline"]);
});

test("the sends of the client's next connection follow the burst, and the will is sent once before them", async () => {
  const { broker, watcher } = await brokerWithWideTopic();
  const will = { message: watcher.message(topic("status.own"), "offline"), delayMs: 0 };
  const before = await connectDevice(broker, "device", { ...CLEAN, will });
  const after = broker.open();
  await after.ask({ kind: "login", credentials: {} });
  sendBurst(before);

  after.tell({ kind: "connect", clientId: "device", takeOver: true, session: CLEAN });
  tell(after, topic("status.own"), "online");

  const texts = await watcher.texts();
  expect(texts.filter((text) => text !== "offline")).toEqual([...BURST, "online"]);
  expect(texts.filter((text) => text.endsWith("line"))).toEqual(["offline", "online"]);
});

test("a transaction is committed though its client leaves while the broker is busy", async () => {
  const { broker, watcher } = await brokerWithWideTopic();
  const [other, client] = [await broker.connect(), await broker.connect()];
  sendBurst(other);

  client.tell({ kind: "begin", transactionId: "t" });
  tell(client, WIDE, "committed", { transactionId: "t" });
  client.tell({ kind: "commit", transactionId: "t" });
  client.vanish();

  expect(await watcher.texts()).toContain("committed");
});
