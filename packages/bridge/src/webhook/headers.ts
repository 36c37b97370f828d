import { createHmac } from "node:crypto";
import { correlationIdToText, type Message, valueToText } from "@ferrymq/commands";

const SECRET_PREFIX = "whsec_";
const PRINTABLE = /^[!-~](?:[ -~]*[!-~])?$/;

/** Throws if the sender's headers are malformed. */
export function headersOf(message: Message): Record<string, string> {
  const { contentEncoding, correlationId, messageId, properties, replyTo, type } = message.headers;
  const headers: Record<string, string> = {
    "content-type": contentTypeOf(message),
    // The broker's own numbers, so a sender cannot make two messages pass for one.
    "webhook-id": `msg_${message.origin}_${message.originSequence}`,
  };
  const add = (name: string, text: string | undefined): void => {
    if (text !== undefined) headers[`ferrymq-${name}`] = escapeText(text, /[^ -$&-~]|^ | $/gu);
  };
  if (contentEncoding !== undefined && PRINTABLE.test(contentEncoding)) headers["content-encoding"] = contentEncoding;
  add("message-id", messageId ?? message.id);
  add("destination", message.destination.key);
  add("timestamp", String(message.timestamp));
  add("correlation-id", correlationId && correlationIdToText(correlationId));
  add("reply-to", replyTo?.key);
  add("type", type);
  add("retain", message.retain ? "true" : undefined);
  for (const [name, value] of properties) {
    if (value !== null) add(`property-${escapeText(name, /[^\w.-]/gu)}`, valueToText(value));
  }
  return headers;
}

/** As in the Standard Webhooks specification. */
export function signatureOf(secret: string, id: string, seconds: number, body: Buffer): string {
  const key = Buffer.from(secret.replace(SECRET_PREFIX, ""), "base64");
  return `v1,${createHmac("sha256", key).update(`${id}.${seconds}.`).update(body).digest("base64")}`;
}

function contentTypeOf({ bodyKind, headers: { contentType } }: Message): string {
  if (bodyKind === "map" || bodyKind === "list") return "application/json";
  if (contentType !== undefined && PRINTABLE.test(contentType)) return contentType;
  return bodyKind === "text" ? "text/plain; charset=utf-8" : "application/octet-stream";
}

/** Writes each unsafe character as the `%XX` of its UTF-8. */
function escapeText(text: string, unsafe: RegExp): string {
  return text.replace(unsafe, (character) =>
    Buffer.from(character).toString("hex").toUpperCase().replace(/../g, "%$&"),
  );
}
