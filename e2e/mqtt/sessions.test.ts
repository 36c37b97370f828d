import { beforeAll, describe, expect, test } from "vitest";
import { numbered } from "../../test-support/samples.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import type { MqttMessage } from "../support/mqtt.ts";
import { clientsOf, closingReason, publishAll, unique } from "./helpers.ts";

let broker: BrokerProcess;
const { connect, connect5, resume5 } = clientsOf(() => broker);
beforeAll(async () => {
  broker = await startBroker();
});

test.each([3, 4])("a kept level %i session collects messages while its client is away", async (protocolVersion) => {
  const [topic, options] = [unique(), { protocolVersion, clientId: unique("id"), clean: false }];
  const first = await connect(options);
  expect(first.connack.sessionPresent).toBe(false);
  await first.subscribe(topic, { qos: 2 });
  await first.disconnect();
  const publisher = await connect();
  for (const qos of [0, 1, 2]) await publisher.publish(topic, `QoS ${qos}`, { qos });

  const second = await connect(options);

  expect(second.connack.sessionPresent).toBe(protocolVersion === 4);
  expect(await second.messages.take(3)).toMatchObject([0, 1, 2].map((qos) => ({ text: `QoS ${qos}`, dup: false })));
});

test("a clean start discards the session's subscriptions and messages", async () => {
  const [topic, marker, clientId] = [unique(), unique(), unique("id")];
  const first = await connect({ clientId, clean: false });
  await first.subscribe(topic, { qos: 1 });
  await first.subscribe(`$share/g/${topic}`, { qos: 1 });
  await first.disconnect();
  const publisher = await connect5();
  await publisher.publish(topic, "old", { qos: 1 });

  const second = await connect({ clientId });
  await second.subscribe(marker);
  expect(await publisher.publish(topic, "new", { qos: 1 })).toMatchObject({ reasonCode: 0x10 });
  await publisher.publish(marker, "end");

  expect(second.connack.sessionPresent).toBe(false);
  expect(await second.receiveUntil("end")).toEqual([]);
});

test("DISCONNECT can end a kept session, but cannot keep one that was to end", async () => {
  const clientId = unique("id");
  const kept = await resume5(clientId);
  kept.send({ cmd: "disconnect", reasonCode: 0, properties: { sessionExpiryInterval: 0 } });
  await kept.closed;

  const fleeting = await connect5({ clientId, clean: false });
  fleeting.send({ cmd: "disconnect", reasonCode: 0, properties: { sessionExpiryInterval: 60 } });

  expect(fleeting.connack.sessionPresent).toBe(false);
  expect(await closingReason(fleeting)).toBe(0x82);
});

test("a message is resent however often its client reconnects without acknowledging it", async () => {
  const [topic, clientId] = [unique(), unique("id")];
  let client = await resume5(clientId);
  await client.subscribe(topic, { qos: 1 });
  await client.publish(topic, "patient", { qos: 1 });
  const { messageId } = await client.messages.next();

  for (let attempt = 0; attempt < 10; attempt++) {
    client = await resume5(clientId);
    expect(await client.messages.next()).toMatchObject({ text: "patient", messageId, dup: true });
  }
});

test("a resumed session keeps to a smaller Receive Maximum", async () => {
  const [topic, clientId] = [unique(), unique("id")];
  const first = await resume5(clientId);
  await first.subscribe(topic, { qos: 1 });
  await publishAll(await connect(), topic, numbered(5));
  await first.messages.take(5);

  const second = await resume5(clientId, { receiveMaximum: 1 });

  for (const text of numbered(5)) {
    const message = await second.messages.next();
    await second.ping();
    expect([message.text, second.messages.unread]).toEqual([text, []]);
    await second.acknowledge(message);
  }
});

const interruptions = {
  "a lost connection": async () => {},
  "a restart": () => broker.restart(),
  "kill -9": () => broker.crash(),
};

describe.each(Object.entries(interruptions))("after %s", (_, interrupt) => {
  const topics = ["outgoing", "incoming", "shared", "options", "retained", "replay"];
  const names = Object.fromEntries(topics.map((topic) => [topic, unique(topic)]));
  let sent: MqttMessage[];
  let sentByGroup: MqttMessage;
  let sentRetained: MqttMessage;

  async function sessionOn(name, filter, options) {
    const client = await resume5(name);
    await client.subscribe(filter, options);
    return client;
  }

  // One interruption serves all the tests below, each of which has a session caught in the middle of something.
  beforeAll(async () => {
    const publisher = await connect5();
    const receiver = await sessionOn(names.outgoing, names.outgoing, { qos: 2 });
    for (const [index, qos] of [2, 1, 1, 2, 1, 2].entries()) {
      await publisher.publish(names.outgoing, `${index}`, { qos });
    }
    sent = await receiver.messages.take(6);
    await receiver.acknowledge(sent[1]);
    receiver.send({ cmd: "pubrec", messageId: sent[0].messageId });
    await receiver.expect("pubrel");

    await (await sessionOn(`${names.incoming}-reader`, names.incoming, { qos: 1 })).disconnect();
    const sender = await resume5(names.incoming);
    await sender.publish(names.incoming, "completed", { qos: 2, messageId: 1 });
    sender.send(sender.publishPacket(names.incoming, "unreleased", { qos: 2, messageId: 2 }));
    await sender.expect("pubrec");

    const member = await sessionOn(names.shared, `$share/g/${names.shared}`, { qos: 2, subscriptionIdentifier: 9 });
    await publisher.publish(names.shared, "owned", { qos: 2, properties: { contentType: "a/b" } });
    sentByGroup = await member.messages.next();

    const labelled = await sessionOn(names.options, `${names.options}/+`, { rap: true, subscriptionIdentifier: 5 });
    await labelled.subscribe(`$queue/${names.options}`, { qos: 1, subscriptionIdentifier: 6 });
    await labelled.subscribe(`${names.options}/own/x`, { nl: true });

    const properties = { userProperties: { unit: "°C" } };
    await publisher.publish(`${names.retained}/kept`, "21", { qos: 1, retain: true, properties });
    await publisher.publish(`${names.retained}/cleared`, "0", { qos: 1, retain: true });
    await publisher.publish(`${names.retained}/cleared`, "", { qos: 1, retain: true });

    for (const text of numbered(3)) await publisher.publish(`${names.replay}/${text}`, text, { qos: 2, retain: true });
    const latecomer = await resume5(names.replay, { receiveMaximum: 1 });
    await latecomer.subscribe(`${names.replay}/+`, { qos: 2 });
    sentRetained = await latecomer.messages.next();

    await interrupt();
    for (const client of [receiver, sender, member, labelled, latecomer]) client.socket.destroy();
  });

  test("unacknowledged packets are resent in order, with their packet ids, flagged DUP", async () => {
    const receiver = await resume5(names.outgoing);

    expect(receiver.connack.sessionPresent).toBe(true);
    expect(await receiver.expect("pubrel")).toMatchObject({ messageId: sent[0].messageId });
    const expected = sent.slice(2).map(({ text, qos, messageId }) => ({ text, qos, messageId, dup: true }));
    const resent = await receiver.messages.take(4);
    expect(resent).toMatchObject(expected);

    receiver.send({ cmd: "pubcomp", messageId: sent[0].messageId });
    for (const message of resent) await receiver.acknowledge(message);
    await receiver.disconnect();
    const again = await resume5(names.outgoing);
    await again.publish(names.outgoing, "end", { qos: 1 });
    expect(await again.receiveUntil("end")).toEqual([]);
  });

  test("a QoS 2 PUBLISH that awaited PUBREL is not delivered twice, and a completed id is free again", async () => {
    const sender = await resume5(names.incoming);
    await sender.publish(names.incoming, "unreleased", { qos: 2, messageId: 2, dup: true });
    await sender.publish(names.incoming, "end", { qos: 2, messageId: 1 });

    const reader = await resume5(`${names.incoming}-reader`);
    expect(texts(await reader.receiveUntil("end"))).toEqual(["completed", "unreleased"]);
  });

  test("a QoS 2 message from a group is completed with the member that it was sent to, and with no other", async () => {
    const other = await connect5();
    await other.subscribe(`$share/g/${names.shared}`, { qos: 2 });
    await (await connect()).publish(names.shared, "end", { qos: 1 });
    expect(await other.receiveUntil("end")).toEqual([]);

    const { messageId } = sentByGroup;
    const properties = { contentType: "a/b", subscriptionIdentifier: 9 };
    const member = await resume5(names.shared);
    expect(await member.receive()).toMatchObject({ text: "owned", qos: 2, dup: true, messageId, properties });
  });

  test("subscriptions keep their options and identifiers", async () => {
    const client = await resume5(names.options);
    await client.publish(`${names.options}/own/x`, "skipped");
    await client.publish(`${names.options}/a`, "topic", { retain: true });
    expect(await client.receive()).toMatchObject({ retain: true, properties: { subscriptionIdentifier: 5 } });
    await client.publish(`$queue/${names.options}`, "queue", { qos: 1 });
    expect(await client.receive()).toMatchObject({ text: "queue", properties: { subscriptionIdentifier: 6 } });
  });

  test("a session that was part of the way through its retained messages gets the rest", async () => {
    const latecomer = await resume5(names.replay);
    expect(await latecomer.messages.take(3)).toMatchObject([
      { text: "0", retain: true, dup: true, messageId: sentRetained.messageId },
      { text: "1", retain: true },
      { text: "2", retain: true },
    ]);
  });

  test("retained messages are as they were left", async () => {
    const client = await connect5();
    await client.subscribe(`${names.retained}/#`);
    const kept = await client.receive();
    await client.publish(names.retained, "end");

    expect(kept).toMatchObject({ text: "21", retain: true, properties: { userProperties: { unit: "°C" } } });
    expect(await client.receiveUntil("end")).toEqual([]);
  });
});

test("a broker that stops tells its clients why", async () => {
  const client = await connect5();
  await broker.restart();
  expect(await closingReason(client)).toBe(0x8b);
});

test.each(["restart", "crash"] as const)(
  "after a %s, every will is sent, and none overwrites a return",
  async (end) => {
    const fleet = unique();
    const device = (name) => {
      const will = { topic: `${fleet}/${name}`, payload: "offline", qos: 1, retain: true };
      return connect({ clientId: `${fleet}-${name}`, will }).then(async (client) => {
        await client.publish(will.topic, "online", { qos: 1, retain: true });
      });
    };
    await Promise.all(["gone", "back"].map(device));

    await broker[end]();
    await device("back");

    const watcher = await connect();
    await watcher.subscribe(`${fleet}/#`, { qos: 1 });
    await watcher.publish(fleet, "end", { qos: 1 });
    const states = new Map((await watcher.receiveUntil("end")).map(({ topic, text }) => [topic, text]));
    expect(Object.fromEntries(states)).toEqual({ [`${fleet}/gone`]: "offline", [`${fleet}/back`]: "online" });
  },
);

test("an MQTT 5 client is told when offlineDurableSubscriberTimeout shortens its session", async () => {
  const strict = await startBroker({ config: { offlineDurableSubscriberTimeout: "10m" } });
  const { resume5 } = clientsOf(() => strict);
  const [long, short] = [await resume5("long"), await resume5("short", { sessionExpiryInterval: 60 })];
  expect([long, short].map(({ connack }) => connack.properties.sessionExpiryInterval)).toEqual([600, undefined]);
});
