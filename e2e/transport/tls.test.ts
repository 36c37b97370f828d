import { once } from "node:events";
import fs from "node:fs";
import tls from "node:tls";
import rhea from "rhea";
import { beforeAll, expect, test } from "vitest";
import { WebSocket } from "ws";
import { Authority } from "../../test-support/certificates.ts";
import { connectAmqp } from "../support/amqp.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";
import { openStompWebSocket } from "../support/websocket.ts";
import { connectors, exchangeUntilClosed, sslContextOf } from "./support.ts";

const authority = new Authority();
const server = authority.issueServer();
const ca = authority.cert;
let broker: BrokerProcess;

beforeAll(async () => {
  const transportConnectors = connectors({
    stomp: "stomp+ssl",
    mqtt: "mqtt+nio+ssl",
    amqp: "amqp+ssl",
    openwire: "ssl",
    wss: "wss",
    auto: "auto+ssl",
    need: { scheme: "mqtt+ssl", query: "?needClientAuth=true" },
    want: { scheme: "mqtt+ssl", wantClientAuth: true },
    hasty: { scheme: "stomp+ssl", loginTimeout: 100 },
  });
  broker = await startBroker({ config: { transportConnectors, sslContext: sslContextOf(server, authority) } });
});

const secureSocket = (port) => tls.connect({ port, host: "127.0.0.1", ca });

const overStomp = async (stream, queue, text) => (await connectStomp(stream)).send(`/queue/${queue}`, text);
const overMqtt = async (url, queue, text, options = {}) => {
  const { client } = await connectMqtt(url, { ca, ...options });
  await client.publishAsync(`$queue/${queue}`, text, { qos: 1 });
};
const overAmqp = async (port, queue, text, options) =>
  (await connectAmqp(port, options)).send(`queue://${queue}`, text);

const SENDERS = {
  stompit: (port, ...message) => overStomp(secureSocket(port), ...message),
  "MQTT.js": (port, ...message) => overMqtt(`mqtts://127.0.0.1:${port}`, ...message),
  rhea: (port, ...message) => overAmqp(port, ...message, { transport: "tls", ca, servername: "localhost" }),
  "stompit over WebSocket": async (port, ...message) => {
    await overStomp(await openStompWebSocket(`wss://127.0.0.1:${port}`, { ca }), ...message);
  },
  "MQTT.js over WebSocket": (port, ...message) => overMqtt(`wss://127.0.0.1:${port}/mqtt`, ...message),
  "rhea over WebSocket": (port, ...message) => {
    const details = rhea.websocket_connect(WebSocket)(`wss://127.0.0.1:${port}`, ["binary", "AMQPWSB10", "amqp"], {
      ca,
    });
    return overAmqp(port, ...message, { connection_details: details });
  },
};

test.each([
  ["stompit", "stomp"],
  ["MQTT.js", "mqtt"],
  ["rhea", "amqp"],
  ["stompit", "auto"],
  ["MQTT.js", "auto"],
  ["rhea", "auto"],
  ["stompit over WebSocket", "wss"],
  ["MQTT.js over WebSocket", "wss"],
  ["rhea over WebSocket", "wss"],
])("%s sends through the secure %s listener", async (client, listener) => {
  const queue = `${client}${listener}`.replace(/\W/g, "");
  const text = "sécret ".repeat(50_000);
  await SENDERS[client](broker.ports[listener], queue, text);
  const subscription = await (await connectStomp(secureSocket(broker.ports.stomp))).subscribe(`/queue/${queue}`);
  expect((await subscription.next()).text === text).toBe(true);
});

test.each(["openwire", "auto"])("the secure %s listener answers an OpenWire greeting with its own", async (name) => {
  // WireFormatInfo: its size, its type, the magic, version 12, and no options.
  const greeting = Buffer.from("\0\0\0\x0e\x01ActiveMQ\0\0\0\x0c\0", "latin1");
  const socket = secureSocket(broker.ports[name]);
  socket.write(greeting);
  const [answer] = await once(socket, "data");
  socket.destroy();
  expect(answer.toString("latin1", 4, 13)).toBe("\x01ActiveMQ");
});

test("needClientAuth admits only a certificate that the trust store signed", async () => {
  const url = `mqtts://127.0.0.1:${broker.ports.need}`;
  const connectAs = ({ key, cert }) => connectMqtt(url, { ca, key, cert });
  await expect(connectAs({})).rejects.toThrow();
  await broker.waitForLog("it gave no client certificate");
  await expect(connectAs(new Authority("Another").issueClient("stranger"))).rejects.toThrow();
  await broker.waitForLog("its client certificate does not verify");
  expect((await connectAs(authority.issueClient("device"))).connack.returnCode).toBe(0);
});

test("wantClientAuth admits a client without a certificate", async () => {
  expect((await connectMqtt(`mqtts://127.0.0.1:${broker.ports.want}`, { ca })).connack.returnCode).toBe(0);
});

test("a client that forgets TLS is dropped, and the log says why", async () => {
  expect(await exchangeUntilClosed(broker.ports.stomp, "CONNECT\n\n\0")).not.toContain("CONNECTED");
  await broker.waitForLog("TLS failed");
});

test("a client that never starts its handshake is dropped", async () => {
  await exchangeUntilClosed(broker.ports.hasty, "");
  await broker.waitForLog("did not finish its handshake within 100 ms");
});

test("a renewed certificate is served after a reload, and nobody is disconnected", async () => {
  const earlier = await connectStomp(secureSocket(broker.ports.stomp));
  const renewed = authority.issueServer("renewed");
  fs.copyFileSync(renewed.certFile, server.certFile);
  fs.copyFileSync(renewed.keyFile, server.keyFile);
  await broker.reload();

  for (const name of ["stomp", "wss", "auto"]) {
    const socket = secureSocket(broker.ports[name]);
    await once(socket, "secureConnect");
    expect(socket.getPeerCertificate().subject.CN).toBe("renewed");
    socket.destroy();
  }
  await earlier.send("/queue/after.reload", "still connected");
});

test("a key that does not match its certificate stops the start with the reason", async () => {
  const sslContext = { certificate: server.certFile, key: authority.issueServer().keyFile };
  const starting = startBroker({ config: { transportConnectors: connectors({ mqtt: "mqtt+ssl" }), sslContext } });
  await expect(starting).rejects.toThrow(/listener "mqtt".*key values mismatch/);
});
