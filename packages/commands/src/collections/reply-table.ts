/** Numbers requests, and keeps what waits for each until its reply comes. */
export class ReplyTable<Waiter> {
  readonly #step: number;
  #lastRef = 0;
  /** Made when needed, because a fleet's idle connections wait for nothing. */
  #waiters: Map<number, Waiter> | undefined;

  /** Refs are the multiples of `step`, from `step` up. */
  constructor(step = 1) {
    this.#step = step;
  }

  get size(): number {
    return this.#waiters?.size ?? 0;
  }

  /** Returns the ref to send with the request. */
  add(waiter: Waiter): number {
    this.#lastRef += this.#step;
    this.#waiters ??= new Map();
    this.#waiters.set(this.#lastRef, waiter);
    return this.#lastRef;
  }

  take(ref: number): Waiter | undefined {
    const waiter = this.#waiters?.get(ref);
    this.#waiters?.delete(ref);
    if (this.#waiters?.size === 0) this.#waiters = undefined;
    return waiter;
  }

  /** For when no more replies will come. */
  takeAll(): Waiter[] {
    const waiters = [...(this.#waiters?.values() ?? [])];
    this.#waiters = undefined;
    return waiters;
  }
}
