import { closeSync, openSync, readSync, statSync } from "node:fs";

const READ_AHEAD_BYTES = 256 * 1024;
const MIN_READ_BYTES = 4096;

/** A file that is only read. Reads block, since an import has no clients to serve, and look ahead while they go forwards. */
export class BlockFile {
  readonly path: string;
  readonly size: number;
  #descriptor: number | undefined;
  #block = Buffer.alloc(0);
  #blockOffset = 0;

  constructor(path: string) {
    this.path = path;
    this.size = statSync(path).size;
  }

  /** Fewer bytes only where the file ends. They are never overwritten. */
  read(offset: number, wanted: number): Buffer {
    const length = Math.max(0, Math.min(wanted, this.size - offset));
    const start = offset - this.#blockOffset;
    if (start >= 0 && start + length <= this.#block.length) return this.#block.subarray(start, start + length);

    const followsOn = start >= 0 && start <= this.#block.length + MIN_READ_BYTES;
    const block = Buffer.allocUnsafeSlow(Math.max(length, followsOn ? READ_AHEAD_BYTES : MIN_READ_BYTES));
    this.#descriptor ??= openSync(this.path, "r");
    let filled = 0;
    for (let count = 1; filled < length && count > 0; filled += count) {
      count = readSync(this.#descriptor, block, filled, block.length - filled, offset + filled);
    }
    this.#block = block.subarray(0, filled);
    this.#blockOffset = offset;
    return this.#block.subarray(0, length);
  }

  /** The offset of the next occurrence. */
  find(pattern: Buffer, from: number): number | undefined {
    for (let offset = from; offset < this.size; offset += READ_AHEAD_BYTES - pattern.length) {
      const index = this.read(offset, READ_AHEAD_BYTES).indexOf(pattern);
      if (index >= 0) return offset + index;
    }
    return undefined;
  }

  /** Gives up its descriptor and its memory until the next read. */
  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
    this.#block = Buffer.alloc(0);
  }
}
