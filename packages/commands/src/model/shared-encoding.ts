import type { EncodedContent } from "./codec.ts";
import { Encoding, type MessageCodec, readPlainBody } from "./codec.ts";
import { type Body, bodyToBytes, type Headers, NO_BYTES } from "./content.ts";
import { Destination } from "./destination.ts";
import type { Value, ValueMap } from "./value.ts";

/** A value in JSON: null, a boolean or a string as itself, anything else as `[type, content]`. */
type PackedValue = null | boolean | string | [string, string | PackedValue[] | PackedMap];
type PackedMap = [string, PackedValue][];

type PackedHeaders = Omit<Headers, "correlationId" | "replyTo" | "properties"> & {
  readonly correlationId?: string;
  readonly correlationBytes?: string;
  readonly replyTo?: string;
  readonly properties: PackedMap;
};

/** Encodes the shared form, for a sender that has no wire format of its own. */
export function encodeContent(headers: Headers, body: Body): EncodedContent {
  const { correlationId, replyTo, properties, ...texts } = headers;
  const packed: PackedHeaders = {
    ...texts,
    ...(Buffer.isBuffer(correlationId) ? { correlationBytes: correlationId.toString("base64") } : { correlationId }),
    replyTo: replyTo?.key,
    properties: packMap(properties),
  };
  return { encoding: Encoding.shared, head: toJson(packed), bodyKind: body.kind, body: encodeBody(body) };
}

export const sharedCodec: MessageCodec = {
  encoding: Encoding.shared,

  readHeaders(message): Headers {
    const { correlationBytes, replyTo, properties, ...texts }: PackedHeaders = JSON.parse(message.head.toString());
    return {
      ...texts,
      ...(correlationBytes === undefined ? {} : { correlationId: Buffer.from(correlationBytes, "base64") }),
      ...(replyTo === undefined ? {} : { replyTo: Destination.parse(replyTo) }),
      properties: unpackMap(properties),
    };
  },

  readBody(message): Body {
    if (message.bodyKind === "map") return { kind: "map", entries: unpackMap(JSON.parse(message.body.toString())) };
    if (message.bodyKind === "list") return { kind: "list", items: JSON.parse(message.body.toString()).map(unpack) };
    return readPlainBody(message);
  },
};

function encodeBody(body: Body): Buffer {
  if (body.kind === "map") return toJson(packMap(body.entries));
  if (body.kind === "list") return toJson(body.items.map(pack));
  return body.kind === "none" ? NO_BYTES : bodyToBytes(body);
}

function toJson(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value));
}

function packMap(map: ValueMap): PackedMap {
  return [...map].map(([name, value]) => [name, pack(value)]);
}

function unpackMap(packed: PackedMap): ValueMap {
  return new Map(packed.map(([name, value]) => [name, unpack(value)]));
}

function pack(value: Value): PackedValue {
  if (value === null || typeof value !== "object") return value;
  switch (value.type) {
    case "bytes":
      return [value.type, value.value.toString("base64")];
    case "list":
      return [value.type, value.value.map(pack)];
    case "map":
      return [value.type, packMap(value.value)];
    default:
      return [value.type, Object.is(value.value, -0) ? "-0" : String(value.value)];
  }
}

function unpack(packed: PackedValue): Value {
  if (!Array.isArray(packed)) return packed;
  const [type, content] = packed;
  switch (type) {
    case "bytes":
      return { type, value: Buffer.from(content as string, "base64") };
    case "list":
      return { type, value: (content as PackedValue[]).map(unpack) };
    case "map":
      return { type, value: unpackMap(content as PackedMap) };
    case "char":
      return { type, value: content as string };
    case "long":
      return { type, value: BigInt(content as string) };
    default:
      return { type: type as "byte" | "short" | "int" | "float" | "double", value: Number(content) };
  }
}
