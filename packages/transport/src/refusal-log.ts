import type { Log, Peer } from "@ferrymq/commands";

const WINDOW_MS = 10_000;
const LINES_PER_WINDOW = 20;

/** Logs why connections were turned away, but not so often that strangers could fill the disk with it. */
export class RefusalLog {
  readonly #log: Log;
  #windowStartedAt = -Infinity;
  #linesInWindow = 0;
  #unlogged = 0;

  constructor(log: Log) {
    this.#log = log;
  }

  add({ address, port }: Peer, reason: string): void {
    const now = performance.now();
    if (now - this.#windowStartedAt >= WINDOW_MS) {
      this.#windowStartedAt = now;
      this.#linesInWindow = 0;
    }
    if (++this.#linesInWindow > LINES_PER_WINDOW) {
      this.#unlogged++;
      return;
    }
    const earlier = this.#unlogged > 0 ? { refusalsNotLogged: this.#unlogged } : {};
    this.#unlogged = 0;
    this.#log.warn({ address, port, ...earlier }, `Refused a connection: ${reason}`);
  }
}
