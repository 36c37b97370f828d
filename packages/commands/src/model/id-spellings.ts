import { isUtf8 } from "node:buffer";

// ActiveMQ's ways to write an id where its own type does not fit. A responder that copies one into its reply gives the
// requester back exactly what it sent.

const SPELT_BYTES = /^AMQP_BINARY:([0-9a-f]*)$/i;
const TYPED_ID = /^AMQP_(?:UUID|ULONG|BINARY|STRING):/;
const NO_PREFIX = "ID:AMQP_NO_PREFIX:";

export function binaryIdToText(id: Buffer): string {
  return `AMQP_BINARY:${id.toString("hex").toUpperCase()}`;
}

/** Undefined if the text is not such a spelling. */
export function binaryIdFromText(text: string): Buffer | undefined {
  const hex = SPELT_BYTES.exec(text)?.[1];
  return hex === undefined || hex.length % 2 !== 0 ? undefined : Buffer.from(hex, "hex");
}

/** Bytes that are printable text, as an MQTT client's mostly are, stay readable. */
export function correlationIdToText(id: string | Buffer): string {
  if (typeof id === "string") return id;
  return isUtf8(id) && !/\p{Cc}/u.test(id.toString()) ? id.toString() : binaryIdToText(id);
}

export function correlationIdFromText(text: string): string | Buffer {
  return binaryIdFromText(text) ?? text;
}

/** JMS requires that a message id start with `ID:`. */
export function idToJms(id: string): string {
  if (TYPED_ID.test(id)) return `ID:${id}`;
  return id.startsWith("ID:") && !id.startsWith("ID:AMQP_") ? id : NO_PREFIX + id;
}

export function correlationIdFromJms(text: string): string | Buffer {
  if (text.startsWith(NO_PREFIX)) return text.slice(NO_PREFIX.length);
  const id = text.startsWith("ID:") && TYPED_ID.test(text.slice(3)) ? text.slice(3) : text;
  return correlationIdFromText(id);
}
