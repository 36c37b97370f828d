import {
  type Clock,
  DEFAULT_PRIORITY,
  type Destination,
  type DropReason,
  type Message,
  type Qos,
} from "@ferrymq/commands";
import type { EntryState } from "@ferrymq/store/contract";
import { assert } from "../kernel/assert.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Jobs } from "../kernel/jobs.ts";
import { laneId, REPLAY_LANE } from "../kernel/layout.ts";
import type { MemoryBudget } from "../kernel/memory-budget.ts";
import type { Recovered } from "../kernel/records.ts";
import type { Turns } from "../kernel/turns.ts";
import type { UnitOfWork } from "../kernel/unit-of-work.ts";
import { Counters } from "./counters.ts";
import { type DispatchedBacklog, Dispatcher } from "./dispatcher.ts";
import { Entry, type Taker } from "./entry.ts";
import type { EventsOf } from "./events.ts";
import { type Eviction, Lane } from "./lane.ts";
import { type LaneBacklog, PAGE_COUNT } from "./overflow.ts";
import type { BacklogOwner, BacklogRecord } from "./owner.ts";
import type { Pager } from "./pager.ts";
import type { Receiver } from "./receiver.ts";
import { type Replay, type ReplayBacklog, Replays } from "./replays.ts";
import { SentMark } from "./sent-mark.ts";
import { hasRoomInWindow, neverPages, windowLimitOf } from "./window-limits.ts";

/** Each replay reads its own copy of a message. Above this size, those that hold it at one time share the first. */
const WORTH_SHARING_BYTES = 2048;
const ORPHANS_DROPPED_AT_ONCE = 64;
const NO_LANES: readonly Lane[] = [];

export type BacklogEvents = EventsOf<Backlog>;

export interface BackOff {
  /** As a date. */
  readonly until: number;
  /** Ends the wait, and leaves the entry taken. */
  end(): void;
}

/** What all backlogs share. */
export interface BacklogParts {
  readonly clock: Clock;
  readonly turns: Turns;
  readonly jobs: Jobs;
  readonly work: UnitOfWork;
  readonly memory: MemoryBudget;
  readonly store: GroupCommit;
  readonly pager: Pager;
  readonly events: BacklogEvents;
  readonly registry: {
    readonly totals: Counters;
    /** The backlog has brought messages into memory. */
    noteResident(backlog: Backlog): void;
    noteReplaying(backlog: Backlog, isReplaying: boolean): void;
    remove(backlog: Backlog): void;
  };
}

/** Whatever waits. An entry is waiting in a lane, or taken; a taken one is put back, or finished for a counted reason. */
export class Backlog implements DispatchedBacklog, LaneBacklog, ReplayBacklog {
  readonly parts: BacklogParts;
  readonly owner: BacklogOwner;
  readonly number: number;
  readonly counters: Counters;
  readonly sentMark: SentMark;
  readonly dispatcher: Dispatcher = new Dispatcher(this);
  /** In the order in which they are served. */
  lanes = NO_LANES;
  replays: Replays | undefined;
  /** Taken entries that wait for a retry, which a browser still sees. */
  backingOff: Map<Entry, BackOff> | undefined;
  /** Its persistent messages go to the store. */
  durable: boolean;
  isDestroyed = false;
  /** It had stored messages at the start, so it does not know what was taken from it before. */
  hasBeenRestored = false;
  /** No later message has been consumed or dead-lettered since the start, leaving aside replayed ones. */
  highestConsumed = 0;
  /** It is on the registry's list of backlogs that have lately brought messages into memory. */
  isNoted = false;
  /** No stored message expires before this. It is in the backlog's record, so that a start need not read them all. */
  expiresFrom = Infinity;

  /** Of everything waiting or taken. */
  bytes = 0;
  storedBytes = 0;
  replayedBytes = 0;
  spilledBytes = 0;
  windowBytes = 0;

  #lastSequence = 0;
  #endOperatorsPause: (() => void) | undefined;

  constructor(parts: BacklogParts, owner: BacklogOwner, number: number, durable: boolean) {
    this.parts = parts;
    this.owner = owner;
    this.number = number;
    this.durable = durable;
    this.counters = new Counters(parts.registry.totals);
    this.sentMark = new SentMark(parts.store, number);
  }

  get windowLimit(): number {
    return windowLimitOf(this.owner);
  }

  get hasWaiting(): boolean {
    return this.counters.waiting > 0 || this.replays?.current !== undefined;
  }

  get hasReplayedWaiting(): boolean {
    return this.lanes[0]?.number === REPLAY_LANE && !this.lanes[0].isEmpty;
  }

  get isEmpty(): boolean {
    return !this.hasWaiting && this.counters.inFlight === 0;
  }

  get isPausedByOperator(): boolean {
    return this.#endOperatorsPause !== undefined;
  }

  get record(): BacklogRecord {
    const mayExpire = this.expiresFrom !== Infinity;
    return {
      mayExpire,
      expiresFrom: mayExpire ? this.expiresFrom : undefined,
      paused: this.#endOperatorsPause && true,
      highestConsumed: this.#hasPassedSome ? this.highestConsumed : undefined,
    };
  }

  /** A subscription has consumed a message that is newer than one which waits, as a rewind must know. */
  get #hasPassedSome(): boolean {
    const isPassed = ({ number, paged, window }: Lane): boolean => {
      const first = Math.min(window.at(0)?.message.sequence ?? Infinity, (paged?.frontier ?? Infinity) + 1);
      return number !== REPLAY_LANE && first < this.highestConsumed;
    };
    return this.owner.kind === "subscription" && this.lanes.some(isPassed);
  }

  /** Takes up what the store holds, all of it left on disk. */
  restore(recovered: Recovered, { mayExpire, expiresFrom = 0, highestConsumed = 0, paused }: BacklogRecord): void {
    this.highestConsumed = highestConsumed;
    if (mayExpire) this.expiresFrom = expiresFrom;
    if (paused) this.#endOperatorsPause = this.dispatcher.pause();
    for (let number = 0; number <= REPLAY_LANE; number++) {
      const summary = recovered.lanes.get(laneId(this.number, number));
      if (summary === undefined) continue;
      this.#lane(number).overflow.restore(summary, this.expiresFrom);
      this.hasBeenRestored = true;
      this.counters.countArrivals(summary.count);
      this.bytes += summary.bytes;
      this.storedBytes += summary.bytes;
      if (number === REPLAY_LANE) this.replayedBytes = summary.bytes;
      this.#lastSequence = Math.max(this.#lastSequence, summary.lastSequence);
    }
    this.sentMark.restore(recovered, this.#lastSequence);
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
    return !this.#hasRoomInMemory(this.#laneFor(message), message, false);
  }

  /** `history` is the state that a message brings from another broker's backlog. */
  add(message: Message, qos: Qos, history: EntryState = 0): void {
    // Two routes, such as a list and a virtual topic, may lead to one backlog.
    if (message.sequence === this.#lastSequence) return;
    this.owner.meter?.sizes.add(message.size);
    const hasExpired = message.expiration !== 0 && message.hasExpired(this.parts.clock.now());
    if (this.parts.work.isTransient && history === 0 && !hasExpired && this.passOn(message, qos)) return;
    this.#lastSequence = message.sequence;
    if (hasExpired) this.#expireOnArrival(message, qos);
    else this.#enqueue(message, qos, history);
  }

  /** Adds a message that is taken already. */
  addTaken(message: Message, qos: Qos, history: EntryState): Entry {
    const stored = this.stores(message, qos);
    const lane = this.#laneFor(message);
    this.#lastSequence = message.sequence;
    this.#admit(lane, message, qos | history, stored);
    this.#keepInMemory(
      lane,
      new Entry(this, lane.number, message, this.owner.localize(message), qos | history, stored),
    );
    return this.take(lane, lane.removeAt(lane.indexAfter(message.sequence - 1)));
  }

  /** Delivers a transient message on the spot, if it needs no entry. Returns false if it must be added instead. */
  passOn(message: Message, qos: Qos): boolean {
    if (message.sequence === this.#lastSequence || this.hasWaiting) return false;
    const receiver = this.dispatcher.directReceiverOf(message, qos);
    if (receiver === undefined) return false;
    this.#lastSequence = message.sequence;
    this.highestConsumed = message.sequence;
    this.#deliverAtOnce(receiver, message, qos);
    return true;
  }

  startReplay(replay: Replay, isRestored = false): void {
    // One that a start takes up reads nothing until its client is back.
    const isNext = !this.hasWaiting && !isRestored;
    this.replays ??= new Replays(this);
    this.replays.add(replay);
    this.parts.registry.noteReplaying(this, true);
    if (isNext) this.replays.feed();
    this.wake();
  }

  onReplaysOver(): void {
    this.parts.registry.noteReplaying(this, false);
  }

  addReplayed(read: Message, replay: Replay): boolean {
    const qos = Math.min(read.qos, replay.maxQos) as Qos;
    // Nothing waits ahead of it, and nothing has to be stored or marked.
    const isPlain = replay.follows === 0 && replay.savePosition === undefined && !replay.isMarked;
    const receiver = isPlain && !this.hasReplayedWaiting ? this.dispatcher.directReceiverOf(read, qos) : undefined;
    if (receiver !== undefined) {
      this.#deliverAtOnce(receiver, replay.copyOf(read), qos);
      return false;
    }
    const original = read.size > WORTH_SHARING_BYTES ? this.parts.memory.share(read) : read;
    const message = replay.copyOf(original);
    const stored = replay.savePosition !== undefined && (replay.storesAll || this.stores(message, qos));
    const lane = this.#lane(REPLAY_LANE);
    const entry = new Entry(this, REPLAY_LANE, original, message, qos, stored);
    entry.replayed = replay.isMarked;
    this.replayedBytes += message.size;
    this.#admit(lane, message, qos, stored);
    this.#keepInMemory(lane, entry);
    return true;
  }

  /** Drops a few that only a member who has left could read, and that would hold up all the rest. Returns whether it did. */
  dropOrphansOf(replay: Replay): boolean {
    const lane = this.#lane(REPLAY_LANE);
    let count = 0;
    for (; count < ORPHANS_DROPPED_AT_ONCE; count++) {
      const message = lane.window.at(0)?.message;
      if (message === undefined || !replay.isOrphan?.(message)) break;
      this.parts.events.replayedOrphan.emit(message, this);
      this.drop(this.take(lane, lane.removeAt(0)), "undeliverable");
    }
    return count > 0;
  }

  /** Notes that an entry was removed from its lane's window or overflow. */
  take(lane: Lane, entry: Entry): Entry {
    assert(entry.status === "waiting", "only a waiting entry is taken");
    entry.status = "taken";
    if (entry.message.sequence > lane.highestTaken) lane.highestTaken = entry.message.sequence;
    this.counters.countTaken(1);
    return entry;
  }

  putBack(entry: Entry): void {
    if (this.isDestroyed) {
      this.drop(entry, "deleted");
      return;
    }
    assert(entry.status === "taken", "only a taken entry is put back");
    const lane = this.#lane(entry.lane);
    entry.status = "waiting";
    this.counters.countTaken(-1);
    lane.insert(entry);
    this.dispatcher.rewindTo(lane, entry, "window");
    this.wake();
  }

  putBackAfter(entry: Entry, delayMs: number, pauses: boolean, onOver: () => void): void {
    const resume = pauses ? this.dispatcher.pause() : undefined;
    const end = (): void => {
      timer.cancel();
      this.backingOff?.delete(entry);
      resume?.();
      onOver();
    };
    const timer = this.parts.jobs.after(delayMs, () => {
      this.putBack(entry);
      end();
    });
    entry.unpin();
    this.backingOff ??= new Map();
    this.backingOff.set(entry, { until: this.parts.clock.now() + delayMs, end });
  }

  flag(entry: Entry): void {
    entry.redelivered = true;
    if (!entry.stored || this.isDestroyed) return;
    const { laneId, message, state } = entry;
    this.parts.store.write({ kind: "update", backlog: laneId, sequence: message.sequence, state });
  }

  consume(entry: Entry, by: Taker = "client"): void {
    const { consumed } = this.parts.events;
    this.#finish(entry, true);
    this.#noteConsumed(entry);
    this.counters.countConsumed();
    if (by === "link") this.counters.countForwarded();
    if (consumed.isWatched) consumed.emit(entry.message, this, by);
  }

  /** The caller puts the message where it is to go. */
  moveOut(entry: Entry, to: Destination): void {
    this.#finish(entry);
    this.counters.countMoved();
    this.parts.events.moved.emit(entry.message, to);
  }

  deadLetter(entry: Entry, cause: string): void {
    this.#noteConsumed(entry);
    if (this.parts.events.deadLetters?.takeFailed(entry, cause)) this.#finishAsDeadLetter(entry);
    else this.drop(entry, "discarded");
  }

  drop(entry: Entry, reason: DropReason): void {
    const { events } = this.parts;
    if (reason === "expired") {
      this.counters.countExpired();
      events.expired.emit(entry.message, this);
    }
    if (reason === "expired" && events.deadLetters?.takeExpired(entry)) {
      this.#finishAsDeadLetter(entry);
      return;
    }
    this.#finish(entry);
    this.counters.countDropped(reason, 1);
    events.dropped.emit(entry.message, reason, this);
  }

  /** Counts a message that was meant for this backlog and never entered it. */
  turnAway(message: Message, reason: DropReason): void {
    this.counters.countTurnedAway(reason);
    this.parts.events.dropped.emit(message, reason, this);
  }

  wake(): void {
    this.dispatcher.wake();
  }

  addToWindow(bytes: number): void {
    this.windowBytes += bytes;
    if (bytes > 0 && !this.isNoted) this.parts.registry.noteResident(this);
  }

  mayHaveBeenSent(sequence: number): boolean {
    return this.sentMark.mayHaveBeenSent(sequence);
  }

  onPageRead(): void {
    this.wake();
  }

  afterDispatch(hasDelivered: boolean): void {
    const { events, memory } = this.parts;
    if (this.counters.waiting > 0 && this.dispatcher.receiverCount > 0) {
      if (this.owner.policy.pendingMessageLimit !== undefined) events.leftWaiting.emit(this);
      // Reading ahead keeps a consumer that is taking messages from running dry.
      if (hasDelivered && this.windowBytes < this.windowLimit / 4 && !memory.isHalfFull) {
        for (const lane of this.lanes) if (lane.paged !== undefined && lane.window.length < 2 * PAGE_COUNT) lane.load();
      }
    }
    if (events.dispatched.isWatched) events.dispatched.emit();
  }

  /** A receiver has left. If it was the last, what the store holds need not stay in memory until the next one comes. */
  rest(): void {
    if (this.dispatcher.receiverCount > 0 || this.isDestroyed) return;
    this.replays?.suspend();
    if (this.counters.inFlight > 0) return;
    this.sentMark.lower();
    if (this.#hasPassedSome) this.owner.save();
    if (this.parts.memory.isHalfFull) this.evict("what-is-stored");
  }

  /** Gives up the memory of waiting messages. */
  evict(which: Eviction, lanes = this.lanes): void {
    if (neverPages(this.owner)) return;
    for (const lane of lanes) {
      // A read must not find again an entry that is in flight.
      const first = lane.evictAfter(this.counters.inFlight === 0 ? 0 : lane.highestTaken, which);
      if (first !== undefined) this.dispatcher.rewindTo(lane, first, "disk");
    }
  }

  destroy(): void {
    const { events, memory, registry, store } = this.parts;
    const { waiting } = this.counters;
    this.isDestroyed = true;
    this.replays?.cancelAll();
    this.counters.countTaken(waiting);
    this.counters.countDropped("deleted", waiting);
    for (const lane of this.lanes) {
      for (const entry of lane.window.drain()) memory.release(entry.original);
      lane.paged?.clear();
      if (this.storedBytes > 0) store.write({ kind: "drop", backlog: lane.id });
    }
    this.windowBytes = 0;
    this.sentMark.clear();
    registry.remove(this);
    events.spaceFreed.emit();
  }

  #deliverAtOnce(receiver: Receiver, message: Message, qos: Qos): void {
    const { consumed } = this.parts.events;
    this.counters.countPassedOn();
    if (consumed.isWatched) consumed.emit(message, this, "client");
    receiver.deliverAtOnce(this.owner.localize(message), qos);
  }

  #enqueue(message: Message, qos: Qos, history: EntryState): void {
    const { work } = this.parts;
    const stored = this.stores(message, qos);
    const state = qos | history;
    const lane = this.#laneFor(message);
    const staysInMemory = this.#hasRoomInMemory(lane, message, stored);
    this.#admit(lane, message, state, stored);
    if (staysInMemory) {
      if (this.dispatcher.receiverCount === 0) message.unpin();
      this.#keepInMemory(lane, new Entry(this, lane.number, message, this.owner.localize(message), state, stored));
    } else {
      // A selector may ask about failures, so a message that has some is judged when it is read.
      if (history === 0) this.dispatcher.beforePaging(lane, message);
      lane.overflow.add(message, state, stored);
      work.hold(lane.overflow);
      this.sentMark.stopBefore(message.sequence);
    }
    this.dispatcher.wakeForArrival(work.isBulk, stored);
  }

  #admit(lane: Lane, message: Message, state: EntryState, stored: boolean): void {
    const { events, store } = this.parts;
    const { expiration, size } = message;
    this.counters.countArrivals(1);
    this.bytes += size;
    if (expiration !== 0) events.expiring.emit(this);
    if (!stored) return;
    const batch = store.place(message, lane.id, state);
    this.storedBytes += size;
    if (events.stored.isWatched) events.stored.emit(message, this, batch);
    if (expiration === 0 || expiration >= this.expiresFrom) return;
    this.expiresFrom = expiration;
    this.owner.save();
  }

  #keepInMemory(lane: Lane, entry: Entry): void {
    this.parts.memory.hold(entry.original);
    this.parts.work.hold(entry);
    if (entry.stored) lane.paged?.keepInMemory(entry.message.sequence);
    lane.insert(entry);
  }

  #hasRoomInMemory(lane: Lane, message: Message, stored: boolean): boolean {
    return neverPages(this.owner) || (lane.isCaughtUp && hasRoomInWindow(this, message, stored));
  }

  #laneFor(message: Message): Lane {
    const isOrdinary = message.priority === DEFAULT_PRIORITY || !this.owner.policyFor(message).prioritizedMessages;
    return this.#lane(isOrdinary ? DEFAULT_PRIORITY : message.priority);
  }

  #lane(number: number): Lane {
    for (const lane of this.lanes) {
      if (lane.number === number) return lane;
    }
    const lane = new Lane(this, number);
    this.lanes = this.lanes.concat(lane).sort((first, second) => second.number - first.number);
    return lane;
  }

  #expireOnArrival(message: Message, qos: Qos): void {
    const lane = this.#laneFor(message);
    const entry = new Entry(this, lane.number, message, this.owner.localize(message), qos, false);
    this.counters.countArrivals(1);
    this.counters.countTaken(1);
    this.bytes += message.size;
    this.parts.memory.hold(message);
    entry.status = "taken";
    this.drop(entry, "expired");
  }

  #noteConsumed({ lane, message }: Entry): void {
    if (lane !== REPLAY_LANE && message.sequence > this.highestConsumed) this.highestConsumed = message.sequence;
  }

  #finishAsDeadLetter(entry: Entry): void {
    this.#finish(entry);
    this.counters.countDeadLettered();
  }

  #finish(entry: Entry, isConsumed = false): void {
    const { events, memory, store, work } = this.parts;
    const { sequence, size } = entry.message;
    assert(entry.status === "taken", "only a taken entry is finished, and only once");
    entry.status = "finished";
    work.hasChangedState = true;
    this.bytes -= size;
    if (entry.lane === REPLAY_LANE) this.replayedBytes -= size;
    memory.release(entry.original);
    if (entry.stored && !this.isDestroyed) {
      const lane = this.#lane(entry.lane);
      const batch = store.write({ kind: "remove", backlog: lane.id, sequence });
      this.storedBytes -= size;
      lane.paged?.forget(sequence, batch);
    }
    if (events.finished.isWatched) events.finished.emit(entry.message, this, isConsumed);
    if (events.spaceFreed.isWatched) events.spaceFreed.emit();
  }
}
