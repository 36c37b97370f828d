import type { Clock, Destination } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Job } from "../kernel/jobs.ts";
import { found, type Requests } from "../kernel/requests.ts";
import type { HistoryView } from "../statistics.ts";
import { explainBacklog, needsExplaining, type Taken } from "./backlog-findings.ts";
import { type Cause, count, type Finding, STUCK_AFTER_MS, toFinding, worstFirst } from "./findings.ts";
import { explainHistory } from "./history-findings.ts";
import { findMisspellings, type NameSources } from "./misspellings.ts";
import { explainProducers, type ProducerSources } from "./producer-findings.ts";
import type { Readers } from "./readers.ts";
import { explainHold, findSent, findSettled, type Unfinished } from "./transaction-findings.ts";

const MAX_BACKLOGS_EXPLAINED = 20;

/** A queue, subscription or outbox, or else the broker itself, with the worst that was found of it. */
export interface Trouble {
  readonly backlogId?: number;
  readonly kind: "queue" | "subscription" | "outbox" | "broker";
  readonly label: string;
  readonly finding: Finding;
}

export interface TroubleCount extends Pick<Finding, "code" | "severity"> {
  readonly count: number;
}

export interface Troubles {
  /** Each backlog counts once, under its worst finding. */
  readonly counts: readonly TroubleCount[];
  /** The worst few. */
  readonly items: readonly Trouble[];
}

/** In each list of findings, the worst comes first. */
export interface Diagnosis {
  /** Why this broker's messages for the destination or pattern wait, or do not arrive. */
  why(destination: Destination): Promise<Finding[]>;
  whyBacklog(backlogId: number): Promise<Finding[]>;
  /** All over the broker, what is not `ok`. It visits every backlog. */
  troubles(): Promise<Troubles>;
  /** Whether anybody, here or on another broker, keeps or takes a topic's messages, or consumes a queue's. */
  hasReader(destination: Destination): Promise<boolean>;
}

interface Parts {
  readonly clock: Clock;
  readonly names: NameSources;
  readonly producers: ProducerSources;
  readonly readers: Readers;
  readonly requests: Requests;
  histories?(pattern?: Destination): Iterable<HistoryView | undefined>;
  inDoubt(): Taken["inDoubt"];
  transactions?(): Iterable<Unfinished>;
  scheduledFor?(destination: Destination): Job<{ count: number; nextDueAt: number }>;
}

interface Explained {
  readonly backlog: Backlog;
  readonly causes: readonly Cause[];
}

export function diagnosis(parts: Parts): Diagnosis {
  const { producers, readers, requests } = parts;
  return {
    why: (destination) => requests.runJob(() => explainDestination(parts, destination)),
    whyBacklog: (backlogId) =>
      requests.runJob(() => explainOne(parts, found(producers.backlogs.find(backlogId), "That queue or subscription"))),
    troubles: () => requests.runJob(() => survey(parts)),
    hasReader: (destination) => requests.runJob(() => readers.hasReader(destination)),
  };
}

function* explainDestination(parts: Parts, destination: Destination): Job<Finding[]> {
  const worst = yield* explainWorst(parts, parts.readers.backlogsOf(destination));
  const causes = worst.flatMap((explained) => explained.causes);
  const history = yield* explainHistory(parts.histories?.(destination) ?? [], parts.clock.now());
  const empty = causes.length === 0 ? yield* explainEmpty(parts.readers, destination) : undefined;
  if (empty !== undefined && (history.length === 0 || empty.code !== "no-subscriber")) causes.push(empty);
  causes.push(...(yield* explainUnpublished(parts, destination)));
  causes.push(...(yield* explainProducers(parts.producers, destination)));
  // A store that is filling up is explained by all of its history, and not only by this destination's.
  const isFilling = causes.some(({ code }) => code === "store-filling");
  causes.push(...(isFilling ? yield* explainHistory(parts.histories?.() ?? [], parts.clock.now()) : history));
  return [...causes.map(toFinding), ...(yield* findMisspellings(parts.names, destination))].sort(worstFirst);
}

function* explainOne(parts: Parts, backlog: Backlog): Job<Finding[]> {
  const [explained] = yield* explainWorst(parts, [backlog]);
  return (explained?.causes ?? [nothingWaitingIn(backlog.owner.label)]).map(toFinding);
}

function* survey(parts: Parts): Job<Troubles> {
  const counts = new Map<string, TroubleCount>();
  const tally = ({ code, severity }: Cause): void => {
    const key = `${code} ${severity}`;
    if (severity !== "ok") counts.set(key, { code, severity, count: (counts.get(key)?.count ?? 0) + 1 });
  };
  const worst = yield* explainWorst(parts, parts.producers.backlogs.all(), tally);
  const ofBroker = yield* explainProducers(parts.producers, undefined);
  for (const cause of ofBroker) tally(cause);
  const items = [
    ...ofBroker.map((cause): Trouble => ({ kind: "broker", label: "the broker", finding: toFinding(cause) })),
    ...worst.map(({ backlog: { number, owner }, causes }): Trouble => {
      return { backlogId: number, kind: owner.kind, label: owner.label, finding: toFinding(causes[0]) };
    }),
  ];
  return {
    counts: [...counts.values()].sort(worstFirst),
    items: items
      .filter(({ finding }) => finding.severity !== "ok")
      .sort((first, second) => worstFirst(first.finding, second.finding)),
  };
}

/** Keeps the backlogs with the worst findings, and of equals the deepest. `see` gets the first cause of each. */
function* explainWorst(
  parts: Parts,
  backlogs: Iterable<Backlog | undefined>,
  see?: (cause: Cause) => void,
): Job<Explained[]> {
  const taken = { byTransactions: yield* findSettled(parts.transactions?.() ?? []), inDoubt: parts.inDoubt() };
  const worst: Explained[] = [];
  for (const backlog of backlogs) {
    yield;
    if (backlog === undefined || backlog.isDestroyed || !needsExplaining(backlog)) continue;
    if (worst.some((other) => other.backlog === backlog)) continue;
    const explained = { backlog, causes: explainBacklog(backlog, taken) };
    backlog.parts.jobs.charge(4 + backlog.dispatcher.receiverCount);
    see?.(explained.causes[0]);
    worst.splice(worst.findLastIndex((other) => compare(other, explained) <= 0) + 1, 0, explained);
    worst.splice(MAX_BACKLOGS_EXPLAINED);
  }
  return worst;
}

function compare(first: Explained, second: Explained): number {
  const depthOf = ({ backlog: { counters } }: Explained): number => counters.waiting + counters.inFlight;
  return worstFirst(first.causes[0], second.causes[0]) || depthOf(second) - depthOf(first);
}

function nothingWaitingIn(what: string): Cause {
  return { code: "nothing-waiting", severity: "ok", describe: () => `Nothing is waiting in ${what}.` };
}

function* explainEmpty(readers: Readers, destination: Destination): Job<Cause> {
  const { isQueue, key } = destination;
  for (const backlog of readers.backlogsOf(destination)) {
    if (backlog !== undefined) return nothingWaitingIn(key);
    yield;
  }
  if (readers.hasRemoteSubscriber(destination)) {
    return {
      code: "remote-consumer",
      severity: "ok",
      describe: () => `The subscribers of ${key} are on other brokers.`,
    };
  }
  if (isQueue) {
    const describe = (): string => `${key} does not exist: nobody has sent to it or consumed from it.`;
    return { code: "unknown-destination", severity: "warning", describe };
  }
  const describe = (): string => `No subscription on this broker matches ${key}, and a topic keeps nothing for later.`;
  return { code: "no-subscriber", severity: "warning", describe };
}

/** Messages that the broker has accepted, and holds back from their destination. */
function* explainUnpublished({ clock, scheduledFor, transactions }: Parts, destination: Destination): Job<Cause[]> {
  const sent = yield* findSent(transactions?.() ?? [], destination);
  const causes = sent === undefined ? [] : [explainHold(sent, `sent to ${destination.key}`, clock.monotonic())];
  const scheduled = scheduledFor && (yield* scheduledFor(destination));
  if (scheduled === undefined || scheduled.count === 0) return causes;
  const next = new Date(scheduled.nextDueAt).toISOString();
  const isOverdue = clock.now() - scheduled.nextDueAt >= STUCK_AFTER_MS;
  const state = isOverdue
    ? `has been due since ${next}, and waits for room or behind other scheduled messages`
    : `is due at ${next}`;
  const describe = (): string =>
    `The scheduler holds ${count(scheduled.count, "message")} for ${destination.key}; the next ${state}.`;
  return [...causes, { code: "scheduled", severity: isOverdue ? "warning" : "info", describe }];
}
