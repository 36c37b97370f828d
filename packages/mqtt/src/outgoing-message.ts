import { bodyBytesOf, type Details, Encoding, type Message, NO_BYTES, valueToText } from "@ferrymq/commands";
import { responseTopicOf, topicNameOf } from "./topics.ts";
import { blankDisallowed } from "./wire/code-points.ts";
import { MAX_STRING_BYTES } from "./wire/constants.ts";
import { Property } from "./wire/properties.ts";

const UTF8_PAYLOAD = Buffer.of(Property.payloadFormat, 1);
const MAX_REMEMBERED_MESSAGE_BYTES = 1024 * 1024;

/** A fan-out asks for the same message's properties once for each subscriber. */
let lastConverted: { readonly message: Message; readonly properties: Buffer } | undefined;

/** Its body is the payload as it stands, and reading it cannot fail. */
export function isNative({ encoding }: Message): boolean {
  return encoding === Encoding.plain || encoding === Encoding.mqtt5;
}

/** Throws if the message is another protocol's and malformed, as `propertiesOf` does. */
export function payloadOf(message: Message): Buffer {
  return isNative(message) ? message.body : bodyBytesOf(message);
}

/** The encoded MQTT 5 properties that are the same for every subscriber. */
export function propertiesOf(message: Message): Buffer {
  if (!showsDetails(message.details)) {
    if (message.encoding === Encoding.mqtt5) return message.head;
    if (message.encoding === Encoding.plain) return message.bodyKind === "text" ? UTF8_PAYLOAD : NO_BYTES;
  }
  if (lastConverted?.message === message) return lastConverted.properties;
  const senders = message.encoding === Encoding.mqtt5 ? [message.head] : fromHeaders(message);
  const properties = Buffer.concat([...senders, ...fromDetails(message.details)]);
  lastConverted = message.size <= MAX_REMEMBERED_MESSAGE_BYTES ? { message, properties } : undefined;
  return properties;
}

function fromHeaders(message: Message): Buffer[] {
  const { contentType, replyTo, type, properties } = message.headers;
  const correlationId = correlationOf(message);
  const isJson = message.bodyKind === "map" || message.bodyKind === "list";
  return [
    isJson || message.bodyKind === "text" ? UTF8_PAYLOAD : NO_BYTES,
    property(Property.contentType, isJson ? "application/json" : contentType),
    property(Property.responseTopic, replyTo && responseTopicOf(replyTo)),
    property(Property.correlationData, typeof correlationId === "string" ? Buffer.from(correlationId) : correlationId),
    ...[...properties].map(([name, value]) => userProperty(name, value === null ? undefined : valueToText(value))),
    userProperty("JMSType", type),
  ];
}

/** An AMQP or JMS requester that gives no correlation id expects its message id as the reply's. */
function correlationOf(message: Message): string | Buffer | undefined {
  const { correlationId, messageId, replyTo } = message.headers;
  if (correlationId !== undefined || replyTo === undefined) return correlationId;
  return messageId ?? (message.details.producerId === undefined ? undefined : message.id);
}

/** Whether `fromDetails` would give anything. */
function showsDetails({ groupId, user, originalDestinations, deadLetterCause }: Details): boolean {
  return (groupId ?? user ?? originalDestinations ?? deadLetterCause) !== undefined;
}

function fromDetails(details: Details): Buffer[] {
  return [
    userProperty("JMSXGroupID", details.groupId),
    userProperty("JMSXUserID", details.user),
    userProperty("original-destination", details.originalDestinations?.map(topicNameOf).join(",")),
    userProperty("dlqDeliveryFailureCause", details.deadLetterCause),
  ];
}

function userProperty(name: string, value: string | undefined): Buffer {
  return property(Property.userProperty, name, value);
}

/** Empty if a value is absent, or is one that MQTT cannot carry (MQTT 5 §1.5.4). */
function property(id: number, ...values: (string | Buffer | undefined)[]): Buffer {
  const parts: Buffer[] = [];
  for (const value of values) {
    if (value === undefined || (typeof value === "string" && value.includes("\0"))) return NO_BYTES;
    const bytes = typeof value === "string" ? Buffer.from(blankDisallowed(value)) : value;
    if (bytes.length > MAX_STRING_BYTES) return NO_BYTES;
    parts.push(Buffer.from([bytes.length >> 8, bytes.length & 0xff]), bytes);
  }
  return Buffer.concat([Buffer.from([id]), ...parts]);
}
