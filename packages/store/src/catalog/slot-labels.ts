import type { Slot } from "./message-table.ts";
import { PAGE_MASK, PAGE_SIZE } from "./paged-pool.ts";

/**
 * The slots of the shared messages in a checkpoint, by the label that it gives them. A `Map` would need heap that the
 * running store did not, and holds at most 16 million keys, so a full store might not open again.
 */
export class SlotLabels {
  /** Each cell is a slot plus one, or 0. */
  readonly #pages = new Map<number, Uint32Array>();

  get(label: number): Slot | undefined {
    const cell = this.#pages.get(Math.floor(label / PAGE_SIZE))?.[label & PAGE_MASK];
    return cell ? cell - 1 : undefined;
  }

  set(label: number, slot: Slot): void {
    const number = Math.floor(label / PAGE_SIZE);
    let page = this.#pages.get(number);
    if (page === undefined) {
      page = new Uint32Array(PAGE_SIZE);
      this.#pages.set(number, page);
    }
    page[label & PAGE_MASK] = slot + 1;
  }
}
