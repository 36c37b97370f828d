import type { Clock, Timer } from "@ferrymq/commands";

/** Node fires a longer timeout at once. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

class SystemTimer implements Timer {
  #timeout: NodeJS.Timeout;

  constructor(delayMs: number, action: () => void) {
    this.#timeout = this.#wait(delayMs, action);
  }

  cancel(): void {
    clearTimeout(this.#timeout);
  }

  #wait(delayMs: number, action: () => void): NodeJS.Timeout {
    if (delayMs <= LONGEST_TIMEOUT_MS) return setTimeout(action, Math.max(0, Math.ceil(delayMs)));
    return setTimeout(() => {
      this.#timeout = this.#wait(delayMs - LONGEST_TIMEOUT_MS, action);
    }, LONGEST_TIMEOUT_MS);
  }
}

/** Real time. A pending timer keeps the process alive, so its owner cancels it on stopping. */
export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  after: (delayMs, action) => new SystemTimer(delayMs, action),
  defer: (action) => void setImmediate(action),
};
