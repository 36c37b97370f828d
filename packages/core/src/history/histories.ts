import { type Clock, type Destination, type Message, PatternTrie, ShardedMap } from "@ferrymq/commands";
import type { DiskSpace } from "../kernel/disk-space.ts";
import { HEAP_BYTES, type HeapBudget, heapBytesOfName, heapBytesOfText } from "../kernel/heap-budget.ts";
import { Hook } from "../kernel/hook.ts";
import { forEach, type Job } from "../kernel/jobs.ts";
import { historyRunId } from "../kernel/layout.ts";
import { checkRecord, type Recovered, recordKey, referredTo, storedDestination } from "../kernel/records.ts";
import type { Warnings } from "../kernel/warnings.ts";
import type { Keeper } from "../routing/destination.ts";
import type { RouteGeneration } from "../routing/route-generation.ts";
import { HISTORY_RECORD, History, RUN_RECORD, type Run, timeOf } from "./history.ts";
import type { HistoryPolicies } from "./policies.ts";
import { TrimMarks } from "./trim-marks.ts";

/** A message's own timestamp serves as its time in history unless it is further than this from the broker's clock. */
export const CLOCK_TOLERANCE_MS = 250;
/** A search that has not ended after so many steps is taken to find every history. */
const STEPS_OF_ESTIMATE = 4096;

interface Parts {
  readonly clock: Clock;
  readonly generation: RouteGeneration;
  readonly heap: HeapBudget;
  readonly policies: HistoryPolicies;
  readonly space: DiskSpace;
  readonly warnings: Warnings;
}

/** Every history, by the key of its topic or pattern, and the way into them. */
export class Histories {
  readonly runStarted = new Hook<[history: History]>();
  /** Of all histories, oldest first. */
  readonly runs = new Set<Run>();
  /** What they have in the store, and what they take of the heap. */
  count = 0;
  bytes = 0;
  heapBytes = 0;
  /** Since the start: what they have been given, and how many messages the store had no room for. */
  keptBytes = 0;
  skipped = 0;
  readonly #parts: Parts;
  readonly #byKey = new ShardedMap<string, History>();
  readonly #names = new PatternTrie<History>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get size(): number {
    return this.#byKey.size;
  }

  *restore(recovered: Recovered): Job {
    const { clock, space } = this.#parts;
    for (const [key, { marks, policy }] of recovered.all(HISTORY_RECORD)) {
      const name = checkRecord(storedDestination, key, recordKey(HISTORY_RECORD, key));
      this.#add(new History(space.store, name, policy, new TrimMarks(marks)));
      yield;
    }
    const firsts: number[] = [];
    yield* forEach(recovered.raw(RUN_RECORD), ([name]) => firsts.push(Number(name)));
    for (const first of Float64Array.from(firsts).sort()) {
      const name = String(first);
      const { endsBy, history, ordinal, startedAt } = referredTo(recovered.find(RUN_RECORD, name), RUN_RECORD, name);
      const summary = recovered.lanes.get(historyRunId(first));
      if (summary === undefined) {
        // A repair of the store has lost its messages.
        space.store.setRecord(recordKey(RUN_RECORD, name), undefined);
        continue;
      }
      const { bytes, count, lastSequence } = summary;
      const lastAt = Math.max(Math.min(endsBy, clock.now() + CLOCK_TOLERANCE_MS), startedAt);
      const stored = { first, last: lastSequence, ordinal, count, bytes, startedAt, lastAt };
      this.#countRun(referredTo(this.#byKey.get(history), RUN_RECORD, name).restore(stored), 1);
      yield;
    }
  }

  /** A history whose policy has been removed keeps its old limits. */
  *applySettings(): Job {
    for (const history of this.all()) {
      const current = this.#parts.policies.of(history.name);
      if (this.isInUse(history) && JSON.stringify(current?.policy) !== JSON.stringify(history.policy)) {
        history.policy = current?.policy ?? history.policy;
        history.save();
      }
      yield;
    }
  }

  all(): Iterable<History> {
    return this.#byKey.values();
  }

  find(name: Destination): History | undefined {
    return this.#byKey.get(name.key);
  }

  /** Step by step: see `PatternTrie.search`. */
  overlapping(pattern: Destination): Iterable<History | undefined> {
    return pattern.kind === "topic" ? this.#names.overlapping(pattern.levels) : [];
  }

  /** At most how many histories the patterns reach. Refuses if the heap has no room for a reader of them. */
  checkRoomForReader(patterns: readonly Destination[]): number {
    this.#parts.heap.checkRoomForPassing("reader of history");
    let [count, steps] = [0, 0];
    for (const pattern of patterns) {
      for (const history of this.overlapping(pattern)) {
        if (++steps > STEPS_OF_ESTIMATE) return this.size;
        if (history !== undefined) count++;
      }
    }
    return count;
  }

  /** Whether a policy still sends new messages to it. */
  isInUse({ name }: History): boolean {
    const current = this.#parts.policies.of(name);
    return current?.name.key === name.key && !(current.policy.perTopic && name.isPattern);
  }

  /** Whether a reader who starts at the beginning is sure to find this message. */
  has(message: Message): boolean {
    const { destination, details } = message;
    const { clock, policies } = this.#parts;
    // Another broker's retained message gets its sequence here without passing through history.
    const current = details.hops === undefined ? policies.of(destination) : undefined;
    const history = current && this.find(current.name);
    return history?.surelyKeeps(message, clock.now()) ?? false;
  }

  keeperOf(topic: Destination): Keeper | undefined {
    const { policies, space } = this.#parts;
    const current = policies.of(topic);
    if (current === undefined) return undefined;
    const history = this.find(current.name) ?? this.#add(new History(space.store, current.name, current.policy));
    return { keep: (message) => this.#keep(history, message) };
  }

  dropOldestOf(history: History): Run {
    const run = history.dropOldest();
    this.#countRun(run, -1);
    return run;
  }

  /** It must be empty. */
  forget(history: History): void {
    const { generation, space } = this.#parts;
    const { name } = history;
    this.#byKey.delete(name.key);
    this.#names.delete(name.levels, history);
    this.#countHeap(-HEAP_BYTES.history - heapBytesOfName(name));
    space.store.setRecord(recordKey(HISTORY_RECORD, name.key), undefined);
    generation.invalidate();
  }

  #keep(history: History, message: Message): void {
    const { clock, space, warnings } = this.#parts;
    // Under the store's own limit it is kept all the same, and older ones make room for it.
    if (space.store.medium.isFull && (space.isStoreOutOfRoom || !message.persistent)) {
      history.skip();
      this.skipped++;
      warnings.warn("history", { history: history.name.key }, "The store is full, so a history is missing messages");
      return;
    }
    const now = clock.now();
    if (Math.abs(timeOf(message) - now) > CLOCK_TOLERANCE_MS) message.details = { ...message.details, arrivedAt: now };
    const time = timeOf(message);
    if (history.isRunOver(time)) {
      this.#countRun(history.startRun(message.sequence, time, space.storeRoomBytes), 1);
      this.runStarted.emit(history);
    }
    history.append(message, time);
    this.count++;
    this.bytes += message.size;
    this.keptBytes += message.size;
  }

  #add(history: History): History {
    this.#byKey.set(history.name.key, history);
    this.#names.add(history.name.levels, history);
    this.#countHeap(HEAP_BYTES.history + heapBytesOfName(history.name));
    return history;
  }

  #countRun(run: Run, change: 1 | -1): void {
    if (change > 0) this.runs.add(run);
    else this.runs.delete(run);
    this.count += change * run.count;
    this.bytes += change * run.bytes;
    this.#countHeap(change * (HEAP_BYTES.historyRun + heapBytesOfText(run.history.name.key) / 4));
  }

  #countHeap(bytes: number): void {
    this.heapBytes += bytes;
    this.#parts.heap.add(bytes);
  }
}
