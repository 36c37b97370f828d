import { decodeFields } from "./wire/decoder.ts";
import { plainEncoder } from "./wire/encoder.ts";
import { BOOLEAN, BYTE, BYTES, layout, nested, type Of, STRING } from "./wire/schema.ts";
import { DESTINATIONS, MESSAGES, type WireMessage } from "./wire/structures.ts";

/**
 * `Message.head`: what the sender wrote and the shared model has no field for. This layout is stored, so it must never
 * change. The time of arrival may follow it, and then `TIME_MARK`, which the layout's last byte can never be.
 */
const HEAD = layout(0, "head", {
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
});

export type Head = Of<typeof HEAD>;

const TIME_BYTES = 8;
const TIME_MARK = 2;

// Most heads have properties at most. Going by the layout would take a quarter of such a message's time in this adapter.
const OPTIONAL_HEADERS_AT = 3;
const HAS_PROPERTIES_AT = 7;
const PROPERTIES_LENGTH_AT = 8;
const PROPERTIES_AT = 12;
const BLOB_FIELD_COUNT = 3;

const TYPE_CODES = new Map(MESSAGES.map(({ kind, code }) => [kind, code]));
const MESSAGE_KINDS = new Map(MESSAGES.map(({ kind, code }) => [code, kind]));
const BLOB_CODE = TYPE_CODES.get("blobMessage");

export function writeHead(wire: WireMessage, properties: Buffer | null, arrivedAt: number): Buffer {
  const hasHeaders = (wire.messageId?.textView ?? wire.correlationId ?? wire.type ?? wire.replyTo ?? null) !== null;
  const head = hasHeaders || wire.kind === "blobMessage" ? fullHead(wire, properties) : bareHead(wire, properties);
  head[head.writeDoubleBE(arrivedAt, head.length - TIME_BYTES - 1)] = TIME_MARK;
  return head;
}

export function readHead(head: Buffer): Head {
  if (head.readInt32BE(OPTIONAL_HEADERS_AT) !== 0 || head[0] === BLOB_CODE) return decodeFields(HEAD, head);
  const propertiesEnd = head[HAS_PROPERTIES_AT] === 0 ? 0 : PROPERTIES_AT + head.readInt32BE(PROPERTIES_LENGTH_AT);
  const properties = propertiesEnd === 0 ? null : head.subarray(PROPERTIES_AT, propertiesEnd);
  return { ...HEAD.blank, typeCode: head[0], compressed: head[1] !== 0, hasContent: head[2] !== 0, properties };
}

/** When the broker got the message, or 0 if that was not kept. */
export function arrivalIn(head: Buffer): number {
  const mark = head.length - 1;
  return head[mark] === TIME_MARK ? head.readDoubleBE(mark - TIME_BYTES) : 0;
}

export function messageKindOf(head: Head): WireMessage["kind"] {
  return MESSAGE_KINDS.get(head.typeCode) ?? "message";
}

/** Like `bareHead`, it leaves room for the time. */
function fullHead(wire: WireMessage, properties: Buffer | null): Buffer {
  const blob = wire.kind === "blobMessage" ? wire : undefined;
  const fields = plainEncoder.encodeFields(HEAD, {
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
  });
  const head = Buffer.allocUnsafe(fields.length + TIME_BYTES + 1);
  head.set(fields);
  return head;
}

function bareHead(wire: WireMessage, properties: Buffer | null): Buffer {
  const blobFieldsAt = properties === null ? PROPERTIES_LENGTH_AT : PROPERTIES_AT + properties.length;
  const head = Buffer.allocUnsafe(blobFieldsAt + BLOB_FIELD_COUNT + TIME_BYTES + 1);
  head[0] = TYPE_CODES.get(wire.kind) ?? 0;
  head[1] = Number(wire.compressed);
  head[2] = Number(wire.content !== null);
  head.writeInt32BE(0, OPTIONAL_HEADERS_AT);
  head[HAS_PROPERTIES_AT] = Number(properties !== null);
  if (properties !== null) head.set(properties, head.writeInt32BE(properties.length, PROPERTIES_LENGTH_AT));
  head.writeUIntBE(0, blobFieldsAt, BLOB_FIELD_COUNT);
  return head;
}
