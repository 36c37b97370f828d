import { Fifo } from "@ferrymq/commands";
import type { BacklogId } from "@ferrymq/store/contract";
import { laneId, REPLAY_LANE } from "../kernel/layout.ts";
import type { Entry } from "./entry.ts";
import { type LaneBacklog, Overflow, PAGE_COUNT } from "./overflow.ts";

/** How many entries of a window a job handles in one go. */
const ENTRIES_AT_ONCE = 512;

/** Evicting `all` writes to the spill area what the store does not have, and forgets counts of returns. */
export type Eviction = "all" | "what-is-stored";

/** The waiting messages of one priority, in order of sequence: a window in memory, and the overflow on disk. */
export class Lane {
  /** A priority, or `REPLAY_LANE`. The highest is served first. */
  readonly number: number;
  readonly id: BacklogId;
  readonly window = new Fifo<Entry>();
  /** No entry with a higher sequence has been taken out of the backlog. */
  highestTaken = 0;
  readonly #backlog: LaneBacklog;
  #overflow: Overflow | undefined;
  /** How many messages the page that is being loaded may bring, or 0. */
  #loadingCount = 0;

  constructor(backlog: LaneBacklog, number: number) {
    this.#backlog = backlog;
    this.number = number;
    this.id = laneId(backlog.number, number);
  }

  get overflow(): Overflow {
    this.#overflow ??= new Overflow(this.#backlog, this.number);
    return this.#overflow;
  }

  /** The overflow, if anything is in it. */
  get paged(): Overflow | undefined {
    return this.#overflow !== undefined && this.#overflow.count > 0 ? this.#overflow : undefined;
  }

  get isEmpty(): boolean {
    return this.window.length === 0 && this.paged === undefined;
  }

  get isLoading(): boolean {
    return this.#loadingCount > 0;
  }

  /** New arrivals may stay in memory: nothing is on disk, or the page that is being loaded may be the last. */
  get isCaughtUp(): boolean {
    return this.#overflow === undefined || this.#overflow.count <= this.#loadingCount;
  }

  /** Where in the window the first entry with a higher sequence is. */
  indexAfter(sequence: number): number {
    return sequence === 0 ? 0 : this.window.indexAfter(sequence, sequenceOf);
  }

  insert(entry: Entry): void {
    const { sequence, size } = entry.message;
    const last = this.window.length > 0 ? this.window.at(this.window.length - 1) : undefined;
    if (last === undefined || last.message.sequence < sequence) this.window.push(entry);
    else this.window.insertAt(this.indexAfter(sequence), entry);
    this.#backlog.addToWindow(size);
  }

  removeAt(index: number): Entry {
    const entry = this.window.at(index) as Entry;
    this.window.removeAt(index);
    this.#backlog.addToWindow(-entry.message.size);
    return entry;
  }

  /** The sequence up to which a job should handle the window next, so that it does a bounded amount at a time. */
  endOfStep(after: number): number {
    return this.window.at(this.indexAfter(after) + ENTRIES_AT_ONCE)?.message.sequence ?? Infinity;
  }

  /** The window's entries with sequences in (after, upTo]. */
  between(after: number, upTo: number): Entry[] {
    return this.window.toArray(this.indexAfter(upTo), this.indexAfter(after));
  }

  /** Takes those of them that pass the test out of the window. */
  removeBetween(after: number, upTo: number, test: (entry: Entry) => boolean): Entry[] {
    const removed = this.window.removeWhere(this.indexAfter(after), this.indexAfter(upTo), test);
    for (const entry of removed) this.#backlog.addToWindow(-entry.message.size);
    return removed;
  }

  /** Moves the next page into the window, unless that is under way. */
  load(maxCount = PAGE_COUNT, onLoaded?: () => void): void {
    if (this.isLoading) return;
    const { overflow } = this;
    this.#loadingCount = Math.min(maxCount, PAGE_COUNT);
    const insertAll = (entries: readonly Entry[], reached: number): void => {
      this.#loadingCount = 0;
      overflow.advanceTo(reached);
      for (const entry of entries) this.insert(overflow.take(entry));
      onLoaded?.();
    };
    overflow.read(0, insertAll, { maxCount });
  }

  /** Gives up the memory of entries after this sequence. Returns the first, if any. */
  evictAfter(sequence: number, which: Eviction): Entry | undefined {
    if (this.window.length === 0 || this.#overflow?.isReading) return undefined;
    const maySpill = which === "all" && this.number !== REPLAY_LANE && this.overflow.canStartSpillRun;
    const isEvicted = ({ returns, stored }: Entry): boolean => (stored ? which === "all" || returns === 0 : maySpill);
    const evicted = this.removeBetween(sequence, Infinity, isEvicted);
    if (evicted.length > 0) this.overflow.takeBack(evicted, this.between(evicted[0].message.sequence, Infinity));
    return evicted.at(0);
  }
}

function sequenceOf({ message }: Entry): number {
  return message.sequence;
}
