import { Flow, type FlowPlan } from "../loads/flow.ts";
import { measure } from "../loads/load.ts";
import { atLeast, type Scenario } from "./scenario.ts";
import { DEVICES, MQTT_STREAM, STOMP_QUEUE } from "./speed.ts";

const PASS_THROUGH = "export default () => ({ onPublish() {} });\n";

/** The load of another scenario, which must be part of the same run for the target to be judged. */
function withPlugin(scenario: string, plan: FlowPlan): Scenario {
  return {
    name: `plugin-${scenario}`,
    group: "speed",
    title: `The ${scenario} load, with a plugin whose onPublish passes every message`,
    brokers: ["ferrymq"],
    plugin: PASS_THROUGH,
    targets: [
      atLeast(0.75, `rate ÷ that of ${scenario}`, (figure) => figure("rate") / figure("rate", "ferrymq", scenario)),
    ],
    perform: async (run) => measure(run, await Flow.start(run, plan)),
  };
}

export const PLUGIN_SCENARIOS: Scenario[] = [
  withPlugin("mqtt-qos0", MQTT_STREAM),
  withPlugin("mqtt-devices-20", { ...DEVICES, inFlight: 20, window: 20 }),
  withPlugin("stomp-queue", STOMP_QUEUE),
];
