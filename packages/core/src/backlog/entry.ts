import type { Message, Qos } from "@ferrymq/commands";
import type { EntryState } from "@ferrymq/store/contract";
import type { BatchNumber } from "../storage/batch-writer.ts";
import type { Lane } from "./lane.ts";

// The stored state: two bits of QoS, one for "redelivered", and five that count failures.
const QOS_MASK = 0b11;
const REDELIVERED = 0b100;
const FAILURES_SHIFT = 3;
const MAX_STORED_FAILURES = 31;

/**
 * How long a suspect entry waits for a consumer with empty hands, and then keeps it to itself.
 * A client that acknowledges only in batches would make either last for ever.
 */
export const MAX_ISOLATION_MS = 10_000;

/** A message's place in one backlog, while it is in memory. */
export class Entry {
  readonly lane: Lane;
  readonly message: Message;
  readonly qos: Qos;
  /** The store holds it for this backlog. */
  readonly stored: boolean;
  /** It may not be delivered until this batch is durable. */
  readonly readyAt: BatchNumber;
  redelivered: boolean;
  failures: number;
  /** Consumers keep vanishing while they hold it, so it is delivered alone, to show whether it is the cause. */
  suspect = false;
  isTaken = false;
  unpinnerVisits = 0;
  replayed: boolean;

  /** The state of a new entry is just its QoS. */
  constructor(lane: Lane, message: Message, state: EntryState, stored: boolean, readyAt: BatchNumber) {
    this.lane = lane;
    this.message = message;
    this.qos = (state & QOS_MASK) as Qos;
    this.stored = stored;
    this.readyAt = readyAt;
    this.redelivered = (state & REDELIVERED) !== 0;
    this.replayed = message.details.replayed === true;
    this.failures = state >> FAILURES_SHIFT;
  }

  get state(): EntryState {
    return this.qos | historyOf(this);
  }
}

/** The part of an entry's state that says what has happened to it. */
export function historyOf({
  redelivered,
  failures,
}: {
  readonly redelivered: boolean;
  readonly failures: number;
}): EntryState {
  return (redelivered ? REDELIVERED : 0) | (Math.min(failures, MAX_STORED_FAILURES) << FAILURES_SHIFT);
}

export function bySequence(first: Entry, second: Entry): number {
  return first.message.sequence - second.message.sequence;
}
