import { decodeModifiedUtf8 } from "./modified-utf8.ts";

/** The bytes are not OpenWire, or a value cannot be written as OpenWire. */
export class WireError extends Error {
  override readonly name = "WireError";
}

const TWO_TO_32 = 2 ** 32;

/** Big-endian input. Every length is checked against what is there before it is used. */
export class ByteReader {
  readonly #bytes: Buffer;
  readonly #end: number;
  #offset: number;

  constructor(bytes: Buffer, start = 0, end = bytes.length) {
    this.#bytes = bytes;
    this.#offset = start;
    this.#end = end;
  }

  get remaining(): number {
    return this.#end - this.#offset;
  }

  uint8(): number {
    return this.#bytes[this.#advance(1)];
  }

  int8(): number {
    return this.#bytes.readInt8(this.#advance(1));
  }

  uint16(): number {
    return this.#bytes.readUInt16BE(this.#advance(2));
  }

  int16(): number {
    return this.#bytes.readInt16BE(this.#advance(2));
  }

  uint32(): number {
    return this.#bytes.readUInt32BE(this.#advance(4));
  }

  int32(): number {
    return this.#bytes.readInt32BE(this.#advance(4));
  }

  /** Exact up to 2⁵³, which holds any counter or time. */
  int64(): number {
    return this.int32() * TWO_TO_32 + this.uint32();
  }

  bigInt64(): bigint {
    return this.#bytes.readBigInt64BE(this.#advance(8));
  }

  float(): number {
    return this.#bytes.readFloatBE(this.#advance(4));
  }

  double(): number {
    return this.#bytes.readDoubleBE(this.#advance(8));
  }

  /** A slice, not a copy. */
  bytes(length: number): Buffer {
    return this.#bytes.subarray(this.#advance(length), this.#offset);
  }

  text(length: number): string {
    return decodeModifiedUtf8(this.#bytes, this.#advance(length), this.#offset);
  }

  #advance(length: number): number {
    const start = this.#offset;
    if (length < 0 || length > this.#end - start) throw new WireError("A field runs past the end of its data");
    this.#offset = start + length;
    return start;
  }
}

/** Byte strings this long are passed on as they are instead of being copied. */
const MIN_SHARED_BYTES = 16 * 1024;
const SCRATCH_BYTES = 4096;

/** Big-endian output, gathered in a buffer that is used again after each `finish`. */
export class ByteWriter {
  #scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  #used = 0;
  #parts: Buffer[] = [];
  #partBytes = 0;

  get length(): number {
    return this.#partBytes + this.#used;
  }

  uint8(value: number): void {
    const offset = this.#reserve(1);
    this.#scratch[offset] = value;
  }

  int16(value: number): void {
    this.uint8(value >> 8);
    this.uint8(value);
  }

  int32(value: number): void {
    const offset = this.#reserve(4);
    this.#scratch.writeInt32BE(value | 0, offset);
  }

  /** A value that is too large becomes the largest long. */
  int64(value: number): void {
    const high = Math.floor(value / TWO_TO_32);
    const overflows = high > 0x7fff_ffff;
    this.int32(overflows ? 0x7fff_ffff : high);
    this.int32(overflows ? -1 : value - high * TWO_TO_32);
  }

  bigInt64(value: bigint): void {
    const offset = this.#reserve(8);
    this.#scratch.writeBigInt64BE(value, offset);
  }

  float(value: number): void {
    const offset = this.#reserve(4);
    this.#scratch.writeFloatBE(value, offset);
  }

  double(value: number): void {
    const offset = this.#reserve(8);
    this.#scratch.writeDoubleBE(value, offset);
  }

  ascii(text: string): void {
    const offset = this.#reserve(text.length);
    this.#scratch.write(text, offset, "latin1");
  }

  bytes(bytes: Buffer): void {
    if (bytes.length < MIN_SHARED_BYTES) {
      const offset = this.#reserve(bytes.length);
      this.#scratch.set(bytes, offset);
      return;
    }
    this.#parts.push(Buffer.from(this.#scratch.subarray(0, this.#used)), bytes);
    this.#partBytes = this.length + bytes.length;
    this.#used = 0;
  }

  /** Everything written, after `prefixBytes` of room in the first part for the caller to fill. */
  finish(prefixBytes = 0): Buffer[] {
    const last = Buffer.allocUnsafe(this.#used + (this.#parts.length === 0 ? prefixBytes : 0));
    this.#scratch.copy(last, last.length - this.#used, 0, this.#used);
    const parts = this.#parts.length === 0 ? [last] : [Buffer.allocUnsafe(prefixBytes), ...this.#parts, last];
    this.reset();
    return parts;
  }

  reset(): void {
    if (this.#parts.length > 0) this.#parts = [];
    if (this.#scratch.length > 16 * MIN_SHARED_BYTES) this.#scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
    this.#used = 0;
    this.#partBytes = 0;
  }

  /** May replace `#scratch`, so call it before reading that. */
  #reserve(length: number): number {
    const offset = this.#used;
    this.#used += length;
    if (this.#used > this.#scratch.length) {
      const larger = Buffer.allocUnsafeSlow(this.#used * 2);
      this.#scratch.copy(larger, 0, 0, offset);
      this.#scratch = larger;
    }
    return offset;
  }
}

export function joinParts(parts: Buffer[]): Buffer {
  return parts.length === 1 ? parts[0] : Buffer.concat(parts);
}
