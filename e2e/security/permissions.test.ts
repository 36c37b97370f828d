import { beforeAll, expect, test } from "vitest";
import { temporaryFile } from "../../test-support/files.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { commonRows, JMS_ROWS, run, securedXml, spell } from "./permission-table.ts";
import { amqpProbe, mqttProbe, stompProbe } from "./probes.ts";

let broker: BrokerProcess;

beforeAll(async () => {
  const configFile = temporaryFile("activemq.xml", securedXml({ stomp: 0, mqtt: 0, amqp: 0, ws: 0 }));
  broker = await startBroker({ configFile });
});

test.each([
  ["STOMP", () => stompProbe(broker.ports.stomp)],
  ["MQTT", () => mqttProbe(broker.ports.mqtt)],
  ["AMQP", () => amqpProbe(broker.ports.amqp)],
  ["WebSocket", () => stompProbe(broker.ports.ws, { overWebSocket: true })],
])("each login and permission gives the same answer over %s", async (protocol, probe) => {
  const rows = commonRows(protocol);
  expect(await run(rows, probe())).toEqual(spell(rows));
});

test("lists, wildcards and temporary destinations are judged over STOMP", async () => {
  expect(await run(JMS_ROWS, stompProbe(broker.ports.stomp))).toEqual(spell(JMS_ROWS));
});
