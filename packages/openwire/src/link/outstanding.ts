/** Work that has begun and may finish in any order. One can wait for all that has begun so far. */
export class Outstanding {
  /** How much has ever begun. */
  begun = 0;
  /** Oldest first. */
  readonly #open = new Set<number>();
  readonly #waiting: { readonly upTo: number; readonly action: () => void }[] = [];

  get size(): number {
    return this.#open.size;
  }

  /** Returns the number to finish it with. */
  begin(): number {
    this.#open.add(++this.begun);
    return this.begun;
  }

  finish(number: number): void {
    this.#open.delete(number);
    this.#runWaiting();
  }

  afterAll(action: () => void): void {
    this.#waiting.push({ upTo: this.begun, action });
    this.#runWaiting();
  }

  #runWaiting(): void {
    while (this.#waiting.length > 0) {
      const [oldest = Infinity] = this.#open;
      if (oldest <= this.#waiting[0].upTo) return;
      this.#waiting.shift()?.action();
    }
  }
}
