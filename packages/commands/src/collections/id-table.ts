const SMALLEST_CAPACITY = 4;
const KEPT_CAPACITY = 64;

/**
 * A map for items that come and go by the thousand under rising ids, such as messages in flight. A `Map` keeps making
 * new tables under such use, and each old one keeps its items alive, which costs a tenth of the broker's time.
 */
export class IdTable<Item> {
  size = 0;
  #ids: number[] = [];
  #items: (Item | undefined)[] = [];
  /** Those whose slot was taken. */
  #others: Map<number, Item> | undefined;

  get(id: number): Item | undefined {
    if (this.size === 0) return undefined;
    const slot = this.#slotOf(id);
    return this.#ids[slot] === id ? this.#items[slot] : this.#others?.get(id);
  }

  has(id: number): boolean {
    return this.get(id) !== undefined;
  }

  /** Ids are whole numbers, from 0. */
  set(id: number, item: Item): void {
    this.delete(id);
    if (this.size >= this.#items.length) this.#resize(Math.max(this.size * 2, SMALLEST_CAPACITY));
    this.#place(id, item);
    this.size++;
  }

  delete(id: number): void {
    if (this.size === 0) return;
    const slot = this.#slotOf(id);
    if (this.#ids[slot] === id) {
      this.#ids[slot] = -1;
      this.#items[slot] = undefined;
    } else if (!this.#others?.delete(id)) {
      return;
    }
    if (--this.size === 0 && this.#items.length > KEPT_CAPACITY) this.#resize(this.#items.length / 2);
  }

  #slotOf(id: number): number {
    return id & (this.#items.length - 1);
  }

  #place(id: number, item: Item): void {
    const slot = this.#slotOf(id);
    if (this.#ids[slot] === -1) {
      this.#ids[slot] = id;
      this.#items[slot] = item;
    } else {
      this.#others ??= new Map();
      this.#others.set(id, item);
    }
  }

  #resize(capacity: number): void {
    const [ids, items, others] = [this.#ids, this.#items, this.#others];
    this.#ids = new Array<number>(capacity).fill(-1);
    this.#items = new Array<Item | undefined>(capacity).fill(undefined);
    this.#others = undefined;
    for (let slot = 0; slot < ids.length; slot++) if (ids[slot] !== -1) this.#place(ids[slot], items[slot] as Item);
    for (const [id, item] of others ?? []) this.#place(id, item);
    items.fill(undefined);
  }
}
