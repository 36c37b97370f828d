import { inflateSync } from "node:zlib";
import {
  type Body,
  type BodyKind,
  correlationIdFromJms,
  type Destination,
  type EncodedContent,
  Encoding,
  type Headers,
  JAVA_OBJECT_TYPE,
  type Message,
  type MessageCodec,
  NO_BYTES,
  RefusalError,
  type Value,
} from "@ferrymq/commands";
import { type Head, readHead, writeHead } from "./head.ts";
import { destinationsOf } from "./names.ts";
import { ByteReader, WireError } from "./wire/bytes.ts";
import { modifiedToStandardUtf8 } from "./wire/modified-utf8.ts";
import { decodeMap, decodeStream } from "./wire/primitives.ts";
import type { WireDestination, WireMessage } from "./wire/structures.ts";

export const MAX_INFLATED_BYTES = 100 * 1024 * 1024;

/** The properties in which ActiveMQ shows Java programs two headers that JMS lacks. */
export const CONTENT_PROPERTIES = {
  amqp: { type: "JMS_AMQP_ContentType", encoding: "JMS_AMQP_ContentEncoding" },
  other: { type: "content-type", encoding: "content-encoding" },
} as const;

const LENGTH_BYTES = 4;
const EMPTY_TEXT = Buffer.alloc(LENGTH_BYTES);

const BODY_KINDS: Record<WireMessage["kind"], BodyKind> = {
  message: "none",
  textMessage: "text",
  bytesMessage: "bytes",
  mapMessage: "map",
  streamMessage: "list",
  objectMessage: "opaque",
  blobMessage: "none",
};

/** Keeps a client's message without decoding its properties. `Message.body` is its content as it came. */
export function packContent(wire: WireMessage, properties: Buffer | null, arrivedAt: number): EncodedContent {
  const head = writeHead(wire, properties, arrivedAt);
  // The core must see that an empty text is empty, since that clears a retained message.
  const isEmptyText = wire.kind === "textMessage" && wire.content?.equals(EMPTY_TEXT);
  const body = isEmptyText ? NO_BYTES : (wire.content ?? NO_BYTES);
  return { encoding: Encoding.openwire, head, bodyKind: BODY_KINDS[wire.kind], body };
}

/** The content exactly as its sender wrote it. */
export function contentOf(message: Message, head: Head): Buffer | null {
  if (!head.hasContent) return null;
  return message.bodyKind === "text" && message.body.length === 0 ? EMPTY_TEXT : message.body;
}

/** Reads an OpenWire message into the form that all protocols share. */
export const openwireCodec: MessageCodec = {
  encoding: Encoding.openwire,

  readHeaders(message: Message): Headers {
    const head = readHead(message.head);
    const properties = head.properties === null ? new Map<string, Value>() : decodeMap(head.properties);
    const takeText = (name: string): string | undefined => {
      const value = properties.get(name);
      if (typeof value !== "string") return undefined;
      properties.delete(name);
      return value;
    };
    const { amqp, other } = CONTENT_PROPERTIES;
    const contentType = takeText(amqp.type) ?? takeText(other.type);
    return {
      messageId: head.messageId ?? undefined,
      correlationId: head.correlationId === null ? undefined : correlationIdFromJms(head.correlationId),
      replyTo: readReplyTo(head.replyTo),
      type: head.type ?? undefined,
      contentType: message.bodyKind === "opaque" ? JAVA_OBJECT_TYPE : contentType,
      contentEncoding: takeText(amqp.encoding) ?? takeText(other.encoding),
      properties,
    };
  },

  readBody(message: Message): Body {
    const kind = message.bodyKind;
    if (kind === "none") return { kind };
    const bytes = readHead(message.head).compressed ? inflate(message) : message.body;
    switch (kind) {
      case "text":
        return { kind, bytes: readText(bytes) };
      case "map":
        return { kind, entries: bytes.length === 0 ? new Map() : decodeMap(bytes) };
      case "list":
        return { kind, items: decodeStream(bytes) };
      default:
        return { kind, bytes };
    }
  },
};

function inflate({ body, bodyKind }: Message): Buffer {
  if (body.length === 0) return body;
  try {
    const options = { maxOutputLength: MAX_INFLATED_BYTES };
    if (bodyKind !== "bytes") return inflateSync(body, options);
    // The client compresses the whole of its buffer, unused end included, and says first how much of it counts.
    return new ByteReader(inflateSync(body.subarray(LENGTH_BYTES), options)).bytes(body.readInt32BE(0));
  } catch (cause) {
    throw new WireError(`The compressed body is damaged, or holds more than ${MAX_INFLATED_BYTES} bytes`, { cause });
  }
}

function readText(content: Buffer): Buffer {
  if (content.length === 0) return content;
  const input = new ByteReader(content);
  // A length of -1 is a null text.
  return modifiedToStandardUtf8(input.bytes(Math.max(0, input.int32())));
}

/** Other protocols have no composite reply address, so they get its first part. */
function readReplyTo(wire: WireDestination | null): Destination | undefined {
  try {
    return wire === null ? undefined : destinationsOf(wire)[0];
  } catch (error) {
    if (error instanceof RefusalError) return undefined;
    throw error;
  }
}
