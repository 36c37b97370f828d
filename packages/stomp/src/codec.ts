import {
  type Body,
  correlationIdFromText,
  correlationIdToText,
  type Destination,
  Encoding,
  type Headers,
  type Message,
  type MessageCodec,
  RefusalError,
  readPlainBody,
  splitAddress,
  valueToText,
} from "@ferrymq/commands";
import { publicName, readPublicName } from "./destinations.ts";
import { decodeHead } from "./head.ts";
import { BROKER_HEADERS, namesIn } from "./headers.ts";
import { readMapJson } from "./map-json.ts";

const BROKER_HEADER_NAMES = namesIn(BROKER_HEADERS);

/** Reads a STOMP message into the form that all protocols share. */
export const stompCodec: MessageCodec = {
  encoding: Encoding.stomp,

  readHeaders(message): Headers {
    const properties = decodeHead(message.head);
    const take = (name: string): string | undefined => {
      const value = properties.get(name);
      properties.delete(name);
      return value;
    };
    const replyTo = readReplyTo(properties.get("reply-to"));
    if (replyTo !== undefined) properties.delete("reply-to");
    properties.delete("content-length");
    return {
      correlationId: readCorrelationId(take("correlation-id")),
      replyTo,
      type: take("type"),
      contentType: take("content-type"),
      contentEncoding: take("content-encoding"),
      properties,
    };
  },

  readBody(message): Body {
    return message.bodyKind === "map" ? { kind: "map", entries: readMapJson(message.body) } : readPlainBody(message);
  },
};

/** The sender's headers under their STOMP names, whichever protocol it spoke. */
export function sendersHeaders(message: Message): Map<string, string> {
  if (message.encoding === Encoding.stomp) return decodeHead(message.head);
  const { properties, correlationId, replyTo, type, contentType, contentEncoding } = message.headers;
  const headers = new Map<string, string>();
  for (const [name, value] of properties) {
    if (value !== null && name !== "" && !BROKER_HEADER_NAMES.has(name)) headers.set(name, valueToText(value));
  }
  if (correlationId !== undefined) headers.set("correlation-id", correlationIdToText(correlationId));
  if (replyTo !== undefined) headers.set("reply-to", publicName(replyTo));
  if (type !== undefined) headers.set("type", type);
  if (contentType !== undefined) headers.set("content-type", contentType);
  if (contentEncoding !== undefined) headers.set("content-encoding", contentEncoding);
  return headers;
}

/** A `reply-to` that names no destination stays an ordinary property. */
function readReplyTo(name: string | undefined): Destination | undefined {
  try {
    return name === undefined ? undefined : readPublicName(splitAddress(name).names[0]);
  } catch (error) {
    if (error instanceof RefusalError) return undefined;
    throw error;
  }
}

function readCorrelationId(text: string | undefined): string | Buffer | undefined {
  return text && correlationIdFromText(text);
}
