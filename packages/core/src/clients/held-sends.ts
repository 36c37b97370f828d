import { Destination, Fifo, type Send, type Timer } from "@ferrymq/commands";
import { Tally } from "../kernel/tally.ts";
import type { Decide } from "./connection.ts";

/** What holding a send costs beside its message: the command, its outcome's slot, and a buffer of its own. */
const OVERHEAD_BYTES = 500;

export interface HeldSend {
  readonly send: Send;
  readonly decide: Decide;
  /** In monotonic time. */
  readonly heldAt: number;
}

/** Held sends that must keep their order, because they share destinations. */
export interface Stream {
  readonly keys: string[];
  readonly sends: Fifo<HeldSend>;
}

/** A command that must follow some held sends. */
export interface Waiter {
  mustWait(held: HeldSends): boolean;
  action(): void;
}

/** One connection's held sends. They keep their order, except that a send need not wait for another destination's room. */
export class HeldSends {
  /** Those that wait for room. */
  readonly streams = new Set<Stream>();
  /** Later ones, which wait only because the broker is busy, or behind one that does. */
  readonly line = new Fifo<HeldSend>();
  readonly waiters: Waiter[] = [];
  bytes = 0;
  isPaused = false;
  /** Set while the first in line waits for its client's rate limit. */
  rateTimer: Timer | undefined;
  deadline: Timer | undefined;
  /** By transaction id. */
  readonly transacted = new Tally();
  readonly #byKey = new Map<string, Stream>();
  /** Of the client's last connection, which this one's sends may not overtake. */
  #predecessor: HeldSends | undefined;

  constructor(predecessor: HeldSends | undefined) {
    this.#predecessor = predecessor;
  }

  get followsAnother(): boolean {
    if (this.#predecessor?.line.length === 0) this.#predecessor = undefined;
    return this.#predecessor !== undefined;
  }

  get isRateLimited(): boolean {
    return this.rateTimer !== undefined;
  }

  get isEmpty(): boolean {
    return this.line.length === 0 && this.streams.size === 0;
  }

  blocks(send: Send): boolean {
    return keysOf(send).some((key) => this.#byKey.has(key));
  }

  /** Whether any of its sends waits for room in a destination that passes the test. */
  holdsFor(test: (destination: Destination) => boolean): boolean {
    return [...this.#byKey.keys()].some((key) => test(Destination.parse(key)));
  }

  add(held: HeldSend): void {
    this.line.push(held);
    this.#count(held.send, 1);
  }

  /** The first in line must wait for room, so it lets the others pass. */
  stepAside(): void {
    const held = this.line.shift() as HeldSend;
    const keys = keysOf(held.send);
    const joined = [...new Set(keys.flatMap((key) => this.#byKey.get(key) ?? []))];
    const stream = joined.shift() ?? { keys: [], sends: new Fifo() };
    // A send to a list must follow the earlier sends to each of its destinations.
    for (const other of joined) {
      for (const send of other.sends.drain()) stream.sends.push(send);
      this.streams.delete(other);
      keys.push(...other.keys);
    }
    for (const key of keys) {
      if (this.#byKey.get(key) !== stream) stream.keys.push(key);
      this.#byKey.set(key, stream);
    }
    stream.sends.push(held);
    this.streams.add(stream);
  }

  /** Removes the first of the stream, or with none given, of the line. */
  shift(stream: Stream | undefined): void {
    this.#count(((stream?.sends ?? this.line).shift() as HeldSend).send, -1);
    if (stream === undefined || stream.sends.length > 0) return;
    this.streams.delete(stream);
    for (const key of stream.keys) this.#byKey.delete(key);
  }

  #count({ message, transactionId }: Send, change: 1 | -1): void {
    this.bytes += change * (message.size + OVERHEAD_BYTES);
    if (transactionId !== undefined) this.transacted.add(transactionId, change);
  }
}

function keysOf({ message, alsoTo = [] }: Send): string[] {
  return [message.destination, ...alsoTo].map(({ key }) => key);
}
