import { once } from "node:events";
import net from "node:net";
import { expect, test } from "vitest";
import WebSocket from "ws";
import { MIB } from "../../test-support/samples.ts";
import { eventually } from "../../test-support/waiting.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { RawStomp } from "../support/raw-stomp.ts";
import { amqpParty, expectEachReachesAll, mqttParty, stompParty } from "./parties.ts";

const HALF_HANDSHAKES = {
  stomp: "CONNECT\naccept-vers",
  mqtt: "\x10\x20\x00\x04MQ",
  amqp: "AMQP\x00\x01\x00\x00",
  ws: "GET / HTTP/1.1\r\n",
  tcp: "\x00\x00\x01",
  auto: "AM",
};
const SCHEMES = Object.keys(HALF_HANDSHAKES);
const WARM_UP_WAVES = 2;
const MEASURED_WAVES = 4;

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

let broker: BrokerProcess;
let probes = 0;

function probe() {
  const number = ++probes;
  broker.signal("SIGUSR2");
  return broker.waitForLog((line) => line.probe === number);
}

/** 120 clients that subscribe, and go without a word. */
function comeAndGo(wave) {
  return times(40, async (index) => {
    const stomp = await RawStomp.connect(broker.ports.stomp);
    await stomp.exchange("SUBSCRIBE", { id: "1", destination: `/temp-queue/${wave}.${index}`, receipt: "1" });
    stomp.socket.resetAndDestroy();

    const mqtt = await RawMqtt.connect(broker.ports.mqtt);
    await mqtt.subscribe(`visitors/${index}/#`);
    await mqtt.hangUp();

    const page = new WebSocket(`ws://127.0.0.1:${broker.ports.ws}`, "v12.stomp");
    await once(page, "open");
    page.send("CONNECT\naccept-version:1.2\nhost:localhost\nheart-beat:60000,60000\n\n\0");
    await once(page, "message");
    page.terminate();
  });
}

/** 120 clients that stop halfway through a handshake: half hang up, and half stay until they are dropped. */
function neverLogIn() {
  return times(20 * SCHEMES.length, (index) => {
    const scheme = SCHEMES[index % SCHEMES.length];
    const hangsUp = index < 10 * SCHEMES.length;
    const socket = net.connect(broker.ports[hangsUp ? scheme : `impatient-${scheme}`], "127.0.0.1");
    socket[hangsUp ? "end" : "write"](HALF_HANDSHAKES[scheme], "latin1");
    // Being dropped may show as a reset.
    return new Promise((resolve) =>
      socket
        .on("error", () => {})
        .on("close", resolve)
        .resume(),
    );
  });
}

/** 50 devices with stored sessions, each of which connects three times without closing its last socket. */
function reconnectInAStorm() {
  return times(50, async (index) => {
    const connect = () => RawMqtt.connect(broker.ports.mqtt, { clientId: `device-${index}`, clean: false });
    const sockets = [await connect(), await connect(), await connect()];
    await sockets[2].subscribe(`devices/${index}`, { qos: 1 });
    await sockets[2].hangUp();
    await Promise.all(sockets.map(({ closed }) => closed));
  });
}

/** Resolves to two subscribers that have 8 MB waiting for them, which is more than their sockets take. */
async function neverRead() {
  const [publisher, ...frozen] = await times(3, () => RawMqtt.connect(broker.ports.mqtt));
  for (const client of frozen) {
    await client.subscribe("firehose");
    client.socket.pause();
  }
  for (let count = 0; count < 80; count++) await publisher.publish("firehose", Buffer.alloc(100_000));
  await publisher.ping();
  await publisher.hangUp();
  return frozen;
}

test("churn, stalled handshakes, frozen readers and reconnect storms leave memory and descriptors flat", async () => {
  const transportConnectors = SCHEMES.flatMap((scheme) => [
    { name: scheme, uri: `${scheme}://127.0.0.1:0` },
    { name: `impatient-${scheme}`, uri: `${scheme}://127.0.0.1:0`, loginTimeout: "50ms" },
  ]);
  const env = { NODE_OPTIONS: `--expose-gc --import=${new URL("resource-probe.js", import.meta.url)}` };
  broker = await startBroker({ config: { transportConnectors }, env });
  const healthy = [
    await stompParty("healthy", broker.ports.stomp),
    await mqttParty("healthy", broker.ports.mqtt),
    await amqpParty("healthy", broker.ports.amqp),
  ];
  const { descriptors } = await probe();

  async function runWaves(first, count) {
    for (let wave = first; wave < first + count; wave++) {
      const frozen = await neverRead();
      await Promise.all([comeAndGo(wave), neverLogIn(), reconnectInAStorm(), expectEachReachesAll(healthy)]);
      for (const { socket } of frozen) socket.resetAndDestroy();
    }
    const hasLetGo = async () => expect((await probe()).descriptors).toBeLessThanOrEqual(descriptors);
    await eventually(hasLetGo);
    return probe();
  }
  const before = await runWaves(0, WARM_UP_WAVES);
  const after = await runWaves(WARM_UP_WAVES, MEASURED_WAVES);

  // The measured waves are over 1,500 connections, and a socket that is kept costs more than 1 KiB.
  expect(after.heapUsed - before.heapUsed).toBeLessThan(MIB);
  expect(after.arrayBuffers - before.arrayBuffers).toBeLessThan(8 * MIB);
  expect(broker.log.filter(({ level }) => level === "error")).toEqual([]);
}, 120_000);
