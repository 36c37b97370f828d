import { beforeAll, describe, expect, test } from "vitest";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { clientsOf, closingReason, rawPacket, unique } from "./helpers.ts";
import { NEAR_MISSES, tryNearMiss } from "./near-misses.ts";

let broker: BrokerProcess;
const { connect, connect5, resume5 } = clientsOf(() => broker);
beforeAll(async () => {
  const transportConnectors = [
    { name: "mqtt", uri: "mqtt://127.0.0.1:0" },
    { name: "strict", uri: "mqtt://127.0.0.1:0?wireFormat.maxFrameSize=2048&transport.defaultKeepAlive=1000" },
  ];
  broker = await startBroker({ config: { transportConnectors } });
});

async function watch(topic) {
  const watcher = await connect5();
  await watcher.subscribe(topic, { qos: 1 });
  return watcher;
}

test("an MQTT 5 CONNACK states the broker's limits", async () => {
  const { connack } = await RawMqtt.connect(broker.ports.strict, { protocolVersion: 5, keepalive: 60 });
  expect(connack).toMatchObject({ reasonCode: 0, sessionPresent: false });
  expect(connack.properties).toEqual({ receiveMaximum: 32_767, topicAliasMaximum: 1024, maximumPacketSize: 2048 });
});

test("a client with no id is given one, under which it can resume its session", async () => {
  const options = { clientId: "", properties: { sessionExpiryInterval: 60 } };
  const [first, other] = [await connect5(options), await connect5(options)];
  const clientId = first.connack.properties.assignedClientIdentifier;
  expect(clientId).not.toBe(other.connack.properties.assignedClientIdentifier);
  await first.disconnect();

  expect((await resume5(clientId)).connack.sessionPresent).toBe(true);
});

test.each([
  ["an empty client id with a clean session", rawPacket(0x10, "MQTT", [4, 2, 0, 0], ""), 0],
  ["an empty client id with a kept session", rawPacket(0x10, "MQTT", [4, 0, 0, 0], ""), 2],
  ["an empty client id with a kept session in MQTT 3.1", rawPacket(0x10, "MQIsdp", [3, 0, 0, 0], ""), 2],
  ["a long client id in MQTT 3.1", rawPacket(0x10, "MQIsdp", [3, 2, 0, 0], "x".repeat(60)), 0],
  ["an unknown protocol level", rawPacket(0x10, "MQTT", [6, 2, 0, 0], "x"), 1],
])("%s gets its return code", async (_, packet, returnCode) => {
  const client = await RawMqtt.open(broker.ports.mqtt);
  client.send(packet);
  expect(await client.expect("connack")).toMatchObject({ returnCode });
  if (returnCode !== 0) await client.closed;
});

test.each(NEAR_MISSES)("as on $toleratedBy, $title passes at protocol level $version", async (nearMiss) => {
  expect(await tryNearMiss(broker.ports.mqtt, nearMiss)).toEqual(nearMiss.answers?.toSorted() ?? []);
});

test("an MQTT 3.1.1 DISCONNECT with flags and a body is a normal one, and drops the will", async () => {
  const topic = unique();
  const watcher = await watch(topic);
  const client = await connect({ will: { topic, payload: "vanished" } });
  client.send(rawPacket(0xe2, [0]));
  await client.closed;
  await (await connect()).publish(topic, "end");
  expect(await watcher.receiveUntil("end")).toEqual([]);
});

test("an authentication method is refused with its own reason code", async () => {
  const client = await connect5({ properties: { authenticationMethod: "SCRAM-SHA-1" } });
  expect(await closingReason(client)).toBe(0x8c);
});

test("a client that sends everything at once and hangs up loses nothing", async () => {
  const topic = unique();
  const watcher = await watch(topic);
  const client = await RawMqtt.open(broker.ports.mqtt);

  const publishes = [client.publishPacket(topic, "a"), client.publishPacket(topic, "b", { qos: 1 })];
  client.send(client.connectPacket({ clean: false }), ...publishes, { cmd: "disconnect" });
  await client.hangUp();

  expect(await watcher.messages.texts(2)).toEqual(["a", "b"]);
  expect(client.packets.map((packet) => packet.cmd)).toEqual(["connack", "puback"]);
});

describe.concurrent("with time", () => {
  test("a silent client is cut off after its keep-alive and a half, and its will is sent", async () => {
    const topic = unique();
    const watcher = await watch(topic);
    const startedAt = Date.now();
    const client = await connect5({ keepalive: 1, will: { topic, payload: "silent" } });

    expect(await closingReason(client)).toBe(0x8d);
    expect(Date.now() - startedAt).toBeGreaterThanOrEqual(1450);
    expect((await watcher.receive()).text).toBe("silent");
  });

  test("a listener's default keep-alive is announced to a client that asked for none, and enforced", async () => {
    const client = await RawMqtt.connect(broker.ports.strict, { protocolVersion: 5 });
    expect(client.connack.properties.serverKeepAlive).toBe(1);
    expect(await closingReason(client)).toBe(0x8d);
  });

  test("a will waits out its delay, and its own lifetime starts only then", async () => {
    const topic = unique();
    const watcher = await watch(topic);
    const will = { topic, payload: "late", properties: { willDelayInterval: 2, messageExpiryInterval: 2 } };
    const client = await connect5({ will, properties: { sessionExpiryInterval: 60 } });

    const leftAt = Date.now();
    await client.hangUp();

    expect((await watcher.receive()).text).toBe("late");
    expect(Date.now() - leftAt).toBeGreaterThanOrEqual(1950);
  });

  test("a session ends after its expiry interval, which also ends its will's delay", async () => {
    const [topic, clientId] = [unique(), unique("id")];
    const watcher = await watch(topic);
    const will = { topic, payload: "expired", properties: { willDelayInterval: 3600 } };
    await (await connect5({ clientId, will, properties: { sessionExpiryInterval: 1 } })).hangUp();

    expect((await watcher.receive()).text).toBe("expired");
    expect((await resume5(clientId)).connack.sessionPresent).toBe(false);
  });
});

describe("a will", () => {
  test.each([3, 4, 5])("is sent with its QoS and retained when a level %i client vanishes", async (protocolVersion) => {
    const topic = unique();
    const watcher = await watch(topic);
    const client = await connect({ protocolVersion, will: { topic, payload: "gone", qos: 1, retain: true } });

    client.socket.resetAndDestroy();

    expect(await watcher.receive()).toMatchObject({ text: "gone", qos: 1, retain: false });
    expect(await (await watch(topic)).receive()).toMatchObject({ text: "gone", retain: true });
  });

  test("is dropped by a normal DISCONNECT, and sent by one that asks for it or by a protocol error", async () => {
    const topic = unique();
    const watcher = await watch(topic);
    const withWill = (payload) => connect5({ will: { topic, payload } });

    await (await withWill("normal")).disconnect();
    (await withWill("asked")).send({ cmd: "disconnect", reasonCode: 0x04 });
    expect((await watcher.receive()).text).toBe("asked");
    (await withWill("broken")).send(Buffer.of(0, 0));
    expect((await watcher.receive()).text).toBe("broken");
  });

  test("is dropped if its client comes back within the delay", async () => {
    const [topic, clientId] = [unique(), unique("id")];
    const watcher = await watch(topic);
    const will = { topic, payload: "delayed", properties: { willDelayInterval: 3600 } };
    await (await connect5({ clientId, will, properties: { sessionExpiryInterval: 3600 } })).hangUp();

    await (await resume5(clientId)).disconnect();
    // Ending the session would send a will that was still waiting.
    await (await connect5({ clientId })).publish(topic, "end");

    expect(await watcher.receiveUntil("end")).toEqual([]);
  });

  test("with a wildcard in its topic is refused", async () => {
    expect(await closingReason(await connect5({ will: { topic: "a/#", payload: "x" } }))).toBe(0x90);
  });
});

test("a reconnecting device replaces its old connection, whose will comes before the new one's first word", async () => {
  const [topic, clientId] = [unique(), unique("id")];
  const options = { clientId, will: { topic, payload: "offline", qos: 1, retain: true } };
  const watcher = await watch(topic);
  const old = await connect5(options);

  const renewed = await connect5(options);
  await renewed.publish(topic, "online", { qos: 1, retain: true });

  expect(await closingReason(old)).toBe(0x8e);
  expect(await watcher.messages.texts(2)).toEqual(["offline", "online"]);
  expect((await (await watch(topic)).receive()).text).toBe("online");
  await renewed.ping();
});

describe("bad input closes only its own connection", () => {
  let bystander: RawMqtt;
  beforeAll(async () => {
    bystander = await connect();
  });

  test.each([
    ["junk", Buffer.from("GET / HTTP/1.1\r\n\r\n")],
    ["a PUBLISH", rawPacket(0x30, "a")],
    ["a length of five bytes", Buffer.of(0x10, 0xff, 0xff, 0xff, 0xff, 0x01)],
    ["the mere announcement of a megabyte", Buffer.of(0x10, 0x80, 0x80, 0x40)],
  ])("before CONNECT: %s", async (_, bytes) => {
    const client = await RawMqtt.open(broker.ports.mqtt);
    client.send(bytes);
    await client.closed;
    expect(client.packets).toEqual([]);
    await bystander.ping();
  });

  test.each([
    ["a second CONNECT", rawPacket(0x10, "MQTT", [5, 2, 0, 0, 0], "x"), 0x82],
    ["a topic that runs past its packet", rawPacket(0x30, [0, 9, 0x61]), 0x81],
    ["a wildcard in a topic name", rawPacket(0x30, "a/+", [0]), 0x90],
    ["the mere announcement of a packet over the limit", Buffer.of(0x30, 0x80, 0x10), 0x95],
  ])("after CONNECT: %s", async (_, bytes, reason) => {
    const client = await RawMqtt.connect(broker.ports.strict, { protocolVersion: 5, keepalive: 60 });
    client.send(bytes);
    expect(await closingReason(client)).toBe(reason);
    expect(client.packets.at(-1).properties.reasonString).toMatch(/\w+ \w+/);
    await bystander.ping();
  });
});
