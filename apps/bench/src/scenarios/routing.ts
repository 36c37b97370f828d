// Each of these measures a load, adds many things that the load does not match, and measures it again.
import type { Figures, MetricName } from "../figures.ts";
import { inBatches } from "../loads/bulk.ts";
import { Flow, type FlowPlan } from "../loads/flow.ts";
import { measure } from "../loads/load.ts";
import type { Run } from "../run.ts";
import { mqtt } from "../wires/mqtt.ts";
import { stomp } from "../wires/stomp.ts";
import type { Route } from "../wires/wire.ts";
import { atLeast, type Scenario, type Target } from "./scenario.ts";
import { MQTT_STREAM, STOMP_QUEUE } from "./speed.ts";

/** "No slower", less what two measurements of the same thing differ by. */
const SAME_RATE = 0.9;

async function compare(run: Run, plan: FlowPlan, count: number, crowd: () => Promise<void>): Promise<Figures> {
  const rateOf = async (lastLevel: string): Promise<Figures> => {
    const route = { ...plan.route, levels: [...plan.route.levels, lastLevel] };
    return measure(run, await Flow.start(run, { ...plan, route }));
  };
  // V8 compiles the code anew once it has seen clients leave. Both measurements must come after that.
  await rateOf("warm-up");
  const before = await rateOf("first");
  await crowd();
  const { rate, peakMemory } = await rateOf("again");
  return { count, rate, rateBefore: before.rate, peakMemory };
}

/** Wildcard subscriptions a second, one after another, each to a filter that nothing matches. */
async function subscribeRate(run: Run, prefix: string): Promise<number> {
  const client = await run.connect(mqtt);
  const count = run.scaled(5000);
  const startedAt = performance.now();
  for (let number = 0; number < count; number++) await client.subscribeToAll([`plant/${prefix}-${number}/#`], 0);
  const rate = (count * 1000) / (performance.now() - startedAt);
  client.connection.close();
  return rate;
}

function noSlower(what: string, metric: MetricName, before: MetricName): Target {
  return atLeast(SAME_RATE, `${what} with them ÷ without`, (figure) => figure(metric) / figure(before));
}

const SAME_DELIVERY_RATE = noSlower("rate", "rate", "rateBefore");

export const ROUTING_SCENARIOS: Scenario[] = [
  {
    name: "many-subscriptions",
    group: "scale",
    title: "MQTT QoS 0 beside 100,000 subscriptions that do not match, half of them wildcards",
    brokers: ["ferrymq"],
    targets: [SAME_DELIVERY_RATE],
    perform(run) {
      const count = run.scaled(100_000);
      const filterFor = (number: number): string => `bench/${number}/${number % 2 === 0 ? "+" : "state"}`;
      return compare(run, MQTT_STREAM, count, () =>
        inBatches(count, async (numbers) => (await run.connect(mqtt)).subscribeToAll(numbers.map(filterFor), 0)),
      );
    },
  },
  {
    name: "many-queues",
    group: "scale",
    title: "A STOMP persistent queue beside 10,000 others that each hold a message",
    brokers: ["ferrymq"],
    targets: [SAME_DELIVERY_RATE],
    async perform(run) {
      const count = run.scaled(10_000);
      const client = await run.connect(stomp);
      const queueFor = (number: number): Route => ({ kind: "queue", levels: ["bench", `${number}`], reliable: true });
      return compare(run, STOMP_QUEUE, count, () =>
        inBatches(count, (numbers) => client.sendToEach(numbers.map(queueFor), () => Buffer.from("waiting"))),
      );
    },
  },
  {
    name: "many-retained",
    group: "scale",
    title: "MQTT QoS 0, and wildcard subscribing, beside 100,000 retained messages that do not match",
    brokers: ["ferrymq"],
    targets: [SAME_DELIVERY_RATE, noSlower("subscribes a second", "subscribeRate", "subscribeRateBefore")],
    async perform(run) {
      const count = run.scaled(100_000);
      const client = await run.connect(mqtt);
      const topicFor = (number: number): string => `plant/${number}/state`;
      await subscribeRate(run, "warm-up");
      const subscribeRateBefore = await subscribeRate(run, "first");
      const figures = await compare(run, MQTT_STREAM, count, () =>
        inBatches(count, (numbers) => client.retain(numbers.map(topicFor), () => Buffer.alloc(64))),
      );
      return { ...figures, subscribeRate: await subscribeRate(run, "again"), subscribeRateBefore };
    },
  },
];
