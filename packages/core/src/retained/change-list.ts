/** A place in a `ChangeList`. */
export interface Change<Item> {
  /** Undefined once it has been removed. */
  item: Item | undefined;
  previous: Change<Item> | undefined;
  next: Change<Item> | undefined;
}

/** Items in the order of their last change. It may change while it is being read, and never has to be rebuilt. */
export class ChangeList<Item> {
  readonly #head: Change<Item> = { item: undefined, previous: undefined, next: undefined };
  #tail = this.#head;

  append(item: Item): Change<Item> {
    const change = { item, previous: this.#tail, next: undefined };
    this.#tail.next = change;
    this.#tail = change;
    return change;
  }

  /** It keeps its way back, so that a reader that stands on it finds its place again. */
  remove(change: Change<Item>): void {
    const previous = change.previous as Change<Item>;
    previous.next = change.next;
    if (change.next === undefined) this.#tail = previous;
    else change.next.previous = previous;
    change.item = undefined;
    change.next = undefined;
  }

  *items(): Generator<Item> {
    let position = this.#head;
    while (position.next !== undefined) {
      position = position.next;
      yield position.item as Item;
      while (position.item === undefined && position.previous !== undefined) position = position.previous;
    }
  }
}
