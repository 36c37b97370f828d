/**
 * A named point at which higher layers listen. On a message's path, test `isWatched` first, so as to allocate nothing.
 * Listeners run in the middle of a change, so one that wants to send or close something does that through `Turns`.
 */
export class Hook<Arguments extends unknown[]> {
  isWatched = false;
  #listeners: ((...values: Arguments) => void)[] = [];

  /** Returns the function that stops listening. */
  listen(listener: (...values: Arguments) => void): () => void {
    this.#setListeners([...this.#listeners, listener]);
    return () => this.#setListeners(this.#listeners.filter((other) => other !== listener));
  }

  emit(...values: Arguments): void {
    for (const listener of this.#listeners) listener(...values);
  }

  #setListeners(listeners: ((...values: Arguments) => void)[]): void {
    this.#listeners = listeners;
    this.isWatched = listeners.length > 0;
  }
}
