import { ByteQueue, NO_BYTES } from "@ferrymq/commands";
import { ByteReader, WireError } from "./bytes.ts";
import { ReadCache } from "./read-cache.ts";
import {
  type AnyStructure,
  type Field,
  type Layout,
  MAGIC_BYTES,
  type Of,
  PLAIN_FORMAT,
  type Throwable,
  type WireFormat,
} from "./schema.ts";
import { LAYOUT_BY_CODE, MAX_XID_PART_BYTES, type Structure, XID_TOO_LONG } from "./structures.ts";

export const SIZE_BYTES = 4;
const MAX_STRUCTURE_DEPTH = 16;
const MAX_STRUCTURES_PER_FRAME = 65_536;
const MAX_STRUCTURES_PER_FRAME_OF_BROKER = 8 * MAX_STRUCTURES_PER_FRAME;
/** The plain format never uses it. */
const NO_CACHE = new ReadCache();

/** Cuts a stream of bytes into frames, and reads the structure in each. */
export class FrameDecoder {
  format: WireFormat = PLAIN_FORMAT;
  maxFrameBytes: number;
  /** In the frames that `next` has returned. */
  bytesRead = 0;
  readonly #input = new ByteQueue();
  readonly #cache = new ReadCache();
  #maxStructures = MAX_STRUCTURES_PER_FRAME;

  constructor(maxFrameBytes: number) {
    this.maxFrameBytes = maxFrameBytes;
  }

  /** For another broker, which may list all its subscriptions in one frame. */
  trust(maxFrameBytes: number): void {
    this.maxFrameBytes = maxFrameBytes;
    this.#maxStructures = MAX_STRUCTURES_PER_FRAME_OF_BROKER;
  }

  /** Takes the next chunk, which may end anywhere. */
  feed(chunk: Buffer): void {
    this.#input.feed(chunk);
  }

  /** The next whole frame, or undefined until more bytes arrive. Throws `WireError` on bad input. */
  next(): Structure | undefined {
    const input = this.#input;
    if (input.available < SIZE_BYTES) {
      input.release();
      return undefined;
    }
    const size = input.bytes.readUInt32BE(input.offset);
    if (size > this.maxFrameBytes) {
      throw new WireError(`A frame of ${size} bytes is over the limit of ${this.maxFrameBytes}`);
    }
    if (input.available < SIZE_BYTES + size) return undefined;
    const start = input.offset + SIZE_BYTES;
    input.offset = start + size;
    this.bytesRead += SIZE_BYTES + size;
    const bytes = new ByteReader(input.bytes, start, input.offset);
    return new StructureReader(bytes, this.format, this.#cache, this.#maxStructures).frame();
  }
}

/** Reads one frame in the plain format. Its size is ignored, because a UDP fragment's is wrong. */
export function decodePlainFrame(bytes: Buffer): Structure {
  return new StructureReader(new ByteReader(bytes, SIZE_BYTES), PLAIN_FORMAT, NO_CACHE).frame();
}

/** Reads the fields of one known layout, in the plain format. */
export function decodeFields<Described extends Layout>(
  layout: Described,
  bytes: Buffer,
  version?: number,
): Of<Described> {
  const format = version === undefined ? PLAIN_FORMAT : { ...PLAIN_FORMAT, version };
  return new StructureReader(new ByteReader(bytes), format, NO_CACHE).fields(layout);
}

/** Reads one frame. The tight and loose encodings differ in where their flags are, and in longs and strings. */
class StructureReader {
  readonly #input: ByteReader;
  readonly #format: WireFormat;
  readonly #cache: ReadCache;
  #flags: Buffer = NO_BYTES;
  #flagsRead = 0;
  #depth = 0;
  #structuresLeft: number;

  constructor(input: ByteReader, format: WireFormat, cache: ReadCache, maxStructures = MAX_STRUCTURES_PER_FRAME) {
    this.#structuresLeft = maxStructures;
    this.#input = input;
    this.#format = format;
    this.#cache = cache;
  }

  frame(): Structure {
    const layout = this.#layout();
    if (this.#format.tight) this.#flags = this.#input.bytes(this.#flagByteCount());
    return this.fields(layout) as Structure;
  }

  fields(layout: Layout): AnyStructure {
    if (++this.#depth > MAX_STRUCTURE_DEPTH) throw new WireError("Structures are nested too deeply");
    if (--this.#structuresLeft < 0) throw new WireError("A frame holds too many structures");
    const structure: AnyStructure & Record<string, unknown> = { ...layout.blank };
    for (const field of layout.fields) {
      if (field.sinceVersion > this.#format.version) continue;
      const value = this.#value(field);
      if (value !== field.absent) structure[field.name] = value;
    }
    this.#depth--;
    return structure;
  }

  #value(field: Field): unknown {
    switch (field.kind) {
      case "boolean":
        return this.#flag();
      case "byte":
        return this.#input.int8();
      case "int":
        return this.#input.int32();
      case "long":
        return this.#long();
      case "string":
        return this.#string();
      case "bytes":
        return this.#flag() ? this.#input.bytes(this.#input.int32()) : null;
      case "magic":
        return this.#input.bytes(MAGIC_BYTES.length);
      case "throwable":
        return this.#throwable();
      case "nested":
        return this.#nested(field);
      case "cached":
        return this.#format.cacheSize > 0 ? this.#cached(field) : this.#nested(field);
      case "array":
        return this.#flag() ? this.#array(field) : null;
    }
  }

  #layout(): Layout {
    const code = this.#input.uint8();
    const layout = LAYOUT_BY_CODE.get(code);
    if (layout === undefined) throw new WireError(`Type ${code} is not a known OpenWire structure`);
    return layout;
  }

  #flagByteCount(): number {
    const first = this.#input.uint8();
    if (first === 0xc0) return this.#input.uint8();
    return first === 0x80 ? this.#input.uint16() : first;
  }

  #flag(): boolean {
    if (!this.#format.tight) return this.#input.uint8() !== 0;
    const index = this.#flagsRead++;
    if (index >> 3 >= this.#flags.length) throw new WireError("A frame has too few flags");
    return ((this.#flags[index >> 3] >> (index & 7)) & 1) === 1;
  }

  #long(): number {
    if (!this.#format.tight) return this.#input.int64();
    if (this.#flag()) return this.#flag() ? this.#input.int64() : this.#input.uint32();
    return this.#flag() ? this.#input.uint16() : 0;
  }

  #string(): string | null {
    if (!this.#flag()) return null;
    // This flag promises ASCII, which reads the same either way.
    if (this.#format.tight) this.#flag();
    return this.#input.text(this.#input.uint16());
  }

  #nested(field: Field): AnyStructure | null {
    if (!this.#flag()) return null;
    const layout = this.#layout();
    checkAllowed(field, layout.kind);
    if (layout.mayBeFramed && this.#format.tight && this.#flag()) {
      throw new WireError("A frame within a frame is not supported");
    }
    return this.fields(layout);
  }

  #cached(field: Field): AnyStructure | null {
    const isNew = this.#flag();
    const slot = this.#input.int16();
    if (slot < -1 || slot >= this.#format.cacheSize) throw new WireError(`Slot ${slot} is outside the cache`);
    if (isNew) {
      const { remaining } = this.#input;
      const structure = ownBytes(this.#nested(field));
      if (slot !== -1) this.#cache.set(slot, structure, remaining - this.#input.remaining);
      return structure;
    }
    const structure = this.#cache.get(slot);
    if (structure !== null) checkAllowed(field, structure.kind);
    return structure;
  }

  #array(field: Field): (AnyStructure | null)[] {
    const items: (AnyStructure | null)[] = [];
    for (let left = this.#input.int16(); left > 0; left--) {
      const item = this.#nested(field);
      if (item === null) this.#structuresLeft--;
      items.push(item);
    }
    return items;
  }

  /** Keeps the outermost exception's name and message, and skips its stack trace and causes. */
  #throwable(): Throwable | null {
    if (!this.#flag()) return null;
    const throwable = { className: this.#string(), message: this.#string() };
    while (this.#format.stackTraces) {
      for (let frames = this.#input.int16(); frames > 0; frames--) {
        this.#skipStrings(3);
        this.#input.int32();
      }
      if (!this.#flag()) break;
      this.#skipStrings(2);
    }
    return throwable;
  }

  #skipStrings(count: number): void {
    for (let left = count; left > 0; left--) this.#string();
  }
}

function checkAllowed(field: Field, kind: string): void {
  if (field.allowed.length > 0 && !field.allowed.includes(kind)) {
    throw new WireError(`A ${kind} cannot be a ${field.name}`);
  }
}

/** A slice in the cache would pin the whole chunk that it was read in. */
function ownBytes(structure: AnyStructure | null): AnyStructure | null {
  if (structure?.kind !== "xaTransactionId") return structure;
  const entries = Object.entries(structure).map(([name, value]: [string, unknown]) => {
    if (!Buffer.isBuffer(value)) return [name, value];
    if (value.length > MAX_XID_PART_BYTES) throw new WireError(XID_TOO_LONG);
    return [name, Buffer.from(value)];
  });
  return Object.fromEntries(entries);
}
