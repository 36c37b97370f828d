import type { DropReason, Message, Qos } from "@ferrymq/commands";
import type { BacklogId, EntryState } from "@ferrymq/store/contract";
import { laneId } from "../kernel/layout.ts";
import type { BatchNumber, Held } from "../kernel/unit-of-work.ts";
import type { BacklogOwner } from "./owner.ts";

// The stored state: two bits of QoS, one for "redelivered", and five that count failures.
const QOS_MASK = 0b11;
const REDELIVERED = 0b100;
const FAILURES_SHIFT = 3;
const MAX_STORED_FAILURES = 31;

/**
 * How long a possible poison message waits for a consumer that holds nothing else, and then has that consumer to itself.
 * A client that acknowledges only in batches would make either last for ever.
 */
export const MAX_ISOLATION_MS = 10_000;

/** Who consumes an entry. The broker itself does when it passes a moving subscription's messages to another backlog. */
export type Taker = "client" | "link" | "broker";

/** A backlog, as whoever has taken one of its entries sees it. */
export interface EntryBacklog {
  readonly number: number;
  readonly owner: BacklogOwner;
  readonly isDestroyed: boolean;
  putBack(entry: Entry): void;
  /** Puts it back after a delay, during which the backlog delivers nothing if `pauses` is set. */
  putBackAfter(entry: Entry, delayMs: number, pauses: boolean, onOver: () => void): void;
  /** Flags it as redelivered, and stores that with its count of failures. */
  flag(entry: Entry): void;
  consume(entry: Entry, by?: Taker): void;
  deadLetter(entry: Entry, cause: string): void;
  /** An expired one may become a dead letter instead. */
  drop(entry: Entry, reason: DropReason): void;
}

/** A message's place in one backlog, while it is in memory. */
export class Entry implements Held {
  readonly backlog: EntryBacklog;
  /** The number of its lane. */
  readonly lane: number;
  readonly message: Message;
  /** The message that has the bytes, of which `message` may be a copy with another destination or sequence. */
  readonly original: Message;
  readonly qos: Qos;
  /** The store holds it for this backlog. */
  readonly stored: boolean;
  status: "waiting" | "taken" | "finished" = "waiting";
  readyAt: BatchNumber = 0;
  redelivered: boolean;
  /** Failed deliveries, which the redelivery policy limits. */
  failures: number;
  /** How often an application saw it and then closed its consumer in good order. Not stored. */
  returns = 0;
  /** How often a consumer gave it back unused. Not stored. */
  releases = 0;
  /** Consumers keep vanishing while they hold it, so it is delivered alone, to show whether it is the cause. */
  mayBePoison = false;
  unpinnerVisits = 0;
  /** If it was read from the spill area, the run that it was in. */
  spillRun: BacklogId = 0;
  /** Consumers are told that it is a retained message and not a new one. */
  replayed: boolean;

  /** The state of a new entry is just its QoS. */
  constructor(
    backlog: EntryBacklog,
    lane: number,
    original: Message,
    message: Message,
    state: EntryState,
    stored: boolean,
  ) {
    this.backlog = backlog;
    this.lane = lane;
    this.original = original;
    this.message = message;
    this.qos = (state & QOS_MASK) as Qos;
    this.stored = stored;
    this.redelivered = (state & REDELIVERED) !== 0;
    this.replayed = message.details.replayed === true;
    this.failures = state >> FAILURES_SHIFT;
  }

  get laneId(): BacklogId {
    return laneId(this.backlog.number, this.lane);
  }

  get state(): EntryState {
    return this.qos | historyOf(this);
  }

  /** What a selector sees as the count of earlier deliveries. */
  get redeliveries(): number {
    return this.failures + this.returns;
  }

  /** Why it should not be delivered after all, if there is a reason. */
  get dropReason(): DropReason | undefined {
    return this.backlog.owner.screen(this.message, this.redelivered);
  }

  /** Stops it from keeping alive the whole chunk that it was read in. All copies go on sharing one body. */
  unpin(): void {
    const { message, original } = this;
    original.unpin();
    message.head = original.head;
    message.body = original.body;
  }
}

/** The part of an entry's state that says what has happened to it. */
export function historyOf({ redelivered, failures }: Pick<Entry, "redelivered" | "failures">): EntryState {
  return (redelivered ? REDELIVERED : 0) | (Math.min(failures, MAX_STORED_FAILURES) << FAILURES_SHIFT);
}

export function bySequence(first: Entry, second: Entry): number {
  return first.message.sequence - second.message.sequence;
}
