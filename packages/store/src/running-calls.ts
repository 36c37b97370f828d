/**
 * The few calls that have started and not ended. A `Set` would be slow for so many changes: V8 links each table that it
 * outgrows or empties to the next, so once one is in the old generation, every later one survives until a full collection.
 */
export class RunningCalls {
  readonly #calls: Promise<unknown>[] = [];

  get count(): number {
    return this.#calls.length;
  }

  add<Result>(call: Promise<Result>): Promise<Result> {
    const forget = (): void => void this.#calls.splice(this.#calls.indexOf(call), 1);
    this.#calls.push(call);
    call.then(forget, forget);
    return call;
  }

  /** Waits for those that have started, whatever their outcome. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#calls);
  }

  /** Waits for those that start meanwhile too. */
  async drained(): Promise<void> {
    while (this.#calls.length > 0) await this.settled();
  }
}
