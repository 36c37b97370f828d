import { Destination, MAX_LEVELS } from "@ferrymq/commands";
import type { Consumers } from "../clients/consumers.ts";
import type { Job } from "../kernel/jobs.ts";
import type { Destinations } from "../routing/destinations.ts";
import { isReserved } from "../routing/reserved-names.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { Finding } from "./findings.ts";

const MAX_FINDINGS = 10;
const OTHER_WILDCARDS = new Map([
  ["+", "*"],
  ["#", ">"],
]);
const SPELLING_ADVICE = "MQTT separates levels with slashes, and the other protocols with dots.";

export interface NameSources {
  readonly consumers: Consumers;
  readonly destinations: Destinations;
  readonly subscriptions: Subscriptions;
}

/** `a/b` over MQTT is `a.b` to the other protocols, and people often type the same spelling on both sides. */
export function* findMisspellings(sources: NameSources, destination: Destination): Job<Finding[]> {
  const findings = new Map<string, Finding>();
  const wanted = flattened(destination);
  const isNearMiss = (other: Destination): boolean =>
    other.kind === destination.kind && !other.covers(destination) && !destination.covers(other);
  const report = (other: Destination, lead: string): void => {
    const text = `${lead} ${bothSpellings(other)}, which is not ${bothSpellings(destination)}. ${SPELLING_ADVICE}`;
    if (findings.size < MAX_FINDINGS)
      findings.set(other.key, { code: "misspelt-subscription", severity: "warning", text });
  };
  for (const filter of filtersOf(sources)) {
    if (isNearMiss(filter) && flattened(filter).covers(wanted)) report(filter, "A subscriber asked for");
    yield;
  }
  const { queues, topics } = sources.destinations;
  for (const { enqueued, name } of (destination.isQueue ? queues : topics).values()) {
    if (enqueued > 0 && isNearMiss(name) && wanted.covers(flattened(name))) report(name, "Messages are being sent to");
    yield;
  }
  return [...findings.values()];
}

function* filtersOf({ consumers, subscriptions }: NameSources): Generator<Destination> {
  for (const consumer of consumers.all()) {
    for (const { destination } of consumer.filters) yield destination;
  }
  for (const { filters } of subscriptions.all) {
    for (const { destination } of filters.values()) yield destination;
  }
}

/** The name with dots and slashes both taken as separators, and either protocol's wildcards as wildcards. */
function flattened(destination: Destination): Destination {
  if (destination.isTemporary || isReserved(destination) || !/[/+#]/.test(destination.name)) return destination;
  const levels = destination.name.split(/[./]/, MAX_LEVELS).map((level) => OTHER_WILDCARDS.get(level) ?? level);
  return Destination.named(destination.kind, levels.join("."));
}

function bothSpellings({ name, path }: Destination): string {
  return `"${name}" ("${path}" over MQTT)`;
}
