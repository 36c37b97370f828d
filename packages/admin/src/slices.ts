const SLICE_MS = 4;
/** A request's first slice does not wait in the queue, and many may arrive at once. */
const FIRST_SLICE_MS = 1;
const SLICE_STEPS = 2000;
const STEPS_BETWEEN_CLOCK_READS = 16;
/** Only this many requests go on at once, so that many long ones together take no more memory than these. */
const MAX_ADVANCING = 4;

export class CallerLeftError extends Error {
  override readonly name = "CallerLeftError";
}

interface Waiter {
  readonly arrival: number;
  resume(): void;
}

/** Gives one slice to one request in each turn of the event loop, however many are waiting. */
class SliceQueue {
  /** In the order in which the requests arrived. */
  readonly #waiting: Waiter[] = [];
  #arrivals = 0;
  #turns = 0;

  arrive(): number {
    return this.#arrivals++;
  }

  wait(arrival: number): Promise<void> {
    return new Promise((resume) => {
      const later = this.#waiting.findIndex((waiter) => waiter.arrival > arrival);
      this.#waiting.splice(later === -1 ? this.#waiting.length : later, 0, { arrival, resume });
      if (this.#waiting.length === 1) setImmediate(() => this.#resumeNext());
    });
  }

  #resumeNext(): void {
    const index = this.#turns++ % Math.min(MAX_ADVANCING, this.#waiting.length);
    this.#waiting.splice(index, 1)[0].resume();
    if (this.#waiting.length > 0) setImmediate(() => this.#resumeNext());
  }
}

/** One for the process, as the event loop is. */
const QUEUE = new SliceQueue();

/** Cuts the work of one request into slices of a few milliseconds. The broker's clients are served between them. */
export class Slices {
  readonly #arrival = QUEUE.arrive();
  readonly #isAbandoned: () => boolean;
  #steps = 0;
  #endsAt = performance.now() + FIRST_SLICE_MS;

  /** `isAbandoned` tells whether the caller has left. */
  constructor(isAbandoned: () => boolean = () => false) {
    this.#isAbandoned = isAbandoned;
  }

  /** Counts one small step of work. If this returns true, the slice is over: await `next`. */
  step(): boolean {
    if (++this.#steps % STEPS_BETWEEN_CLOCK_READS !== 0) return false;
    return this.#steps >= SLICE_STEPS || performance.now() >= this.#endsAt;
  }

  /** Rejects once the caller has left, which ends the work. */
  async next(): Promise<void> {
    await QUEUE.wait(this.#arrival);
    if (this.#isAbandoned()) throw new CallerLeftError();
    this.#steps = 0;
    this.#endsAt = performance.now() + SLICE_MS;
  }

  async forEach<Item>(items: Iterable<Item>, visit: (item: Item) => void): Promise<void> {
    for (const item of items) {
      visit(item);
      if (this.step()) await this.next();
    }
  }
}
