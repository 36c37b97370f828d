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
import { destinationsOf } from "./names.ts";
import { ByteReader, WireError } from "./wire/bytes.ts";
import { decodeFields } from "./wire/decoder.ts";
import { plainEncoder } from "./wire/encoder.ts";
import { modifiedToStandardUtf8 } from "./wire/modified-utf8.ts";
import { decodeMap, decodeStream } from "./wire/primitives.ts";
import { BOOLEAN, BYTE, BYTES, LONG, layout, nested, type Of, STRING } from "./wire/schema.ts";
import { DESTINATIONS, MESSAGES, type WireDestination, type WireMessage } from "./wire/structures.ts";

export const MAX_INFLATED_BYTES = 100 * 1024 * 1024;

/** The properties in which ActiveMQ shows Java programs two headers that JMS lacks. */
export const CONTENT_PROPERTIES = {
  amqp: { type: "JMS_AMQP_ContentType", encoding: "JMS_AMQP_ContentEncoding" },
  other: { type: "content-type", encoding: "content-encoding" },
} as const;

const LENGTH_BYTES = 4;
const EMPTY_TEXT = Buffer.alloc(LENGTH_BYTES);

/**
 * `Message.head`: what the sender wrote and the shared model has no field for. `Message.body` is the sender's content
 * as it came. This layout is stored, so it must never change.
 */
const HEAD_FIELDS = {
  typeCode: BYTE,
  compressed: BOOLEAN,
  /** Tells empty content from none. */
  hasContent: BOOLEAN,
  messageId: STRING,
  correlationId: STRING,
  type: STRING,
  replyTo: nested(...DESTINATIONS),
  properties: BYTES,
  blobUrl: STRING,
  mimeType: STRING,
  deletedByBroker: BOOLEAN,
};
const HEAD = layout(0, "head", HEAD_FIELDS);

/** The time of arrival may follow. A head without it ends in a boolean, so a last byte of 2 shows that it is there. */
const TIMED_HEAD = layout(0, "head", { ...HEAD_FIELDS, arrivedAt: LONG, mark: BYTE });
const TIMED_MARK = 2;
const TIME_BYTES = 6;

export type Head = Of<typeof HEAD>;

const TYPE_CODES = new Map(MESSAGES.map(({ kind, code }) => [kind, code]));
const MESSAGE_KINDS = new Map(MESSAGES.map(({ kind, code }) => [code, kind]));

const BODY_KINDS: Record<WireMessage["kind"], BodyKind> = {
  message: "none",
  textMessage: "text",
  bytesMessage: "bytes",
  mapMessage: "map",
  streamMessage: "list",
  objectMessage: "opaque",
  blobMessage: "none",
};

/** Keeps a client's message without decoding its properties or its body. */
export function packContent(wire: WireMessage, properties: Buffer | null, arrivedAt = 0): EncodedContent {
  const blob = wire.kind === "blobMessage" ? wire : undefined;
  const head = plainEncoder.encodeFields(TIMED_HEAD, {
    kind: "head",
    typeCode: TYPE_CODES.get(wire.kind),
    compressed: wire.compressed,
    hasContent: wire.content !== null,
    messageId: wire.messageId?.textView,
    correlationId: wire.correlationId,
    type: wire.type,
    replyTo: wire.replyTo,
    properties,
    blobUrl: blob?.blobUrl,
    mimeType: blob?.mimeType,
    deletedByBroker: blob?.deletedByBroker,
    arrivedAt,
    mark: TIMED_MARK,
  });
  // The core must see that an empty text is empty, since that clears a retained message.
  const isEmptyText = wire.kind === "textMessage" && wire.content?.equals(EMPTY_TEXT);
  const body = isEmptyText ? NO_BYTES : (wire.content ?? NO_BYTES);
  return { encoding: Encoding.openwire, head, bodyKind: BODY_KINDS[wire.kind], body };
}

export function readHead(message: Message): Head {
  return decodeFields(HEAD, message.head);
}

/** When the broker got a message, or 0 if that was not kept. */
export function arrivalOf({ encoding, head }: Message): number {
  const mark = head.length - 1;
  if (encoding !== Encoding.openwire || head[mark] !== TIMED_MARK) return 0;
  return head.readUIntBE(mark - TIME_BYTES, TIME_BYTES);
}

export function messageKindOf(head: Head): WireMessage["kind"] {
  return MESSAGE_KINDS.get(head.typeCode) ?? "message";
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
    const head = readHead(message);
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
    const bytes = readHead(message).compressed ? inflate(message) : message.body;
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
