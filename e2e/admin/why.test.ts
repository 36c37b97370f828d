import { beforeAll, expect, test } from "vitest";
import { eventually } from "../../test-support/waiting.ts";
import { adminClient } from "../support/admin.ts";
import { connectAmqp } from "../support/amqp.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { RawStomp } from "../support/raw-stomp.ts";
import { connectStomp, INDIVIDUAL, type StompClient } from "../support/stomp.ts";

let broker: BrokerProcess;
let sender: StompClient;

beforeAll(async () => {
  broker = await startBroker({ admin: true });
  sender = await connectStomp(broker.ports.stomp);
});

/** The text of each finding, by its code. */
async function why(destination: string, asked = broker) {
  const { findings } = await adminClient(asked).call("why", { destination });
  return Object.fromEntries(findings.map(({ code, text }) => [code, text]));
}

async function holdOne(clientId: string, queue: string, headers = {}) {
  const client = await connectStomp(broker.ports.stomp, { "client-id": clientId });
  return client.subscribe(`/queue/${queue}`, { ack: "client-individual", "activemq.prefetchSize": 1, ...headers });
}

test("a queue that nobody has used does not exist", async () => {
  expect(await why("odrers")).toEqual({ "unknown-destination": expect.stringContaining("queue://odrers") });
});

test("in an empty queue nothing waits", async () => {
  await sender.subscribe("/queue/empty");
  expect(Object.keys(await why("empty"))).toEqual(["nothing-waiting"]);
});

test("a queue has no consumer", async () => {
  await sender.sendAll("/queue/lonely", ["a", "b"]);
  expect(await why("lonely")).toEqual({ "no-consumer": expect.stringMatching(/^2 messages wait.*no consumer/) });
});

test("a topic has no subscriber", async () => {
  await sender.send("/topic/unheard", "a");
  expect(Object.keys(await why("topic://unheard"))).toEqual(["no-subscriber"]);
});

test("a session's client is away", async () => {
  const { client } = await connectMqtt(broker.ports.mqtt, { clientId: "sleeper", clean: false });
  await client.subscribeAsync("alarms/#", { qos: 1 });
  await client.endAsync();
  await sender.send("/topic/alarms.door", "open");
  expect(await why("topic://alarms.door")).toEqual({ "subscriber-offline": expect.stringContaining("sleeper") });
});

test("a name with no prefix is the topic's if there is no such queue, and one with a prefix gets a hint", async () => {
  expect(await why("alarms.>")).toEqual({ "subscriber-offline": expect.stringContaining("sleeper") });
  expect(await why("/queue/alarms.door")).toMatchObject({
    "other-kind": expect.stringContaining("topic://alarms.door"),
  });
});

test("a consumer's prefetch is full", async () => {
  const held = await holdOne("hoarder", "hoarded");
  await sender.sendAll("/queue/hoarded", ["a", "b"]);
  await held.next();
  expect(await why("hoarded")).toEqual({
    "prefetch-full": expect.stringMatching(/hoarder \(stomp, 127.0.0.1:\d+\) has a full prefetch of 1 message/),
  });
});

test("a receiver has given no credit", async () => {
  const amqp = await connectAmqp(broker.ports.amqp);
  await amqp.receiver("unasked", { credit_window: 0 });
  await sender.send("/queue/unasked", "a");
  expect(Object.keys(await why("unasked"))).toEqual(["no-credit"]);
});

test("a consumer is not reading its socket", async () => {
  const deaf = await RawStomp.connect(broker.ports.stomp);
  await deaf.exchange("SUBSCRIBE", { id: 1, destination: "/queue/unread", ack: "client", receipt: 1 });
  deaf.socket.pause();
  await sender.sendAll("/queue/unread", Array(24).fill(Buffer.alloc(1024 * 1024)), { persistent: false });
  await eventually(async () => expect(Object.keys(await why("unread"))).toEqual(["not-reading"]));
});

test("no selector matches", async () => {
  await sender.subscribe("/queue/picky", { selector: "colour = 'red'" });
  await sender.send("/queue/picky", "a", { colour: "blue" });
  expect(await why("picky")).toEqual({ "no-selector-matches": expect.stringContaining("colour = 'red'") });
});

test("a group belongs to a consumer that is busy", async () => {
  const owner = await holdOne("owner", "grouped");
  await sender.sendAll("/queue/grouped", ["a", "b"], { JMSXGroupID: "customer-7" });
  await owner.next();
  await holdOne("idle", "grouped");
  expect((await why("grouped"))["held-by-group"]).toMatch(/"customer-7".*consumer owner/);
});

test("an exclusive consumer keeps the others idle", async () => {
  const only = await holdOne("only", "exclusive", { "activemq.exclusive": true });
  await holdOne("spare", "exclusive");
  await sender.sendAll("/queue/exclusive", ["a", "b"]);
  await only.next();
  expect((await why("exclusive"))["held-by-exclusive-consumer"]).toContain("exclusive consumer only");
});

test("an open transaction holds a message", async () => {
  const client = await connectStomp(broker.ports.stomp);
  const messages = await client.subscribe("/queue/pending", INDIVIDUAL);
  await sender.send("/queue/pending", "a");
  await (await messages.next()).ack(await client.begin());
  expect(Object.keys(await why("pending"))).toEqual(["held-by-transaction-or-retry"]);
});

test("an operator has paused the queue", async () => {
  await sender.subscribe("/queue/halted");
  await adminClient(broker).call("setPaused", { queue: "halted", paused: true });
  await sender.send("/queue/halted", "a");
  expect(Object.keys(await why("halted"))).toEqual(["paused"]);
});

test("the scheduler holds a message", async () => {
  await sender.send("/queue/later", "a", { AMQ_SCHEDULED_DELAY: 3_600_000 });
  expect((await why("later")).scheduled).toMatch(/holds 1 message.*due at \d{4}-/);
});

test("a subscriber spelt the name with dots where the publisher uses slashes", async () => {
  const { client } = await connectMqtt(broker.ports.mqtt);
  await client.subscribeAsync("home.hall.light");
  await client.publishAsync("home/hall/light", "on", { qos: 1 });
  expect((await why("topic://home.hall.light"))["misspelt-subscription"]).toMatch(/subscriber asked.*slashes.*dots/);
  expect((await why("topic://home/hall/light"))["misspelt-subscription"]).toMatch(/being sent to "home.hall.light"/);
});

test("messages are on their way to a consumer that has room", async () => {
  const client = await connectStomp(broker.ports.stomp);
  await client.subscribe("/queue/busy");
  const admin = adminClient(broker);
  // The state lasts only while the disk syncs, so it takes a few tries to catch.
  await eventually(async () => {
    const sending = admin.call("send", { destination: "busy", body: "x".repeat(1000), count: 500 });
    const codes = [];
    for (let tries = 0; tries < 5; tries++) codes.push(...Object.keys(await why("busy")));
    await sending;
    expect(codes).toContain("flowing");
  });
});

test("a backlog is holding the disk, and sends wait for room", async () => {
  const full = await startBroker({ admin: true, config: { systemUsage: { storeUsage: "1mb" } } });
  const client = await connectStomp(full.ports.stomp);
  await client.sendAll("/queue/forgotten", Array(8).fill(Buffer.alloc(100_000)));
  expect((await why("other", full))["store-filling"]).toMatch(/7\d% full.*queue:\/\/forgotten, with 8 messages/);

  for (let count = 0; count < 5; count++) {
    client.write("SEND", { destination: "/queue/forgotten" }, "x".repeat(100_000));
  }
  await eventually(async () => expect((await why("forgotten", full))["producers-held"]).toContain("1 connection"));
});
