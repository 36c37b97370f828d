import type { Destination } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Backlogs } from "../backlog/backlogs.ts";
import type { FlowControl } from "../clients/flow-control.ts";
import { type DiskSpace, STORE_WARNING_SHARE } from "../kernel/disk-space.ts";
import type { Job } from "../kernel/jobs.ts";
import type { Router } from "../routing/router.ts";
import { explainBacklog } from "./backlog-findings.ts";
import { count, type Finding } from "./findings.ts";
import { findMisspellings, type NameSources } from "./misspellings.ts";

const MAX_BACKLOGS_EXPLAINED = 20;

interface Parts extends NameSources {
  readonly backlogs: Backlogs;
  readonly flow: FlowControl;
  readonly router: Router;
  readonly space: DiskSpace;
  scheduledFor?(destination: Destination): Job<{ count: number; nextDueAt: number }>;
}

/** Why this broker's messages for the destination wait, or do not arrive. */
export function* diagnose(parts: Parts, destination: Destination): Job<Finding[]> {
  const deepest: Backlog[] = [];
  let hasBacklog = false;
  for (const backlog of backlogsOf(parts, destination)) {
    hasBacklog ||= backlog !== undefined;
    if (backlog !== undefined && needsExplaining(backlog) && !deepest.includes(backlog)) keepIfDeep(deepest, backlog);
    yield;
  }
  const findings = deepest.flatMap(explainBacklog);
  if (!hasBacklog) findings.push(explainAbsence(destination));
  if (findings.length === 0)
    findings.push({ code: "nothing-waiting", text: `Nothing is waiting in ${destination.key}.` });
  return [
    ...findings,
    ...(yield* findMisspellings(parts, destination)),
    ...(yield* explainSchedule(parts, destination)),
    ...(yield* explainSpace(parts, destination)),
  ];
}

function* backlogsOf({ destinations, router }: Parts, destination: Destination): Generator<Backlog | undefined> {
  if (destination.isQueue) {
    for (const queue of destinations.searchQueues(destination)) yield queue?.backlog;
  } else {
    for (const { subscription } of router.filtersFor(destination)) yield subscription.backlog;
  }
}

function needsExplaining({ counters }: Backlog): boolean {
  return counters.waiting + counters.inFlight > 0 || counters.dropped["offline-limit"] !== undefined;
}

function keepIfDeep(deepest: Backlog[], backlog: Backlog): void {
  const index = deepest.findLastIndex(({ counters }) => counters.waiting >= backlog.counters.waiting) + 1;
  deepest.splice(index, 0, backlog);
  deepest.splice(MAX_BACKLOGS_EXPLAINED);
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

function* explainSchedule({ scheduledFor }: Parts, destination: Destination): Job<Finding[]> {
  const scheduled = scheduledFor && (yield* scheduledFor(destination));
  if (scheduled === undefined || scheduled.count === 0) return [];
  const next = new Date(scheduled.nextDueAt).toISOString();
  const text = `The scheduler holds ${count(scheduled.count, "message")} for ${destination.key}; the next is due at ${next}.`;
  return [{ code: "scheduled", text }];
}

function* explainSpace({ backlogs, flow, space }: Parts, destination: Destination): Job<Finding[]> {
  const findings: Finding[] = [];
  const held = [...flow.allHeld()].filter((sends) => sends.holdsFor(destination));
  if (held.length > 0) {
    const text = `Sends to ${destination.key} from ${count(held.length, "connection")} are waiting for room.`;
    findings.push({ code: "producers-held", text });
  }
  const { isStoreFull, storeShare } = space;
  const largest = isStoreFull || storeShare >= STORE_WARNING_SHARE ? yield* backlogs.findLargestHolder() : undefined;
  if (largest !== undefined) {
    const state = isStoreFull ? "full" : `${Math.floor(storeShare * 100)}% full`;
    const holder = `${largest.owner.label}, with ${count(largest.counters.waiting, "message")} and ${count(largest.storedBytes, "byte")}`;
    const isBarred = !isStoreFull && largest.storedBytes >= space.maxBacklogBytes;
    const bar = isBarred ? " It may not grow, so that the rest is left for smaller backlogs." : "";
    findings.push({ code: "store-filling", text: `The store is ${state}. Its largest holder is ${holder}.${bar}` });
  }
  return findings;
}
