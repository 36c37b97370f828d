import type { Message } from "@ferrymq/commands";
import type { Span } from "./walk.ts";

const MESSAGES_PER_STRETCH = 1024;

/** The messages with sequences in (after, last]. */
interface Stretch {
  after: number;
  last: number;
  count: number;
  earliest: number;
}

/** Roughly where on disk a lane's expiring messages are, so that a sweep reads only the stretches that are due. */
export class ExpiryIndex {
  #stretches: Stretch[] = [];

  get isEmpty(): boolean {
    return this.#stretches.length === 0;
  }

  add({ sequence, expiration }: Message): void {
    if (expiration === 0) return;
    const newest = this.#stretches.at(-1);
    if (newest === undefined || newest.count === MESSAGES_PER_STRETCH || newest.last > sequence) {
      this.#stretches.push({ after: sequence - 1, last: sequence, count: 1, earliest: expiration });
      return;
    }
    newest.last = sequence;
    newest.count++;
    newest.earliest = Math.min(newest.earliest, expiration);
  }

  /** Anything up to this sequence may be due. The next sweep finds out. */
  addUnknown(last: number): void {
    this.#stretches = this.#stretches.filter((stretch) => stretch.last > last);
    this.#stretches.unshift({ after: 0, last, count: MESSAGES_PER_STRETCH, earliest: 0 });
  }

  /** Removes the stretches that are due. The sweep adds again the messages that it leaves on disk. */
  takeDue(now: number): Span[] {
    const due = this.#stretches.filter((stretch) => stretch.earliest <= now);
    this.#stretches = this.#stretches.filter((stretch) => stretch.earliest > now);
    return due;
  }

  /** Adds what a sweep left of one page, as a stretch of its own. */
  addRemainder(messages: readonly Message[]): void {
    const expiring = messages.filter((message) => message.expiration !== 0);
    if (expiring.length === 0) return;
    this.#stretches.unshift({
      after: expiring[0].sequence - 1,
      last: expiring[expiring.length - 1].sequence,
      count: MESSAGES_PER_STRETCH,
      earliest: Math.min(...expiring.map((message) => message.expiration)),
    });
  }

  forgetUpTo(sequence: number): void {
    if (!this.isEmpty) this.#stretches = this.#stretches.filter((stretch) => stretch.last > sequence);
  }
}
