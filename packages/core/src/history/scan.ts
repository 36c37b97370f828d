import type { Clock, Destination, Message, StartPoint } from "@ferrymq/commands";
import TinyQueue from "tinyqueue";
import type { Pager } from "../backlog/pager.ts";
import { assert } from "../kernel/assert.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { HEAP_BYTES, type HeapBudget } from "../kernel/heap-budget.ts";
import type { Wait } from "../kernel/jobs.ts";
import { historyRunId } from "../kernel/layout.ts";
import type { MemoryBudget } from "../kernel/memory-budget.ts";
import { Cursor, type Start } from "./cursor.ts";
import type { Histories } from "./histories.ts";
import type { History, Run } from "./history.ts";
import type { Pacer } from "./pacer.ts";

/** A read of such a message may wait long for memory, so it takes no turn that others would wait for. */
const LARGE_MESSAGE_BYTES = 1024 * 1024;
const PAGE_COUNT = 4096;
/** A reader of many histories has at most this much of their pages at a time. */
const MAX_BYTES_OF_PAGES = 16 * 1024 * 1024;
const MAX_BYTES_OF_PAGES_WHEN_TIGHT = 128 * 1024;

export interface ScanParts {
  readonly clock: Clock;
  readonly heap: HeapBudget;
  readonly histories: Histories;
  readonly memory: MemoryBudget;
  readonly pacer: Pacer;
  readonly pager: Pager;
  readonly store: GroupCommit;
}

/** `last` is the newest sequence. A start beyond it is the next message. */
export function startOf(from: StartPoint, now: number, last: number): Start {
  switch (from.kind) {
    case "first":
      return { after: 0, isFirst: true };
    case "next":
      return { after: last };
    case "offset":
      return { after: Math.min(Math.max(from.offset - 1, 0), last) };
    case "time":
      return { after: 0, notBefore: from.time };
    default:
      return { after: 0, notBefore: now - from.ageMs };
  }
}

/** Reads any number of histories as one, in order of sequence. It needs a cursor for each, so it must be closed. */
export class Scan {
  /** Messages that were trimmed before it got to them. Its reader resets this. */
  missed = 0;
  /** What its pages take of the memory budget. */
  windowBytes = 0;
  readonly #parts: ScanParts;
  readonly #cursors = new Map<History, Cursor>();
  readonly #withPages = new Set<Cursor>();
  #start: Start;
  /** The sequence of the last message that it gave. */
  #after = 0;
  /** Rises when it lets go of its pages, so that one which is still being read is not taken. */
  #round = 0;
  #heapBytes = 0;

  constructor(parts: ScanParts, start: Start) {
    this.#parts = parts;
    this.#start = start;
  }

  /** A new scan would go on from here. */
  get position(): Start {
    return this.#after > this.#start.after ? { after: this.#after } : this.#start;
  }

  /** How many messages its histories have had beyond where it is. */
  get countAhead(): number {
    let count = 0;
    for (const cursor of this.#cursors.values()) count += cursor.countAhead;
    return count;
  }

  /** Counts so many cursors against the heap at once, so that readers who start together cannot all be let in. */
  reserveCursors(count: number): void {
    const bytes = count * HEAP_BYTES.historyCursor;
    this.#parts.heap.add(bytes - this.#heapBytes);
    this.#heapBytes = bytes;
  }

  close(): void {
    this.#cursors.clear();
    this.reserveCursors(0);
  }

  /**
   * The next messages, up to that sequence, of the histories that the patterns reach: also those of their other topics.
   * Gives undefined for each step that finds none. It may be stopped at any point, and called again.
   */
  *upTo(last: number, patterns: readonly Destination[]): Generator<Message | Wait | undefined, void, void> {
    const cursors = new TinyQueue<Cursor>([], (first, second) => first.next - second.next);
    this.#parts.pacer.readerCount++;
    try {
      for (const cursor of this.#cursorsFor(patterns, last)) {
        if (cursor !== undefined && this.#findRun(cursor) !== undefined) cursors.push(cursor);
        yield;
      }
      this.reserveCursors(this.#cursors.size);
      for (let cursor = cursors.pop(); cursor !== undefined; cursor = cursors.pop()) {
        const bound = Math.min(cursors.peek()?.next ?? Infinity, last);
        while (cursor.hasPage && cursor.next <= bound) yield this.#take(cursor);
        if (!cursor.hasPage) this.#dropPage(cursor);
        const run = cursor.hasPage ? undefined : this.#findRun(cursor);
        const isNext = run !== undefined && cursor.next <= bound;
        if (isNext) yield (resume) => this.#read(cursor, run, cursors.length + 1, resume);
        if (cursor.hasPage ? cursor.next <= last : run !== undefined) cursors.push(cursor);
      }
      this.#start = { after: Math.max(last, this.#start.after) };
    } finally {
      this.#parts.pacer.readerCount--;
      this.#round++;
      this.#dropPages();
    }
  }

  *#cursorsFor(patterns: readonly Destination[], last: number): Generator<Cursor | undefined> {
    const found = new Set<History | undefined>([undefined]);
    for (const pattern of patterns) {
      for (const history of this.#parts.histories.overlapping(pattern)) {
        const isNew = history !== undefined && !found.has(history);
        found.add(history);
        const cursor = isNew ? this.#cursorIn(history) : undefined;
        cursor?.setEnd(last);
        yield cursor;
      }
    }
    for (const [history, cursor] of this.#cursors) {
      if (this.#parts.histories.find(history.name) !== history) {
        // All of it has been trimmed, so this only counts what was missed.
        cursor.setEnd(last);
        this.#findRun(cursor);
      }
      if (!found.has(history)) this.#cursors.delete(history);
      yield;
    }
  }

  #cursorIn(history: History): Cursor {
    const cursor = this.#cursors.get(history) ?? new Cursor(history, this.position, this.#parts.clock.now());
    this.#cursors.set(history, cursor);
    return cursor;
  }

  #findRun(cursor: Cursor): Run | undefined {
    const run = cursor.findRun();
    this.#collectMissed(cursor);
    return run;
  }

  #take(cursor: Cursor): Message | undefined {
    const message = cursor.take();
    if (message === undefined) this.#collectMissed(cursor);
    else this.#after = message.sequence;
    return message;
  }

  #collectMissed(cursor: Cursor): void {
    // The first message is the one that it finds first.
    if (!this.position.isFirst) this.missed += cursor.missed;
    cursor.missed = 0;
  }

  #read(cursor: Cursor, run: Run, cursorCount: number, done: () => void): void {
    const { memory, pacer, pager, store } = this.#parts;
    const bytesOfPages = memory.isTight ? MAX_BYTES_OF_PAGES_WHEN_TIGHT : MAX_BYTES_OF_PAGES;
    if (this.windowBytes >= bytesOfPages) this.#dropPages();
    // Histories take turns, so the pages of all must fit together, or each would be dropped almost unread.
    const maxBytes = Math.ceil(Math.min(bytesOfPages / 2, memory.limitBytes / 4) / cursorCount);
    const round = this.#round;
    const { batch, largestBytes, last } = run;
    const readPage = (pageBytes: number, onDone?: () => void): void => {
      const read = {
        reader: this,
        lane: historyRunId(run.first),
        after: cursor.after,
        maxCount: PAGE_COUNT,
        maxBytes: Math.min(maxBytes, pageBytes),
        largestMessageBytes: largestBytes,
        isShareable: true,
        storeBatch: batch,
      };
      pager.readStored(read, ({ entries }) => {
        // What has joined the run since the read was asked for may not be durable yet.
        const messages = entries.map(({ message }) => message).filter(({ sequence }) => sequence <= last);
        if (round === this.#round && cursor.history.has(run)) this.#keepPage(cursor, messages);
        done();
        onDone?.();
      });
    };
    if (largestBytes > LARGE_MESSAGE_BYTES) readPage(LARGE_MESSAGE_BYTES);
    else store.whenDurable(batch, { run: () => pacer.add(readPage, this.#after === 0) });
  }

  #keepPage(cursor: Cursor, messages: readonly Message[]): void {
    const { clock, memory } = this.#parts;
    assert(messages.length > 0, "the store has the messages of a history's run");
    cursor.setPage(messages, clock.now());
    this.#withPages.add(cursor);
    this.windowBytes += cursor.pageBytes;
    memory.take(cursor.pageBytes);
  }

  #dropPages(): void {
    for (const cursor of this.#withPages) this.#dropPage(cursor);
  }

  #dropPage(cursor: Cursor): void {
    const { pageBytes } = cursor;
    cursor.dropPage();
    this.#withPages.delete(cursor);
    this.windowBytes -= pageBytes;
    this.#parts.memory.give(pageBytes);
  }
}
