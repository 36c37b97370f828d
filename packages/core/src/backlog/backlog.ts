import { DEFAULT_PRIORITY, MAX_PRIORITY, type Message, type Qos } from "@ferrymq/commands";
import type { EntryState } from "@ferrymq/store/contract";
import type { Broker } from "../broker.ts";
import { Counters, type DropReason } from "../counters.ts";
import type { DestinationPolicy } from "../settings.ts";
import type { BatchNumber } from "../storage/batch-writer.ts";
import { laneId, type Recovered } from "../storage/layout.ts";
import { Dispatcher } from "./dispatcher.ts";
import { Entry } from "./entry.ts";
import { Lane } from "./lane.ts";
import { Replay, type ReplayMarking } from "./replay.ts";
import { SentMark } from "./sent-mark.ts";

const DEFAULT_WINDOW_BYTES = 16 * 1024 * 1024;
const WINDOW_BYTES_WITHOUT_CONSUMERS = 1024 * 1024;
/** A backlog with consumers may keep this much however short of memory the broker is. */
const MINIMUM_WINDOW_BYTES = 64 * 1024;

/** The queue, subscription or outbox that a backlog serves. */
export interface BacklogOwner {
  readonly kind: "queue" | "subscription" | "outbox";
  /** For logs and reports. */
  readonly label: string;
  readonly policy: DestinationPolicy;
  /** Its messages are about to be taken out, so they stay in memory as if it had a consumer. */
  readonly isBrief?: boolean;
  /** The message as this backlog's consumers should see it. */
  localize(message: Message): Message;
  /** Why a waiting entry should not be delivered after all, if there is a reason. */
  screen(entry: Entry): DropReason | undefined;
  /** Called when dispatch has done what it can and messages still wait. */
  onLeftWaiting(): void;
  /** Writes its record, with `Backlog.record` in it, if the backlog is durable. */
  save(): void;
}

/** A backlog's part of its owner's record. */
export interface BacklogRecord {
  /** It has stored a message with an expiration. */
  readonly mayExpire: boolean;
  /** By an operator. */
  readonly paused?: true;
}

/** Whatever waits. An entry is waiting in a lane, or taken; a taken one is put back, or finished for a counted reason. */
export class Backlog {
  readonly broker: Broker;
  readonly owner: BacklogOwner;
  readonly number: number;
  readonly counters = new Counters();
  readonly dispatcher = new Dispatcher(this);
  readonly sentMark = new SentMark(this);
  /** Highest priority first. */
  lanes: Lane[] = [];
  /** Its persistent messages go to the store. */
  durable: boolean;
  mayExpire = false;
  destroyed = false;
  awaitsUnpinning = false;

  waitingCount = 0;
  /** With a consumer, in a transaction, or backing off before a retry. */
  takenCount = 0;
  /** Those of them that are backing off, which a browser still sees. */
  backingOff: Set<Entry> | undefined;
  /** Of everything waiting or taken. */
  bytes = 0;
  storedBytes = 0;
  spilledBytes = 0;
  windowBytes = 0;

  #lastSequence = 0;
  #replay: Replay | undefined;
  #endOperatorsPause: (() => void) | undefined;

  constructor(broker: Broker, owner: BacklogOwner, number: number, durable: boolean) {
    this.broker = broker;
    this.owner = owner;
    this.number = number;
    this.durable = durable;
    broker.backlogs.set(number, this);
  }

  get windowLimit(): number {
    return this.owner.policy.memoryLimit ?? DEFAULT_WINDOW_BYTES;
  }

  get record(): BacklogRecord {
    return { mayExpire: this.mayExpire, paused: this.#endOperatorsPause && true };
  }

  /** Takes up what the store holds, all of it left on disk. */
  restore(recovered: Recovered, { mayExpire, paused }: BacklogRecord): void {
    this.mayExpire = mayExpire;
    if (paused) this.#endOperatorsPause = this.dispatcher.pause();
    for (let priority = 0; priority <= MAX_PRIORITY; priority++) {
      const summary = recovered.lanes.get(laneId(this.number, priority));
      if (summary === undefined) continue;
      this.#lane(priority).overflow.restore(summary, mayExpire);
      this.#countArrivals(summary.count, summary.bytes);
      this.storedBytes += summary.bytes;
      this.#lastSequence = Math.max(this.#lastSequence, summary.lastSequence);
    }
    this.sentMark.restore(Number(recovered.records("sent").get(String(this.number)) ?? 0), this.#lastSequence);
  }

  setPaused(paused: boolean): void {
    this.#endOperatorsPause?.();
    this.#endOperatorsPause = paused ? this.dispatcher.pause() : undefined;
    this.owner.save();
  }

  stores(message: Message, qos: Qos): boolean {
    return this.durable && qos > 0 && message.persistent;
  }

  /** Whether a message that is not stored would go to the spill area. */
  wouldSpill(message: Message): boolean {
    return !this.#hasRoomInMemory(this.#laneFor(message), false);
  }

  /**
   * Adds a message that may not be delivered before `readyAt` is durable, and returns the same for its further copies:
   * once one copy is stored, no other may be seen before the store has it.
   */
  add(message: Message, qos: Qos, readyAt: BatchNumber, history: EntryState = 0): BatchNumber {
    // Two routes, such as a list and a virtual topic, may lead to one backlog.
    if (message.sequence === this.#lastSequence) return readyAt;
    this.#lastSequence = message.sequence;
    if (message.expiration !== 0 && message.hasExpired(this.broker.clock.now())) {
      this.#expireOnArrival(message, qos);
      return readyAt;
    }
    const stored = this.stores(message, qos);
    const isPlain = !stored && readyAt === 0 && history === 0;
    if (isPlain && this.waitingCount === 0 && this.dispatcher.passStraightOn(message, qos)) return 0;

    const lane = this.#laneFor(message);
    const state = qos | history;
    const ready = stored ? this.broker.store.place(message, lane.id, state) : readyAt;
    if (stored) this.storedBytes += message.size;
    if (stored && this.broker.hooks.stored.isWatched) this.broker.hooks.stored.emit(message, this, ready);
    if (message.expiration !== 0) this.#expectExpiry(stored);
    this.#countArrivals(1, message.size);

    if (this.#hasRoomInMemory(lane, stored)) {
      if (this.dispatcher.consumerCount > 0) this.broker.unpinner.visitSoon(this);
      else message.unpin();
      if (stored) lane.paged?.keepInMemory(message.sequence);
      lane.insert(new Entry(lane, this.owner.localize(message), state, stored, ready));
    } else {
      this.dispatcher.beforePaging(lane, message, history);
      lane.overflow.add(message, state, stored, ready);
      this.sentMark.stopBefore(message.sequence);
    }
    this.wake();
    return ready;
  }

  get replayCount(): number {
    return this.#replay?.count ?? 0;
  }

  replay(messages: readonly Message[], maxQos: Qos, marking: ReplayMarking): void {
    if (messages.length === 0) return;
    this.#replay ??= new Replay(this);
    this.#replay.add(messages, maxQos, marking);
    this.wake();
  }

  addReplayed(message: Message, qos: Qos): Entry {
    const lane = this.#laneFor(message);
    // What is replayed may itself still be on its way to the store.
    const entry = new Entry(lane, message, qos, false, message.persistent ? this.broker.catchUp.lastBatch : 0);
    this.#countArrivals(1, message.size);
    lane.insert(entry);
    this.dispatcher.reconsider(entry);
    return entry;
  }

  /** Notes that an entry was removed from its lane's window or overflow. */
  take(entry: Entry): Entry {
    this.waitingCount--;
    this.#countTaken(1);
    entry.isTaken = true;
    if (entry === this.#replay?.current) this.#replay.advance();
    return entry;
  }

  putBack(entry: Entry): void {
    if (this.destroyed) {
      this.drop(entry, "deleted");
      return;
    }
    this.#countTaken(-1);
    entry.isTaken = false;
    this.waitingCount++;
    entry.lane.insert(entry);
    this.dispatcher.reconsider(entry);
    this.wake();
  }

  /** Stores a change to the entry's flag or failure count. */
  save(entry: Entry): void {
    if (!entry.stored || this.destroyed) return;
    this.broker.store.write({
      kind: "update",
      backlog: entry.lane.id,
      sequence: entry.message.sequence,
      state: entry.state,
    });
  }

  consume(entry: Entry): void {
    this.#finish(entry);
    this.countConsumed(entry.message);
  }

  countConsumed(message: Message): void {
    this.counters.consumed++;
    this.broker.totals.consumed++;
    if (this.broker.hooks.consumed.isWatched) this.broker.hooks.consumed.emit(message, this);
  }

  finishAsDeadLetter(entry: Entry): void {
    this.#finish(entry);
    this.counters.deadLettered++;
    this.broker.totals.deadLettered++;
  }

  drop(entry: Entry, reason: DropReason): void {
    this.#finish(entry);
    this.#countDropped(reason, 1);
    this.broker.hooks.dropped.emit(entry.message, reason, this);
  }

  /** Counts a message that was meant for this backlog and never entered it. */
  turnAway(message: Message, reason: DropReason): void {
    this.#countEnqueued(1);
    this.#countDropped(reason, 1);
    this.broker.hooks.dropped.emit(message, reason, this);
  }

  countPassedOn(message: Message): void {
    this.#countEnqueued(1);
    this.countConsumed(message);
  }

  wake(): void {
    this.dispatcher.wake();
  }

  addToWindow(bytes: number): void {
    this.windowBytes += bytes;
    this.broker.usage.windowBytes += bytes;
  }

  /** Whether to read ahead, before a consumer runs dry. */
  get wantsNextPage(): boolean {
    return this.windowBytes < this.windowLimit / 4 && !this.broker.usage.isShortOfMemory;
  }

  /** The last consumer has left. What the store holds need not stay in memory until the next one comes. */
  rest(): void {
    if (this.takenCount > 0 || this.destroyed) return;
    this.sentMark.lower();
    if (!this.broker.usage.isHalfFull || this.#neverPages) return;
    for (const lane of this.lanes) {
      const canEvict = lane.window.length > 0 && lane.window.toArray().every((entry) => entry.stored);
      if (canEvict && !lane.overflow.isReading) lane.overflow.evict(lane.removeWhere(() => true));
    }
  }

  destroy(): void {
    this.destroyed = true;
    this.#replay = undefined;
    this.#countDropped("deleted", this.waitingCount);
    this.waitingCount = 0;
    for (const lane of this.lanes) {
      lane.removeWhere(() => true);
      lane.paged?.clear();
      if (this.storedBytes > 0) this.broker.store.write({ kind: "drop", backlog: lane.id });
    }
    this.sentMark.clear();
    this.broker.backlogs.delete(this.number);
    this.broker.flow.onSpaceFreed();
  }

  get #neverPages(): boolean {
    return this.owner.policy.vmQueueCursor && this.owner.kind === "queue";
  }

  #hasRoomInMemory(lane: Lane, stored: boolean): boolean {
    if (this.#neverPages) return true;
    if (lane.paged?.isCatchingUp === false) return false;
    const { usage } = this.broker;
    if (this.dispatcher.consumerCount === 0 && !this.owner.isBrief) {
      const limit = Math.min(this.windowLimit, WINDOW_BYTES_WITHOUT_CONSUMERS);
      return !stored && this.windowBytes < limit && !usage.isHalfFull;
    }
    if (this.windowBytes >= this.windowLimit) return false;
    return this.windowBytes < MINIMUM_WINDOW_BYTES || !usage.isShortOfMemory;
  }

  #laneFor(message: Message): Lane {
    return this.#lane(this.owner.policy.prioritizedMessages ? message.priority : DEFAULT_PRIORITY);
  }

  #lane(priority: number): Lane {
    for (const lane of this.lanes) {
      if (lane.priority === priority) return lane;
    }
    const lane = new Lane(this, priority);
    this.lanes = [...this.lanes, lane].sort((first, second) => second.priority - first.priority);
    return lane;
  }

  #expireOnArrival(message: Message, qos: Qos): void {
    const entry = new Entry(this.#laneFor(message), this.owner.localize(message), qos, false, 0);
    this.#countArrivals(1, message.size);
    this.broker.deadLetters.dispose(this.take(entry), "expired");
  }

  #expectExpiry(stored: boolean): void {
    this.broker.expiry.watch(this);
    if (stored && !this.mayExpire) {
      this.mayExpire = true;
      this.owner.save();
    }
  }

  #finish(entry: Entry): void {
    const { sequence, size } = entry.message;
    this.#countTaken(-1);
    this.bytes -= size;
    if (entry.stored && !this.destroyed) {
      this.storedBytes -= size;
      const batch = this.broker.store.write({ kind: "remove", backlog: entry.lane.id, sequence });
      entry.lane.paged?.forget(sequence, batch);
    }
    this.broker.flow.onSpaceFreed();
  }

  #countTaken(change: 1 | -1): void {
    this.takenCount += change;
    this.broker.takenCount += change;
  }

  #countArrivals(count: number, bytes: number): void {
    this.#countEnqueued(count);
    this.waitingCount += count;
    this.bytes += bytes;
  }

  #countEnqueued(count: number): void {
    this.counters.enqueued += count;
    this.broker.totals.enqueued += count;
  }

  #countDropped(reason: DropReason, count: number): void {
    this.counters.addDropped(reason, count);
    this.broker.totals.addDropped(reason, count);
  }
}
