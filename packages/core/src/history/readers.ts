import { type Destination, type Filter, RefusalError, type StartPoint } from "@ferrymq/commands";
import type { Past, PastStart } from "../clients/subscribing.ts";
import type { Configuration } from "../kernel/configuration.ts";
import type { Job } from "../kernel/jobs.ts";
import { type Recovered, recordKey } from "../kernel/records.ts";
import type { CompiledFilter } from "../routing/filter.ts";
import type { FilterIndex } from "../routing/filter-index.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { History } from "./history.ts";
import type { Offsets } from "./offsets.ts";
import type { HistoryPolicies } from "./policies.ts";
import { ALL_FILTERS, NEAR_COUNT, READER_RECORD, Reader, type ReaderParts, type ReaderRecord } from "./reader.ts";
import { startOf } from "./scan.ts";

/** A search for histories that has not ended after so many steps is taken to find much. */
const STEPS_OF_QUICK_LOOK = 64;
const FIRST: StartPoint = { kind: "first" };

interface Parts {
  readonly config: Configuration;
  readonly filters: FilterIndex;
  readonly forEachReader: Omit<ReaderParts, "onEnded">;
  readonly offsets: Offsets;
  readonly policies: HistoryPolicies;
}

/** The subscriptions that are reading history, and how they start. */
export class HistoryReaders implements Past {
  readonly #parts: Parts;
  readonly #forEachReader: ReaderParts;
  readonly #bySubscription = new Map<Subscription, Set<Reader>>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#forEachReader = { ...parts.forEachReader, onEnded: (reader) => this.#forget(reader) };
    parts.filters.changed.listen(({ subscription }, removed) => removed && this.#reconsider(subscription));
  }

  get size(): number {
    return this.#bySubscription.size;
  }

  *restore(recovered: Recovered, numbered: (number: number) => Subscription | undefined): Job {
    const records = [...recovered.all(READER_RECORD)].sort(([, first], [, second]) => first.follows - second.follows);
    for (const [name, record] of records) {
      const [number, filterKey] = recovered.splitPair(READER_RECORD, name);
      const subscription = numbered(Number(number));
      // A shared one may have ended with the restart.
      if (subscription === undefined) this.#forEachReader.store.setRecord(recordKey(READER_RECORD, name), undefined);
      else this.start(subscription, filterKey, record, { isRestored: true });
      yield;
    }
  }

  /** A reader that is far behind joins the present if a reload has taken the history from one of its topics. */
  *applySettings(): Job {
    for (const [subscription, readers] of this.#bySubscription) {
      if (!this.#findsAllInHistory(subscription)) for (const reader of readers) reader.joinPresent();
      yield;
    }
  }

  of(subscription: Subscription): Reader[] {
    return [...(this.#bySubscription.get(subscription) ?? [])];
  }

  /** Ends its replays, with any gap that it has not been told of. Returns the last message that those would have given. */
  cancelAllOf(subscription: Subscription): number {
    const { backlog } = subscription;
    let upTo = 0;
    for (const reader of this.of(subscription)) {
      upTo = Math.max(upTo, reader.joinPresent());
      backlog.replays?.cancel(reader.key);
    }
    this.#forEachReader.gaps.forget(backlog);
    return upTo;
  }

  prepare(filters: readonly CompiledFilter[], given: StartPoint | undefined): PastStart | undefined {
    const { clock, histories, sequencer } = this.#forEachReader;
    const from = given ?? (filters.some((filter) => this.#isRetroactive(filter)) ? FIRST : undefined);
    if (from === undefined) return undefined;
    const patterns = filters.map(({ destination }) => destination);
    if (given !== undefined) this.requireHistory(patterns);
    if (from.kind === "next" || !this.#hasHistory(patterns)) return undefined;
    const historyCount = histories.checkRoomForReader(patterns);
    return (subscription, filterKey = ALL_FILTERS) => {
      const start = startOf(from, clock.now(), sequencer.last);
      const isWhole = filterKey === ALL_FILTERS;
      const upTo = isWhole && this.#mayStayBehind(subscription, patterns) ? Infinity : sequencer.last;
      const follows = subscription.backlog.isEmpty ? 0 : sequencer.last;
      this.start(subscription, filterKey, { start, upTo, follows }, { historyCount });
    };
  }

  nextOffsetFor(filters: readonly Filter[]): number | undefined {
    const isKept = filters.some(({ destination }) => this.#parts.policies.keepsAnyOf(destination));
    return isKept ? this.#forEachReader.sequencer.last + 1 : undefined;
  }

  requireHistory(patterns: readonly Destination[]): void {
    if (this.#hasHistory(patterns)) return;
    const names = patterns.slice(0, 3).map(({ key }) => key);
    throw new RefusalError("not-found", `There is no history of ${names.join(", ")}: no destination policy keeps one`);
  }

  start(
    subscription: Subscription,
    filterKey: string,
    record: ReaderRecord,
    { historyCount = 0, isRestored = false } = {},
  ): void {
    const reader = new Reader(this.#forEachReader, subscription, filterKey, record);
    reader.scan.reserveCursors(historyCount);
    const { backlog } = subscription;
    backlog.replays?.cancel(reader.key);
    this.#bySubscription.set(subscription, (this.#bySubscription.get(subscription) ?? new Set()).add(reader));
    this.#parts.offsets.start();
    if (!isRestored) reader.savePosition?.(false);
    backlog.startReplay(reader, isRestored);
  }

  #isRetroactive({ destination, request }: CompiledFilter): boolean {
    return request.retroactive === true || this.#parts.config.policyFor(destination).alwaysRetroactive;
  }

  /** Also one that is left of a policy which has been removed. */
  #hasHistory(patterns: readonly Destination[]): boolean {
    const isLeft = (history: History): boolean => !this.#forEachReader.histories.isInUse(history);
    return patterns.some((pattern) => this.#parts.policies.keepsAnyOf(pattern) || this.#countKept(pattern, isLeft) > 0);
  }

  /**
   * Whether it can do without new messages until it is near them, so that a slow reader needs no space of its own.
   * A durable or shared subscription cannot: it is promised all that follows its making, whatever history keeps.
   */
  #mayStayBehind(subscription: Subscription, patterns: readonly Destination[]): boolean {
    if (subscription.backlog.durable || subscription.isShared) return false;
    const count = patterns.reduce((sum, pattern) => sum + this.#countKept(pattern), 0);
    const { forEachReader, policies } = this.#parts;
    // One that keeps only the last few of each topic would lose new messages before the reader came back to it.
    if (patterns.some((pattern) => policies.keepsFewOf(pattern, NEAR_COUNT))) return false;
    return Math.min(count, forEachReader.histories.count) > NEAR_COUNT && this.#findsAllInHistory(subscription);
  }

  /** History does not say which connection sent a message, so it cannot serve `noLocal`. */
  #findsAllInHistory({ requestedFilters }: Subscription): boolean {
    return requestedFilters.every(
      ({ destination, noLocal }) => !noLocal && this.#parts.policies.keepsAllOf(destination),
    );
  }

  #countKept(pattern: Destination, counts = (_history: History): boolean => true): number {
    let [count, steps] = [0, 0];
    for (const history of this.#forEachReader.histories.overlapping(pattern)) {
      if (history !== undefined && counts(history)) count += history.count;
      if (++steps > STEPS_OF_QUICK_LOOK) return Infinity;
    }
    return count;
  }

  /** Its readers look at its filters again, and end if theirs have gone or been replaced. */
  #reconsider(subscription: Subscription): void {
    if (!this.#bySubscription.has(subscription)) return;
    const { backlog } = subscription;
    const { filtersChangedAt } = subscription;
    const replaced = this.of(subscription).filter((reader) => reader.filtersChangedAt !== filtersChangedAt);
    for (const { key } of replaced) backlog.replays?.cancel(key);
    backlog.parts.turns.run(() => backlog.replays?.suspend());
    backlog.wake();
  }

  #forget(reader: Reader): void {
    const readers = this.#bySubscription.get(reader.subscription);
    if (readers?.delete(reader) && readers.size === 0) this.#bySubscription.delete(reader.subscription);
  }
}
