import { Fifo } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import type { Lane } from "../backlog/lane.ts";
import { listLane } from "../backlog/listing.ts";
import type { Source } from "../backlog/receiver.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Job, Jobs } from "../kernel/jobs.ts";
import type { MemoryBudget } from "../kernel/memory-budget.ts";
import type { Consumer } from "./consumer.ts";
import type { Drains } from "./drains.ts";

export interface BrowseParts {
  readonly drains: Drains;
  readonly jobs: Jobs;
  readonly memory: MemoryBudget;
  readonly store: GroupCommit;
}

/** A queue or a subscription. */
export interface Browsed {
  readonly backlog: Backlog;
}

/** Shows a consumer copies of what some backlogs held when it began, a page at a time, under its credit. */
export class Browse implements Source {
  isInLine = false;
  isExhausted = false;
  readonly #parts: BrowseParts;
  readonly #consumer: Consumer;
  readonly #lastSequence: number;
  readonly #page = new Fifo<Entry>();
  #onRoom: (() => void) | undefined;

  /** `owners` is a search: see `PatternTrie.search`. */
  constructor(parts: BrowseParts, consumer: Consumer, owners: Iterable<Browsed | undefined>, lastSequence: number) {
    this.#parts = parts;
    this.#consumer = consumer;
    this.#lastSequence = lastSequence;
    // Not even a browser sees a message before it is durable.
    parts.store.afterWrites(() => parts.jobs.start(this.#showAll(owners)));
  }

  resume(): void {
    const onRoom = this.#onRoom;
    this.#onRoom = undefined;
    onRoom?.();
  }

  close(): void {
    this.isExhausted = true;
    for (const { original } of this.#page.drain()) this.#parts.memory.release(original);
  }

  *#showAll(owners: Iterable<Browsed | undefined>): Job {
    for (const owner of owners) {
      if (this.isExhausted) return;
      for (const lane of owner?.backlog.lanes ?? []) yield* this.#showLane((owner as Browsed).backlog, lane);
      yield;
    }
    if (this.isExhausted) return;
    this.isExhausted = true;
    this.#consumer.connection.emit({ kind: "endOfBrowse", consumerId: this.#consumer.id });
    this.#parts.drains.check();
  }

  *#showLane(backlog: Backlog, lane: Lane): Job {
    const consumer = this.#consumer;
    for (let after = 0; after < this.#lastSequence && !this.isExhausted; ) {
      // A browser with no credit causes no read.
      while (!consumer.hasRoom && lane.paged !== undefined) yield (resume) => this.#awaitRoom(resume);
      yield (resume) =>
        listLane(backlog, lane, after, (entries, reached) => {
          for (const entry of this.isExhausted ? [] : entries) this.#keepIfShown(entry);
          after = reached;
          resume();
        });
      for (let entry = this.#page.at(0); entry !== undefined; entry = this.#page.at(0)) {
        if (consumer.canTake(entry.qos)) {
          this.#page.shift();
          consumer.deliverCopy(entry);
          this.#parts.memory.release(entry.original);
          yield;
        } else {
          yield (resume) => this.#awaitRoom(resume);
        }
      }
    }
  }

  #keepIfShown(entry: Entry): void {
    if (entry.message.sequence > this.#lastSequence || entry.dropReason !== undefined) return;
    if (!this.#consumer.wants(entry.message, entry.redeliveries)) return;
    this.#parts.memory.hold(entry.original);
    this.#page.push(entry);
  }

  #awaitRoom(resume: () => void): void {
    this.#onRoom = resume;
    this.#consumer.awaitRoom(this);
  }
}
