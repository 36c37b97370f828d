import { beforeAll, expect, test } from "vitest";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { type RawConnectOptions, RawMqtt } from "../support/raw-mqtt.ts";
import { RawStomp } from "../support/raw-stomp.ts";
import { connectStomp, type StompHeaders } from "../support/stomp.ts";

const PASSWORD = "tide-table";
const NOT_AUTHORIZED = 0x87;
const DENIED = { reason: "not-authorized" };

const everything = (groups: string) => ({ read: groups, write: groups, admin: groups });
let broker: BrokerProcess;

beforeAll(async () => {
  const users = Object.entries({ root: "admins", ann: "staff", bob: "staff", d1: "devices", d2: "devices" });
  broker = await startBroker({
    config: {
      authentication: { users: users.map(([username, groups]) => ({ username, groups, password: PASSWORD })) },
      authorization: {
        entries: [
          { queue: ">", ...everything("admins") },
          { topic: ">", ...everything("admins") },
          { queue: "open.>, *.visible", ...everything("staff") },
          { topic: "open.>, *.visible", ...everything("staff") },
          { topic: "devices.{user}.>", ...everything("devices") },
          { topic: "inbox.{clientId}", ...everything("devices") },
        ],
        clientIds: [{ groups: "devices", allow: "{user}-*" }],
      },
    },
  });
});

const stomp = (login: string, headers: StompHeaders = {}) =>
  connectStomp(broker.ports.stomp, { login, passcode: PASSWORD, ...headers });
const mqtt = (username: string, options: RawConnectOptions = {}) =>
  RawMqtt.connect(broker.ports.mqtt, { protocolVersion: 5, username, password: Buffer.from(PASSWORD), ...options });

test("a list with one forbidden part is refused whole", async () => {
  const root = await stomp("root");
  await expect((await stomp("ann")).send("/queue/open.listed,/queue/closed.listed", "x")).rejects.toMatchObject(DENIED);
  expect([...(await root.browse("/queue/open.listed")), ...(await root.browse("/queue/closed.listed"))]).toEqual([]);
});

test.each(["queue", "topic"])("a wildcard on a %s brings only what its user may read", async (kind) => {
  const root = await stomp("root");
  await root.send(`/${kind}/mixed.hidden`, "earlier secret");
  const messages = await (await stomp("ann")).subscribe(`/${kind}/mixed.*`);
  await root.send(`/${kind}/mixed.hidden`, "secret");
  await root.send(`/${kind}/mixed.new`, "secret");
  await root.send(`/${kind}/mixed.visible`, "marker");
  expect(await messages.textsUntil("marker")).toEqual([]);
});

test("a wildcard brings only the retained messages that its user may read", async () => {
  const root = await mqtt("root");
  for (const topic of ["kept/a", "kept/visible", "kept/z"]) await root.publish(topic, topic, { qos: 1, retain: true });
  const ann = await mqtt("ann");
  await ann.subscribe("kept/+");
  await root.publish("kept/visible", "marker", { qos: 1 });
  expect(texts(await ann.receiveUntil("marker"))).toEqual(["kept/visible"]);
});

test("a shared subscription brings only what its member may read", async () => {
  const [root, ann] = await Promise.all([mqtt("root"), mqtt("ann")]);
  await ann.subscribe("$share/team/pooled/+", { qos: 1 });
  await root.publish("pooled/hidden", "secret", { qos: 1 });
  await root.publish("pooled/visible", "marker", { qos: 1 });
  expect(await ann.receiveUntil("marker")).toEqual([]);
});

test("another connection may answer on a reply queue, but not read it", async () => {
  const [ann, bob] = await Promise.all([stomp("ann"), stomp("bob")]);
  const replies = await ann.subscribe("/temp-queue/replies");
  await ann.send("/queue/open.requests", "question", { "reply-to": "/temp-queue/replies" });
  const address = (await (await bob.subscribe("/queue/open.requests")).next()).headers["reply-to"];
  await expect((await stomp("root")).subscribe(address)).rejects.toMatchObject(DENIED);
  await bob.send(address, "answer");
  expect(await replies.texts(1)).toEqual(["answer"]);
});

test("a temporary name in a list opens no way to a forbidden queue", async () => {
  await expect((await stomp("ann")).send("/temp-queue/t,/queue/closed.other", "x")).rejects.toMatchObject(DENIED);
});

test("nothing is accepted before a login", async () => {
  const client = await RawStomp.open(broker.ports.stomp);
  client.socket.write("SEND\ndestination:/queue/open.early\n\nx\0");
  await client.closed;
  expect(await (await stomp("root")).browse("/queue/open.early")).toEqual([]);
});

test("one rule confines each device to its own topics, its will included", async () => {
  const device = await mqtt("d1", { clientId: "d1-a" });
  expect(await device.subscribe("devices/d1/#")).toBe(0);
  expect(await device.subscribe("inbox/d1-a")).toBe(0);
  for (const filter of ["devices/d2/#", "devices/#", "inbox/d2-a"]) {
    expect(await device.subscribe(filter)).toBe(NOT_AUTHORIZED);
  }
  expect((await device.publish("devices/d2/state", "x", { qos: 1, retain: true }))?.reasonCode).toBe(NOT_AUTHORIZED);

  const will = { topic: "devices/d2/state", payload: Buffer.from("offline") };
  expect((await mqtt("d1", { clientId: "d1-b", will })).connack.reasonCode).toBe(NOT_AUTHORIZED);
  expect((await mqtt("d1", { clientId: "d2-a" })).connack.reasonCode).toBe(NOT_AUTHORIZED);
});

test("a stored session and a durable subscription stay their maker's, over a restart too", async () => {
  const session = { clientId: "desk", clean: false, properties: { sessionExpiryInterval: 3600 } };
  const durable = { "activemq.subscriptionName": "mail" };
  const first = await mqtt("ann", session);
  await first.subscribe("open/mail", { qos: 1 });
  await first.disconnect();
  const owner = await stomp("ann", { "client-id": "office" });
  await owner.subscribe("/topic/open.mail", durable);
  await owner.disconnect();
  await (await stomp("root")).send("/topic/open.mail", "for ann");
  await broker.restart();

  expect((await mqtt("bob", session)).connack.reasonCode).toBe(NOT_AUTHORIZED);
  expect((await mqtt("bob", { ...session, clean: true })).connack.reasonCode).toBe(NOT_AUTHORIZED);
  const intruder = await stomp("bob", { "client-id": "office" });
  await expect(intruder.subscribe("/topic/open.mail", durable)).rejects.toMatchObject(DENIED);
  await intruder.closed;

  expect((await (await mqtt("ann", session)).receive()).text).toBe("for ann");
  const again = await stomp("ann", { "client-id": "office" });
  expect(await (await again.subscribe("/topic/open.mail", durable)).texts(1)).toEqual(["for ann"]);
});
