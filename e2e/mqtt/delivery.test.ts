import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { beforeAll, describe, expect, test } from "vitest";
import { WebSocket } from "ws";
import { numbered, numbersOf, padded } from "../../test-support/samples.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { Inbox, texts } from "../support/inbox.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { clientsOf, closingReason, publishAll, rawPacket, unique } from "./helpers.ts";

let broker: BrokerProcess;
const { connect, connect5 } = clientsOf(() => broker);
beforeAll(async () => {
  broker = await startBroker();
});

describe.each([3, 4, 5])("MQTT.js at protocol level %i", (protocolVersion) => {
  test.each([0, 1, 2])("gets messages of QoS %i once each and in order", async (qos) => {
    const topic = unique();
    const subscriber = await connectMqtt(broker.ports.mqtt, { protocolVersion });
    const publisher = await connectMqtt(broker.ports.mqtt, { protocolVersion });
    await subscriber.client.subscribeAsync(topic, { qos });

    await Promise.all(numbered(300).map((text) => publisher.client.publishAsync(topic, text, { qos })));
    await publisher.client.publishAsync(topic, "end", { qos });

    const received = await subscriber.messages.takeUntil((message) => message.text === "end");
    expect(texts(received)).toEqual(numbered(300));
    expect(received[0]).toMatchObject({ topic, qos, retain: false, dup: false });
  });

  test("works over WebSocket", async () => {
    const topic = unique();
    const { client, messages } = await connectMqtt(`ws://127.0.0.1:${broker.ports.ws}`, { protocolVersion });
    await client.subscribeAsync(topic, { qos: 2 });
    await client.publishAsync(topic, Buffer.of(0, 255, 128), { qos: 2 });
    expect((await messages.next()).payload).toEqual(Buffer.of(0, 255, 128));
  });
});

test("over WebSocket, input may be cut anywhere and each packet goes out as one binary message", async () => {
  const socket = new WebSocket(`ws://127.0.0.1:${broker.ports.ws}`, "mqtt");
  const received = new Inbox();
  socket.on("message", (bytes, isBinary) => received.push({ bytes, isBinary }));
  await once(socket, "open");
  const publish = rawPacket(0x30, "cut", [0x41]);

  for (const byte of rawPacket(0x10, "MQTT", [4, 2, 0, 0], "")) socket.send(Buffer.of(byte));
  socket.send(Buffer.concat([rawPacket(0x82, [0, 1], "cut", [0]), publish.subarray(0, 3)]));
  const handshake = await received.take(2);
  socket.send(Buffer.concat([publish.subarray(3), publish]));

  const packets = [Buffer.of(0x20, 2, 0, 0), Buffer.of(0x90, 3, 0, 1, 0), publish, publish];
  expect([...handshake, ...(await received.take(2))]).toEqual(packets.map((bytes) => ({ bytes, isBinary: true })));
  socket.close();
});

test("a message is delivered at the lower of its own QoS and the subscription's", async () => {
  const topic = unique();
  const [publisher, ...subscribers] = await Promise.all([connect(), connect(), connect(), connect()]);
  for (const [qos, subscriber] of subscribers.entries()) expect(await subscriber.subscribe(topic, { qos })).toBe(qos);

  for (const qos of [0, 1, 2]) await publisher.publish(topic, "x", { qos });

  const levels = await Promise.all(subscribers.map(async (each) => (await each.messages.take(3)).map((m) => m.qos)));
  expect(levels).toEqual([
    [0, 0, 0],
    [0, 1, 1],
    [0, 1, 2],
  ]);
});

test("messages of mixed QoS keep their common order", async () => {
  const topic = unique();
  const [publisher, subscriber] = await Promise.all([connect(), connect({ clean: false })]);
  await subscriber.subscribe(topic, { qos: 2 });

  publisher.send(...numbered(60).map((text, index) => publisher.publishPacket(topic, text, { qos: index % 3 })));

  expect(await subscriber.messages.texts(60)).toEqual(numbered(60));
  const acks = await publisher.replies.take(40);
  expect(acks.map((ack) => ack.messageId)).toEqual(numbered(40).map((_, index) => index + 1));
});

test("overlapping filters yield one copy, at the highest QoS", async () => {
  const root = unique();
  const [publisher, subscriber] = await Promise.all([connect(), connect()]);
  await subscriber.subscribe(`${root}/#`, { qos: 0 });
  await subscriber.subscribe(`${root}/b`, { qos: 2 });
  await subscriber.subscribe(`${root}/+`, { qos: 1 });

  await publisher.publish(`${root}/b`, "one", { qos: 2 });
  await publisher.publish(`${root}/b`, "end", { qos: 2 });

  expect(await subscriber.messages.take(2)).toMatchObject([{ text: "one", qos: 2 }, { text: "end" }]);
});

test("subscribing again replaces the QoS, and unsubscribing ends the flow", async () => {
  const [topic, marker] = [unique(), unique()];
  const [publisher, subscriber] = await Promise.all([connect(), connect5()]);
  await subscriber.subscribe(marker);
  await subscriber.subscribe(topic, { qos: 1 });
  await subscriber.subscribe(topic, { qos: 0 });
  await publisher.publish(topic, "lowered", { qos: 1 });
  expect(await subscriber.receive()).toMatchObject({ text: "lowered", qos: 0 });

  expect(await subscriber.unsubscribe(topic)).toBe(0);
  expect(await subscriber.unsubscribe(topic)).toBe(0x11);
  await publisher.publish(topic, "late", { qos: 1 });
  await publisher.publish(marker, "end");
  expect(await subscriber.receiveUntil("end")).toEqual([]);
});

test.each([
  ["a/+/c", ["a/b/c", "a//c", "a/v1.2/c"], ["a/c", "a/b/b/c", "a/b/c/"]],
  ["a/#", ["a", "a/", "a/b/c"], ["ab", "A", "a.b"]],
  ["+/+", ["/", "/x", "x/"], ["x", "$x/y"]],
  ["#", ["x", "/", " "], ["$x", "$x/y"]],
  ["$x/#", ["$x", "$x/y"], ["x/y"]],
  ["a/*/>", ["a/*/>"], ["a/b/c", "a/b/>"]],
  ["a,b?c=1", ["a,b?c=1"], ["a", "b", "a%2Cb?c=1"]],
  ["spBv1.0/+/+", ["spBv1.0/site/10.0.0.7", "spBv1.0/𝄞é/%2B"], ["spBv1/0/site"]],
])("the filter %s matches exactly its topics, whose names arrive unchanged", async (filter, matches, others) => {
  const client = await connect();
  await client.subscribe(filter);
  await client.subscribe("$marker");

  for (const topic of [...others, ...matches]) await client.publish(topic, "x");
  await client.publish("$marker", "end");

  expect((await client.receiveUntil("end")).map((message) => message.topic)).toEqual(matches);
  await client.disconnect();
});

test.each([0, 127, 16_384, 3 * 1024 * 1024])("a binary payload of %i bytes arrives whole", async (size) => {
  const [topic, payload] = [unique(), randomBytes(size)];
  const client = await connect();
  await client.subscribe(topic, { qos: 1 });
  await client.publish(topic, payload, { qos: 1 });
  expect((await client.receive()).payload.equals(payload)).toBe(true);
});

test("a repeated QoS 2 PUBLISH is delivered once, and a repeated PUBREL is answered", async () => {
  const topic = unique();
  const [publisher, subscriber] = await Promise.all([connect5(), connect()]);
  await subscriber.subscribe(topic);
  const first = publisher.publishPacket(topic, "first", { qos: 2, messageId: 7 });

  publisher.send(first, { ...first, dup: true });
  expect(await publisher.replies.take(2)).toMatchObject([{ cmd: "pubrec" }, { cmd: "pubrec", reasonCode: 0 }]);
  publisher.send({ cmd: "pubrel", messageId: 7 }, { cmd: "pubrel", messageId: 7 });
  expect(await publisher.replies.take(2)).toMatchObject([
    { cmd: "pubcomp", reasonCode: 0 },
    { cmd: "pubcomp", reasonCode: 0x92 },
  ]);
  await publisher.publish(topic, "second", { qos: 2, messageId: 7 });

  expect(texts(await subscriber.receiveUntil("second"))).toEqual(["first"]);
});

test("one unacknowledged message holds up no others, even when the packet ids come round to its own", async () => {
  const topic = unique();
  const [publisher, subscriber] = await Promise.all([connect(), connect({ clean: false })]);
  await subscriber.subscribe(topic, { qos: 1 });
  await publisher.publish(topic, "held", { qos: 1 });
  const held = await subscriber.messages.next();

  const ids = new Set();
  for (let round = 0; round < 66; round++) {
    await publishAll(publisher, topic, numbered(1000));
    const batch = await subscriber.messages.take(1000);
    subscriber.send(...batch.map(({ messageId }) => ({ cmd: "puback", messageId })));
    for (const { messageId } of batch) ids.add(messageId);
  }

  expect(ids.has(held.messageId)).toBe(false);
  expect(subscriber.messages.all).toHaveLength(66_001);
});

test("a subscriber that stops reading holds up nobody, and misses nothing", async () => {
  const topic = unique();
  const [publisher, frozen, lively] = await Promise.all([connect(), connect(), connect()]);
  await frozen.subscribe(topic);
  await lively.subscribe(topic);
  frozen.socket.pause();
  const payloads = padded(400, 64 * 1024);

  for (const payload of payloads) await publisher.publish(topic, payload);
  await lively.messages.take(400);
  frozen.socket.resume();

  expect(numbersOf(await frozen.messages.take(400))).toEqual(numbered(400));
});

test("$SYS has counters to read, and refuses a publish", async () => {
  const [reader, modern, older] = await Promise.all([connect(), connect5(), connect()]);
  await reader.subscribe("$SYS/broker/clients/connected");
  expect((await reader.receive()).text).toMatch(/^\d+$/);

  expect(await modern.publish("$SYS/broker/version", "forged", { qos: 1 })).toMatchObject({ reasonCode: 0x87 });
  await modern.publish("$SYS/broker/version", "forged");
  await modern.ping();

  // Before MQTT 5, closing is the only way to refuse.
  older.send(older.publishPacket("$SYS/broker/version", "forged", { qos: 1 }));
  expect(await closingReason(older)).toBeUndefined();
  expect(older.packets.map((packet) => packet.cmd)).toEqual(["connack"]);
});
