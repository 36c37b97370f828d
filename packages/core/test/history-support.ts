import { Persistence } from "@ferrymq/commands";
import { nextTurn, until } from "../../../test-support/waiting.ts";
import { TestBroker, textOf, topic } from "./harness.ts";

export const HOUR = 3_600_000;
const NO_LIMITS = { maxAgeMs: Infinity, maxBytes: Infinity, maxMessages: Infinity, perTopic: false };
export const FIRST = { kind: "first" };
export const TRANSIENT = { persistence: Persistence.none };
export const DURABLE = { name: "s", lifetime: "durable" };
export const [A, B, ALL] = ["d.a", "d.b", "d.>"].map(topic);

export const numbers = (from, to) => Array.from({ length: to - from }, (_, index) => String(from + index));
export const keeping = (pattern, limits = {}) => ({
  pattern: topic(pattern),
  policy: { history: { ...NO_LIMITS, ...limits } },
});

export async function start(limits = {}, others = {}) {
  const broker = await TestBroker.start({ policies: [keeping("d.>", limits)], ...others });
  return { broker, sender: await broker.connect() };
}

/** Accepts every delivery as it comes. */
export async function follow(broker, filter, request, connect = {}) {
  const client = await broker.connect(connect);
  client.onEvent = ({ kind, consumerId, deliveryId, presettled }) => {
    if (kind === "deliver" && !presettled) client.tell({ kind: "settle", consumerId, deliveryId, outcome: "accept" });
  };
  client.consumerId = await client.subscribe(filter, request);
  return client;
}

/** Time passes only while readers are left, since those that take turns may rest. */
export async function caughtUp(broker) {
  await until(async () => {
    await nextTurn();
    if (broker.core.statistics().history.readers === 0) return true;
    await broker.advance(1);
    return false;
  });
  await nextTurn();
}

export async function read(broker, filter, from) {
  const client = await follow(broker, filter, { from });
  await caughtUp(broker);
  client.vanish();
  return client.deliveries;
}

export const readTexts = async (...given) => (await read(...given)).map(textOf);

export function reconfigure(broker, policies) {
  broker.configuration.settings = { ...broker.configuration.settings, policies };
  broker.core.reconfigure(broker.configuration);
  return nextTurn();
}

/** Each delivery's text, with what it says was missed before it. */
export const withGaps = (deliveries) => deliveries.map((delivery) => [textOf(delivery), delivery.missed]);
export const missedIn = (deliveries) => deliveries.reduce((sum, { missed = 0 }) => sum + missed, 0);
