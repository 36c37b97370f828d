import {
  type Body,
  bodyToBytes,
  correlationIdToText,
  type Headers,
  idToJms,
  type Message,
  NO_HEADERS,
  type Value,
  type ValueMap,
  valueToText,
} from "@ferrymq/commands";
import type { MessagePage, Operator } from "@ferrymq/core";
import { LazyArray } from "./lazy-json.ts";

/** ActiveMQ's default `maxBrowsePageSize`. */
const MAX_BROWSED = 400;
const PREVIEW_BYTES = 255;
const PROPERTY_TYPES = ["String", "Boolean", "Byte", "Short", "Int", "Long", "Float", "Double"];

/** The first messages of a backlog that the selector picks. They are read a page at a time, as the caller takes them. */
export async function browse(operator: Operator, backlogId: number, selector: string): Promise<LazyArray> {
  const pageAt = (limit: number, cursor?: string): Promise<MessagePage> =>
    operator.browse(backlogId, { selector }, limit, cursor);
  // A bad selector must be known before anything is written.
  let page = await pageAt(MAX_BROWSED);
  async function* messages(): AsyncIterable<object> {
    for (let left = MAX_BROWSED; ; page = await pageAt(left, page.next)) {
      for (const view of page.messages) yield compositeOf(view);
      left -= page.messages.length;
      if (left === 0 || page.next === undefined) return;
    }
  }
  return new LazyArray(messages());
}

/** A message with the fields that ActiveMQ shows over JMX. */
export function compositeOf({ message, redelivered = false }: { message: Message; redelivered?: boolean }): object {
  const { headers, body } = contentOf(message);
  const { deadLetterCause, groupId, groupSequence, originalDestinations, user } = message.details;
  const properties = new Map(headers.properties);
  if (deadLetterCause !== undefined) properties.set("dlqDeliveryFailureCause", deadLetterCause);
  return {
    JMSMessageID: headers.messageId === undefined ? message.id : idToJms(headers.messageId),
    JMSCorrelationID: headers.correlationId === undefined ? null : correlationIdToText(headers.correlationId),
    JMSDestination: message.destination.key,
    JMSReplyTo: headers.replyTo?.key ?? null,
    JMSType: headers.type ?? null,
    JMSDeliveryMode: message.persistent ? "PERSISTENT" : "NON-PERSISTENT",
    JMSExpiration: message.expiration,
    JMSPriority: message.priority,
    JMSRedelivered: redelivered,
    // Jolokia gives whole seconds.
    JMSTimestamp: new Date(message.timestamp).toJSON()?.replace(/\.\d+/, "") ?? null,
    JMSXGroupID: groupId ?? null,
    JMSXGroupSeq: groupSequence ?? 0,
    JMSXUserID: user ?? null,
    OriginalDestination: originalDestinations?.join(",") ?? null,
    PropertiesText: mapText(properties),
    ...Object.fromEntries(PROPERTY_TYPES.map((type) => [`${type}Properties`, propertiesOfType(properties, type)])),
    ...bodyFields(body),
  };
}

/** An operator needs to see a message that cannot be decoded, too. */
function contentOf(message: Message): { headers: Headers; body: Body } {
  let headers = NO_HEADERS;
  try {
    headers = message.headers;
    return { headers, body: message.readBody() };
  } catch {
    return { headers, body: { kind: "bytes", bytes: message.body } };
  }
}

function bodyFields(body: Body): object {
  if (body.kind === "none") return {};
  if (body.kind === "text") return { Text: body.bytes.toString() };
  if (body.kind === "map") return { ContentMap: mapText(body.entries) };
  const bytes = bodyToBytes(body);
  return { BodyLength: bytes.length, BodyPreview: [...new Int8Array(bytes.subarray(0, PREVIEW_BYTES))] };
}

function propertiesOfType(properties: ValueMap, type: string): object {
  const ofType = [...properties].filter(([, value]) => typeOf(value) === type.toLowerCase());
  return Object.fromEntries(ofType.map(([name, value]) => [name, jsonValueOf(value)]));
}

function typeOf(value: Value): string | undefined {
  return typeof value === "object" ? value?.type : typeof value;
}

/** A long that a JSON reader would round is a string. */
function jsonValueOf(value: Value): unknown {
  if (typeof value !== "object" || value === null) return value;
  const number = Number(valueToText(value));
  return value.type === "long" && !Number.isSafeInteger(number) ? valueToText(value) : number;
}

/** As Java prints a map. */
function mapText(entries: ValueMap): string {
  return `{${[...entries].map(([name, value]) => `${name}=${valueToText(value)}`).join(", ")}}`;
}
