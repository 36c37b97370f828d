/** A number that remembers its wire type, so that a JMS `short` arrives as an AMQP `short`. */
export type TypedNumber =
  | { readonly type: "byte" | "short" | "int" | "float" | "double"; readonly value: number }
  | { readonly type: "long"; readonly value: bigint };

/** A property, or part of a map or list body. Types with no place here become the nearest that holds their value. */
export type Value =
  | null
  | boolean
  | string
  | TypedNumber
  | { readonly type: "char"; readonly value: string }
  | { readonly type: "bytes"; readonly value: Buffer }
  | { readonly type: "list"; readonly value: readonly Value[] }
  | { readonly type: "map"; readonly value: ValueMap };

/** A Map, so that a name such as `__proto__` is harmless. */
export type ValueMap = ReadonlyMap<string, Value>;

/** How deep lists and maps may nest. Codecs refuse more. */
export const MAX_VALUE_DEPTH = 64;

/** A value as the text of a header. Bytes are Base64; lists and maps are JSON. */
export function valueToText(value: Value): string {
  if (value === null || typeof value !== "object") return String(value);
  switch (value.type) {
    case "bytes":
      return value.value.toString("base64");
    case "list":
    case "map":
      return valueToJson(value);
    case "float":
      return String(shortestFloat(value.value));
    default:
      return String(value.value);
  }
}

/** A value as JSON. A `long` keeps every digit; bytes are a Base64 string; NaN and the infinities are strings. */
export function valueToJson(value: Value): string {
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  switch (value.type) {
    case "list":
      return `[${value.value.map(valueToJson).join(",")}]`;
    case "map": {
      const members = [...value.value].map(([name, member]) => `${JSON.stringify(name)}:${valueToJson(member)}`);
      return `{${members.join(",")}}`;
    }
    case "bytes":
    case "char":
      return JSON.stringify(valueToText(value));
    default:
      return Number.isFinite(Number(value.value)) ? valueToText(value) : JSON.stringify(valueToText(value));
  }
}

/** The 32-bit float nearest to 0.1 should read `0.1`, not `0.10000000149011612`. */
function shortestFloat(float: number): number {
  for (let digits = 1; digits <= 9; digits++) {
    const rounded = Number(float.toPrecision(digits));
    if (Math.fround(rounded) === float) return rounded;
  }
  return float;
}
