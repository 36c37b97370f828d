import { Destination, type Filter, MAX_LEVELS } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Broker } from "../broker.ts";
import type { Consumer } from "../clients/consumer.ts";
import { isReserved } from "../routing/reserved-names.ts";
import { STORE_WARNING_SHARE } from "../usage.ts";

export type FindingCode =
  | "unknown-destination"
  | "nothing-waiting"
  | "flowing"
  | "paused"
  | "no-consumer"
  | "no-subscriber"
  | "subscriber-offline"
  | "prefetch-full"
  | "no-credit"
  | "not-reading"
  | "no-selector-matches"
  | "held-by-group"
  | "held-by-exclusive-consumer"
  | "held-by-transaction-or-retry"
  | "scheduled"
  | "misspelt-subscription"
  | "producers-held"
  | "store-filling";

/** One reason, in plain words, why messages wait or do not arrive. */
export interface Finding {
  readonly code: FindingCode;
  readonly text: string;
}

const MAX_BACKLOGS_EXPLAINED = 20;
const MAX_CONSUMERS_EXPLAINED = 10;

export function diagnose(broker: Broker, destination: Destination): Finding[] {
  const backlogs = destination.isQueue
    ? broker.destinations.queuesMatching(destination).map(({ backlog }) => backlog)
    : broker.filters.targetsOf(destination).map(({ subscription }) => subscription.backlog);
  const behind = backlogs.filter(({ waitingCount, takenCount }) => waitingCount + takenCount > 0);
  behind.sort((first, second) => second.waitingCount - first.waitingCount);

  const findings = behind.slice(0, MAX_BACKLOGS_EXPLAINED).flatMap(explainBacklog);
  if (backlogs.length === 0) {
    findings.push(explainAbsence(destination));
  } else if (findings.length === 0) {
    findings.push({ code: "nothing-waiting", text: `Nothing is waiting in ${destination.key}.` });
  }
  return [
    ...findings,
    ...misspellings(broker, destination),
    ...scheduled(broker, destination),
    ...space(broker, destination),
  ];
}

function explainAbsence(destination: Destination): Finding {
  if (destination.isQueue) {
    return {
      code: "unknown-destination",
      text: `${destination.key} does not exist: nobody has sent to it or consumed from it.`,
    };
  }
  return {
    code: "no-subscriber",
    text: `No subscription on this broker matches ${destination.key}, and a topic keeps nothing for later.`,
  };
}

function explainBacklog(backlog: Backlog): Finding[] {
  const { dispatcher, owner, takenCount, waitingCount } = backlog;
  const consumers = dispatcher.rota.members.map(({ consumer }) => consumer).filter(({ isLink }) => !isLink);
  const waiting = `${count(waitingCount, "message")} ${waitingCount === 1 ? "waits" : "wait"} in ${owner.label}`;
  const withConsumers = consumers
    .flatMap(({ unsettled }) => unsettled.toArray())
    .filter(({ entry }) => entry?.lane.backlog === backlog);
  const findings: Finding[] = [];
  if (takenCount > withConsumers.length) {
    const text = `${count(takenCount - withConsumers.length, "message")} of ${owner.label} must wait for an open transaction, a retry's delay or another broker's receipt.`;
    findings.push({ code: "held-by-transaction-or-retry", text });
  }
  if (waitingCount === 0) return findings;
  if (dispatcher.isPaused) {
    return [...findings, { code: "paused", text: `${waiting}, which is paused by an operator or for a retry.` }];
  }
  if (consumers.length === 0) {
    const isQueue = owner.kind === "queue";
    const text = `${waiting}, ${isQueue ? "which has no consumer on this broker" : "whose client is not connected"}.`;
    return [...findings, { code: isQueue ? "no-consumer" : "subscriber-offline", text }];
  }

  const exclusive = dispatcher.rota.exclusive?.consumer;
  const eligible = exclusive === undefined ? consumers : [exclusive];
  const reasons = eligible
    .filter(({ isStarving }) => isStarving)
    .slice(0, MAX_CONSUMERS_EXPLAINED)
    .map(explainConsumer);
  if (exclusive !== undefined && consumers.length > 1) {
    reasons.push({
      code: "held-by-exclusive-consumer",
      text: `${waiting}, and only the exclusive consumer ${nameOf(exclusive)} may have them.`,
    });
  }
  reasons.push(...explainOldest(backlog, eligible, waiting));
  if (reasons.length === 0) reasons.push({ code: "flowing", text: `${waiting}, and they are being delivered.` });
  return [...findings, ...reasons];
}

function explainConsumer(consumer: Consumer): Finding {
  const name = `Consumer ${nameOf(consumer)}`;
  if (consumer.connection.isCongested) return { code: "not-reading", text: `${name} is not reading from its socket.` };
  if (consumer.inWindow === 0) {
    return { code: "no-credit", text: `${name} has given no credit: it has not asked for a message.` };
  }
  const seconds = Math.floor((consumer.connection.broker.clock.now() - consumer.lastProgressAt) / 1000);
  const text = `${name} has a full prefetch: it holds ${count(consumer.inWindow, "message")} and has acknowledged none for ${count(seconds, "second")}.`;
  return { code: "prefetch-full", text };
}

/** Consumers that have room and still take nothing have turned down all that waits. */
function explainOldest(backlog: Backlog, consumers: readonly Consumer[], waiting: string): Finding[] {
  const idle = consumers.filter(({ isStarving }) => !isStarving);
  if (idle.length === 0) return [];
  const oldest = backlog.lanes.map(({ window }) => window.at(0)).find((entry) => entry !== undefined);
  const groupOwner = oldest && backlog.dispatcher.groups?.ownerOf(oldest.message)?.consumer;
  if (oldest !== undefined && groupOwner !== undefined) {
    const text = `${waiting}. The oldest is in group "${oldest.message.details.groupId}", which belongs to consumer ${nameOf(groupOwner)}.`;
    return [{ code: "held-by-group", text }];
  }
  if (idle.some(({ selector }) => selector === undefined)) return [];
  const selectors = [...new Set(idle.map(({ filters }) => filters[0].selector))].slice(0, MAX_CONSUMERS_EXPLAINED);
  return [
    {
      code: "no-selector-matches",
      text: `${waiting}, and no selector of an idle consumer matches them: ${selectors.join("; ")}`,
    },
  ];
}

/** `a/b` over MQTT is `a.b` to the other protocols, and people often type the same spelling on both sides. */
function misspellings(broker: Broker, destination: Destination): Finding[] {
  const isNearMiss = (other: Destination): boolean =>
    other.kind === destination.kind && !other.covers(destination) && !destination.covers(other);
  const findings = new Map<string, Finding>();
  const wanted = flattened(destination);
  const filters: Filter[] = [...broker.consumers.all(), ...broker.subscriptions.all].flatMap((holder) =>
    "requestedFilters" in holder ? holder.requestedFilters : holder.filters,
  );
  for (const { destination: filter } of filters) {
    if (!isNearMiss(filter) || !flattened(filter).covers(wanted)) continue;
    const text = `A subscriber asked for ${bothSpellings(filter)}, which is not ${bothSpellings(destination)}.`;
    findings.set(filter.key, { code: "misspelt-subscription", text: `${text} ${SPELLING_ADVICE}` });
  }
  const places = destination.isQueue ? broker.destinations.queues : broker.destinations.topics;
  for (const place of places.values()) {
    const isUsed = (place.kind === "queue" ? place.backlog.counters.enqueued : place.enqueued) > 0;
    if (!isUsed || !isNearMiss(place.destination) || !wanted.covers(flattened(place.destination))) continue;
    const text = `Messages are being sent to ${bothSpellings(place.destination)}, which is not ${bothSpellings(destination)}.`;
    findings.set(place.destination.key, { code: "misspelt-subscription", text: `${text} ${SPELLING_ADVICE}` });
  }
  return [...findings.values()].slice(0, MAX_CONSUMERS_EXPLAINED);
}

const OTHER_WILDCARDS = new Map([
  ["+", "*"],
  ["#", ">"],
]);
const SPELLING_ADVICE = "MQTT separates levels with slashes, and the other protocols with dots.";

/** The name with dots and slashes both taken as separators, and either protocol's wildcards as wildcards. */
function flattened(destination: Destination): Destination {
  if (destination.isTemporary || isReserved(destination) || !/[/+#]/.test(destination.name)) return destination;
  const levels = destination.name.split(/[./]/, MAX_LEVELS).map((level) => OTHER_WILDCARDS.get(level) ?? level);
  return Destination.named(destination.kind, levels.join("."));
}

function bothSpellings({ name, path }: Destination): string {
  return `"${name}" ("${path}" over MQTT)`;
}

function scheduled({ scheduler }: Broker, { key }: Destination): Finding[] {
  const jobs = [...scheduler.jobs.values()].filter(({ destinations }) => destinations.includes(key));
  if (jobs.length === 0) return [];
  const next = new Date(jobs.reduce((earliest, { dueAt }) => Math.min(earliest, dueAt), Infinity)).toISOString();
  return [
    {
      code: "scheduled",
      text: `The scheduler holds ${count(jobs.length, "message")} for ${key}; the next is due at ${next}.`,
    },
  ];
}

function space(broker: Broker, destination: Destination): Finding[] {
  const findings: Finding[] = [];
  const held = [...broker.connections.all].filter((connection) => connection.held?.holdsFor(destination));
  if (held.length > 0) {
    findings.push({
      code: "producers-held",
      text: `Sends to ${destination.key} from ${count(held.length, "connection")} are waiting for room.`,
    });
  }
  const { storeShare, isStoreFull, largestHolder } = broker.usage;
  if ((isStoreFull || storeShare >= STORE_WARNING_SHARE) && largestHolder !== undefined) {
    const state = isStoreFull ? "full" : `${Math.floor(storeShare * 100)}% full`;
    const holder = `${largestHolder.owner.label}, with ${count(largestHolder.waitingCount, "message")} and ${count(largestHolder.storedBytes, "byte")}`;
    findings.push({ code: "store-filling", text: `The store is ${state}. Its largest holder is ${holder}.` });
  }
  return findings;
}

function nameOf({ connection, label }: Consumer): string {
  const { protocol, peer } = connection.client;
  return `${connection.clientId ?? label} (${protocol}, ${peer.address}:${peer.port})`;
}

function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
