import { PAGE_MASK, PAGE_SIZE, PagedPool } from "./paged-pool.ts";

/** Names one stored message for as long as some backlog holds it. */
export type Slot = number;

/** A column starts as narrow as ordinary values allow. One large value widens it, for that page only. */
type Column = Uint8Array | Uint16Array | Uint32Array;

/** Returns the column that holds the value, which may be a wider copy. */
function put(column: Column, at: number, value: number): Column {
  column[at] = value;
  if (column[at] === value) return column;
  const wider = new Uint32Array(column);
  wider[at] = value;
  return wider;
}

class SlotPage {
  readonly sequence = new Float64Array(PAGE_SIZE);
  readonly segment = new Uint32Array(PAGE_SIZE);
  readonly offset = new Uint32Array(PAGE_SIZE);
  frameBytes: Column = new Uint16Array(PAGE_SIZE);
  /** What the frame holds beside the message's head and body. */
  fieldBytes: Column = new Uint8Array(PAGE_SIZE);
  holders: Column = new Uint8Array(PAGE_SIZE);
}

interface SegmentUse {
  readonly segment: number;
  liveBytes: number;
}

/** Each live message's location and count of holders, in 20 bytes, and the live bytes of each segment. */
export class MessageTable {
  /** The bytes of all live frames. */
  liveBytes = 0;
  /** The bytes of all frames that have stopped being live. It only grows. */
  releasedBytes = 0;
  readonly #pool = new PagedPool(() => new SlotPage());
  readonly #uses = new Map<number, SegmentUse>();
  #lastUse: SegmentUse | undefined;

  /** Every slot is below this. */
  get slotLimit(): number {
    return this.#pool.limit;
  }

  isLive(slot: Slot): boolean {
    return this.#pool.isTaken(slot);
  }

  isShared(slot: Slot): boolean {
    return this.#pool.pageOf(slot).holders[slot & PAGE_MASK] > 1;
  }

  sequence(slot: Slot): number {
    return this.#pool.pageOf(slot).sequence[slot & PAGE_MASK];
  }

  segment(slot: Slot): number {
    return this.#pool.pageOf(slot).segment[slot & PAGE_MASK];
  }

  offset(slot: Slot): number {
    return this.#pool.pageOf(slot).offset[slot & PAGE_MASK];
  }

  frameBytes(slot: Slot): number {
    return this.#pool.pageOf(slot).frameBytes[slot & PAGE_MASK];
  }

  /** The length of the message's head and body. */
  contentBytes(slot: Slot): number {
    const page = this.#pool.pageOf(slot);
    return page.frameBytes[slot & PAGE_MASK] - page.fieldBytes[slot & PAGE_MASK];
  }

  liveBytesIn(segment: number): number {
    return this.#uses.get(segment)?.liveBytes ?? 0;
  }

  segmentsInUse(): number[] {
    return [...this.#uses.keys()];
  }

  /** The caller goes on to `hold` it. */
  add(sequence: number, segment: number, offset: number, frameBytes: number, contentBytes: number): Slot {
    const slot = this.#pool.take();
    const page = this.#pool.pageOf(slot);
    const at = slot & PAGE_MASK;
    page.sequence[at] = sequence;
    page.segment[at] = segment;
    page.offset[at] = offset;
    page.frameBytes = put(page.frameBytes, at, frameBytes);
    page.fieldBytes = put(page.fieldBytes, at, frameBytes - contentBytes);
    page.holders[at] = 0;
    this.#count(segment, frameBytes);
    return slot;
  }

  hold(slot: Slot): void {
    const page = this.#pool.pageOf(slot);
    const at = slot & PAGE_MASK;
    page.holders = put(page.holders, at, page.holders[at] + 1);
  }

  release(slot: Slot): void {
    const page = this.#pool.pageOf(slot);
    const at = slot & PAGE_MASK;
    if (--page.holders[at] > 0) return;
    this.#count(page.segment[at], -page.frameBytes[at]);
    this.releasedBytes += page.frameBytes[at];
    this.#pool.giveBack(slot);
  }

  move(slot: Slot, segment: number, offset: number): void {
    const page = this.#pool.pageOf(slot);
    const at = slot & PAGE_MASK;
    this.#count(page.segment[at], -page.frameBytes[at]);
    this.#count(segment, page.frameBytes[at]);
    page.segment[at] = segment;
    page.offset[at] = offset;
  }

  #count(segment: number, bytes: number): void {
    let use = this.#lastUse?.segment === segment ? this.#lastUse : this.#uses.get(segment);
    if (use === undefined) {
      use = { segment, liveBytes: 0 };
      this.#uses.set(segment, use);
    }
    use.liveBytes += bytes;
    this.liveBytes += bytes;
    if (use.liveBytes === 0) this.#uses.delete(segment);
    this.#lastUse = use.liveBytes === 0 ? undefined : use;
  }
}
