import { WireError } from "./bytes.ts";
import type { AnyStructure } from "./schema.ts";

/** As they were on the wire. The usual 1,024 slots could hold 64 MiB of long names. */
const MAX_CACHED_BYTES = 8 * 1024 * 1024;

/** The structures that a peer has sent once, and from then on names by their slots. */
export class ReadCache {
  readonly #structures: (AnyStructure | null)[] = [];
  readonly #sizes: number[] = [];
  #byteCount = 0;

  get(slot: number): AnyStructure | null {
    const structure = this.#structures[slot];
    if (structure === undefined) throw new WireError(`Slot ${slot} of the cache is empty`);
    return structure;
  }

  set(slot: number, structure: AnyStructure | null, byteCount: number): void {
    this.#byteCount += byteCount - (this.#sizes[slot] ?? 0);
    if (this.#byteCount > MAX_CACHED_BYTES) {
      throw new WireError(`The cache may hold ${MAX_CACHED_BYTES} bytes. For more, set wireFormat.cacheEnabled=false`);
    }
    this.#structures[slot] = structure;
    this.#sizes[slot] = byteCount;
  }
}
