import type { Clock, NetworkInsight } from "@ferrymq/commands";

/** Tells its listeners when a broker has joined the network's map, left it, or changed its address. */
export class MapWatchers {
  readonly #insight: NetworkInsight;
  readonly #clock: Clock;
  readonly #listeners = new Set<() => void>();
  #brokers = "";
  #isCheckDue = false;

  constructor(insight: NetworkInsight, clock: Clock) {
    this.#insight = insight;
    this.#clock = clock;
  }

  /** Returns the function that stops listening. */
  add(listener: () => void): () => void {
    this.#listeners.add(listener);
    this.#brokers = "";
    return () => this.#listeners.delete(listener);
  }

  checkSoon(): void {
    if (this.#isCheckDue || this.#listeners.size === 0) return;
    this.#isCheckDue = true;
    this.#clock.defer(() => {
      const brokers = String(
        this.#insight
          .map()
          .brokers.map((broker) => JSON.stringify(broker))
          .sort(),
      );
      this.#isCheckDue = false;
      if (brokers === this.#brokers) return;
      this.#brokers = brokers;
      for (const listener of this.#listeners) listener();
    });
  }
}
