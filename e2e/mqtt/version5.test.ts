import { beforeAll, describe, expect, test } from "vitest";
import { numbered } from "../../test-support/samples.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { clientsOf, closingReason, prefixed, publishAll, rawPacket, unique } from "./helpers.ts";

let broker: BrokerProcess;
const { connect, connect5, resume5 } = clientsOf(() => broker);
beforeAll(async () => {
  broker = await startBroker();
});

describe("properties are kept byte for byte and in order", () => {
  const user = (name, value) => Buffer.concat([Buffer.of(0x26), prefixed(name), prefixed(value)]);
  const properties = Buffer.concat([
    ...[user("b", ""), Buffer.of(0x03), prefixed("a/b"), user("2", "x"), Buffer.of(0x01, 1), user("b", "y")],
    ...[Buffer.of(0x09, 0, 2, 0xff, 0), user("1", "z"), Buffer.of(0x08), prefixed("reply/to")],
  ]);
  const block = Buffer.concat([Buffer.of(properties.length), properties]);

  /** Looks at the bytes, because the parser regroups user properties. */
  async function expectProperties(client, arrange) {
    const chunks = [];
    client.socket.on("data", (chunk) => chunks.push(chunk));
    await arrange();
    await client.messages.next();
    expect(Buffer.concat(chunks).includes(block)).toBe(true);
  }

  test("on a message that was stored", async () => {
    const topic = unique();
    const [publisher, subscriber] = await Promise.all([connect5(), resume5(unique("id"))]);
    await subscriber.subscribe(topic, { qos: 1 });
    await expectProperties(subscriber, () => publisher.send(rawPacket(0x32, topic, [0, 1], block)));
  });

  test("on a retained message", async () => {
    const topic = unique();
    const client = await connect5();
    client.send(rawPacket(0x33, topic, [0, 1], block, [0x41]));
    await client.expect("puback");
    await expectProperties(client, () => client.subscribe(topic));
  });

  test("on a will", async () => {
    const topic = unique();
    const subscriber = await connect5();
    await subscriber.subscribe(topic);
    const dying = await RawMqtt.open(broker.ports.mqtt, 5);
    dying.send(rawPacket(0x10, "MQTT", [5, 0x06, 0, 0, 0], "", block, topic, "last words"));
    await dying.expect("connack");
    await expectProperties(subscriber, () => dying.hangUp());
  });
});

test("an MQTT 3.1.1 subscriber gets an MQTT 5 message without its properties", async () => {
  const topic = unique();
  const [publisher, subscriber] = await Promise.all([connect5(), connect()]);
  await subscriber.subscribe(topic);
  await publisher.publish(topic, "bare", { properties: { contentType: "text/plain", messageExpiryInterval: 60 } });
  expect((await subscriber.receive()).text).toBe("bare");
});

test("a waiting message expires or loses time, and one that was already sent is still completed", async () => {
  const [topic, clientId, clock] = [unique(), unique("id"), unique()];
  const lifetime = (messageExpiryInterval, more) => ({ qos: 2, properties: { messageExpiryInterval }, ...more });
  const [publisher, first] = await Promise.all([connect5(), resume5(clientId)]);
  await first.subscribe(topic, { qos: 2 });
  await publisher.publish(topic, "under way", lifetime(2));
  const underWay = await first.messages.next();
  await first.hangUp();
  await publisher.publish(topic, "short", lifetime(1));
  await publisher.publish(topic, "long", lifetime(100));
  await publisher.publish(`${topic}/retained`, "short", lifetime(1, { retain: true }));

  // A delayed will tells when two seconds have passed on the broker's clock.
  await publisher.subscribe(clock);
  const will = { topic: clock, payload: "tick", properties: { willDelayInterval: 2 } };
  await (await connect5({ will, properties: { sessionExpiryInterval: 60 } })).hangUp();
  await publisher.receive();

  const second = await resume5(clientId);
  const [resent, long] = await second.messages.take(2);
  expect(resent).toMatchObject({ text: "under way", messageId: underWay.messageId, dup: true });
  expect(long.text).toBe("long");
  expect(long.properties.messageExpiryInterval).toBeLessThanOrEqual(98);
  expect(long.properties.messageExpiryInterval).toBeGreaterThan(40);
  await publisher.subscribe(`${topic}/retained`);
  await publisher.publish(clock, "end");
  expect(await publisher.receiveUntil("end")).toEqual([]);
});

describe("Receive Maximum", () => {
  test("bounds what all of a client's subscriptions have in flight together", async () => {
    const topic = unique();
    const [publisher, subscriber] = await Promise.all([connect(), connect5({ properties: { receiveMaximum: 2 } })]);
    for (const filter of [topic, `$share/g/${topic}`, `$queue/${topic}`]) {
      await subscriber.subscribe(filter, { qos: 1 });
    }
    await publishAll(publisher, topic, numbered(3));
    await publishAll(publisher, `$queue/${topic}`, numbered(3));

    const inFlight = await subscriber.messages.take(1);
    for (let remaining = 8; remaining > 0; remaining--) {
      inFlight.push(await subscriber.messages.next());
      await subscriber.ping();
      expect(subscriber.messages.unread).toEqual([]);
      await subscriber.acknowledge(inFlight.shift());
    }
  });

  test("counts a QoS 2 message until its PUBCOMP", async () => {
    const topic = unique();
    const [publisher, subscriber] = await Promise.all([connect(), connect5({ properties: { receiveMaximum: 1 } })]);
    await subscriber.subscribe(topic, { qos: 2 });
    for (const text of ["a", "b"]) await publisher.publish(topic, text, { qos: 2 });

    const { messageId } = await subscriber.messages.next();
    subscriber.send({ cmd: "pubrec", messageId });
    await subscriber.expect("pubrel");
    await subscriber.ping();
    expect(subscriber.messages.unread).toEqual([]);

    subscriber.send({ cmd: "pubcomp", messageId });
    expect((await subscriber.messages.next()).text).toBe("b");
  });

  test("of the broker ends a client that goes past it", async () => {
    const client = await connect5();
    const tooMany = numbered(client.connack.properties.receiveMaximum + 1);
    client.send(...tooMany.map((text) => client.publishPacket("nobody", text, { qos: 2 })));
    expect(await closingReason(client)).toBe(0x93);
  });
});

test("a message over the client's Maximum Packet Size is skipped, and frees its place in the window", async () => {
  const properties = { maximumPacketSize: 100, receiveMaximum: 1 };
  const [publisher, subscriber] = await Promise.all([connect(), connect5({ properties })]);
  await subscriber.subscribe("size", { qos: 1 });
  const fitting = "x".repeat(100 - "..".length - "..size".length - "id".length - 1);

  await publishAll(publisher, "size", [`${fitting}x`, fitting, "end"]);

  expect(texts(await subscriber.receiveUntil("end"))).toEqual([fitting]);
});

describe("topic aliases", () => {
  test("from the client can be set, used and set again", async () => {
    const [a, b] = [unique(), unique()];
    const [publisher, subscriber] = await Promise.all([connect5(), connect5()]);
    await subscriber.subscribe(a);
    await subscriber.subscribe(b);

    for (const topic of [a, "", b, ""]) await publisher.publish(topic, "x", { properties: { topicAlias: 1024 } });

    const received = await subscriber.messages.take(4);
    expect(received.map((message) => message.topic)).toEqual([a, a, b, b]);
    expect(received.filter((message) => message.properties !== undefined)).toEqual([]);
  });

  test("to the client stay within its maximum", async () => {
    const root = unique();
    const client = await connect5({ properties: { topicAliasMaximum: 1 } });
    await client.subscribe(`${root}/+`);

    for (const level of ["a", "b", "a", "b"]) await client.publish(`${root}/${level}`, "x");

    const received = await client.messages.take(4);
    expect(received.map((message) => message.topic)).toEqual([`${root}/a`, `${root}/b`, "", `${root}/b`]);
    expect(received.map((message) => message.properties?.topicAlias)).toEqual([1, undefined, 1, undefined]);
  });

  test("work both ways with MQTT.js", async () => {
    const topic = unique();
    const options = { protocolVersion: 5, autoAssignTopicAlias: true, properties: { topicAliasMaximum: 4 } };
    const { client } = await connectMqtt(broker.ports.mqtt, options);
    const topics = [];
    const done = new Promise((resolve) => client.on("message", (name) => topics.push(name) === 3 && resolve()));
    await client.subscribeAsync(topic);
    for (const text of numbered(3)) await client.publishAsync(topic, text, { qos: 1 });
    await done;
    expect(topics).toEqual([topic, topic, topic]);
  });
});

describe("subscription options", () => {
  test("No Local skips a client's own messages only", async () => {
    const topic = unique();
    const [client, other] = await Promise.all([connect5(), connect5()]);
    await client.subscribe(topic, { nl: true });
    await client.publish(topic, "own", { qos: 1 });
    await other.publish(topic, "end");
    expect(await client.receiveUntil("end")).toEqual([]);
  });

  test("Retain As Published keeps the flag on live messages", async () => {
    const topic = unique();
    const [keeping, plain] = await Promise.all([connect5(), connect5()]);
    await keeping.subscribe(topic, { rap: true });
    await plain.subscribe(topic);
    for (const retain of [true, false]) await plain.publish(topic, "x", { retain });

    expect(await keeping.messages.take(2)).toMatchObject([{ retain: true }, { retain: false }]);
    expect(await plain.messages.take(2)).toMatchObject([{ retain: false }, { retain: false }]);
  });

  test.each([
    [0, 2],
    [1, 1],
    [2, 0],
  ])("Retain Handling %i sends the retained message %i times for two SUBSCRIBEs", async (rh, times) => {
    const topic = unique();
    const client = await connect5();
    await client.publish(topic, "kept", { qos: 1, retain: true });
    await client.subscribe(topic, { rh });
    await client.subscribe(topic, { rh });
    await client.publish(topic, "end");
    expect(await client.receiveUntil("end")).toHaveLength(times);
  });

  test("a message carries the identifiers of the subscriptions that match it now", async () => {
    const root = unique();
    const client = await connect5();
    const identifiersOf = async (topic) => {
      await client.publish(topic, "x");
      return [(await client.receive()).properties?.subscriptionIdentifier ?? []].flat().sort();
    };
    await client.subscribe(`${root}/#`, { subscriptionIdentifier: 1 });
    await client.subscribe(`${root}/a`, { subscriptionIdentifier: 268_435_455 });
    expect(await identifiersOf(`${root}/a`)).toEqual([1, 268_435_455]);
    expect(await identifiersOf(`${root}/b`)).toEqual([1]);

    await client.unsubscribe(`${root}/a`);
    expect(await identifiersOf(`${root}/a`)).toEqual([1]);
    await client.subscribe(`${root}/#`);
    expect(await identifiersOf(`${root}/a`)).toEqual([]);
  });
});

describe("reason codes", () => {
  test("a SUBACK judges each filter by itself", async () => {
    const client = await connect5();
    const filters = ["fine", "a/#/b", "a+", "", "$share/g", "$share/g+/a", "$queue/", "$queue/fine"];
    client.send({ cmd: "subscribe", messageId: 1, subscriptions: filters.map((topic) => ({ topic, qos: 2 })) });
    expect((await client.expect("suback")).granted).toEqual([2, 0x8f, 0x8f, 0x8f, 0x8f, 0x8f, 0x8f, 1]);
  });

  test("a payload that is marked as UTF-8 and is not is refused", async () => {
    const client = await connect5();
    const options = { qos: 2, properties: { payloadFormatIndicator: true } };
    expect(await client.publish(unique(), Buffer.of(0xff), options)).toMatchObject({ reasonCode: 0x99 });
    await client.ping();
  });

  test("a refusal explains itself unless the client asked for no problem information", async () => {
    const [curious, terse] = [await connect5(), await connect5({ properties: { requestProblemInformation: false } })];
    expect((await curious.publish("$SYS/x", "x", { qos: 1 })).properties.reasonString).toContain("$SYS");
    expect((await terse.publish("$SYS/x", "x", { qos: 1 })).properties).toBeUndefined();
  });
});
