import {
  type Advisory,
  advisoryOf,
  type BodyKind,
  correlationIdToText,
  type Deliver,
  Encoding,
  type Headers,
  idToJms,
  JAVA_OBJECT_TYPE,
  type Message,
  MISSED_HEADER,
  NO_BYTES,
  OFFSET_HEADER,
  originalOf,
  redeliveryCountOf,
  scheduleProperties,
  sharedConversion,
  type Value,
} from "@ferrymq/commands";
import { advisoryStructure } from "./advisories.ts";
import { CONTENT_PROPERTIES, contentOf } from "./content.ts";
import { arrivalIn, messageKindOf, readHead } from "./head.ts";
import { RETAINED } from "./inbound.ts";
import { parseProducerName, toWireDestination, toWireDestinations } from "./names.ts";
import { standardToModifiedUtf8 } from "./wire/modified-utf8.ts";
import { decodeMap, encodeMap, encodeStream, longValue } from "./wire/primitives.ts";
import type { Draft } from "./wire/schema.ts";
import type { Wire, WireMessage } from "./wire/structures.ts";

const MAX_REMEMBERED_PRODUCERS = 4096;
const MAX_REMEMBERED_NAME_LENGTH = 1024;

const BROKER_PROPERTIES = ["JMSXUserID", OFFSET_HEADER, MISSED_HEADER];

const FOREIGN_KINDS: Record<BodyKind, WireMessage["kind"]> = {
  none: "message",
  text: "textMessage",
  map: "mapMessage",
  list: "streamMessage",
  bytes: "bytesMessage",
  opaque: "bytesMessage",
};

/** The part of a message that depends on its sender's protocol. */
type Payload = Pick<WireMessage, "kind" | "content" | "properties"> &
  Partial<Omit<Draft<Wire<"blobMessage">>, "kind">> & { readonly senderId?: string | null };

type Writable<Fields> = { -readonly [Name in keyof Fields]: Fields[Name] };
type Assembled = Writable<Omit<Draft<Wire<"blobMessage">>, "kind">> & Pick<WireMessage, "kind">;

type AddedProperties = readonly (readonly [string, Value])[];

const producerIds = new Map<string, Wire<"producerId">>();

/** The delivery's number stands in for ActiveMQ's broker sequence, which the client repeats in acknowledgements. */
export function messageIdOf({ message, deliveryId }: Pick<Deliver, "message" | "deliveryId">): Wire<"messageId"> {
  const { producerId: name, producerSequence } = message.details;
  return {
    kind: "messageId",
    textView: null,
    producerId: producerIdNamed(name ?? `ID:${message.origin}:1:1:1`),
    producerSequence: name === undefined ? message.originSequence : (producerSequence ?? 0),
    brokerSequence: deliveryId,
  };
}

/**
 * A failover client drops what it has had before, which it knows by an id's numbers. So a copy that it must take all the
 * same has numbers of its own, and the original's id as its text, which is what an application sees.
 */
export function messageIdOfCopy({ message, deliveryId }: Deliver): Wire<"messageId"> {
  return {
    kind: "messageId",
    textView: message.id,
    producerId: producerIdNamed(`ID:${message.origin}:1:1:2`),
    producerSequence: message.sequence,
    brokerSequence: deliveryId,
  };
}

/** The same object each time, so that the frame cache recognizes it. */
function producerIdNamed(name: string): Wire<"producerId"> {
  let id = producerIds.get(name);
  if (id === undefined) {
    id = parseProducerName(name) ?? { kind: "producerId", connectionId: name, sessionId: 0, value: 0 };
    if (name.length > MAX_REMEMBERED_NAME_LENGTH) return id;
    if (producerIds.size >= MAX_REMEMBERED_PRODUCERS) producerIds.clear();
    producerIds.set(name, id);
  }
  return id;
}

/** Throws if the message is another protocol's and cannot be read. */
export function toWireMessage(delivery: Deliver, id: Wire<"messageId">, now = 0): Draft<WireMessage> {
  const { message } = delivery;
  const wire =
    message.encoding === Encoding.advisory
      ? advisoryMessage(message, id)
      : assemble(message, id, payloadOf(message, addedProperties(message, delivery)));
  wire.redeliveryCounter = redeliveryCountOf(delivery);
  wire.brokerOutTime = now;
  wire.firstOfGroupForConsumer = delivery.firstOfGroup;
  return wire;
}

function assemble(message: Message, id: Wire<"messageId">, payload: Payload): Assembled {
  const { details } = message;
  return {
    kind: payload.kind,
    producerId: id.producerId,
    destination: toWireDestination(message.destination),
    originalDestination: details.originalDestinations && toWireDestinations(details.originalDestinations),
    messageId: payload.senderId ? { ...id, textView: payload.senderId } : id,
    groupId: details.groupId,
    groupSequence: details.groupSequence,
    correlationId: payload.correlationId,
    persistent: message.persistent,
    expiration: message.expiration,
    priority: message.priority,
    replyTo: payload.replyTo,
    timestamp: message.timestamp,
    type: payload.type,
    content: payload.content,
    properties: payload.properties,
    dataStructure: payload.dataStructure,
    compressed: payload.compressed,
    redeliveryCounter: 0,
    userId: details.user,
    brokerInTime: details.arrivedAt ?? (payload.brokerInTime || message.timestamp),
    brokerOutTime: 0,
    firstOfGroupForConsumer: undefined,
    blobUrl: payload.blobUrl,
    mimeType: payload.mimeType,
    deletedByBroker: payload.deletedByBroker,
  };
}

function advisoryMessage(message: Message, id: Wire<"messageId">): Assembled {
  const advisory = advisoryOf(message) as Advisory;
  const { type, properties } = message.headers;
  const about = originalOf(message);
  const original = about && readableOriginal(about, "includesBody" in advisory);
  const dataStructure = original ?? advisoryStructure(advisory);
  if (about === undefined || original === undefined || advisory.kind !== "no-consumer") {
    return assemble(message, id, {
      kind: "message",
      type,
      content: null,
      properties: encodeMap(properties),
      dataStructure,
    });
  }
  // As in ActiveMQ, this advisory is the message itself. Acknowledgements go by the id's numbers, not by its text.
  const payload = payloadOf(about, [...properties]);
  const readdressed = about.with({ destination: message.destination });
  return assemble(readdressed, id, { ...payload, senderId: payload.senderId ?? about.id });
}

/** Undefined if it is another protocol's and cannot be read, which is no reason to withhold the news of it. */
function readableOriginal(original: Message, hasBody: boolean): Assembled | undefined {
  try {
    const payload = payloadOf(original, addedProperties(original), hasBody);
    return assemble(original, messageIdOf({ message: original, deliveryId: 0 }), payload);
  } catch {
    return undefined;
  }
}

function payloadOf(message: Message, added: AddedProperties, hasBody = true): Payload {
  return message.encoding === Encoding.openwire
    ? ownPayload(message, added, hasBody)
    : foreignPayload(message, added, hasBody);
}

function addedProperties({ details }: Message, delivery?: Deliver): AddedProperties {
  const { deadLetterCause, originalExpiration, wasTransient, scheduledJobId, browsedSchedule } = details;
  const retryDelayMs = delivery?.retryDelayMs;
  const added: [string, Value][] = [];
  if (deadLetterCause !== undefined) added.push(["dlqDeliveryFailureCause", deadLetterCause]);
  if (originalExpiration !== undefined) added.push(["originalExpiration", longValue(originalExpiration)]);
  if (wasTransient) added.push(["originalDeliveryMode", "NON_PERSISTENT"]);
  if (scheduledJobId !== undefined) added.push(["scheduledJobId", scheduledJobId]);
  if (browsedSchedule !== undefined) added.push(...scheduleProperties(browsedSchedule));
  // Without this mark of the broker's retry, a client whose own limit is lower would poison the message unseen.
  if (retryDelayMs !== undefined) added.push(["redeliveryDelay", longValue(Math.round(retryDelayMs))]);
  if (delivery?.retained) added.push([RETAINED, true]);
  if (delivery?.offset !== undefined) added.push([OFFSET_HEADER, longValue(delivery.offset)]);
  if (delivery?.missed !== undefined) added.push([MISSED_HEADER, longValue(delivery.missed)]);
  return added;
}

function ownPayload(message: Message, added: AddedProperties, hasBody: boolean): Payload {
  const head = readHead(message.head);
  return {
    kind: messageKindOf(head),
    senderId: head.messageId,
    correlationId: head.correlationId,
    replyTo: head.replyTo,
    type: head.type,
    content: hasBody ? contentOf(message, head) : null,
    properties: added.length === 0 ? head.properties : withProperties(head.properties, added),
    compressed: head.compressed,
    blobUrl: head.blobUrl,
    mimeType: head.mimeType,
    deletedByBroker: head.deletedByBroker,
    brokerInTime: arrivalIn(message.head),
  };
}

export function withProperties(bytes: Buffer | null, added: AddedProperties): Buffer {
  return encodeMap(new Map(bytes === null ? added : [...decodeMap(bytes), ...added]));
}

function foreignPayload(message: Message, added: AddedProperties, hasBody: boolean): Payload {
  const { headers } = message;
  const properties = new Map(headers.properties);
  // The client would take these for the broker's word, where the broker says nothing.
  if (properties.size > 0) for (const name of BROKER_PROPERTIES) properties.delete(name);
  for (const [name, value] of added) properties.set(name, value);
  const names = message.encoding === Encoding.amqp ? CONTENT_PROPERTIES.amqp : CONTENT_PROPERTIES.other;
  if (headers.contentType !== undefined) properties.set(names.type, headers.contentType);
  if (headers.contentEncoding !== undefined) properties.set(names.encoding, headers.contentEncoding);
  return {
    kind: foreignKindOf(message, headers),
    content: message.bodyKind === "none" || !hasBody ? null : foreignContentOf(message),
    senderId: headers.messageId === undefined ? undefined : idToJms(headers.messageId),
    correlationId: headers.correlationId && correlationIdToText(headers.correlationId),
    replyTo: headers.replyTo && toWireDestination(headers.replyTo),
    type: headers.type,
    properties: properties.size === 0 ? null : encodeMap(properties),
  };
}

function foreignKindOf({ bodyKind }: Message, { contentType }: Headers): WireMessage["kind"] {
  return bodyKind === "opaque" && contentType === JAVA_OBJECT_TYPE ? "objectMessage" : FOREIGN_KINDS[bodyKind];
}

const foreignContentOf = sharedConversion((message) => {
  const body = message.readBody();
  switch (body.kind) {
    case "none":
      return NO_BYTES;
    case "text":
      return withLength(standardToModifiedUtf8(body.bytes));
    case "map":
      return encodeMap(body.entries);
    case "list":
      return encodeStream(body.items);
    case "bytes":
    case "opaque":
      return body.bytes;
  }
});

function withLength(bytes: Buffer): Buffer {
  const content = Buffer.allocUnsafe(4 + bytes.length);
  content.set(bytes, content.writeInt32BE(bytes.length));
  return content;
}
