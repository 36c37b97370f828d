import { type Value, type ValueMap, valueToText } from "@ferrymq/commands";
import types, { type Typed } from "rhea/lib/types.js";
import { decodeError } from "../errors.ts";
import { Code, isArray, isList, isMap } from "../wire/codes.ts";

const MAX_LONG = 2n ** 63n - 1n;
const MAX_CODE_POINT = 0x10_ffff;

/** An AMQP value in the shared form. A descriptor is dropped. */
export function toValue({ type, value }: Typed): Value {
  const code = type.typecode;
  if (isMap(code)) return { type: "map", value: toValueMap(value as Typed[]) };
  if (isList(code) || isArray(code)) return { type: "list", value: (value as Typed[]).map(toValue) };
  if (Buffer.isBuffer(value)) return fromBytes(code, value);
  if (typeof value === "number") return fromNumber(code, value);
  return value as null | boolean | string;
}

/** Keys of other types become text. */
export function toValueMap(keysAndValues: readonly Typed[]): Map<string, Value> {
  const entries = new Map<string, Value>();
  for (let index = 0; index + 1 < keysAndValues.length; index += 2) {
    entries.set(keyText(toValue(keysAndValues[index])), toValue(keysAndValues[index + 1]));
  }
  return entries;
}

/** A map or list cannot be a key: as JSON within JSON, its escapes would double at each depth. */
function keyText(key: Value): string {
  if (typeof key === "object" && (key?.type === "map" || key?.type === "list")) {
    throw decodeError("A map whose keys are lists or maps cannot leave AMQP");
  }
  return valueToText(key);
}

function fromBytes(code: number, bytes: Buffer): Value {
  switch (code) {
    case Code.long:
    case Code.timestamp:
      return { type: "long", value: bytes.readBigInt64BE() };
    case Code.ulong: {
      const value = bytes.readBigUInt64BE();
      return value <= MAX_LONG ? { type: "long", value } : String(value);
    }
    case Code.uuid:
      return bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    default:
      return { type: "bytes", value: bytes };
  }
}

/** An unsigned number becomes the signed type of its width if it fits, or else the next wider, as in ActiveMQ. */
function fromNumber(code: number, value: number): Value {
  switch (code) {
    case Code.boolean:
      return value !== 0;
    case Code.char:
      return { type: "char", value: value <= MAX_CODE_POINT ? String.fromCodePoint(value) : "\uFFFD" };
    case Code.float:
      return { type: "float", value };
    case Code.double:
      return { type: "double", value };
    case Code.byte:
    case Code.ubyte:
      return { type: value < 2 ** 7 ? "byte" : "short", value };
    case Code.short:
    case Code.ushort:
      return { type: value < 2 ** 15 ? "short" : "int", value };
    case Code.smallLong:
    case Code.smallUlong:
    case Code.ulong0:
      return { type: "long", value: BigInt(value) };
    default:
      return value < 2 ** 31 ? { type: "int", value } : { type: "long", value: BigInt(value) };
  }
}

export function fromValue(value: Value): Typed {
  if (value === null) return types.Null();
  if (typeof value === "boolean") return types.wrap_boolean(value);
  if (typeof value === "string") return types.wrap_string(value);
  switch (value.type) {
    case "long": {
      const bytes = Buffer.allocUnsafe(8);
      bytes.writeBigInt64BE(value.value);
      return types.wrap_long(bytes);
    }
    case "char":
      return types.wrap_char(value.value.codePointAt(0) ?? 0);
    case "bytes":
      return types.wrap_binary(value.value);
    case "list":
      return types.wrap_list(value.value.map(fromValue));
    case "map":
      return fromValueMap(value.value);
    default:
      return types[`wrap_${value.type}`](value.value);
  }
}

export function fromValueMap(entries: ValueMap): Typed {
  return types.Map32([...entries].flatMap(([name, value]) => [types.wrap_string(name), fromValue(value)]));
}

/** A Java sender's "for ever" is the largest long, which as a number rounds up past what a timestamp holds. */
export function asTimestamp(time: number): number | undefined {
  return time > 0 ? Math.min(Math.ceil(time), Number.MAX_SAFE_INTEGER) : undefined;
}
