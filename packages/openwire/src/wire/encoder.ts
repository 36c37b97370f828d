import { ByteWriter, joinParts, WireError } from "./bytes.ts";
import { SIZE_BYTES } from "./decoder.ts";
import { encodeModifiedUtf8 } from "./modified-utf8.ts";
import {
  type AnyStructure,
  type Draft,
  type Field,
  type Layout,
  type Of,
  PLAIN_FORMAT,
  type Throwable,
  type WireFormat,
} from "./schema.ts";
import { LAYOUT_BY_KIND, type Structure } from "./structures.ts";

const MAX_STRING_BYTES = 0xffff;
/** Java reads an array's length, and the length of a string that is flagged as ASCII, as a signed short. */
export const MAX_SIGNED_SHORT = 0x7fff;
/** The cache keeps a name in memory for as long as the connection lasts, so a longer one is sent whole each time. */
const MAX_CACHED_NAME_LENGTH = 1024;
const NO_SLOT = -1;
const PRINTABLE_ASCII = /^[ -~]*$/;

// Encoding never yields, so all connections share these.
const output = new ByteWriter();
let flags: number[] = [];
let flagCount = 0;

/** Writes one connection's frames, and remembers what the peer has in its cache. */
export class FrameEncoder {
  readonly #format: WireFormat;
  /** By identity: to gain from the cache, pass the same object again. */
  readonly #slots = new Map<AnyStructure | null, number>();
  readonly #occupants: (AnyStructure | null)[] = [];
  #nextSlot = 0;

  constructor(format: WireFormat) {
    this.#format = format;
  }

  /** One frame, in parts; a large body is not copied. After a `WireError`, later frames are still right. */
  encode(structure: Draft<Structure>, maxFrameBytes = Infinity): Buffer[] {
    const layout = layoutOf(structure);
    try {
      this.#begin(layout, structure);
      const header = [layout.code, ...(this.#format.tight ? flagLengthBytes(flags.length) : [])];
      const size = header.length + flags.length + output.length;
      if (size > maxFrameBytes) {
        throw new WireError(`A frame of ${size} bytes is over the limit of ${maxFrameBytes}`);
      }
      const parts = output.finish(SIZE_BYTES + header.length + flags.length);
      let offset = parts[0].writeInt32BE(size);
      for (const byte of header) parts[0][offset++] = byte;
      for (const byte of flags) parts[0][offset++] = byte;
      return parts;
    } catch (error) {
      // The peer will never see what this frame put in the cache.
      this.#slots.clear();
      throw error;
    }
  }

  /** The fields alone, with no size, type or flag block. */
  encodeFields<Described extends Layout>(layout: Described, structure: Draft<Of<Described>>): Buffer {
    this.#begin(layout, structure as AnyStructure);
    return joinParts(output.finish());
  }

  #begin(layout: Layout, structure: AnyStructure): void {
    output.reset();
    flags = [];
    flagCount = 0;
    this.#fields(layout, structure);
  }

  #fields(layout: Layout, structure: AnyStructure): void {
    const values = structure as AnyStructure & Record<string, unknown>;
    for (const field of layout.fields) {
      if (field.sinceVersion <= this.#format.version) this.#value(field, values[field.name] ?? field.absent);
    }
  }

  #value(field: Field, value: unknown): void {
    switch (field.kind) {
      case "boolean":
        this.#flag(value as boolean);
        break;
      case "byte":
        output.uint8(value as number);
        break;
      case "int":
        output.int32(value as number);
        break;
      case "long":
        this.#long(value as number);
        break;
      case "string":
        this.#string(value as string | null);
        break;
      case "bytes":
        this.#bytes(value as Buffer | null);
        break;
      case "magic":
        output.bytes(value as Buffer);
        break;
      case "throwable":
        this.#throwable(value as Throwable | null);
        break;
      case "nested":
        this.#nested(value as AnyStructure | null);
        break;
      case "cached":
        this.#cached(value as AnyStructure | null);
        break;
      case "array":
        this.#array(value as (AnyStructure | null)[] | null);
        break;
    }
  }

  #flag(set: boolean): void {
    if (!this.#format.tight) {
      output.uint8(set ? 1 : 0);
      return;
    }
    const bit = flagCount++ & 7;
    if (bit === 0) flags.push(0);
    if (set) flags[flags.length - 1] |= 1 << bit;
  }

  #long(value: number): void {
    if (!this.#format.tight) {
      output.int64(value);
      return;
    }
    const width = tightWidth(value);
    this.#flag(width >= 4);
    this.#flag(width === 2 || width === 8);
    if (width === 2) output.int16(value);
    else if (width === 4) output.int32(value);
    else if (width === 8) output.int64(value);
  }

  #string(text: string | null): void {
    this.#flag(text !== null);
    if (text === null) return;
    const ascii = text.length <= MAX_SIGNED_SHORT && PRINTABLE_ASCII.test(text);
    if (this.#format.tight) this.#flag(ascii);
    if (ascii) {
      output.int16(text.length);
      output.ascii(text);
    } else {
      writeShortString(output, encodeModifiedUtf8(text));
    }
  }

  #bytes(bytes: Buffer | null): void {
    this.#flag(bytes !== null);
    if (bytes === null) return;
    output.int32(bytes.length);
    output.bytes(bytes);
  }

  #nested(structure: AnyStructure | null): void {
    this.#flag(structure !== null);
    if (structure === null) return;
    const layout = layoutOf(structure);
    output.uint8(layout.code);
    if (layout.mayBeFramed && this.#format.tight) this.#flag(false);
    this.#fields(layout, structure);
  }

  #cached(structure: AnyStructure | null): void {
    if (this.#format.cacheSize === 0) {
      this.#nested(structure);
      return;
    }
    if (hasLongName(structure)) {
      this.#flag(true);
      output.int16(NO_SLOT);
      this.#nested(structure);
      return;
    }
    const knownSlot = this.#slots.get(structure);
    this.#flag(knownSlot === undefined);
    output.int16(knownSlot ?? this.#nextSlot);
    if (knownSlot !== undefined) return;

    const slot = this.#nextSlot;
    this.#nextSlot = (slot + 1) % this.#format.cacheSize;
    // The reader fills the slot only after it has read what is nested, so do the same.
    this.#nested(structure);
    const evicted = this.#occupants[slot];
    if (this.#slots.get(evicted) === slot) this.#slots.delete(evicted);
    this.#occupants[slot] = structure;
    this.#slots.set(structure, slot);
  }

  #array(items: readonly (AnyStructure | null)[] | null): void {
    this.#flag(items !== null);
    if (items === null) return;
    if (items.length > MAX_SIGNED_SHORT) throw new WireError(`An array may hold at most ${MAX_SIGNED_SHORT} items`);
    output.int16(items.length);
    for (const item of items) this.#nested(item);
  }

  #throwable(throwable: Throwable | null): void {
    this.#flag(throwable !== null);
    if (throwable === null) return;
    this.#string(throwable.className);
    this.#string(throwable.message);
    if (this.#format.stackTraces) {
      // No stack frames, and no cause.
      output.int16(0);
      this.#flag(false);
    }
  }
}

/** The plain format has no cache, so one encoder serves everybody. */
export const plainEncoder: FrameEncoder = new FrameEncoder(PLAIN_FORMAT);

export function writeShortString(writer: ByteWriter, bytes: Buffer): void {
  if (bytes.length > MAX_STRING_BYTES) {
    throw new WireError(`OpenWire carries at most ${MAX_STRING_BYTES} bytes in a name or a header`);
  }
  writer.int16(bytes.length);
  writer.bytes(bytes);
}

function hasLongName(structure: AnyStructure | null): boolean {
  const { name, connectionId } = (structure ?? {}) as { name?: unknown; connectionId?: unknown };
  const text = name ?? connectionId;
  return typeof text === "string" && text.length > MAX_CACHED_NAME_LENGTH;
}

function layoutOf(structure: AnyStructure): Layout {
  const layout = LAYOUT_BY_KIND.get(structure.kind);
  if (layout === undefined) throw new Error(`No layout describes a ${structure.kind}`);
  return layout;
}

function tightWidth(value: number): number {
  if (value < 0 || value > 0xffff_ffff) return 8;
  if (value === 0) return 0;
  return value > 0xffff ? 4 : 2;
}

function flagLengthBytes(length: number): number[] {
  if (length < 64) return [length];
  return length < 256 ? [0xc0, length] : [0x80, length >> 8, length & 0xff];
}
