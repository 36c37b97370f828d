import tls from "node:tls";
import { beforeAll, expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { connectAmqp } from "../support/amqp.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp, INDIVIDUAL } from "../support/stomp.ts";
import { amqpParty, expectEachReachesAll, mqttParty, stompParty, webSocketParties } from "./parties.ts";

const SCHEMES = [
  ...["stomp", "mqtt", "amqp", "auto"].flatMap((name) => [name, `${name}+nio`, `${name}+ssl`, `${name}+nio+ssl`]),
  ...["ws", "wss"],
];

const authority = new Authority();
const trust = { ca: authority.cert };
let ports: BrokerProcess["ports"];

beforeAll(async () => {
  const { certFile, keyFile } = authority.issueServer();
  const transportConnectors = SCHEMES.map((scheme) => ({ name: scheme, uri: `${scheme}://127.0.0.1:0` }));
  const sslContext = { certificate: certFile, key: keyFile };
  ({ ports } = await startBroker({ config: { transportConnectors, sslContext } }));
});

test("a message from each of MQTT.js, stompit and rhea, over TCP or WebSocket, reaches all of them", async () => {
  await expectEachReachesAll([
    await mqttParty("all", ports.mqtt),
    await stompParty("all", ports.stomp),
    await amqpParty("all", ports.amqp),
    ...(await webSocketParties("all", `ws://127.0.0.1:${ports.ws}`)),
  ]);
});

test("each scheme opens its transport and protocol, and nio changes nothing", async () => {
  const parties = await webSocketParties("schemes", `wss://127.0.0.1:${ports.wss}`, trust);
  for (const suffix of ["", "+nio", "+ssl", "+nio+ssl"]) {
    const isTls = suffix.endsWith("ssl");
    for (const port of [ports[`stomp${suffix}`], ports[`auto${suffix}`]]) {
      parties.push(await stompParty("schemes", isTls ? tls.connect(port, "127.0.0.1", trust) : port));
    }
    for (const port of [ports[`mqtt${suffix}`], ports[`auto${suffix}`]]) {
      parties.push(await mqttParty("schemes", `${isTls ? "mqtts" : "mqtt"}://127.0.0.1:${port}`, trust));
    }
    for (const port of [ports[`amqp${suffix}`], ports[`auto${suffix}`]]) {
      parties.push(
        await amqpParty("schemes", port, isTls ? { transport: "tls", servername: "localhost", ...trust } : {}),
      );
    }
  }
  await expectEachReachesAll(parties);
});

test("consumers of three protocols take turns on one queue", async () => {
  const stomp = await connectStomp(ports.stomp);
  const byStomp = await stomp.subscribe("/queue/turns", INDIVIDUAL);
  const { client: mqtt, messages: byMqtt } = await connectMqtt(ports.mqtt);
  await mqtt.subscribeAsync("$queue/turns", { qos: 1 });
  const amqp = await connectAmqp(ports.amqp);
  const byAmqp = await amqp.receiver("turns");
  // The receiver's credit is on the wire ahead of this send.
  await amqp.send("turns", "0", "1", "2", "3", "4", "5");

  const shares = await Promise.all([byStomp, byMqtt, byAmqp].map((inbox) => inbox.take(2)));
  expect(shares.map((share) => texts(share).join()).sort()).toEqual(["0,3", "1,4", "2,5"]);
});
