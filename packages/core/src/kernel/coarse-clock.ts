import type { Clock } from "@ferrymq/commands";
import type { Turns } from "./turns.ts";

const RESOLUTION_MS = 100;

/** Monotonic time to a tenth of a second, cheap enough to note for each message. It sets no timer while nobody asks. */
export class CoarseClock {
  readonly #clock: Clock;
  readonly #turns: Turns;
  #now = 0;
  #isStale = true;

  constructor(clock: Clock, turns: Turns) {
    this.#clock = clock;
    this.#turns = turns;
  }

  get now(): number {
    if (this.#isStale) this.#refresh();
    return this.#now;
  }

  /** The date of such a moment. */
  dateOf(moment: number): number {
    return Math.round(this.#clock.now() - (this.#clock.monotonic() - moment));
  }

  #refresh(): void {
    this.#now = Math.floor(this.#clock.monotonic());
    this.#isStale = false;
    this.#turns.after(RESOLUTION_MS, () => {
      this.#isStale = true;
    });
  }
}
