const WINDOW_MS = 10_000;

/** Bounds the lines that others can cause, so that they cannot fill the disk. */
export class LogThrottle {
  readonly #linesPerWindow: number;
  #windowStartedAt = -Infinity;
  #linesInWindow = 0;
  #unlogged = 0;

  constructor(linesPerWindow: number) {
    this.#linesPerWindow = linesPerWindow;
  }

  /** Undefined if this line must be left out; else how many have been since the last one. */
  admit(): number | undefined {
    const now = performance.now();
    if (now - this.#windowStartedAt >= WINDOW_MS) {
      this.#windowStartedAt = now;
      this.#linesInWindow = 0;
    }
    if (++this.#linesInWindow > this.#linesPerWindow) {
      this.#unlogged++;
      return undefined;
    }
    const unlogged = this.#unlogged;
    this.#unlogged = 0;
    return unlogged;
  }
}
