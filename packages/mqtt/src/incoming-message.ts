import { isUtf8 } from "node:buffer";
import {
  type BodyKind,
  type Destination,
  Encoding,
  type Headers,
  isTextContentType,
  Message,
  type MessageCodec,
  Persistence,
  type Qos,
  readPlainBody,
} from "@ferrymq/commands";
import { parseTopicName } from "./topics.ts";
import { Reason } from "./wire/constants.ts";
import { FieldReader } from "./wire/field-reader.ts";
import { type MessageProperties, Property } from "./wire/properties.ts";
import { type Problem, ProtocolError } from "./wire/protocol-error.ts";

/** MQTT 5 §3.3.2.3.2 allows this check, and other protocols rely on text being text. */
export const PAYLOAD_IS_NOT_UTF8: Problem = {
  reason: Reason.payloadFormatInvalid,
  message: "The payload is marked as UTF-8 and is not",
};

/** The message that a PUBLISH or a will carries, or undefined if its payload is marked as UTF-8 and is not. */
export function createMessage(
  destination: Destination,
  payload: Buffer,
  qos: Qos,
  retain: boolean,
  properties: Readonly<MessageProperties>,
  timestamp: number,
  expiration: number,
): Message | undefined {
  const bodyKind = bodyKindOf(payload, properties);
  if (bodyKind === undefined) return undefined;
  return new Message({
    destination,
    persistence: qos === 0 ? Persistence.none : Persistence.requested,
    qos,
    retain,
    timestamp,
    expiration,
    encoding: properties.forwarded.length === 0 ? Encoding.plain : Encoding.mqtt5,
    head: properties.forwarded,
    bodyKind,
    body: payload,
  });
}

/** An interval of 0 counts as one second, so that the message still reaches connected subscribers. */
export function timeToLiveMs(expirySeconds: number): number {
  return Math.max(expirySeconds, 1) * 1000;
}

function bodyKindOf(payload: Buffer, { payloadIsUtf8, contentType }: MessageProperties): BodyKind | undefined {
  if (payloadIsUtf8) return isUtf8(payload) ? "text" : undefined;
  if (contentType === undefined) return "bytes";
  return isTextContentType(contentType) && isUtf8(payload) ? "text" : "bytes";
}

/** Shows MQTT 5's properties to selectors and to other protocols. The `head` is `MessageProperties.forwarded`. */
export const mqttCodec: MessageCodec = {
  encoding: Encoding.mqtt5,
  readBody: readPlainBody,

  readHeaders(message): Headers {
    const fields = new FieldReader(message.head);
    const properties = new Map<string, string>();
    const headers: { -readonly [Name in keyof Headers]: Headers[Name] } = { properties };
    while (fields.remaining > 0) {
      const id = fields.byte();
      if (id === Property.payloadFormat) fields.skip(1);
      else if (id === Property.contentType) headers.contentType = fields.text();
      else if (id === Property.correlationData) headers.correlationId = fields.binary();
      else if (id === Property.responseTopic) headers.replyTo = replyAddress(fields.text());
      else if (id === Property.userProperty) addUserProperty(properties, fields.text(), fields.text());
      else throw new Error(`A stored MQTT message has the unknown property ${id}`);
    }
    return headers;
  },
};

function addUserProperty(properties: Map<string, string>, name: string, value: string): void {
  // Of a repeated name the first counts, as in STOMP. Only the broker may say who sent a message.
  if (!properties.has(name) && name !== "JMSXUserID") properties.set(name, value);
}

/** Undefined if the response topic is not a valid name. The message is still delivered. */
function replyAddress(topic: string): Destination | undefined {
  try {
    return parseTopicName(topic);
  } catch (error) {
    if (error instanceof ProtocolError) return undefined;
    throw error;
  }
}
