import { Fifo } from "@ferrymq/commands";
import type { EntryState } from "../contract.ts";
import { BLOCK_ENTRIES, type Block, type EntryBlocks } from "./entry-blocks.ts";
import type { MessageTable, Slot } from "./message-table.ts";

/** Neighbours that hold this few between them become one block, so that scattered removals leave no thin blocks. */
const MERGED_ENTRIES = 24;

/** Returns whether to go on. It must not change the backlog. */
export type EntryVisitor = (slot: Slot, state: EntryState) => boolean;

/** One backlog's entries in order of sequence. Adding at the end and removing at the front take constant time. */
export class BacklogIndex {
  count = 0;
  contentBytes = 0;
  readonly #messages: MessageTable;
  readonly #entries: EntryBlocks;
  /** None is empty. */
  readonly #blocks = new Fifo<Block>();

  constructor(messages: MessageTable, entries: EntryBlocks) {
    this.#messages = messages;
    this.#entries = entries;
  }

  get lastSequence(): number {
    return this.count === 0 ? -1 : this.#lastSequenceAt(this.#blocks.length - 1);
  }

  /** Replaces any entry with the same sequence. */
  add(slot: Slot, state: EntryState): void {
    const sequence = this.#messages.sequence(slot);
    this.#messages.hold(slot);
    const block = sequence > this.lastSequence ? this.#blockForAppending() : this.#blockForInserting(sequence);
    this.#entries.push(block, slot, state);
    this.count++;
    this.contentBytes += this.#messages.contentBytes(slot);
  }

  remove(sequence: number): void {
    const position = this.#positionOf(sequence);
    const index = this.#indexOfExactly(position, sequence);
    if (index !== -1) this.#removeAt(position, index);
  }

  removeFirst(): void {
    this.#removeAt(0, 0);
  }

  update(sequence: number, state: EntryState): void {
    const position = this.#positionOf(sequence);
    const index = this.#indexOfExactly(position, sequence);
    if (index !== -1) this.#entries.setState(this.#blockAt(position), index, state);
  }

  /** Visits the entries above `after`. Returns false if the visitor stopped it. */
  visit(after: number, visitor: EntryVisitor): boolean {
    const entries = this.#entries;
    const firstPosition = this.#positionOf(after + 1);
    for (let position = firstPosition; position < this.#blocks.length; position++) {
      const block = this.#blockAt(position);
      const count = entries.count(block);
      for (let index = position === firstPosition ? this.#indexIn(block, after + 1) : 0; index < count; index++) {
        if (!visitor(entries.slot(block, index), entries.state(block, index))) return false;
      }
    }
    return true;
  }

  #removeAt(position: number, index: number): void {
    const block = this.#blockAt(position);
    const slot = this.#entries.slot(block, index);
    this.count--;
    this.contentBytes -= this.#messages.contentBytes(slot);
    this.#messages.release(slot);
    this.#entries.remove(block, index);
    if (this.#entries.count(block) === 0) {
      this.#discardBlock(position);
    } else if (position > 0 || index > 0) {
      this.#mergeIfThin(position + 1);
      this.#mergeIfThin(position);
    }
  }

  /** With the block before it. */
  #mergeIfThin(position: number): void {
    if (position === 0 || position === this.#blocks.length) return;
    const earlier = this.#blockAt(position - 1);
    const block = this.#blockAt(position);
    if (this.#entries.count(earlier) + this.#entries.count(block) > MERGED_ENTRIES) return;
    this.#entries.moveTail(block, 0, earlier);
    this.#discardBlock(position);
  }

  #discardBlock(position: number): void {
    this.#entries.destroy(this.#blockAt(position));
    this.#blocks.removeAt(position);
  }

  #blockForAppending(): Block {
    if (this.count > 0) {
      const last = this.#blockAt(this.#blocks.length - 1);
      if (this.#entries.count(last) < BLOCK_ENTRIES) return last;
    }
    const block = this.#entries.create();
    this.#blocks.push(block);
    return block;
  }

  /** Returns a block at whose end the sequence belongs. Only a repair adds out of order. */
  #blockForInserting(sequence: number): Block {
    this.remove(sequence);
    if (sequence > this.lastSequence) return this.#blockForAppending();
    const position = this.#positionOf(sequence);
    const block = this.#blockAt(position);
    const index = this.#indexIn(block, sequence);
    if (index === 0 && position > 0 && this.#entries.count(this.#blockAt(position - 1)) < BLOCK_ENTRIES) {
      return this.#blockAt(position - 1);
    }
    const later = this.#entries.create();
    this.#entries.moveTail(block, index, later);
    this.#blocks.insertAt(position + 1, later);
    return block;
  }

  /** The position of the first block that reaches the sequence, or the number of blocks if none does. */
  #positionOf(sequence: number): number {
    if (this.count === 0 || this.#lastSequenceAt(0) >= sequence) return 0;
    let low = 1;
    let high = this.#blocks.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#lastSequenceAt(middle) >= sequence) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /** The first entry that reaches the sequence, in a block that has one. */
  #indexIn(block: Block, sequence: number): number {
    let index = 0;
    while (this.#sequenceAt(block, index) < sequence) index++;
    return index;
  }

  #indexOfExactly(position: number, sequence: number): number {
    if (position === this.#blocks.length) return -1;
    const block = this.#blockAt(position);
    const index = this.#indexIn(block, sequence);
    return this.#sequenceAt(block, index) === sequence ? index : -1;
  }

  #lastSequenceAt(position: number): number {
    const block = this.#blockAt(position);
    return this.#sequenceAt(block, this.#entries.count(block) - 1);
  }

  #sequenceAt(block: Block, index: number): number {
    return this.#messages.sequence(this.#entries.slot(block, index));
  }

  #blockAt(position: number): Block {
    return this.#blocks.at(position) as Block;
  }
}
