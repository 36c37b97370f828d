/** A map that forgets its oldest entries: past a size, or once they are of no more use. */
export class RecentMap<Value> {
  readonly #entries = new Map<string, Value>();
  readonly #capacity: number;
  readonly #isSpent: (value: Value) => boolean;
  /** Kept between calls, since a new iterator would first step over every entry that has been deleted. */
  readonly #cursor = this.#entries.entries();
  #oldest: [string, Value] | undefined;

  constructor(capacity: number, isSpent: (value: Value) => boolean = () => false) {
    this.#capacity = capacity;
    this.#isSpent = isSpent;
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key);
  }

  /** Makes it the newest. */
  set(key: string, value: Value): void {
    this.delete(key);
    // One more than is added, so that the map shrinks again after a storm.
    this.#dropOldestIfDue();
    this.#dropOldestIfDue();
    this.#entries.set(key, value);
  }

  delete(key: string): void {
    if (this.#oldest?.[0] === key) this.#oldest = undefined;
    this.#entries.delete(key);
  }

  deleteIf(isUnwanted: (value: Value, key: string) => boolean): void {
    for (const [key, value] of this.#entries) {
      if (isUnwanted(value, key)) this.delete(key);
    }
  }

  #dropOldestIfDue(): void {
    // An iterator that has come to its end stays there, so it is never asked while the map is empty.
    if (this.#entries.size === 0) return;
    this.#oldest ??= this.#cursor.next().value as [string, Value];
    const [key, value] = this.#oldest;
    if (this.#entries.size >= this.#capacity || this.#isSpent(value)) this.delete(key);
  }
}
