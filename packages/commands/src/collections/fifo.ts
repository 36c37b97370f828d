const SMALLEST_CAPACITY = 4;
/** Up to this size a ring is kept however empty it gets, so that bursts do not make it anew each time. */
const KEPT_CAPACITY = 64;
const NO_SLOTS: undefined[] = [];

/** A first-in, first-out queue whose `shift` stays quick at any length, which an array's does not. */
export class Fifo<Item> {
  length = 0;
  /** A ring, whose size is a power of two. */
  #slots: (Item | undefined)[] = NO_SLOTS;
  #head = 0;

  /** The item that is `index` places from the front. */
  at(index: number): Item | undefined {
    return index < this.length ? this.#slots[this.#slotOf(index)] : undefined;
  }

  push(item: Item): void {
    if (this.length === this.#slots.length) this.#resize(Math.max(this.length * 2, SMALLEST_CAPACITY));
    this.#slots[this.#slotOf(this.length++)] = item;
  }

  shift(): Item | undefined {
    if (this.length === 0) return undefined;
    const item = this.#slots[this.#head];
    this.#slots[this.#head] = undefined;
    this.#head = this.#slotOf(1);
    this.length--;
    const capacity = this.#slots.length;
    if (capacity > KEPT_CAPACITY && this.length * 16 < capacity) this.#resize(capacity / 4);
    return item;
  }

  /** Takes time in proportion to the distance from the nearer end, as `insertAt` does. */
  removeAt(index: number): void {
    if (index < this.length / 2) {
      for (let at = index; at > 0; at--) this.#copy(at - 1, at);
      this.shift();
    } else if (index < this.length) {
      for (let at = index + 1; at < this.length; at++) this.#copy(at, at - 1);
      this.#slots[this.#slotOf(--this.length)] = undefined;
    }
  }

  /** Removes and returns the items in [start, end) that pass the test. Takes time in proportion to `end`. */
  removeWhere(start: number, end: number, test: (item: Item) => boolean): Item[] {
    const removed: Item[] = [];
    const kept: Item[] = [];
    for (let index = start; index < end; index++) {
      const item = this.at(index) as Item;
      (test(item) ? removed : kept).push(item);
    }
    if (removed.length === 0) return removed;
    for (const [offset, item] of kept.entries()) this.#slots[this.#slotOf(start + removed.length + offset)] = item;
    for (let index = start - 1; index >= 0; index--) this.#copy(index, index + removed.length);
    for (let left = removed.length; left > 0; left--) this.shift();
    return removed;
  }

  insertAt(index: number, item: Item): void {
    if (this.length === this.#slots.length) this.#resize(Math.max(this.length * 2, SMALLEST_CAPACITY));
    if (index < this.length / 2) {
      this.#head = this.#slotOf(-1);
      for (let at = 0; at < index; at++) this.#copy(at + 1, at);
    } else {
      for (let at = this.length; at > index; at--) this.#copy(at - 1, at);
    }
    this.#slots[this.#slotOf(index)] = item;
    this.length++;
  }

  /** For a queue that is sorted by `keyOf`: where the first item with a higher key is. */
  indexAfter(key: number, keyOf: (item: Item) => number): number {
    let low = 0;
    let high = this.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (keyOf(this.at(middle) as Item) <= key) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** The items before `end`, from `start` on. */
  toArray(end: number = this.length, start = 0): Item[] {
    const items: Item[] = [];
    for (let index = start; index < end; index++) items.push(this.at(index) as Item);
    return items;
  }

  /** Empties the queue, and returns what it held. */
  drain(): Item[] {
    const items = this.toArray();
    this.#slots = NO_SLOTS;
    this.#head = 0;
    this.length = 0;
    return items;
  }

  #slotOf(index: number): number {
    return (this.#head + index) & (this.#slots.length - 1);
  }

  #copy(from: number, to: number): void {
    this.#slots[this.#slotOf(to)] = this.#slots[this.#slotOf(from)];
  }

  #resize(capacity: number): void {
    const slots = new Array<Item | undefined>(capacity).fill(undefined);
    for (let index = 0; index < this.length; index++) slots[index] = this.at(index);
    // The old ring may linger until a full collection, and must not keep its items alive until then.
    this.#slots.fill(undefined);
    this.#slots = slots;
    this.#head = 0;
  }
}
