import { once } from "node:events";
import net from "node:net";
import { Aedes } from "aedes";
import { beforeAll, describe, expect, test } from "vitest";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { startBroker } from "../support/broker.ts";
import { startMosquitto } from "../support/mosquitto.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { unique } from "./helpers.ts";
import { NEAR_MISSES, tryNearMiss } from "./near-misses.ts";
import { SCENARIOS, VERSION_5_SCENARIOS } from "./scenarios.ts";

/** Where a peer breaks the specification: the clause, and the result that obeys it. */
const PEER_FAULTS = {
  "Mosquitto 5: a client that is replaced is told so": { clause: "MQTT-3.1.4-3", correct: 0x8e },
  "aedes 4: an unacknowledged message is resent with its packet id, flagged DUP": {
    clause: "MQTT-3.3.1-1",
    correct: { dup: true, sameId: true },
  },
};

const ports = {};

async function startAedes() {
  const aedes = await Aedes.createBroker();
  const server = net.createServer({ noDelay: true }, aedes.handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  cleanUpLater(() => aedes.close(() => server.close()));
  return server.address().port;
}

beforeAll(async () => {
  ports.FerryMQ = (await startBroker()).ports.mqtt;
  ports.Mosquitto = (await startMosquitto()).port;
  ports.aedes = await startAedes();
});

describe.each([
  ["Mosquitto", 3, SCENARIOS],
  ["Mosquitto", 4, SCENARIOS],
  ["Mosquitto", 5, { ...SCENARIOS, ...VERSION_5_SCENARIOS }],
  ["aedes", 4, SCENARIOS],
])("FerryMQ agrees with %s at protocol level %i", (peer, protocolVersion, scenarios) => {
  test.each(Object.entries(scenarios))("%s", async (title, scenario) => {
    const runOn = (broker) =>
      scenario((options) => RawMqtt.connect(ports[broker], { protocolVersion, ...options }), unique("s"));

    const fault = PEER_FAULTS[`${peer} ${protocolVersion}: ${title}`];
    expect(await runOn("FerryMQ"), fault?.clause).toEqual(fault === undefined ? await runOn(peer) : fault.correct);
  });
});

test.each(NEAR_MISSES.filter(({ toleratedBy }) => toleratedBy === "Mosquitto"))(
  "Mosquitto lets pass $title at protocol level $version",
  async (nearMiss) => {
    expect(await tryNearMiss(ports.Mosquitto, nearMiss)).toEqual(nearMiss.answers?.toSorted() ?? []);
  },
);
