import type { Clock, Message } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Backlogs } from "../backlog/backlogs.ts";
import type { Entry } from "../backlog/entry.ts";
import type { SequenceRange } from "../backlog/expiry-index.ts";
import type { Lane } from "../backlog/lane.ts";
import { walk } from "../backlog/walk.ts";
import { forEach, type Job, type Jobs } from "../kernel/jobs.ts";
import type { Turns } from "../kernel/turns.ts";

interface Parts {
  readonly backlogs: Backlogs;
  readonly clock: Clock;
  readonly jobs: Jobs;
  readonly turns: Turns;
}

/** Expires messages that no consumer is coming for. Only backlogs that hold an expiring message are swept, one by one. */
export class Expiry {
  readonly #parts: Parts;
  /** The backlogs that the next sweep of each period will visit. */
  readonly #byPeriod = new Map<number, Set<Backlog>>();
  readonly #beingSwept = new Set<Backlog>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.backlogs.events.expiring.listen((backlog) => this.#watch(backlog));
  }

  /** At the start, and when policies have changed. */
  watchAll(): Job {
    return forEach(this.#parts.backlogs.all(), (backlog) => backlog.expiresFrom !== Infinity && this.#watch(backlog));
  }

  #watch(backlog: Backlog): void {
    const { jobs, turns } = this.#parts;
    const periodMs = backlog.owner.policy.expireMessagesPeriodMs;
    if (periodMs === 0 || this.#byPeriod.get(periodMs)?.add(backlog) !== undefined) return;
    const watched = new Set([backlog]);
    this.#byPeriod.set(periodMs, watched);
    turns.after(periodMs, () => {
      this.#byPeriod.delete(periodMs);
      jobs.start(this.#sweepAll(watched));
    });
  }

  *#sweepAll(backlogs: Iterable<Backlog>): Job {
    for (const backlog of backlogs) {
      if (this.#beingSwept.has(backlog)) continue;
      this.#beingSwept.add(backlog);
      yield* this.#sweep(backlog);
      this.#beingSwept.delete(backlog);
      if (!backlog.isEmpty && !backlog.isDestroyed) this.#watch(backlog);
      yield;
    }
  }

  *#sweep(backlog: Backlog): Job {
    const now = this.#parts.clock.now();
    const droppedBefore = backlog.counters.droppedCount + backlog.counters.deadLettered;
    for (const lane of backlog.lanes) {
      if (lane.window.length > 0) yield* this.#sweepWindow(backlog, lane);
      for (const range of lane.paged?.expiries?.takeDue(now) ?? []) yield* sweepDisk(backlog, lane, range);
    }
    if (backlog.isDestroyed) return;
    if (backlog.expiresFrom <= now && backlog.counters.inFlight === 0) noteNextExpiry(backlog);
    if (backlog.counters.droppedCount + backlog.counters.deadLettered > droppedBefore) backlog.wake();
  }

  *#sweepWindow(backlog: Backlog, lane: Lane): Job {
    for (let after = 0; after !== Infinity; ) {
      const upTo = lane.endOfStep(after);
      const expired = lane.removeBetween(after, upTo, isExpired);
      for (const entry of expired) backlog.drop(backlog.take(lane, entry), "expired");
      this.#parts.jobs.charge(Math.min(lane.window.length, 64) + 4 * expired.length);
      after = upTo;
      yield;
    }
  }
}

function* sweepDisk(backlog: Backlog, lane: Lane, range: SequenceRange): Job {
  const remaining: Message[] = [];
  const indexRemaining = (): void => lane.paged?.noteExpiring(remaining.splice(0));
  yield* walk(backlog, {
    range,
    lanes: [lane],
    picks: (entry) => {
      if (isExpired(entry)) return true;
      remaining.push(entry.message);
      return false;
    },
    take: (entry) => backlog.drop(entry, "expired"),
    goesOn: () => {
      indexRemaining();
      return lane.paged !== undefined;
    },
  });
  indexRemaining();
}

/** Stores when the next message expires, so that a start before then reads none of them. */
function noteNextExpiry(backlog: Backlog): void {
  let next = Infinity;
  for (const { paged, window } of backlog.lanes) {
    next = Math.min(next, paged?.expiries?.earliest ?? Infinity);
    for (const { message } of window.toArray()) next = Math.min(next, message.expiration || Infinity);
  }
  if (next === backlog.expiresFrom) return;
  backlog.expiresFrom = next;
  backlog.owner.save();
}

function isExpired(entry: Entry): boolean {
  return entry.message.expiration !== 0 && entry.dropReason === "expired";
}
