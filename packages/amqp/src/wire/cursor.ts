import { MAX_VALUE_DEPTH } from "@ferrymq/commands";
import type { Typed } from "rhea/lib/types.js";
import { type AmqpError, decodeError } from "../errors.ts";
import { Code, descriptorNamed, isBinary, isList, isMap, isText, MAX_UINT } from "./codes.ts";
import { decodeAll } from "./typed.ts";

/** §1.2: a constructor's upper four bits give the width of a fixed value, or of a variable one's size. */
const WIDTHS = [-1, -1, -1, -1, 0, 1, 2, 4, 8, 16, 1, 4, 1, 4, 1, 4];
const FIRST_VARIABLE_CODE = 0xa0;
const MAX_SYMBOL_BYTES = 255;
const MAX_SYMBOLS = 64;
const UNCOUNTED = -1;

/**
 * Steps through encoded values in place, checking each one's type and bounds. A list or map that is skipped costs
 * the same whatever it holds. A null, and any field past the end of a list (§1.4), reads as undefined.
 */
export class Cursor {
  readonly bytes: Buffer;
  readonly end: number;
  /** Where the next value starts. */
  offset: number;
  /** Where the content of the last value started, after its constructor and size. */
  contentStart = 0;
  #valuesLeft: number;

  constructor(bytes: Buffer, offset = 0, end = bytes.length, count = UNCOUNTED) {
    this.bytes = bytes;
    this.offset = offset;
    this.end = end;
    this.#valuesLeft = count;
  }

  get done(): boolean {
    return this.#valuesLeft === UNCOUNTED ? this.offset >= this.end : this.#valuesLeft === 0;
  }

  /** Another cursor at the same place. */
  copy(): Cursor {
    return new Cursor(this.bytes, this.offset, this.end, this.#valuesLeft);
  }

  /** The next value's constructor. */
  peek(): number {
    if (this.done) return Code.null;
    if (this.offset >= this.end) throw truncated();
    return this.bytes[this.offset];
  }

  skip(count = 1): void {
    for (let index = 0; index < count; index++) this.#next();
  }

  /** Reads only the descriptor of a described value; the value itself is next. */
  descriptor(): number | undefined {
    if (this.peek() !== Code.described) return this.#absent(this.#next(), "described value");
    this.offset++;
    const code = this.#step();
    if (this.offset >= this.end) throw truncated();
    return isText(code) ? descriptorNamed(this.#text()) : this.#unsigned(code);
  }

  boolean(): boolean | undefined {
    const code = this.#next();
    if (code === Code.true || code === Code.false) return code === Code.true;
    return code === Code.boolean ? this.bytes[this.contentStart] !== 0 : this.#absent(code, "boolean");
  }

  /** An unsigned number of up to 32 bits. */
  uint(): number | undefined {
    const value = this.ulong();
    if (value !== undefined && value > MAX_UINT) throw decodeError("A field is too large for a uint");
    return value;
  }

  /** An unsigned number of any width, rounded if it is past 2^53. */
  ulong(): number | undefined {
    const code = this.#next();
    return code === Code.null ? undefined : this.#unsigned(code);
  }

  timestamp(): number | undefined {
    const code = this.#next();
    if (code !== Code.timestamp) return this.#absent(code, "timestamp");
    return this.bytes.readInt32BE(this.contentStart) * 2 ** 32 + this.bytes.readUInt32BE(this.contentStart + 4);
  }

  /** A string or a symbol. */
  text(): string | undefined {
    const code = this.#next();
    return isText(code) ? this.#text() : this.#absent(code, "string");
  }

  /** Steps over a value, and returns it only if it is text with this ASCII prefix. */
  textStartingWith(prefix: string): string | undefined {
    if (!isText(this.#next()) || this.offset - this.contentStart < prefix.length) return undefined;
    for (let index = 0; index < prefix.length; index++) {
      if (this.bytes[this.contentStart + index] !== prefix.charCodeAt(index)) return undefined;
    }
    return this.#text();
  }

  binary(): Buffer | undefined {
    const code = this.#next();
    return isBinary(code) ? this.bytes.subarray(this.contentStart, this.offset) : this.#absent(code, "binary");
  }

  /** §1.4: a field that may be multiple holds an array, one value or null. */
  symbols(): string[] {
    const typed = this.typed();
    if (typed === undefined) return [];
    const items: Typed[] = Array.isArray(typed.value) ? typed.value : [typed];
    if (items.length > MAX_SYMBOLS) throw decodeError(`A field may list at most ${MAX_SYMBOLS} symbols`);
    return items.map(({ value }) => {
      if (typeof value === "string" && value.length <= MAX_SYMBOL_BYTES) return value;
      throw decodeError(`Expected symbols of at most ${MAX_SYMBOL_BYTES} characters`);
    });
  }

  /** A cursor over the fields of a list. */
  list(): Cursor {
    const code = this.#next();
    if (!isList(code)) this.#absent(code, "list");
    return this.#enter(code);
  }

  /** A cursor over the keys and values of a map, alternating. */
  map(): Cursor {
    const code = this.#next();
    if (!isMap(code)) this.#absent(code, "map");
    return this.#enter(code);
  }

  /** Any value that holds no others. */
  simple(): Typed | undefined {
    const code = this.peek();
    if (code === Code.described || code === Code.list0 || code >= Code.list8) throw wrongType(code, "simple value");
    return this.typed();
  }

  /** Any value, decoded whole. */
  typed(): Typed | undefined {
    const start = this.offset;
    return this.#next() === Code.null ? undefined : decodeAll(this.bytes.subarray(start, this.offset))[0];
  }

  #enter(code: number): Cursor {
    const width = WIDTHS[code >> 4];
    if (width === 0) return new Cursor(this.bytes, this.offset, this.offset, 0);
    const first = this.contentStart + width;
    if (first > this.offset) throw truncated();
    const count = width === 1 ? this.bytes[this.contentStart] : this.bytes.readUInt32BE(this.contentStart);
    if (count > this.offset - first) throw decodeError("A list or map claims more elements than it has bytes");
    if (isMap(code) && count % 2 !== 0) throw decodeError("A map has a key with no value");
    return new Cursor(this.bytes, first, this.offset, count);
  }

  /** Steps over one value, and returns its constructor. */
  #next(): number {
    const code = this.peek();
    if (this.done) return code;
    if (this.#valuesLeft > 0) this.#valuesLeft--;
    // A described value is two values, and either may be described in turn.
    for (let unread = 1, descriptors = 0; unread > 0; unread--) {
      if (this.#step() !== Code.described) continue;
      if (++descriptors > MAX_VALUE_DEPTH) throw decodeError("A value has too many descriptors");
      unread += 2;
    }
    return code;
  }

  #step(): number {
    const { bytes, end } = this;
    if (this.offset >= end) throw truncated();
    const code = bytes[this.offset++];
    if (code === Code.described) return code;
    let length = WIDTHS[code >> 4];
    if (length < 0) throw decodeError(`0x${code.toString(16)} is not an AMQP type`);
    if (code >= FIRST_VARIABLE_CODE) {
      const sizeAt = this.offset;
      this.offset += length;
      if (this.offset > end) throw truncated();
      length = length === 1 ? bytes[sizeAt] : bytes.readUInt32BE(sizeAt);
    }
    if (length > end - this.offset) throw truncated();
    this.contentStart = this.offset;
    this.offset += length;
    return code;
  }

  #unsigned(code: number): number {
    const { bytes, contentStart } = this;
    switch (code) {
      case Code.uint0:
      case Code.ulong0:
        return 0;
      case Code.ubyte:
      case Code.smallUint:
      case Code.smallUlong:
        return bytes[contentStart];
      case Code.ushort:
        return bytes.readUInt16BE(contentStart);
      case Code.uint:
        return bytes.readUInt32BE(contentStart);
      case Code.ulong:
        return bytes.readUInt32BE(contentStart) * 2 ** 32 + bytes.readUInt32BE(contentStart + 4);
      default:
        throw wrongType(code, "unsigned number");
    }
  }

  #text(): string {
    return this.bytes.toString("utf8", this.contentStart, this.offset);
  }

  #absent(code: number, expected: string): undefined {
    if (code !== Code.null) throw wrongType(code, expected);
    return undefined;
  }
}

function truncated(): AmqpError {
  return decodeError("A value is longer than what holds it");
}

function wrongType(code: number, expected: string): AmqpError {
  return decodeError(`Found type 0x${code.toString(16)} in place of this: ${expected}`);
}

export function mandatory<Field>(value: Field | undefined, name: string): Field {
  if (value === undefined) throw decodeError(`The mandatory field ${name} is missing`);
  return value;
}
