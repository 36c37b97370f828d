import { isUtf8 } from "node:buffer";

// ActiveMQ's way to write an id that is bytes where only text fits. A responder that echoes it returns the same bytes.

const SPELT_BYTES = /^AMQP_BINARY:([0-9a-f]*)$/i;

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
