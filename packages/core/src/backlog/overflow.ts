import { Fifo, type Message } from "@ferrymq/commands";
import type { BacklogSummary, EntryState, Page } from "@ferrymq/store/contract";
import type { Broker } from "../broker.ts";
import type { BatchNumber } from "../storage/batch-writer.ts";
import { bySequence, Entry } from "./entry.ts";
import { ExpiryIndex } from "./expiry-index.ts";
import type { Lane } from "./lane.ts";

const PAGE_COUNT = 4096;
const PAGE_BYTES = 4 * 1024 * 1024;
const PAGE_BYTES_WHEN_SHORT_OF_MEMORY = 64 * 1024;
const NO_PAGE: Page = { entries: [], more: false };

/** Gets, in order, every entry that is on disk between where the read began and `reached`. */
export type PageUser = (entries: readonly Entry[], reached: number) => void;

/**
 * The part of a lane that is only on disk: in the store if it must survive a restart, else in the spill area.
 * Reading merges the two by sequence. A reader may take any of the entries that it is shown, which is how
 * selectors and expiry reach past the window.
 */
export class Overflow {
  /** Everything on disk has a higher sequence than this. */
  frontier = 0;
  /** The highest sequence that went to disk. */
  last = 0;
  readonly expiries = new ExpiryIndex();

  readonly #lane: Lane;
  readonly #broker: Broker;
  #storedCount = 0;
  #spilledCount = 0;
  /** Sequences beyond the frontier that a read would find, although they are in memory or gone. */
  readonly #notOnDisk = new Set<number>();
  /** Those of them that no read will find once the batches below are durable. */
  #removed: number[] = [];
  #storeBatch: BatchNumber = 0;
  #spillBatch: BatchNumber = 0;
  readonly #readers = new Fifo<{ readonly after: number; readonly use: PageUser }>();
  #isLoading = false;

  constructor(lane: Lane) {
    this.#lane = lane;
    this.#broker = lane.backlog.broker;
  }

  get count(): number {
    return this.#storedCount + this.#spilledCount;
  }

  get isReading(): boolean {
    return this.#readers.length > 0;
  }

  /** The read under way will empty the overflow, if new arrivals stay in memory meanwhile. */
  get isCatchingUp(): boolean {
    return this.#isLoading && this.count <= PAGE_COUNT;
  }

  restore(summary: BacklogSummary, mayExpire: boolean): void {
    this.#storedCount = summary.count;
    this.last = summary.lastSequence;
    if (mayExpire) this.expiries.addUnknown(summary.lastSequence);
  }

  add(message: Message, state: EntryState, stored: boolean, readyAt: BatchNumber): void {
    if (this.count === 0) this.#restartAt(message.sequence - 1);
    this.last = message.sequence;
    this.expiries.add(message);
    this.#storeBatch = Math.max(this.#storeBatch, readyAt);
    if (stored) {
      this.#storedCount++;
    } else {
      this.#spilledCount++;
      this.#lane.backlog.spilledBytes += message.size;
      this.#spillBatch = this.#broker.spill.place(message, this.#lane.id, state);
    }
  }

  /** Gives up the memory of stored entries, which must be all that the lane has in memory, none being in flight. */
  evict(entries: readonly Entry[]): void {
    const oldest = entries[0].message.sequence - 1;
    this.frontier = this.count === 0 ? oldest : Math.min(this.frontier, oldest);
    this.last = Math.max(this.last, entries[entries.length - 1].message.sequence);
    this.#storedCount += entries.length;
    // What lies beyond the new frontier may include entries whose removal is still on its way to either disk.
    this.#storeBatch = this.#broker.store.lastWritten;
    this.#spillBatch = this.#broker.spill.lastWritten;
    for (const { message } of entries) this.#notOnDisk.delete(message.sequence);
    if (entries.some(({ message }) => message.expiration !== 0)) this.expiries.addUnknown(this.last);
  }

  /** Notes a stored entry that arrived beyond the frontier and stays in memory. */
  keepInMemory(sequence: number): void {
    this.#notOnDisk.add(sequence);
  }

  /** Notes that a stored entry is being removed in this batch. */
  forget(sequence: number, batch: BatchNumber): void {
    if (sequence <= this.frontier) return;
    this.#removed.push(sequence);
    this.#storeBatch = batch;
  }

  /** Moves the next page into the window. */
  load(): void {
    if (this.#isLoading) return;
    this.#isLoading = true;
    this.read(0, (entries, reached) => {
      this.#isLoading = false;
      this.frontier = Math.max(this.frontier, reached);
      for (const sequence of this.#notOnDisk) {
        if (sequence <= reached) this.#notOnDisk.delete(sequence);
      }
      for (const entry of entries) this.#lane.insert(this.#takeAsRead(entry));
      this.#broker.unpinner.visitSoon(this.#lane.backlog);
      this.expiries.forgetUpTo(reached);
    });
  }

  /** Reads one page. Reads run one at a time, so no two readers are shown an entry that one of them may take. */
  read(after: number, use: PageUser): void {
    this.#readers.push({ after, use });
    if (this.#readers.length === 1) this.#serveNextReader();
  }

  /** From within a `PageUser`: the entry is no longer on disk, and the caller answers for it. */
  take(entry: Entry): Entry {
    entry.message.unpin();
    return this.#takeAsRead(entry);
  }

  #takeAsRead(entry: Entry): Entry {
    const { sequence, size } = entry.message;
    const isAhead = sequence > this.frontier;
    if (isAhead) this.#notOnDisk.add(sequence);
    if (entry.stored) {
      this.#storedCount--;
    } else {
      this.#spilledCount--;
      this.#lane.backlog.spilledBytes -= size;
      const batch = this.#broker.spill.write({ kind: "remove", backlog: this.#lane.id, sequence });
      if (isAhead) {
        this.#removed.push(sequence);
        this.#spillBatch = batch;
      }
    }
    return entry;
  }

  /** The backlog is being destroyed. */
  clear(): void {
    if (this.#spilledCount > 0) this.#broker.spill.write({ kind: "drop", backlog: this.#lane.id });
    this.#storedCount = 0;
    this.#spilledCount = 0;
  }

  #restartAt(frontier: number): void {
    this.frontier = frontier;
    this.#notOnDisk.clear();
    this.#removed = [];
    this.expiries.forgetUpTo(frontier);
  }

  #serveNextReader(): void {
    const reader = this.#readers.at(0);
    if (reader === undefined) return;
    for (const sequence of this.#removed.splice(0)) this.#notOnDisk.delete(sequence);
    const horizon = this.last;

    this.#broker.turns.resume(this.#fetch(Math.max(reader.after, this.frontier)), ([stored, spilled]) => {
      const reached = Math.min(horizon, endOf(stored), endOf(spilled));
      const entries = [...this.#entriesOf(stored, true, reached), ...this.#entriesOf(spilled, false, reached)];
      entries.sort(bySequence);
      reader.use(entries, reached);
      this.#readers.shift();
      this.#serveNextReader();
      this.#lane.backlog.wake();
    });
  }

  async #fetch(after: number): Promise<Page[]> {
    const { store, spill, usage } = this.#broker;
    const maxBytes = usage.isShortOfMemory ? PAGE_BYTES_WHEN_SHORT_OF_MEMORY : PAGE_BYTES;
    const request = {
      backlog: this.#lane.id,
      after,
      maxCount: PAGE_COUNT,
      maxBytes: Math.min(maxBytes, this.#lane.backlog.windowLimit),
    };
    await Promise.all([store.untilDurable(this.#storeBatch), spill.untilDurable(this.#spillBatch)]);
    return Promise.all([
      this.#storedCount > 0 ? store.store.read(request) : NO_PAGE,
      this.#spilledCount > 0 ? spill.store.read(request) : NO_PAGE,
    ]);
  }

  #entriesOf(page: Page, stored: boolean, reached: number): Entry[] {
    const { backlog } = this.#lane;
    const entries: Entry[] = [];
    if (this.count === 0) return entries;
    for (const { message, state } of page.entries) {
      if (message.sequence > reached) break;
      if (message.sequence <= this.frontier || this.#notOnDisk.has(message.sequence)) continue;
      const entry = new Entry(this.#lane, backlog.owner.localize(message), state, stored, 0);
      entry.redelivered ||= backlog.sentMark.mayHaveBeenSent(message.sequence);
      entries.push(entry);
    }
    return entries;
  }
}

/** How far a page is known to be complete. */
function endOf(page: Page): number {
  return page.more ? page.entries[page.entries.length - 1].message.sequence : Infinity;
}
