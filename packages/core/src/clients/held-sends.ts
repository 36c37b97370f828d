import { type Destination, Fifo, type Send, type Timer } from "@ferrymq/commands";
import { Tally } from "../kernel/tally.ts";
import type { Decide } from "./connection.ts";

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

/** One connection's held sends. Those to one destination keep their order; the others do not wait for them. */
export class HeldSends {
  readonly streams = new Set<Stream>();
  bytes = 0;
  isPaused = false;
  deadline: Timer | undefined;
  /** By transaction id. */
  readonly transacted = new Tally();
  readonly #byKey = new Map<string, Stream>();

  blocks(send: Send): boolean {
    return keysOf(send).some((key) => this.#byKey.has(key));
  }

  holdsFor({ key }: Destination): boolean {
    return this.#byKey.has(key);
  }

  add(held: HeldSend): void {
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
    this.#count(held.send, 1);
  }

  shift(stream: Stream): void {
    this.#count((stream.sends.shift() as HeldSend).send, -1);
    if (stream.sends.length > 0) return;
    this.streams.delete(stream);
    for (const key of stream.keys) this.#byKey.delete(key);
  }

  #count({ message, transactionId }: Send, change: 1 | -1): void {
    this.bytes += change * message.size;
    if (transactionId !== undefined) this.transacted.add(transactionId, change);
  }
}

function keysOf({ message, alsoTo = [] }: Send): string[] {
  return [message.destination, ...alsoTo].map(({ key }) => key);
}
