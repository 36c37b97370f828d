import type { Message } from "@ferrymq/commands";

const MESSAGES_PER_RANGE = 1024;

/** The sequences above `after`, up to and including `last`. */
export interface SequenceRange {
  readonly after: number;
  readonly last: number;
}

interface ExpiringRange extends SequenceRange {
  last: number;
  count: number;
  earliest: number;
}

/** Roughly where on disk a lane's expiring messages are, so that a sweep reads only the ranges that are due. */
export class ExpiryIndex {
  #ranges: ExpiringRange[] = [];

  /** Nothing on disk expires before this. */
  get earliest(): number {
    return this.#ranges.reduce((earliest, range) => Math.min(earliest, range.earliest), Infinity);
  }

  add({ sequence, expiration }: Message): void {
    const newest = this.#ranges.at(-1);
    if (newest === undefined || newest.count === MESSAGES_PER_RANGE || newest.last > sequence) {
      this.#ranges.push({ after: sequence - 1, last: sequence, count: 1, earliest: expiration });
      return;
    }
    newest.last = sequence;
    newest.count++;
    newest.earliest = Math.min(newest.earliest, expiration);
  }

  /** Adds a range of which only the earliest possible expiration is known. */
  addRange({ after, last }: SequenceRange, earliest: number): void {
    this.#ranges.unshift({ after, last, count: MESSAGES_PER_RANGE, earliest });
  }

  /** Adds, as a range of their own, messages that are given in order. */
  addAgain(messages: readonly Message[]): void {
    const expiring = messages.filter((message) => message.expiration !== 0);
    if (expiring.length === 0) return;
    const earliest = expiring.reduce((soonest, { expiration }) => Math.min(soonest, expiration), Infinity);
    this.addRange({ after: expiring[0].sequence - 1, last: expiring[expiring.length - 1].sequence }, earliest);
  }

  /** Removes the ranges that are due. The sweep adds again the messages that it leaves on disk. */
  takeDue(now: number): SequenceRange[] {
    const due = this.#ranges.filter((range) => range.earliest <= now);
    if (due.length > 0) this.#ranges = this.#ranges.filter((range) => range.earliest > now);
    return due.sort((first, second) => first.after - second.after);
  }

  forgetUpTo(sequence: number): void {
    this.#ranges = this.#ranges.filter((range) => range.last > sequence);
  }
}
