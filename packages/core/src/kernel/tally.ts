import { ShardedMap } from "@ferrymq/commands";

/** Counts by key, and keeps no key whose count is 0. */
export class Tally {
  readonly #counts = new ShardedMap<string, number>();

  get(key: string): number {
    return this.#counts.get(key) ?? 0;
  }

  add(key: string, change: number): void {
    const count = this.get(key) + change;
    if (count === 0) this.#counts.delete(key);
    else this.#counts.set(key, count);
  }

  toObject(): Record<string, number> {
    return Object.fromEntries(this.#counts.entries());
  }
}
