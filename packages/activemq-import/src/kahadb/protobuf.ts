import { FormatError } from "../problems.ts";

const VARINT = 0;
const LENGTH_DELIMITED = 2;
/** Seven bytes of a varint are 49 bits, which a number holds exactly. */
const MAX_SHORT_VARINT_BYTES = 7;
const MAX_VARINT_BYTES = 10;
const MAX_TAG = 255;

/**
 * The fields of one Protocol Buffers message, by number. KahaDB uses only varints and byte strings, and gives two fields
 * of one message the same number, so no schema could describe it to a library.
 */
export class Fields {
  /** By tag, which is a field's number and its wire type. */
  readonly #values: (number | Buffer | undefined)[] = [];
  readonly #bytes: Buffer;
  #offset: number;

  /** Reads the message that follows its own length, at that offset. */
  static framed(bytes: Buffer, offset: number): Fields {
    const frame = new Fields(bytes, offset, offset);
    const length = frame.#varint();
    return new Fields(bytes, frame.#offset, frame.#offset + length);
  }

  constructor(bytes: Buffer, start = 0, end = bytes.length) {
    this.#bytes = bytes;
    this.#offset = start;
    if (end < start || end > bytes.length) throw malformed();
    while (this.#offset < end) {
      const tag = this.#varint();
      const value = this.#varint();
      if (tag > MAX_TAG || tag < 0) throw malformed();
      if (tag % 8 === VARINT) {
        this.#values[tag] = value;
      } else if (tag % 8 === LENGTH_DELIMITED && value >= 0) {
        this.#values[tag] = bytes.subarray(this.#offset, this.#offset + value);
        this.#offset += value;
      } else {
        throw malformed();
      }
    }
    if (this.#offset !== end) throw malformed();
  }

  /** The offset just past the message. */
  get end(): number {
    return this.#offset;
  }

  number(field: number, ifAbsent = 0): number {
    return (this.#values[field * 8 + VARINT] as number | undefined) ?? ifAbsent;
  }

  optionalBytes(field: number): Buffer | undefined {
    return this.#values[field * 8 + LENGTH_DELIMITED] as Buffer | undefined;
  }

  bytes(field: number): Buffer {
    const bytes = this.optionalBytes(field);
    if (bytes === undefined) throw malformed();
    return bytes;
  }

  text(field: number): string {
    return this.bytes(field).toString();
  }

  message(field: number): Fields {
    return new Fields(this.bytes(field));
  }

  #varint(): number {
    const start = this.#offset;
    while (this.#bytes[this.#offset++] >= 0x80);
    const length = this.#offset - start;
    if (length > MAX_VARINT_BYTES || this.#offset > this.#bytes.length) throw malformed();
    if (length > MAX_SHORT_VARINT_BYTES) {
      const digits = this.#bytes.subarray(start, this.#offset);
      const value = digits.reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);
      return Number(BigInt.asIntN(64, value));
    }
    let value = 0;
    for (let index = this.#offset - 1; index >= start; index--) value = value * 128 + (this.#bytes[index] & 0x7f);
    return value;
  }
}

function malformed(): FormatError {
  return new FormatError("a record's fields are malformed");
}
