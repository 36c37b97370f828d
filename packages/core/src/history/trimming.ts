import type { Clock } from "@ferrymq/commands";
import type { DiskSpace } from "../kernel/disk-space.ts";
import { HEAP_BYTES } from "../kernel/heap-budget.ts";
import type { Job, Jobs } from "../kernel/jobs.ts";
import type { Turns } from "../kernel/turns.ts";
import type { Warnings } from "../kernel/warnings.ts";
import type { Histories } from "./histories.ts";
import type { History } from "./history.ts";

const SWEEP_PERIOD_MS = 10_000;
/** History gives way from this share of the store's room on, well before a full store would stop any producer. */
const MAX_STORE_SHARE = 0.8;
/** Histories' own tables may take this share of the heap. Only very many topics with one each come near it. */
const MAX_HEAP_SHARE = 0.125;
/** A topic whose own history has emptied is remembered for at least this long, while there is room. */
const REMEMBERED_MS = 7 * 24 * 3_600_000;
/** A disk gets its space back some time after the store has given it up. */
const RECLAIM_MS = 30_000;
/** And the store may take a moment to count what it has dropped. */
const COUNTING_MS = 1000;
/** Dropping a run is work for the store too, so one batch drops only about this many messages. */
const MESSAGES_PER_BATCH = 32_768;

interface Parts {
  readonly clock: Clock;
  readonly heapBytes: number | undefined;
  readonly histories: Histories;
  readonly jobs: Jobs;
  readonly space: DiskSpace;
  readonly turns: Turns;
  readonly warnings: Warnings;
}

/** Drops the oldest runs: those that are past their history's limits, and any whose room is needed. */
export class Trimming {
  readonly #parts: Parts;
  #isSweepSet = false;
  #isMakingRoom = false;
  #roomBeforeTrimming = { bytes: 0, at: -Infinity };
  #lastDropped = { bytes: 0, usedBytesBefore: 0, at: -Infinity };
  #messagesSinceBatch = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.histories.runStarted.listen((history) => {
      // In a task of its own, so that the message which is being published does not wait for it.
      parts.turns.run(() => parts.jobs.start(this.#trim(history)));
      this.start();
    });
  }

  /** Until there is a history, this costs nothing. */
  start(): void {
    const { histories, jobs, space, turns } = this.#parts;
    if (this.#isSweepSet || histories.size === 0) return;
    this.#isSweepSet = true;
    jobs.every(
      () => SWEEP_PERIOD_MS,
      () => this.sweep(),
    );
    space.store.committed.listen(() => this.#makeRoomIfShort());
    turns.run(() => this.#makeRoomIfShort());
  }

  *sweep(): Job {
    const { histories } = this.#parts;
    for (const history of histories.all()) {
      yield* this.#trim(history);
      const isOver = history.runs.length === 0 && !this.#isWorthRemembering(history);
      if (isOver && histories.find(history.name) === history) histories.forget(history);
      yield;
    }
    this.#makeRoomIfShort();
  }

  /** All that it has now. */
  *empty(history: History): Job {
    const last = history.newest?.first ?? 0;
    while ((history.oldest?.first ?? Infinity) <= last) yield* this.#dropOldestOf(history);
  }

  *#trim(history: History): Job {
    while (history.oldest !== undefined && !history.keepsAnyOf(history.oldest, this.#parts.clock.now())) {
      yield* this.#dropOldestOf(history);
    }
  }

  *#dropOldestOf(history: History): Job {
    const { histories, jobs, space } = this.#parts;
    this.#messagesSinceBatch += histories.dropOldestOf(history).count;
    jobs.charge(32);
    if (this.#messagesSinceBatch < MESSAGES_PER_BATCH) return;
    this.#messagesSinceBatch = 0;
    yield (resume) => space.store.afterWrites(resume);
  }

  /** For one that is empty. What it has trimmed tells a late reader how much it has missed. */
  #isWorthRemembering(history: History): boolean {
    const { clock, heapBytes = Infinity, histories } = this.#parts;
    if (!histories.isInUse(history)) return false;
    const [, lastAt] = history.trimmed.newest;
    const hasRoom = histories.heapBytes < (heapBytes * MAX_HEAP_SHARE) / 2;
    const { maxAgeMs, perTopic } = history.policy;
    return !perTopic || (hasRoom && lastAt > 0 && clock.now() - lastAt < maxAgeMs + REMEMBERED_MS);
  }

  #makeRoomIfShort(): void {
    const { histories, jobs } = this.#parts;
    if (this.#isMakingRoom || histories.runs.size === 0 || (this.#excessBytes <= 0 && !this.#isHeapShort)) return;
    this.#isMakingRoom = true;
    jobs.start(this.#makeRoom(), () => {
      this.#isMakingRoom = false;
      this.#makeRoomIfShort();
    });
  }

  *#makeRoom(): Job {
    const { clock, histories, space, warnings } = this.#parts;
    if (clock.monotonic() - this.#roomBeforeTrimming.at > RECLAIM_MS) {
      this.#roomBeforeTrimming = { bytes: space.storeRoomBytes, at: clock.monotonic() };
    }
    const [excessBytes, usedBytesBefore] = [this.#excessBytes, space.store.usedBytes];
    let bytes = 0;
    const what = excessBytes > 0 ? "The store is nearly full" : "There are very many histories for the heap";
    warnings.warn("history-trimmed", {}, `${what}, so the oldest history goes before it has reached its limits`);
    // Where only the heap is short, those that take little of it go last.
    for (const sparesSmall of [true, false]) {
      for (const { history, bytes: runBytes } of histories.runs) {
        if (bytes >= excessBytes && !this.#isHeapShort) break;
        if (bytes < excessBytes || !(sparesSmall && this.#takesLittleHeap(history))) {
          bytes += runBytes;
          yield* this.#dropOldestOf(history);
          const isEmpty = history.runs.length === 0 && history.policy.perTopic;
          if (isEmpty && this.#isHeapShort && histories.find(history.name) === history) histories.forget(history);
        }
        yield;
      }
    }
    yield (resume) => space.store.afterWrites(resume);
    this.#lastDropped = { bytes, usedBytesBefore, at: clock.monotonic() };
  }

  #takesLittleHeap({ policy, runs }: History): boolean {
    return !policy.perTopic && runs.length * HEAP_BYTES.historyRun < this.#parts.histories.heapBytes / 16;
  }

  get #excessBytes(): number {
    const { clock, space } = this.#parts;
    const { at, bytes } = this.#roomBeforeTrimming;
    const roomBytes = Math.max(space.storeRoomBytes, clock.monotonic() - at > RECLAIM_MS ? 0 : bytes);
    return space.store.usedBytes - this.#uncountedBytes - MAX_STORE_SHARE * roomBytes;
  }

  get #uncountedBytes(): number {
    const { clock, space } = this.#parts;
    const { at, bytes, usedBytesBefore } = this.#lastDropped;
    const countedBytes = Math.max(usedBytesBefore - space.store.usedBytes, 0);
    return clock.monotonic() - at > COUNTING_MS ? 0 : Math.max(bytes - countedBytes, 0);
  }

  get #isHeapShort(): boolean {
    const { heapBytes = Infinity, histories } = this.#parts;
    return histories.heapBytes > heapBytes * MAX_HEAP_SHARE;
  }
}
