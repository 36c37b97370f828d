import { LinkError } from "@ferrymq/broker-wire";
import { type Job, JobQueue, type Scheduler } from "../jobs.ts";
import { type Advertisement, addTo, type Counts, emptyUpdate, type Status, type Update } from "./advertisement.ts";
import { type EntryKind, isAboutBroker, type TableEntry } from "./entry.ts";
import type { LinkStateTable } from "./table.ts";
import type { TableStore } from "./table-store.ts";

export interface TableListener {
  /** Entries of these kinds have changed, and what is cached of them must be dropped now. */
  onChanged(kinds: ReadonlySet<ChangeKind>): void;
  /** A change is complete. It passes that on to the peers, before anything that follows from it can be sent. */
  flood(): Job;
  /** Acts on an entry that was added, withdrawn or recounted. It may be called twice for one change. */
  react(entry: TableEntry): void;
}

export type ChangeKind = EntryKind | "queue-pattern";

/**
 * A large change is made over many turns, and messages are routed meanwhile. In this order no subscriber is ever
 * missing from the table: one that moved is found on its new broker before the move is, and on its old one until after.
 */
type Phase = "additions" | "arrivals" | "brokers" | "withdrawals";

/** Makes every change to the link-state table, one at a time. */
export class TableWriter {
  readonly #table: LinkStateTable;
  readonly #store: TableStore;
  readonly #scheduler: Scheduler;
  readonly #listener: TableListener;
  readonly #jobs: JobQueue;
  #comparisons = 0;

  constructor(table: LinkStateTable, store: TableStore, scheduler: Scheduler, listener: TableListener) {
    this.#table = table;
    this.#store = store;
    this.#scheduler = scheduler;
    this.#listener = listener;
    this.#jobs = new JobQueue(scheduler);
  }

  /** Runs a job during which the table does not change. */
  read(job: Job): void {
    this.#jobs.add(job);
  }

  restore(): void {
    this.#jobs.add(this.#restore());
  }

  /** Applies all the updates or, if one does not fit the table, none. Each is of another broker. */
  apply(updates: readonly Update[], done: (error?: LinkError) => void): void {
    this.#jobs.add(this.#applyOrRefuse(updates, done));
  }

  setStatus(advertisement: Advertisement, status: Status, done: () => void): void {
    this.#jobs.add(this.#setStatus(advertisement, status, done));
  }

  /** Deletes a forgotten advertisement. */
  erase(advertisement: Advertisement): void {
    this.#jobs.add(this.#erase(advertisement));
  }

  *#restore(): Job {
    const entries = yield* this.#store.load();
    this.#listener.onChanged(new Set(["topic", "queue"]));
    yield* this.#apply(yield* this.#store.loadPending(), true);
    yield* this.#store.clearPending();
    yield* this.#react(entries);
  }

  *#applyOrRefuse(updates: readonly Update[], done: (error?: LinkError) => void): Job {
    const versionOf = ({ brokerId }: Update): number => this.#table.advertisements.get(brokerId)?.version ?? 0;
    const news = updates.filter((update) => update.to > versionOf(update));
    const misfit = news.find((update) => update.from !== 0 && update.from !== versionOf(update));
    try {
      if (misfit === undefined) yield* this.#apply(news);
    } finally {
      done(
        misfit && new LinkError(`An update builds on version ${misfit.from}, and this broker has ${versionOf(misfit)}`),
      );
    }
  }

  /** Part of an update that `isResumed` was stored before a crash, so what it changes now is not all that a peer lacks. */
  *#apply(updates: readonly Update[], isResumed = false): Job {
    if (updates.length === 0) return;
    const changes: Update[] = [];
    for (const update of updates) changes.push(yield* this.#compare(update));
    const isLarge = this.#isLarge(changes);
    const isStored = updates.some(({ brokerId }) => brokerId !== this.#table.ownId);
    if (isLarge && isStored) yield* this.#store.savePending(changes);
    yield* this.#commit(changes, "current");
    if (isLarge && isStored) yield* this.#store.clearPending();

    const advertisements = updates.map(({ brokerId }) => this.#table.advertisementOf(brokerId));
    // A peer may have any version in between, and to that the difference that a whole advertisement made does not apply.
    for (const [index, each] of advertisements.entries()) {
      each.lastUpdate = isResumed || updates[index].from === 0 ? undefined : changes[index];
    }
    yield* this.#listener.flood();
    if (isLarge) for (const each of advertisements) each.lastUpdate = undefined;
    for (const { entries } of changes) yield* this.#react(entries);
  }

  /** The entries whose count the update changes, and those that count again because their broker is heard from. */
  *#compare({ brokerId, from, to, entries, counts }: Update): Job<Update> {
    const advertisement = this.#table.advertisementOf(brokerId);
    const change = emptyUpdate(brokerId, advertisement.version, to);
    const isRevived = advertisement.status !== "current";
    const comparison = ++this.#comparisons;
    for (const [index, offered] of entries.entries()) {
      const entry = advertisement.entries.get(offered.json) ?? offered;
      entry.seenIn = comparison;
      if (entry.count !== counts[index] || isRevived) addTo(change, entry, counts[index]);
      yield 0.2;
    }
    for (const entry of from === 0 || isRevived ? advertisement.entries.values() : []) {
      if (entry.seenIn !== comparison) addTo(change, entry, from === 0 ? 0 : entry.count);
      yield 0.1;
    }
    return change;
  }

  *#setStatus(advertisement: Advertisement, status: Status, done: () => void): Job {
    const { brokerId } = advertisement;
    if (advertisement.status !== status && this.#table.advertisements.get(brokerId) === advertisement) {
      const change = yield* advertisement.copy();
      yield* this.#commit([change], status);
      yield* this.#listener.flood();
      yield* this.#react(change.entries);
    }
    done();
  }

  *#erase(advertisement: Advertisement): Job {
    if (
      advertisement.status !== "forgotten" ||
      this.#table.advertisements.get(advertisement.brokerId) !== advertisement
    ) {
      return;
    }
    this.#table.advertisements.delete(advertisement.brokerId);
    // What a crash leaves of it is then of no version, so any news of its broker replaces it.
    advertisement.version = 0;
    this.#store.saveHeading(advertisement);
    for (const entry of advertisement.entries.values()) {
      this.#store.saveEntry(entry, 0);
      yield;
      yield* this.#store.keepPace();
    }
    this.#store.eraseHeading(advertisement);
  }

  /** A small change is made in one step, and so is stored in one batch. */
  *#commit(changes: readonly Update[], status: Status): Job {
    const kinds = new Set<ChangeKind>();
    for (const { brokerId } of changes) this.#table.advertisementOf(brokerId).status = status;
    const { additions, brokers, arrivals, withdrawals } = yield* this.#sortIntoPhases(changes, kinds);
    if (this.#isLarge(changes)) {
      yield* this.#setGradually(additions);
      yield* this.#setGradually(arrivals);
      this.#setAtOnce(brokers);
      this.#listener.onChanged(kinds);
      yield* this.#setGradually(withdrawals);
    } else {
      for (const phase of [additions, arrivals, brokers, withdrawals]) this.#setAtOnce(phase);
    }
    for (const { brokerId, to } of changes) {
      const advertisement = this.#table.advertisementOf(brokerId);
      advertisement.version = to;
      this.#store.saveHeading(advertisement);
    }
    this.#listener.onChanged(kinds);
    yield Math.min(sizeOf(changes), this.#scheduler.stepsPerSlice);
  }

  *#sortIntoPhases(changes: readonly Update[], kinds: Set<ChangeKind>): Job<Record<Phase, Counts>> {
    const none = (): Counts => ({ entries: [], counts: [] });
    const phases = { additions: none(), brokers: none(), arrivals: none(), withdrawals: none() };
    for (const { brokerId, entries, counts } of changes) {
      const advertisement = this.#table.advertisementOf(brokerId);
      for (const [index, entry] of entries.entries()) {
        addTo(phases[phaseOf(entry, advertisement.shows(entry, counts[index]))], entry, counts[index]);
        kinds.add(entry.value.kind === "queue" && entry.destination?.isPattern ? "queue-pattern" : entry.value.kind);
        yield 0.1;
      }
    }
    return phases;
  }

  #setAtOnce({ entries, counts }: Counts): void {
    for (const [index, entry] of entries.entries()) this.#setCount(entry, counts[index]);
  }

  *#setGradually({ entries, counts }: Counts): Job {
    for (const [index, entry] of entries.entries()) {
      this.#setCount(entry, counts[index]);
      yield;
      if (this.#store.isAheadOfDisk) yield* this.#store.keepPace();
    }
  }

  #setCount(offered: TableEntry, count: number): void {
    const advertisement = this.#table.advertisementOf(offered.brokerId);
    // A faulty peer may name a new entry twice.
    const entry = advertisement.entries.get(offered.json) ?? offered;
    if (entry.count !== count) this.#store.saveEntry(entry, count);
    this.#table.setCount(advertisement, entry, count);
    // A stub must know where its time ends before this broker stamps a message with that move, or two would take it.
    if (entry.value.kind === "arrived" && entry.isIndexed) this.#listener.react(entry);
  }

  *#react(entries: readonly TableEntry[]): Job {
    for (const entry of entries) {
      this.#listener.react(entry);
      yield entry.value.kind === "topic" ? 0.1 : 1;
    }
  }

  #isLarge(changes: readonly Update[]): boolean {
    return sizeOf(changes) > this.#scheduler.stepsPerSlice;
  }
}

function phaseOf(entry: TableEntry, isShown: boolean): Phase {
  if (isAboutBroker(entry)) return "brokers";
  if (!isShown) return "withdrawals";
  return entry.value.kind === "arrived" ? "arrivals" : "additions";
}

function sizeOf(changes: readonly Update[]): number {
  return changes.reduce((size, { entries }) => size + entries.length, 0);
}
