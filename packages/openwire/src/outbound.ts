import {
  advisoryOf,
  type BodyKind,
  correlationIdToText,
  type Deliver,
  Encoding,
  type Headers,
  idToJms,
  JAVA_OBJECT_TYPE,
  type Message,
  NO_BYTES,
  redeliveryCountOf,
  sharedConversion,
  type Value,
} from "@ferrymq/commands";
import { advisoryStructure } from "./advisories.ts";
import { CONTENT_PROPERTIES, contentOf, messageKindOf, readHead } from "./content.ts";
import { RETAINED } from "./inbound.ts";
import { parseProducerName, toWireDestination, toWireDestinations } from "./names.ts";
import { standardToModifiedUtf8 } from "./wire/modified-utf8.ts";
import { decodeMap, encodeMap, encodeStream, longValue } from "./wire/primitives.ts";
import type { Draft } from "./wire/schema.ts";
import type { Wire, WireMessage } from "./wire/structures.ts";

const MAX_REMEMBERED_PRODUCERS = 4096;
const MAX_REMEMBERED_NAME_LENGTH = 1024;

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

type AddedProperties = readonly (readonly [string, Value])[];

const producerIds = new Map<string, Wire<"producerId">>();

/** The delivery's number stands in for ActiveMQ's broker sequence, which the client repeats in acknowledgements. */
export function messageIdOf({ message, deliveryId }: Deliver): Wire<"messageId"> {
  const { producerId: name, producerSequence } = message.details;
  return {
    kind: "messageId",
    textView: null,
    producerId: producerIdNamed(name ?? `ID:${message.origin}:1:1:1`),
    producerSequence: name === undefined ? message.originSequence : (producerSequence ?? 0),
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
export function toWireMessage(delivery: Deliver, id: Wire<"messageId">): Draft<WireMessage> {
  const { message } = delivery;
  const { details } = message;
  const added = addedProperties(delivery);
  const payload = message.encoding === Encoding.openwire ? ownPayload(message, added) : foreignPayload(message, added);
  const wire: Omit<Draft<Wire<"blobMessage">>, "kind"> & Pick<WireMessage, "kind"> = {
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
    redeliveryCounter: redeliveryCountOf(delivery),
    userId: details.user,
    blobUrl: payload.blobUrl,
    mimeType: payload.mimeType,
    deletedByBroker: payload.deletedByBroker,
  };
  return wire;
}

function addedProperties({ message, retained, retryDelayMs }: Deliver): AddedProperties {
  const { deadLetterCause, originalExpiration, scheduledJobId } = message.details;
  const added: [string, Value][] = [];
  if (deadLetterCause !== undefined) added.push(["dlqDeliveryFailureCause", deadLetterCause]);
  if (originalExpiration !== undefined) added.push(["originalExpiration", longValue(originalExpiration)]);
  if (scheduledJobId !== undefined) added.push(["scheduledJobId", scheduledJobId]);
  // Without this mark of the broker's retry, a client whose own limit is lower would poison the message unseen.
  if (retryDelayMs !== undefined) added.push(["redeliveryDelay", longValue(Math.round(retryDelayMs))]);
  if (retained) added.push([RETAINED, true]);
  return added;
}

function ownPayload(message: Message, added: AddedProperties): Payload {
  const head = readHead(message);
  return {
    kind: messageKindOf(head),
    senderId: head.messageId,
    correlationId: head.correlationId,
    replyTo: head.replyTo,
    type: head.type,
    content: contentOf(message, head),
    properties: added.length === 0 ? head.properties : withProperties(head.properties, added),
    compressed: head.compressed,
    blobUrl: head.blobUrl,
    mimeType: head.mimeType,
    deletedByBroker: head.deletedByBroker,
  };
}

function withProperties(bytes: Buffer | null, added: AddedProperties): Buffer {
  return encodeMap(new Map([...(bytes === null ? [] : decodeMap(bytes)), ...added]));
}

function foreignPayload(message: Message, added: AddedProperties): Payload {
  const { headers } = message;
  const advisory = advisoryOf(message);
  if (advisory !== undefined) {
    return {
      kind: "message",
      type: headers.type,
      content: null,
      properties: encodeMap(headers.properties),
      dataStructure: advisoryStructure(advisory),
    };
  }

  const properties = new Map([...headers.properties, ...added]);
  const names = message.encoding === Encoding.amqp ? CONTENT_PROPERTIES.amqp : CONTENT_PROPERTIES.other;
  if (headers.contentType !== undefined) properties.set(names.type, headers.contentType);
  if (headers.contentEncoding !== undefined) properties.set(names.encoding, headers.contentEncoding);
  // The client would show this as the sender's name if the broker gave none.
  properties.delete("JMSXUserID");
  return {
    kind: foreignKindOf(message, headers),
    content: message.bodyKind === "none" ? null : foreignContentOf(message),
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
