import { expect, test } from "vitest";
import { ADMIN, adminClient, OPERATORS, operate } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";

const PASSWORD = "slack-water";
const DURABLE = { "activemq.subscriptionName": "letters" };
const withUsers = (...names: string[]) => ({
  admin: OPERATORS,
  authentication: { users: names.map((username) => ({ username, password: PASSWORD })) },
});

const stompAs = ({ ports }: BrokerProcess, login: string) =>
  connectStomp(ports.stomp, { login, passcode: PASSWORD, "client-id": `${login}-desk` });
const annsPhone = ({ ports }: BrokerProcess) =>
  connectMqtt(ports.mqtt, { username: "ann", password: PASSWORD, clientId: "phone", clean: false });
const run = (broker: BrokerProcess, ...args: string[]) =>
  operate(broker, [...args, "-u", `${ADMIN.user}:${ADMIN.password}`]);

/** Ann has an MQTT session and a durable subscription, and bob has a subscription. A message waits in each. */
async function brokerWithMail() {
  const broker = await startBroker({ config: withUsers("ann", "bob") });
  const { client } = await annsPhone(broker);
  await client.subscribeAsync("mail", { qos: 1 });
  await client.endAsync();
  for (const name of ["ann", "bob"]) {
    const desk = await stompAs(broker, name);
    await desk.subscribe("/topic/mail", DURABLE);
    await desk.disconnect();
  }
  const bob = await stompAs(broker, "bob");
  await bob.send("/topic/mail", "for the first ann");
  await bob.disconnect();
  return broker;
}

const annsLetters = async (broker: BrokerProcess) => (await stompAs(broker, "ann")).subscribe("/topic/mail", DURABLE);

test("a new user gets nothing of a removed user of that name, until an admin restores the owner", async () => {
  const broker = await brokerWithMail();
  await broker.reload(withUsers("bob"));
  expect(await run(broker, "restore-owner", "ann")).toMatchObject({ code: 1, stderr: expect.stringContaining("ann") });
  await broker.reload(withUsers("ann", "bob"));
  await broker.restart();

  await expect(annsLetters(broker)).rejects.toThrow("a user who was removed");
  await expect(annsPhone(broker)).rejects.toThrow();
  const rows = (await run(broker, "subscriptions", "--orphaned")).stdout.trim().split("\n").slice(1);
  expect(rows).toEqual([expect.stringContaining("ann (orphaned)"), expect.stringContaining("ann (orphaned)")]);

  expect(JSON.parse((await run(broker, "restore-owner", "ann", "--json")).stdout).count).toBeGreaterThanOrEqual(2);
  await broker.waitForLog(
    ({ operation, outcome, user }) => operation === "restoreOwner" && outcome === "done" && user === ADMIN.user,
  );
  await broker.crash();
  expect(await (await annsLetters(broker)).texts(1)).toEqual(["for the first ann"]);
  expect(await (await annsPhone(broker)).messages.texts(1)).toEqual(["for the first ann"]);
});

test("a user who is gone at a start is orphaned too, and deleting frees the names for a new user", async () => {
  const broker = await brokerWithMail();
  broker.writeConfig(withUsers("bob"));
  await broker.restart();
  await broker.reload(withUsers("ann", "bob"));

  const admin = adminClient(broker, ADMIN);
  const { items } = await admin.call("listSubscriptions", { orphaned: "only" });
  expect(items).toMatchObject([
    { user: "ann", waiting: 1 },
    { user: "ann", waiting: 1 },
  ]);
  for (const { id } of items) await admin.call("deleteSubscription", { id });

  expect((await annsPhone(broker)).connack.sessionPresent).toBe(false);
  const letters = await annsLetters(broker);
  await (await stompAs(broker, "bob")).send("/topic/mail", "for the second ann");
  expect(await letters.texts(1)).toEqual(["for the second ann"]);
});

test("--all gives everything back after all users were removed by mistake, and is never assumed", async () => {
  const broker = await brokerWithMail();
  await broker.reload(withUsers("nobody"));
  await broker.reload(withUsers("ann", "bob"));
  const orphans = async () => (await adminClient(broker, ADMIN).call("listSubscriptions", { orphaned: "only" })).total;

  expect(await run(broker, "restore-owner")).toMatchObject({ code: 1 });
  expect(await orphans()).toBe(3);
  expect(await run(broker, "restore-owner", "--all")).toMatchObject({ code: 0 });
  expect(await orphans()).toBe(0);
});
