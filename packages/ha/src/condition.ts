import type { Clock } from "@ferrymq/commands";

/** Lets any number of tasks wait until something that they look at has changed. */
export class Condition {
  readonly #clock: Pick<Clock, "after">;
  #waiting = new Set<() => void>();

  constructor(clock: Pick<Clock, "after">) {
    this.#clock = clock;
  }

  notify(): void {
    if (this.#waiting.size === 0) return;
    const waiting = this.#waiting;
    this.#waiting = new Set();
    for (const wake of waiting) wake();
  }

  /** Looks now and after each change. Resolves to false if the time ran out first. */
  async until(isSatisfied: () => boolean, timeoutMs?: number): Promise<boolean> {
    if (isSatisfied()) return true;
    let isLate = false;
    const expire = (): void => {
      isLate = true;
      this.notify();
    };
    const timer = timeoutMs === undefined ? undefined : this.#clock.after(timeoutMs, expire);
    while (!isSatisfied()) {
      if (isLate) return false;
      await new Promise<void>((resolve) => this.#waiting.add(resolve));
    }
    timer?.cancel();
    return true;
  }
}
