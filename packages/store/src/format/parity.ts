import { crc32 } from "node:zlib";
import type { DiskFile } from "../disk/disk.ts";

// The checkpoint and the index files are the only record of where older messages lie, so each carries the means to
// rebuild any one stripe of itself. After its content come the XOR of all stripes, each stripe's checksum, and the
// content's length.

const STRIPE_BYTES = 64 * 1024;
const LENGTH_BYTES = 6;
/** The event loop comes round after each write. */
const BYTES_PER_WRITE = 4 * STRIPE_BYTES;

/** Writes a file from start to end, then its parity. */
export class ParityWriter {
  readonly #file: DiskFile;
  readonly #parity = Buffer.alloc(STRIPE_BYTES);
  readonly #checksums: number[] = [];
  #unwritten: Buffer = Buffer.alloc(0);
  #length = 0;

  constructor(file: DiskFile) {
    this.#file = file;
  }

  /** It may keep the bytes until `finish`. */
  async append(bytes: Buffer): Promise<void> {
    const waiting = this.#unwritten.length === 0 ? bytes : Buffer.concat([this.#unwritten, bytes]);
    const wholeStripes = waiting.length - (waiting.length % STRIPE_BYTES);
    this.#unwritten = waiting.subarray(wholeStripes);
    for (let start = 0; start < wholeStripes; start += BYTES_PER_WRITE) {
      await this.#write(waiting.subarray(start, Math.min(start + BYTES_PER_WRITE, wholeStripes)));
    }
  }

  async finish(): Promise<void> {
    await this.#write(this.#unwritten);
    const table = Buffer.alloc(this.#checksums.length * 4 + LENGTH_BYTES);
    for (const [stripe, checksum] of this.#checksums.entries()) table.writeUInt32LE(checksum, stripe * 4);
    table.writeUIntLE(this.#length, table.length - LENGTH_BYTES, LENGTH_BYTES);
    await this.#file.write(Buffer.concat([this.#parity.subarray(0, this.#length), table]), this.#length);
  }

  async #write(bytes: Buffer): Promise<void> {
    for (let start = 0; start < bytes.length; start += STRIPE_BYTES) {
      const stripe = bytes.subarray(start, start + STRIPE_BYTES);
      this.#checksums.push(crc32(stripe));
      xorInto(this.#parity, stripe);
    }
    await this.#file.write(bytes, this.#length);
    this.#length += bytes.length;
  }
}

export interface RebuiltStripe {
  readonly offset: number;
  readonly bytes: Buffer;
}

/** Undefined unless exactly one stripe is damaged, and the parity restores it. */
export async function rebuildStripe(file: DiskFile): Promise<RebuiltStripe | undefined> {
  const size = await file.size();
  if (size < LENGTH_BYTES) return undefined;
  const length = (await file.read(size - LENGTH_BYTES, LENGTH_BYTES)).readUIntLE(0, LENGTH_BYTES);
  const stripes = Math.ceil(length / STRIPE_BYTES);
  const parityBytes = Math.min(length, STRIPE_BYTES);
  if (length + parityBytes + stripes * 4 + LENGTH_BYTES !== size) return undefined;

  const rebuilt = await file.read(length, parityBytes);
  const checksums = await file.read(length + parityBytes, stripes * 4);
  const damaged: number[] = [];
  for (let stripe = 0; stripe < stripes; stripe++) {
    const bytes = await file.read(stripe * STRIPE_BYTES, Math.min(STRIPE_BYTES, length - stripe * STRIPE_BYTES));
    if (crc32(bytes) === checksums.readUInt32LE(stripe * 4)) xorInto(rebuilt, bytes);
    else damaged.push(stripe);
  }
  if (damaged.length !== 1) return undefined;
  const offset = damaged[0] * STRIPE_BYTES;
  const bytes = rebuilt.subarray(0, length - offset);
  return crc32(bytes) === checksums.readUInt32LE(damaged[0] * 4) ? { offset, bytes } : undefined;
}

function xorInto(target: Buffer, source: Buffer): void {
  const to = new DataView(target.buffer, target.byteOffset, target.length);
  const from = new DataView(source.buffer, source.byteOffset, source.length);
  const length = source.length;
  let at = 0;
  for (; at + 4 <= length; at += 4) to.setInt32(at, to.getInt32(at, true) ^ from.getInt32(at, true), true);
  for (; at < length; at++) target[at] ^= source[at];
}
