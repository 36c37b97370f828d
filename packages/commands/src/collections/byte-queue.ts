import { NO_BYTES } from "../model/content.ts";

/**
 * Input that a decoder has not used yet. The decoder reads `bytes` from `offset`, in place, and moves `offset` on.
 * Only a frame that straddles two reads is copied, and slices that were handed out are never overwritten.
 */
export class ByteQueue {
  bytes: Buffer = NO_BYTES;
  offset = 0;
  /** A buffer of our own that `bytes` is the start of, with room for the reads to come. */
  #storage: Buffer = NO_BYTES;

  get available(): number {
    return this.bytes.length - this.offset;
  }

  feed(chunk: Buffer): void {
    const kept = this.available;
    if (kept === 0) {
      this.bytes = chunk;
      this.offset = 0;
      this.#storage = NO_BYTES;
      return;
    }
    let end = this.bytes.length;
    if (end + chunk.length > this.#storage.length) {
      // Doubling keeps a large frame linear, and memory follows the bytes received, not the length announced.
      this.#storage = Buffer.allocUnsafe(kept * 2 + chunk.length);
      end = this.bytes.copy(this.#storage, 0, this.offset);
      this.offset = 0;
    }
    this.#storage.set(chunk, end);
    this.bytes = this.#storage.subarray(0, end + chunk.length);
  }

  /** Call after decoding all that can be decoded, so that an idle connection holds no chunk. */
  release(): void {
    if (this.available === 0) this.feed(NO_BYTES);
  }
}
