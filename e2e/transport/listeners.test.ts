import net from "node:net";
import { beforeAll, expect, test } from "vitest";
import { connectAmqp } from "../support/amqp.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { RawStomp, stompFrame } from "../support/raw-stomp.ts";
import { connectStomp } from "../support/stomp.ts";
import { connectors, exchangeUntilClosed } from "./support.ts";

const CONNECT = stompFrame("CONNECT", { "accept-version": "1.2", host: "localhost" });
let broker: BrokerProcess;
let ports: Record<string, number>;

beforeAll(async () => {
  const transportConnectors = connectors({
    auto: "auto+nio",
    two: { scheme: "stomp", query: "?maximumConnections=2" },
    small: { scheme: "stomp", query: "?wireFormat.maxFrameSize=4096" },
    hastyStomp: { scheme: "stomp", loginTimeout: 100 },
    hastyMqtt: { scheme: "mqtt", loginTimeout: 100 },
    hastyAmqp: { scheme: "amqp", loginTimeout: 100 },
    hastyAuto: { scheme: "auto", loginTimeout: 100 },
    hastyWs: { scheme: "ws", loginTimeout: 100 },
    impatient: { scheme: "auto", maxInactivity: 200 },
    proxied: { scheme: "auto", proxyProtocol: true },
  });
  broker = await startBroker({ config: { transportConnectors } });
  ports = broker.ports;
});

test("one auto port serves STOMP, three versions of MQTT, and AMQP with and without SASL", async () => {
  const stomp = await connectStomp(ports.auto);
  const subscription = await stomp.subscribe("/topic/auto");
  for (const protocolVersion of [3, 4, 5]) {
    const { client } = await connectMqtt(ports.auto, { protocolVersion });
    await client.publishAsync("auto", `mqtt ${protocolVersion}`, { qos: 1 });
  }
  await (await connectAmqp(ports.auto)).send("topic://auto", "amqp");
  await (await connectAmqp(ports.auto, { username: "guest" })).send("topic://auto", "sasl");
  expect(await subscription.texts(5)).toEqual(["mqtt 3", "mqtt 4", "mqtt 5", "amqp", "sasl"]);
});

test("an auto port drops what it does not recognise, and logs that", async () => {
  expect(await exchangeUntilClosed(ports.auto, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")).toBe("");
  await broker.waitForLog("its first bytes are none of");
});

test("a client past maximumConnections is refused, and the others carry on", async () => {
  const [first, second] = [await connectStomp(ports.two), await connectStomp(ports.two)];
  expect(await exchangeUntilClosed(ports.two, CONNECT)).toBe("");
  await broker.waitForLog("maximumConnections of 2");
  const subscription = await first.subscribe("/queue/two");
  await second.send("/queue/two", "carrying on");
  expect(await subscription.texts(1)).toEqual(["carrying on"]);
});

test("a frame over the listener's limit gets its error, though the client is still sending", async () => {
  const frame = stompFrame("SEND", { destination: "/queue/big" }, "x".repeat(8 * 1024 * 1024));
  expect(await exchangeUntilClosed(ports.small, CONNECT + frame)).toMatch(/ERROR\n.*4096/s);
});

test.each([
  ["hastyStomp", "CONNECT\naccept-vers"],
  ["hastyMqtt", "\x10\x20\x00\x04MQ"],
  ["hastyAmqp", "AMQP\x00\x01\x00\x00"],
  ["hastyAuto", "AM"],
  ["hastyWs", "GET / HTTP/1.1\r\n"],
])("%s drops a client that is silent, and one that stops halfway through its login", async (name, start) => {
  const answers = await Promise.all(["", start].map((bytes) => exchangeUntilClosed(ports[name], bytes)));
  expect(answers.join("")).not.toMatch(/CONNECTED|HTTP\/1.1 101/);
});

test("maxInactivity closes a client with no heart-beat, and not one that agreed on its own", async () => {
  const withKeepAlive = await RawMqtt.connect(ports.impatient, { keepalive: 600 });
  const [stomp, mqtt] = [await RawStomp.connect(ports.impatient), await RawMqtt.connect(ports.impatient)];
  await Promise.all([stomp.closed, mqtt.closed]);
  await withKeepAlive.ping();
  expect(stomp.frames.unread).toMatchObject([{ command: "ERROR" }]);
});

test("clients work behind either version of the PROXY header, and are refused without one", async () => {
  const behind = (header) => {
    const socket = net.connect({ port: ports.proxied, host: "127.0.0.1" });
    socket.write(header);
    return connectStomp(socket);
  };
  const version1 = await behind("PROXY TCP4 192.0.2.7 192.0.2.1 40000 61613\r\n");
  const version2 = await behind(Buffer.from("0d0a0d0a000d0a515549540a2111000cc0000208c00002019c40f0ad", "hex"));
  const subscription = await version1.subscribe("/queue/proxied");
  await version2.send("/queue/proxied", "through the balancer");
  expect(await subscription.texts(1)).toEqual(["through the balancer"]);

  expect(await exchangeUntilClosed(ports.proxied, CONNECT)).toBe("");
  await broker.waitForLog("expects a PROXY protocol header");
});

test("the log names the client behind the proxy", async () => {
  await exchangeUntilClosed(ports.proxied, "PROXY TCP4 192.0.2.9 192.0.2.1 40000 61613\r\nno protocol at all");
  expect(await broker.waitForLog("192.0.2.9")).toMatchObject({ address: "192.0.2.9", port: 40000 });
});

test("a script that sends everything and closes its side still has its messages stored, and gets its receipt", async () => {
  const texts = Array.from({ length: 2000 }, (_, number) => `line ${number}`);
  const sends = texts.map((text) => stompFrame("SEND", { destination: "/queue/piped" }, text));
  const script = CONNECT + sends.join("") + stompFrame("DISCONNECT", { receipt: "done" });
  expect(await exchangeUntilClosed(ports.auto, script, { halfClose: true })).toContain("receipt-id:done");
  const subscription = await (await connectStomp(ports.auto)).subscribe("/queue/piped");
  expect(await subscription.texts(texts.length)).toEqual(texts);
});

test("a subscriber that never reads holds up nobody, and has everything when it does", async () => {
  const frozen = await RawMqtt.connect(ports.auto);
  const lively = await RawMqtt.connect(ports.auto);
  const publisher = await RawMqtt.connect(ports.auto);
  for (const client of [frozen, lively]) await client.subscribe("firehose");
  frozen.socket.pause();

  const count = 400;
  const sequenceOf = async (client) => (await client.messages.take(count)).map(({ payload }) => payload.readUInt32BE());
  const numbers = Array.from({ length: count }, (_, number) => number);
  for (const number of numbers) {
    const payload = Buffer.alloc(40_000);
    payload.writeUInt32BE(number);
    await publisher.publish("firehose", payload);
  }
  expect(await sequenceOf(lively)).toEqual(numbers);
  frozen.socket.resume();
  expect(await sequenceOf(frozen)).toEqual(numbers);
});

test("clients that never read or never log in do not hold up a stop", async () => {
  const frozen = await RawMqtt.connect(ports.auto);
  await frozen.subscribe("last");
  frozen.socket.pause();
  const publisher = await RawMqtt.connect(ports.auto);
  await publisher.publish("last", Buffer.alloc(32 * 1024 * 1024), { qos: 1 });
  const silent = await RawStomp.open(ports.auto);
  await broker.stop();
  await silent.closed;
  expect((await broker.exited).code).toBe(0);
});
