import { MAX_VALUE_DEPTH, unreachable, type Value, type ValueMap } from "@ferrymq/commands";
import { ByteReader, ByteWriter, joinParts, WireError } from "./bytes.ts";
import { writeShortString } from "./encoder.ts";
import { encodeModifiedUtf8 } from "./modified-utf8.ts";

// The tagged values of which properties, map bodies, stream bodies and negotiation options are made.

/** In one set of properties or one body. A value may take one byte on the wire and fifty in memory. */
export const MAX_VALUES = 1_000_000;
const MAX_SHORT_STRING_BYTES = 0x7fff;

const Tag = {
  null: 0,
  boolean: 1,
  byte: 2,
  char: 3,
  short: 4,
  int: 5,
  long: 6,
  double: 7,
  float: 8,
  string: 9,
  bytes: 10,
  map: 11,
  list: 12,
  longString: 13,
} as const;

/** As a number, the largest long rounds up past itself. */
export function longValue(number: number): Value {
  return { type: "long", value: number < 2 ** 63 ? BigInt(Math.trunc(number)) : 2n ** 63n - 1n };
}

export function decodeMap(bytes: Buffer): Map<string, Value> {
  return new ValueReader(bytes).map(0);
}

/** A stream body is values one after another, with no count. */
export function decodeStream(bytes: Buffer): Value[] {
  return new ValueReader(bytes).stream();
}

class ValueReader {
  readonly #input: ByteReader;
  #valuesRead = 0;

  constructor(bytes: Buffer) {
    this.#input = new ByteReader(bytes);
  }

  stream(): Value[] {
    const items: Value[] = [];
    while (this.#input.remaining > 0) items.push(this.#value(0));
    return items;
  }

  map(depth: number): Map<string, Value> {
    const entries = new Map<string, Value>();
    for (let left = this.#input.int32(); left > 0; left--) {
      entries.set(this.#input.text(this.#input.uint16()), this.#value(depth));
    }
    return entries;
  }

  #list(depth: number): Value[] {
    const items: Value[] = [];
    for (let left = this.#input.int32(); left > 0; left--) items.push(this.#value(depth));
    return items;
  }

  #value(depth: number): Value {
    if (depth >= MAX_VALUE_DEPTH) throw new WireError(`Values may nest at most ${MAX_VALUE_DEPTH} deep`);
    if (++this.#valuesRead > MAX_VALUES) throw new WireError(`A message may hold at most ${MAX_VALUES} values`);
    const input = this.#input;
    const tag = input.uint8();
    switch (tag) {
      case Tag.null:
        return null;
      case Tag.boolean:
        return input.uint8() !== 0;
      case Tag.byte:
        return { type: "byte", value: input.int8() };
      case Tag.char:
        return { type: "char", value: String.fromCharCode(input.uint16()) };
      case Tag.short:
        return { type: "short", value: input.int16() };
      case Tag.int:
        return { type: "int", value: input.int32() };
      case Tag.long:
        return { type: "long", value: input.bigInt64() };
      case Tag.double:
        return { type: "double", value: input.double() };
      case Tag.float:
        return { type: "float", value: input.float() };
      case Tag.string:
        return input.text(input.uint16());
      case Tag.longString:
        return input.text(input.int32());
      case Tag.bytes:
        return { type: "bytes", value: input.bytes(input.int32()) };
      case Tag.map:
        return { type: "map", value: this.map(depth + 1) };
      case Tag.list:
        return { type: "list", value: this.#list(depth + 1) };
      default:
        throw new WireError(`Tag ${tag} is not a known type of value`);
    }
  }
}

const output = new ByteWriter();

export function encodeMap(entries: ValueMap): Buffer {
  output.reset();
  writeMap(entries, true);
  return joinParts(output.finish());
}

export function encodeStream(items: readonly Value[]): Buffer {
  output.reset();
  for (const item of items) writeValue(item);
  return joinParts(output.finish());
}

function writeMap(entries: ValueMap, outermost: boolean): void {
  output.int32(entries.size);
  for (const [name, value] of entries) {
    writeShortString(output, encodeModifiedUtf8(name));
    // The Java client reads just these strings as standard UTF-8, and would garble an emoji in its own encoding.
    if (outermost && typeof value === "string") writeString(Buffer.from(value));
    else writeValue(value);
  }
}

function writeString(bytes: Buffer): void {
  if (bytes.length <= MAX_SHORT_STRING_BYTES) {
    output.uint8(Tag.string);
    writeShortString(output, bytes);
  } else {
    output.uint8(Tag.longString);
    output.int32(bytes.length);
    output.bytes(bytes);
  }
}

function writeValue(value: Value): void {
  if (value === null) {
    output.uint8(Tag.null);
  } else if (typeof value === "boolean") {
    output.uint8(Tag.boolean);
    output.uint8(value ? 1 : 0);
  } else if (typeof value === "string") {
    writeString(encodeModifiedUtf8(value));
  } else if (value.type === "char" && value.value.length !== 1) {
    // A Java char cannot hold an emoji.
    writeValue(value.value);
  } else {
    output.uint8(Tag[value.type]);
    writeContent(value);
  }
}

function writeContent(value: Extract<Value, object>): void {
  switch (value.type) {
    case "byte":
      output.uint8(value.value);
      break;
    case "char":
      output.int16(value.value.charCodeAt(0));
      break;
    case "short":
      output.int16(value.value);
      break;
    case "int":
      output.int32(value.value);
      break;
    case "long":
      output.bigInt64(value.value);
      break;
    case "double":
      output.double(value.value);
      break;
    case "float":
      output.float(value.value);
      break;
    case "bytes":
      output.int32(value.value.length);
      output.bytes(value.value);
      break;
    case "map":
      writeMap(value.value, false);
      break;
    case "list":
      output.int32(value.value.length);
      for (const item of value.value) writeValue(item);
      break;
    default:
      unreachable(value);
  }
}
