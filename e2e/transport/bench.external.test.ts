// That the benchmark's hand-written clients still work, and that their checks pass. It judges no speed.

import { expect, test } from "vitest";
import { ferrymq } from "../../apps/bench/src/brokers/ferrymq.ts";
import { mosquitto, nats } from "../../apps/bench/src/brokers/peers.ts";
import { runBriefly } from "../support/bench.ts";
import { requireProgram } from "../support/programs.ts";

const BROKERS = { ferrymq, mosquitto, nats };

test.each([
  ["mqtt-qos1", "ferrymq"],
  ["plugin-stomp-queue", "ferrymq"],
  ["amqp-queue", "ferrymq"],
  ["link-queue", "ferrymq"],
  ["mqtt-to-websocket", "ferrymq"],
  ["mqtt-qos0", "mosquitto"],
  ["mqtt-qos0", "nats"],
])("every message of the %s load arrives through %s", async (name, broker) => {
  requireProgram("mosquitto", "mosquitto");
  requireProgram("nats-server", "nats-server");
  expect((await runBriefly(name, 0.002, BROKERS[broker])).p99).toBeGreaterThan(0);
});

test("the backlog load finds every message after its kill -9", async () => {
  expect(await runBriefly("backlog", 0.002)).toMatchObject({ count: 2000 });
});
