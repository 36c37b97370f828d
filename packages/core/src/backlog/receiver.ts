import { Fifo, type Message, type Qos } from "@ferrymq/commands";
import type { Jobs } from "../kernel/jobs.ts";
import type { Task, Turns } from "../kernel/turns.ts";
import type { DestinationPolicy } from "../settings.ts";
import type { Entry } from "./entry.ts";

/** A wildcard consumer of many queues waits for only so many of their pages at a time. */
const MAX_READS_AT_ONCE = 8;
const SOURCES_AT_ONCE = 64;

/** Where a receiver's messages come from: a backlog, or a browse. */
export interface Source {
  /** It has something for the receiver, and is in line to be resumed. */
  isInLine: boolean;
  /** It has nothing to deliver, even after waiting for the disk. */
  readonly isExhausted: boolean;
  resume(): void;
  close(): void;
}

/** A receiver, for an operator to look at. */
export interface ReceiverView {
  readonly id: string;
  readonly connectionId: string;
  readonly clientId: string | undefined;
  readonly protocol: string;
  readonly destinations: readonly string[];
  readonly selector: string | undefined;
  readonly priority: number;
  readonly exclusive: boolean;
  readonly browser: boolean;
  readonly user: string | undefined;
  readonly credit: number;
  readonly unsettled: number;
  readonly dispatched: number;
  /** How many of those it has settled, in whatever way, or took as settled. */
  readonly consumed: number;
  /** Dates. The second is since when its oldest unsettled delivery has been the oldest. */
  readonly lastAcknowledgedAt: number | undefined;
  readonly holdingSince: number | undefined;
}

/** Whatever a backlog dispatches to: a client's consumer, or a link to another broker. */
export abstract class Receiver implements Task {
  readonly priority: number;
  readonly sources = new Set<Source>();
  isOpen = true;
  /** It is on the list of those that have lately been given messages to hold. */
  isNoted = false;
  readonly #parts: { readonly turns: Turns; readonly jobs: Jobs };
  /** Sources that have something for it, so that new room resumes only those. */
  #awaitingRoom: Fifo<Source> | undefined;
  /** Sources that must read a page first. */
  #awaitingRead: Fifo<Source> | undefined;
  #readCount = 0;
  #isScheduled = false;

  constructor(parts: { readonly turns: Turns; readonly jobs: Jobs }, priority: number) {
    this.#parts = parts;
    this.priority = priority;
  }

  /** Whether `wants` may turn a message down. */
  abstract get isFiltered(): boolean;
  /** How many more messages it could take and hold. */
  abstract get room(): number;
  /** Whether a message that may be poison can go to it without putting others at risk. */
  abstract get canIsolate(): boolean;
  abstract get view(): ReceiverView;
  abstract wants(message: Message, redeliveries: number): boolean;
  abstract canTake(qos: Qos): boolean;
  abstract isExclusive(policy: DestinationPolicy): boolean;
  /** Whether it still needs the group of this message, which it owns, to stay with it. */
  abstract keepsGroupOf(message: Message): boolean;
  abstract deliver(entry: Entry, isFirstOfGroup: boolean): void;
  /** The entries that a browser should see although it has them. */
  abstract heldEntries(): Entry[];

  /** Whether it could take some message, if only one that is consumed as it is delivered. */
  get hasRoom(): boolean {
    return this.canTake(0);
  }

  /** It is a link whose peer has no room for this backlog's messages. */
  get isRefusedByPeer(): boolean {
    return false;
  }

  /** Messages wait for it, and it has no room. */
  get isBehind(): boolean {
    return this.#awaitingRoom !== undefined && this.#awaitingRoom.length > 0;
  }

  get mayRead(): boolean {
    return this.#readCount === 0 || this.#readCount < Math.min(this.room, MAX_READS_AT_ONCE);
  }

  /** Whether it would consume the message as it is delivered, so that the backlog needs no entry for it. */
  takesAtOnce(_message: Message, _qos: Qos): boolean {
    return false;
  }

  /** For a message that it `takesAtOnce`. */
  deliverAtOnce(_message: Message, _qos: Qos): void {}

  /**
   * A page that was read for it may itself have made memory too tight for it to take any. It then takes one all the
   * same, within `serve`, or the page would be evicted and read again for ever.
   */
  takeOneDespiteMemory(_serve: () => void): void {}

  awaitRoom(source: Source): void {
    if (source.isInLine) return;
    source.isInLine = true;
    this.#awaitingRoom ??= new Fifo();
    this.#awaitingRoom.push(source);
  }

  awaitTurnToRead(source: Source): void {
    if (source.isInLine) return;
    source.isInLine = true;
    this.#awaitingRead ??= new Fifo();
    this.#awaitingRead.push(source);
  }

  /** A page is being read for it. Returns the function to call when that is done. */
  beginRead(): () => void {
    this.#readCount++;
    return () => {
      this.#readCount--;
      this.wake();
    };
  }

  /** It may have room again. */
  wake(): void {
    if (this.#isScheduled || !(this.isBehind || this.#awaitingRead?.length)) return;
    this.#isScheduled = true;
    this.#parts.turns.schedule(this);
  }

  /** Reads start first, so that queues on disk are not passed over for ever by queues in memory. */
  run(): void {
    this.#isScheduled = false;
    if (this.#awaitingRead !== undefined) this.#resumeAll(this.#awaitingRead);
    if (this.#awaitingRoom !== undefined) this.#resumeAll(this.#awaitingRoom);
  }

  /** A source that uses up the room goes to the back, so that the queues of a wildcard are served in rotation. */
  #resumeAll(line: Fifo<Source>): void {
    const { jobs } = this.#parts;
    for (let left = line.length, count = 1; left > 0 && this.isOpen && this.hasRoom; left--, count++) {
      if (line === this.#awaitingRead && !this.mayRead) return;
      const source = line.shift() as Source;
      source.isInLine = false;
      source.resume();
      if (count % SOURCES_AT_ONCE !== 0) continue;
      jobs.charge(SOURCES_AT_ONCE);
      if (jobs.isSliceOver) {
        jobs.later({ run: () => this.wake() });
        return;
      }
    }
  }
}
