import type { Clock } from "@ferrymq/commands";

export type Timers = Pick<Clock, "after">;

export const systemTimers: Timers = {
  after(delayMs, action) {
    const timeout = setTimeout(action, delayMs);
    return { cancel: () => clearTimeout(timeout) };
  },
};

/** Timed waits that all end early when the store closes. */
export class Sleeper {
  readonly #timers: Timers;
  readonly #waking = new Set<() => void>();
  #isEnded = false;

  constructor(timers: Timers) {
    this.#timers = timers;
  }

  get isEnded(): boolean {
    return this.#isEnded;
  }

  /** Resolves to false if the store has closed. */
  sleep(delayMs: number): Promise<boolean> {
    if (this.#isEnded) return Promise.resolve(false);
    return new Promise((resolve) => {
      const wake = (): void => {
        timer.cancel();
        this.#waking.delete(wake);
        resolve(!this.#isEnded);
      };
      const timer = this.#timers.after(delayMs, wake);
      this.#waking.add(wake);
    });
  }

  end(): void {
    this.#isEnded = true;
    for (const wake of this.#waking) wake();
  }
}
