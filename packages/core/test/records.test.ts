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
