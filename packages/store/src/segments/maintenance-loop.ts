import type { Sleeper } from "../disk/sleeper.ts";

const ROUND_INTERVAL_MS = 1000;

/** Resolves to whether it did something, in which case there may be more to do. */
export type Round = () => Promise<boolean>;

/** Runs rounds of background work, one at a time: when asked, and every second. An error ends it for good. */
export class MaintenanceLoop {
  readonly #round: Round;
  readonly #sleeper: Sleeper;
  readonly #onFailure: (error: unknown) => void;
  #running: Promise<void> | undefined;
  #isWanted = false;
  #hasFailed = false;

  constructor(round: Round, sleeper: Sleeper, onFailure: (error: unknown) => void) {
    this.#round = round;
    this.#sleeper = sleeper;
    this.#onFailure = onFailure;
  }

  /** Resolves when the store closes. */
  async keepRunning(): Promise<void> {
    do void this.run();
    while (await this.#sleeper.sleep(ROUND_INTERVAL_MS));
  }

  /** Resolves once a round that began after the call has found nothing to do. Never rejects. */
  run(): Promise<void> {
    this.#isWanted = true;
    this.#running ??= Promise.resolve().then(() => this.#runWhileWanted());
    return this.#running;
  }

  async settled(): Promise<void> {
    await this.#running;
  }

  async #runWhileWanted(): Promise<void> {
    try {
      while (this.#isWanted && !this.#hasFailed && !this.#sleeper.isEnded) {
        this.#isWanted = false;
        if (await this.#round()) this.#isWanted = true;
      }
    } catch (error) {
      this.#hasFailed = true;
      this.#onFailure(error);
    } finally {
      this.#running = undefined;
    }
  }
}
