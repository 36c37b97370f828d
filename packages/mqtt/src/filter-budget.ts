import { type Clock, Fifo } from "@ferrymq/commands";

const FILTERS_PER_TURN = 1024;

const budgets = new WeakMap<Clock, FilterBudget>();

/** How many topic filters all connections together may add or remove in one turn of the event loop. */
export class FilterBudget {
  readonly #clock: Clock;
  readonly #waiting = new Fifo<() => void>();
  #usedCount = 0;

  private constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** The one for the event loop that this clock stands for. */
  static of(clock: Clock): FilterBudget {
    const budget = budgets.get(clock) ?? new FilterBudget(clock);
    budgets.set(clock, budget);
    return budget;
  }

  /** Counts one filter. Returns whether there is room for another. */
  use(): boolean {
    if (this.#usedCount++ === 0) this.#clock.defer(() => this.#renew());
    return this.#usedCount < FILTERS_PER_TURN;
  }

  /** After a `use`, calls back in a later turn that has room. */
  wait(resume: () => void): void {
    this.#waiting.push(resume);
  }

  #renew(): void {
    this.#usedCount = 0;
    for (let left = this.#waiting.length; left > 0 && this.#usedCount < FILTERS_PER_TURN; left--) {
      this.#waiting.shift()?.();
    }
  }
}
