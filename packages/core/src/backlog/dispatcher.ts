import type { Clock, Message, Qos } from "@ferrymq/commands";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Jobs } from "../kernel/jobs.ts";
import { REPLAY_LANE } from "../kernel/layout.ts";
import type { MemoryBudget } from "../kernel/memory-budget.ts";
import type { Task, Turns } from "../kernel/turns.ts";
import type { BatchNumber } from "../kernel/unit-of-work.ts";
import { Attachment, type AttachmentHost, type Position } from "./attachment.ts";
import { ConsumerRing, type Tier } from "./consumer-ring.ts";
import type { Counters } from "./counters.ts";
import { type Entry, type EntryBacklog, MAX_ISOLATION_MS } from "./entry.ts";
import type { Lane } from "./lane.ts";
import { leastLoaded, MessageGroups } from "./message-groups.ts";
import type { Overflow } from "./overflow.ts";
import { Positions } from "./positions.ts";
import type { Receiver } from "./receiver.ts";
import type { Replay, Replays } from "./replays.ts";
import type { SentMark } from "./sent-mark.ts";

/** With more receivers than this, it is worth finding out whether any of them could be served before asking each. */
const FEW_RECEIVERS = 8;
/** About what a delivery to one more connection costs, with its write to the socket. */
const BULK_DELIVERY_STEPS = 16;
const DELIVERY_STEPS = 2;
/** Few, since one that is translated, or comes before V8 has compiled its code, takes ten times as long as usual. */
const DELIVERIES_AT_ONCE = 128;
/** A replay goes on past so many messages that only some of its receivers may read. */
const MAX_REPLAYED_PASSED_OVER = 4096;

/** What came of looking in one lane for one receiver. */
type Look = "delivered" | "nothing" | "must-wait";

/** A backlog, as its dispatcher sees it. */
export interface DispatchedBacklog extends EntryBacklog {
  readonly parts: {
    readonly clock: Clock;
    readonly turns: Turns;
    readonly jobs: Jobs;
    readonly store: GroupCommit;
    readonly memory: MemoryBudget;
  };
  readonly counters: Counters;
  readonly lanes: readonly Lane[];
  readonly sentMark: SentMark;
  readonly replays: Replays | undefined;
  /** In a lane, or still to be replayed. */
  readonly hasWaiting: boolean;
  readonly hasReplayedWaiting: boolean;
  take(lane: Lane, entry: Entry): Entry;
  dropOrphansOf(replay: Replay): boolean;
  afterDispatch(hasDelivered: boolean): void;
}

/** Hands a backlog's messages to its receivers. */
export class Dispatcher implements Task, AttachmentHost {
  readonly backlog: DispatchedBacklog;
  readonly ring = new ConsumerRing();
  /** Made when the first message with a group comes to be dispatched. */
  groups: MessageGroups | undefined;
  inLineCount = 0;
  #positions: Positions | undefined;
  #awaitingIsolation: Entry | undefined;
  #pauses = 0;
  #round = 0;
  /** The last round that ended without asking every receiver. */
  #roundCutShort = -1;
  /** Deliveries and drops since dispatch last started. */
  #takenCount = 0;
  #isScheduled = false;
  #isBulk = false;
  #awaitedBatch: BatchNumber = 0;

  constructor(backlog: DispatchedBacklog) {
    this.backlog = backlog;
  }

  get receiverCount(): number {
    return this.ring.size;
  }

  get receivers(): Receiver[] {
    return this.ring.members.map(({ receiver }) => receiver);
  }

  get isPaused(): boolean {
    return this.#pauses > 0;
  }

  /** No receiver can take what waits. */
  get isStalled(): boolean {
    return this.#pauses > 0 || (this.ring.exclusive?.isInLine ?? this.inLineCount === this.ring.size);
  }

  attach(receiver: Receiver, onDetached?: (attachment: Attachment) => void): Attachment {
    const attachment = new Attachment(this, receiver, onDetached);
    this.ring.add(attachment, this.backlog.owner.policy);
    receiver.sources.add(attachment);
    this.wake();
    return attachment;
  }

  detach(attachment: Attachment): void {
    this.ring.remove(attachment, this.backlog.owner.policy);
    this.#positions?.forget(attachment);
    if (this.groups?.releaseAll(attachment)) this.#positions?.forgetAll();
    this.wake();
  }

  /** Stops deliveries until the function that it returns is called. */
  pause(): () => void {
    this.#pauses++;
    return () => {
      this.#pauses--;
      this.wake();
    };
  }

  /** The lone receiver, if it keeps up and settles nothing, so that the message needs no entry. A topic's hot path. */
  directReceiverOf(message: Message, qos: Qos): Receiver | undefined {
    const receiver = this.ring.lone;
    if (receiver === undefined || this.#pauses > 0 || message.details.groupId !== undefined) return undefined;
    return receiver.takesAtOnce(message, qos) ? receiver : undefined;
  }

  /** A receiver that has seen all of the overflow, and does not want this new message, need not read it back. */
  beforePaging(lane: Lane, message: Message): void {
    if (this.#positions === undefined) return;
    for (const attachment of this.#positions.attachments) {
      const position = this.#positions.of(attachment, lane);
      const hasSeenAll = position.scanned >= (lane.paged?.last ?? 0);
      if (hasSeenAll && !this.#wants(attachment, this.backlog.owner.localize(message), 0)) {
        position.scanned = message.sequence;
      }
    }
  }

  /** The entry went back into its window, or back to disk, behind where some receivers had got to. */
  rewindTo(lane: Lane, { message }: Entry, where: "window" | "disk"): void {
    this.#positions?.rewind(lane, message.sequence, where);
  }

  /** One receiver, or any, may now want other messages than it did, and give up groups. */
  reconsider(attachment?: Attachment): void {
    if (attachment === undefined || this.groups !== undefined) this.#positions?.forgetAll();
    else this.#positions?.forget(attachment);
    this.wake();
  }

  hasNothingFor(attachment: Attachment): boolean {
    if (!this.backlog.hasWaiting) return true;
    if (this.#isScheduled) return false;
    if (this.#roundCutShort === this.#round && this.#isDue) this.#serve(attachment);
    return !attachment.isInLine && attachment.blockedInRound !== this.#round;
  }

  wake(): void {
    if (this.#isScheduled || this.ring.size === 0) return;
    this.#isScheduled = true;
    this.#isBulk = false;
    this.backlog.parts.turns.schedule(this);
  }

  /** A message that goes to thousands of backlogs is delivered over several slices. */
  wakeForArrival(isBulk: boolean, isStored: boolean): void {
    // It cannot go before a batch that dispatch is waiting for already.
    if (isStored && this.#awaitedBatch > this.backlog.parts.store.durable && this.#positions === undefined) return;
    // Each receiver resumes its own attachment when it has room again.
    if ((isStored || this.ring.size > FEW_RECEIVERS) && this.isStalled) return;
    if (isBulk) this.#wakeInLaterSlice();
    else this.wake();
  }

  run(): void {
    const { policy } = this.backlog.owner;
    if (this.#isBulk) this.backlog.parts.jobs.charge(BULK_DELIVERY_STEPS);
    this.#isScheduled = false;
    this.#takenCount = 0;
    this.#round++;
    for (const tier of this.#isDue ? this.ring.tiers(policy) : []) {
      if (this.#roundCutShort !== this.#round) this.#serveTier(tier, policy.strictOrderDispatch);
    }
    this.backlog.afterDispatch(this.#takenCount > 0);
  }

  /** The receiver has room again. The others have been offered all that waits, however many they are. */
  resume(attachment: Attachment): void {
    attachment.blockedInRound = -1;
    this.#takenCount = 0;
    if (!this.#isScheduled && this.#mayServe(attachment)) {
      while (this.backlog.hasWaiting && this.#serve(attachment)) {}
    }
    this.backlog.afterDispatch(this.#takenCount > 0);
  }

  get #isDue(): boolean {
    return this.backlog.hasWaiting && this.#pauses === 0 && !this.backlog.parts.store.isOutOfService;
  }

  /** Every lane is empty, or waits for a disk, whoever asks. */
  get #isNothingReady(): boolean {
    const { lanes, parts, replays } = this.backlog;
    const isWaitingForDisk = ({ isLoading, paged, window }: Lane): boolean => {
      if (paged !== undefined) return window.length === 0 && isLoading && this.#positions === undefined;
      return (window.at(0)?.readyAt ?? Infinity) > parts.store.durable;
    };
    return replays?.current === undefined && lanes.every(isWaitingForDisk);
  }

  /** Goes round the tier until each member in a row has taken nothing. */
  #serveTier(tier: Tier, fillOneFirst: boolean): void {
    const { members } = tier;
    let index = fillOneFirst ? 0 : tier.next;
    for (let misses = 0; misses < members.length && this.backlog.hasWaiting; ) {
      const following = (index + 1) % members.length;
      const attachment = members[index];
      if (this.#serve(attachment)) {
        misses = 0;
        tier.next = following;
        if (fillOneFirst) continue;
      } else if (members.length > FEW_RECEIVERS && attachment.blockedInRound === this.#round && this.#isNothingReady) {
        this.#cutRoundShort();
        return;
      } else {
        misses++;
      }
      index = following;
    }
  }

  #cutRoundShort(): void {
    this.#roundCutShort = this.#round;
    const heads = this.backlog.lanes.map(({ window }) => window.at(0)?.readyAt ?? Infinity);
    const soonest = Math.min(...heads);
    if (soonest !== Infinity) this.#wakeWhenDurable(soonest);
  }

  #serve(attachment: Attachment): boolean {
    const { lanes, replays } = this.backlog;
    if (!attachment.receiver.hasRoom) {
      attachment.receiver.awaitRoom(attachment);
      return false;
    }
    for (const lane of lanes) {
      const look = this.#lookIn(lane, attachment);
      if (look !== "nothing") return look === "delivered";
    }
    if (replays?.current === undefined) return false;
    // All that goes before the replay has gone. Once it has fed the backlog or ended, there may be more to serve.
    if (this.#makeRoomFor(replays.current) && replays.feed()) return true;
    attachment.blockedInRound = this.#round;
    return false;
  }

  /** Returns whether the replay may go on, past any of its messages that are waiting for other receivers. */
  #makeRoomFor(replay: Replay): boolean {
    const { backlog } = this;
    const { hasReplayedWaiting, lanes, parts } = backlog;
    if (!hasReplayedWaiting) return true;
    const hasRoom = this.receiverCount === 1 || !parts.memory.isHalfFull;
    return (hasRoom && lanes[0].window.length < MAX_REPLAYED_PASSED_OVER) || backlog.dropOrphansOf(replay);
  }

  #lookIn(lane: Lane, attachment: Attachment, upTo?: number): Look {
    const { backlog } = this;
    const position = this.#isFiltered(attachment) ? this.#positionOf(attachment, lane) : undefined;
    const { paged } = lane;
    const barrier = lane.number === REPLAY_LANE ? Infinity : (upTo ?? backlog.replays?.current?.follows ?? Infinity);
    // Beyond this, a message that the receiver wants may be on disk ahead of those in the window.
    const seenUpTo = paged === undefined ? Infinity : Math.max(paged.frontier, position?.scanned ?? 0);
    const hasSeenAll = paged === undefined || seenUpTo >= Math.min(paged.last, barrier);
    const lastEligible = hasSeenAll ? barrier : seenUpTo;

    let index = lane.indexAfter(position?.passed ?? 0);
    for (let entry = lane.window.at(index); entry !== undefined; entry = lane.window.at(index)) {
      if (entry.message.sequence > lastEligible) break;
      if (this.#takenCount >= DELIVERIES_AT_ONCE && this.#mustYield()) return "must-wait";
      const { dropReason } = entry;
      if (dropReason !== undefined) {
        this.#takenCount++;
        backlog.drop(backlog.take(lane, lane.removeAt(index)), dropReason);
      } else if (position !== undefined && !this.#wants(attachment, entry.message, entry.redeliveries)) {
        position.passed = entry.message.sequence;
        index++;
      } else {
        const earlier = lane.number === REPLAY_LANE ? this.#lookBeforeReplayed(entry, attachment) : "nothing";
        return earlier === "nothing" ? this.#offer(lane, index, attachment) : earlier;
      }
    }
    if (hasSeenAll) return "nothing";
    this.#readFor(attachment, lane, paged);
    attachment.blockedInRound = this.#round;
    return "must-wait";
  }

  /** What went before a replayed message, and has been put back with it, goes before it again. */
  #lookBeforeReplayed({ message }: Entry, attachment: Attachment): Look {
    for (const lane of this.backlog.lanes.slice(1)) {
      const look = this.#lookIn(lane, attachment, message.details.replayedAfter ?? 0);
      if (look !== "nothing") return look;
    }
    return "nothing";
  }

  #offer(lane: Lane, index: number, attachment: Attachment): Look {
    const { backlog } = this;
    const { receiver } = attachment;
    const entry = lane.window.at(index) as Entry;
    const { message } = entry;
    if (entry.stored) entry.readyAt = Math.max(entry.readyAt, backlog.sentMark.cover(message.sequence, backlog.lanes));
    if (entry.readyAt > backlog.parts.store.durable) {
      this.#wakeWhenDurable(entry.readyAt);
      attachment.blockedInRound = this.#round;
      return "must-wait";
    }
    if (!receiver.canTake(entry.qos) || (entry.mayBePoison && this.#waitsForIsolation(entry, receiver))) {
      receiver.awaitRoom(attachment);
      return "must-wait";
    }
    const isGrouped = message.details.groupId !== undefined && backlog.owner.kind === "queue";
    if (isGrouped && this.#serveLeastLoaded(attachment, message)) return "delivered";
    const isFirstOfGroup = isGrouped && this.#assignGroup(attachment, message);
    this.#takenCount++;
    backlog.counters.offered++;
    backlog.owner.meter?.noteDispatch(message, backlog.counters.offered, backlog.parts.clock);
    receiver.deliver(backlog.take(lane, lane.removeAt(index)), isFirstOfGroup);
    if (lane.number === REPLAY_LANE && lane.isEmpty) backlog.replays?.feedAhead();
    return "delivered";
  }

  /** Returns whether the message starts its group for this receiver. */
  #assignGroup(attachment: Attachment, message: Message): boolean {
    const { groupSequence = 0 } = message.details;
    this.groups ??= new MessageGroups();
    const isNew = this.groups.ownerOf(message) !== attachment;
    if (this.groups.assign(attachment, message) === "released-some") this.reconsider();
    return groupSequence === 1 || (isNew && groupSequence >= 0);
  }

  /** A new group goes to the receiver that has the fewest. That one is served in its own order, so nothing overtakes. */
  #serveLeastLoaded(attachment: Attachment, message: Message): boolean {
    if (this.groups === undefined || this.groups.ownerOf(message) !== undefined) return false;
    const { policy } = this.backlog.owner;
    if (policy.strictOrderDispatch) return false;
    const tiers = this.ring.tiers(policy);
    const tier = tiers.find(({ members }) => members[0].receiver.priority === attachment.receiver.priority) ?? tiers[0];
    const other = leastLoaded(attachment, tier.members, message);
    if (other === undefined) return false;
    const takenBefore = this.#takenCount;
    return this.#serve(other) || this.#takenCount !== takenBefore;
  }

  /** Each read is for a receiver with room, and when memory is short it brings no more than that has room for. */
  #readFor(attachment: Attachment, lane: Lane, paged: Overflow): void {
    const { receiver } = attachment;
    const position = this.#isFiltered(attachment) ? this.#positionOf(attachment, lane) : undefined;
    if (position === undefined ? lane.isLoading : position.isScanning) return;
    if (paged.spilledCount === 0 && !receiver.canTake(1)) {
      receiver.awaitRoom(attachment);
      return;
    }
    if (!receiver.mayRead) {
      receiver.awaitTurnToRead(attachment);
      return;
    }
    const endRead = this.#beginRead(attachment);
    if (position === undefined) {
      const { isCritical, isHalfFull } = this.backlog.parts.memory;
      lane.load(isHalfFull ? Math.max(isCritical ? 1 : receiver.room, 1) : undefined, endRead);
      return;
    }
    // A filtered receiver reads on from where it has got to, and brings into the window only what it wants.
    position.isScanning = true;
    paged.read(position.scanned, (entries, reached) => {
      position.isScanning = false;
      endRead();
      if (position !== attachment.positions?.get(lane)) return;
      position.scanned = Math.max(position.scanned, reached);
      for (const entry of entries) {
        if (this.#wants(attachment, entry.message, entry.redeliveries)) lane.insert(paged.take(entry));
      }
    });
  }

  #beginRead(attachment: Attachment): () => void {
    const { receiver } = attachment;
    const endRead = receiver.beginRead();
    const serveOne = (): void => void (this.#mayServe(attachment) && this.#serve(attachment));
    return () => {
      endRead();
      this.backlog.parts.turns.run(() => receiver.takeOneDespiteMemory(serveOne));
    };
  }

  #mayServe(attachment: Attachment): boolean {
    return attachment.isAttached && (this.ring.exclusive ?? attachment) === attachment && this.#isDue;
  }

  /** A long run of deliveries or drops gives way to other clients, and goes on in a later slice. */
  #mustYield(): boolean {
    const { jobs } = this.backlog.parts;
    if (!jobs.isSliceOver) jobs.charge(this.#takenCount * DELIVERY_STEPS);
    if (jobs.isSliceOver) this.#wakeInLaterSlice();
    else this.#takenCount = 1;
    return jobs.isSliceOver;
  }

  #isFiltered({ receiver }: Attachment): boolean {
    return this.groups !== undefined || receiver.isFiltered;
  }

  #wants(attachment: Attachment, message: Message, redeliveries: number): boolean {
    return attachment.receiver.wants(message, redeliveries) && (this.groups?.allows(attachment, message) ?? true);
  }

  #positionOf(attachment: Attachment, lane: Lane): Position {
    this.#positions ??= new Positions();
    return this.#positions.of(attachment, lane);
  }

  #waitsForIsolation(entry: Entry, receiver: Receiver): boolean {
    if (receiver.canIsolate) return false;
    if (this.#awaitingIsolation === entry) return true;
    this.#awaitingIsolation = entry;
    this.backlog.parts.jobs.after(MAX_ISOLATION_MS, () => {
      if (this.#awaitingIsolation === entry) this.#awaitingIsolation = undefined;
      entry.mayBePoison = false;
      this.wake();
    });
    return true;
  }

  #wakeInLaterSlice(): void {
    if (this.#isScheduled || this.ring.size === 0) return;
    this.#isScheduled = true;
    this.#isBulk = true;
    this.backlog.parts.jobs.later(this);
  }

  #wakeWhenDurable(batch: BatchNumber): void {
    if (this.#awaitedBatch === batch) return;
    this.#awaitedBatch = batch;
    this.backlog.parts.store.whenDurable(batch, this.#isBulk ? { run: () => this.#wakeInLaterSlice() } : this);
  }
}
