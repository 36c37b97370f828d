import { expect, test } from "vitest";
import { connectDevice } from "./devices.ts";
import { TestBroker, TRUSTING, topic } from "./harness.ts";

test.each([
  ["is not JSON", "{", /session\/device.*JSON/],
  ["has a field of the wrong type", '{"keepForMs":"long"}', /session\/device.*(keepForMs|owner)/],
])("a stored record that %s stops the start, and is named", async (_, value, message) => {
  const broker = await TestBroker.start();
  await (await connectDevice(broker, "device")).addFilter(topic("news"));
  await broker.core.stop();

  broker.disk.batches.push([{ kind: "record", key: "session/device", value }]);

  await expect(broker.restart()).rejects.toThrow(message);
});

test.for([{ groups: null }, { groups: [7] }])("a session opens whose owner was stored with %j", async ({ groups }) => {
  const authenticator = { ...TRUSTING, authenticate: () => ({ name: "ann", groups, anonymous: false }) };
  const broker = await TestBroker.start({ authenticator });
  await connectDevice(broker, "device");

  await broker.restart();

  expect((await connectDevice(broker, "device")).connected.sessionResumed).toBe(true);
});

test("a filter that was stored with two closing wildcards matches, and leaves no record behind", async () => {
  const broker = await TestBroker.start();
  await connectDevice(broker, "device");
  const { id } = broker.backlog("device");
  await broker.core.stop();
  const destination = "topic://a.>.>";
  const key = `filter/${JSON.stringify([id, destination])}`;
  broker.disk.batches.push([{ kind: "record", key, value: JSON.stringify({ destination }) }]);

  await broker.restart();
  await (await broker.connect()).send(topic("a.b"), "x");
  expect(broker.backlog("device").waiting).toBe(1);
  await broker.core.operator.deleteSubscription(id);

  await broker.restart();
  expect(broker.core.backlogs()).toEqual([]);
});
