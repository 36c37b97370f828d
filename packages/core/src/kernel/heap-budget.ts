import { type Destination, RefusalError } from "@ferrymq/commands";
import { assert } from "./assert.ts";
import type { Warnings } from "./warnings.ts";

/** The heap that one of each takes beside its names, as measured on Node 20. */
export const HEAP_BYTES = {
  queue: 2600,
  topic: 600,
  session: 900,
  sessionRecord: 200,
  subscription: 2500,
  filter: 600,
  retained: 200,
  retainedLevel: 150,
  /** Most of this is beside the heap, but a container must have room for it all the same. */
  scheduled: 400,
  history: 1500,
  historyRun: 600,
  /** One reader's place in one history. */
  historyCursor: 300,
};

/** A name is kept in several spellings and again in the store's records, at up to two bytes a character. */
const BYTES_PER_CHARACTER = 10;
/** A level is a node of a trie, unless another name shares it. */
const BYTES_PER_LEVEL = 60;

/** The rest is for connections, messages, garbage, and the copies that a start makes as it reads the store. */
const LASTING_SHARE = 0.5;
const PASSING_SHARE = 0.6;

export function heapBytesOfText(text: string | undefined): number {
  return (text?.length ?? 0) * BYTES_PER_CHARACTER;
}

export function heapBytesOfName({ key, levels }: Destination): number {
  return heapBytesOfText(key) + levels.length * BYTES_PER_LEVEL;
}

/**
 * Keeps the broker's tables from filling the JavaScript heap, which would end the process, and each start after it.
 * Nobody can wait for this memory, so past the budget comes a refusal. It counts rather than measures, because a
 * measurement would include garbage, and an embedding program's own memory.
 */
export class HeapBudget {
  usedBytes = 0;
  /** Asked before a refusal, to free what is only remembered. */
  reclaim: () => void = () => {};
  readonly #heapBytes: number;
  readonly #warnings: Warnings;

  constructor(warnings: Warnings, heapBytes = Infinity) {
    this.#warnings = warnings;
    this.#heapBytes = heapBytes;
  }

  get isSpent(): boolean {
    return this.usedBytes >= this.#heapBytes * LASTING_SHARE;
  }

  /** Negative to give back. */
  add(bytes: number): void {
    this.usedBytes += bytes;
    assert(this.usedBytes >= 0, "no more heap is given back than was taken");
  }

  /** For something that outlives its client. */
  checkRoomFor(what: string): void {
    this.#check(what, LASTING_SHARE);
  }

  /** For something that ends with its client. It has room of its own, so that a full broker still serves. */
  checkRoomForPassing(what: string): void {
    this.#check(what, PASSING_SHARE);
  }

  #check(what: string, share: number): void {
    if (this.usedBytes < this.#heapBytes * share) return;
    this.reclaim();
    if (this.usedBytes < this.#heapBytes * share) return;
    const message = `The broker has no memory for another ${what}: delete some, or raise Node's --max-old-space-size`;
    this.#warnings.warn("heap", {}, message);
    throw new RefusalError("limit-exceeded", message);
  }
}
