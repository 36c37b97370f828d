export interface Flushable {
  /** The number of the last turn in which it was flushed. Only `Turn` uses this. */
  flushedInTurn: number;
  flush(): void;
}

/**
 * One turn of the event loop, shared by every connection of the process.
 *
 * A connection's first output in a turn is written as soon as the read, timer or store completion that made it is
 * over, for latency. Whatever follows waits for the end of the turn, so that a thousand publishers cost their one
 * subscriber two system calls, and not a thousand.
 */
class Turn {
  number = 0;
  /** The time of the latest read, in milliseconds since 1970. */
  now = 0;
  /** The monotonic time of the latest read, or else of the start of this turn. */
  monotonic = 0;
  /** The monotonic time of this turn's first read or output. */
  startedAt = 0;
  #begun = false;
  #tickRequested = false;
  #reading = false;
  #isInBatch = false;
  readonly #flushSoon: Flushable[] = [];
  #flushAtEnd: Flushable[] = [];
  #actionsAtEnd: (() => void)[] = [];

  /** How many connections have output that waits to be written. */
  get unflushedCount(): number {
    return this.#flushSoon.length + this.#flushAtEnd.length;
  }

  beginRead(): void {
    if (this.#isInBatch) return;
    this.now = Date.now();
    this.monotonic = performance.now();
    this.#reading = true;
    this.#begin();
  }

  endRead(): void {
    if (this.#isInBatch) return;
    this.#reading = false;
    this.#flush();
  }

  /** Makes one read of many connections' input that came together. */
  beginBatch(): void {
    this.beginRead();
    this.#isInBatch = true;
  }

  endBatch(): void {
    this.#isInBatch = false;
    this.endRead();
  }

  /** The caller asks once, and not again until it has been flushed. */
  requestFlush(output: Flushable): void {
    this.#beginNow();
    if (output.flushedInTurn === this.number) {
      this.#flushAtEnd.push(output);
      return;
    }
    this.#flushSoon.push(output);
    if (!this.#reading && !this.#tickRequested) {
      this.#tickRequested = true;
      process.nextTick(this.#onTick);
    }
  }

  atEnd(action: () => void): void {
    this.#actionsAtEnd.push(action);
    this.#beginNow();
  }

  #beginNow(): void {
    if (this.#begun) return;
    this.monotonic = performance.now();
    this.#begin();
  }

  #begin(): void {
    if (this.#begun) return;
    this.#begun = true;
    this.startedAt = this.monotonic;
    setImmediate(this.#end);
  }

  #flush(): void {
    // A flush may add to the list, and the loop takes those in too.
    for (const output of this.#flushSoon) {
      output.flushedInTurn = this.number;
      output.flush();
    }
    this.#flushSoon.length = 0;
  }

  readonly #onTick = (): void => {
    this.#flush();
    this.#tickRequested = false;
  };

  readonly #end = (): void => {
    this.#begun = false;
    this.number++;
    if (this.#flushAtEnd.length > 0) {
      const outputs = this.#flushAtEnd;
      this.#flushAtEnd = [];
      for (const output of outputs) output.flush();
    }
    if (this.#actionsAtEnd.length > 0) {
      const actions = this.#actionsAtEnd;
      this.#actionsAtEnd = [];
      for (const action of actions) action();
    }
  };
}

export const turn = new Turn();
