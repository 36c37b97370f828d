import {
  type Body,
  type Destination,
  destinationsIn,
  Encoding,
  type Headers,
  type Message,
  type MessageCodec,
  RefusalError,
  type Value,
  valueToText,
} from "@ferrymq/commands";
import type { Typed } from "rhea/lib/types.js";
import { Descriptor } from "../wire/codes.ts";
import { Cursor } from "../wire/cursor.ts";
import { decodeAll } from "../wire/typed.ts";
import { annotatedKind } from "./annotations.ts";
import { idToText, toCorrelationId } from "./ids.ts";
import { Annotation, Carried, INSTRUCTIONS, isCarriedAnnotation, Property } from "./names.ts";
import { joinData } from "./sections.ts";
import { toValue, toValueMap } from "./values.ts";

/** Reads what `IncomingMessage` kept, for selectors and for other protocols. */
export const amqpCodec: MessageCodec = { encoding: Encoding.amqp, readHeaders, readBody };

/** Left out: instructions that the broker has carried out, and properties that only the broker may set. */
const WITHHELD = [...INSTRUCTIONS, Property.user, Property.retained];

interface Head {
  /** A cursor at each section's value, by descriptor. */
  readonly sections: ReadonlyMap<number, Cursor>;
  /** The head ends inside the body's section, so the message's `body` is that section's content. */
  readonly hasPlainBody: boolean;
}

function readHead(message: Message): Head {
  const sections = new Map<number, Cursor>();
  const cursor = new Cursor(message.head);
  for (let descriptor = cursor.descriptor(); descriptor !== undefined; descriptor = cursor.descriptor()) {
    if (descriptor >= Descriptor.data) return { sections, hasPlainBody: true };
    sections.set(descriptor, cursor.copy());
    cursor.skip();
  }
  return { sections, hasPlainBody: false };
}

function readHeaders(message: Message): Headers {
  const { sections, hasPlainBody } = readHead(message);
  const annotations = sections.get(Descriptor.messageAnnotations);
  const properties = entriesAt(sections.get(Descriptor.applicationProperties));
  for (const name of WITHHELD) properties.delete(name);
  for (const [name, value] of entriesAt(annotations?.copy())) {
    if (isCarriedAnnotation(name)) properties.set(Carried.annotationPrefix + name, value);
  }
  for (const [name, value] of entriesAt(hasPlainBody ? undefined : findFooter(message.body))) {
    properties.set(Carried.footerPrefix + name, value);
  }

  const fields = sections.get(Descriptor.properties)?.list();
  if (fields === undefined) return { properties };
  const messageId = fields.simple();
  fields.skip(2); // user-id, to
  const type = fields.text();
  const replyAddress = fields.text();
  const correlationId = fields.simple();
  const contentType = fields.text() || undefined;
  const contentEncoding = fields.text() || undefined;
  fields.skip(4); // absolute-expiry-time, creation-time, group-id, group-sequence
  const replyToGroupId = fields.text();
  if (replyToGroupId !== undefined) properties.set(Carried.replyToGroupId, replyToGroupId);
  const replyTo = replyAddress ? readReplyTo(replyAddress, annotations?.map()) : undefined;
  if (replyAddress && replyTo === undefined) properties.set("reply-to", replyAddress);
  return {
    messageId: messageId && idToText(messageId),
    correlationId: correlationId && toCorrelationId(correlationId),
    replyTo,
    type,
    contentType,
    contentEncoding,
    properties,
  };
}

/** Undefined if no destination can have that name. */
function readReplyTo(address: string, annotations: Cursor | undefined): Destination | undefined {
  try {
    return destinationsIn(address, annotatedKind(annotations, Annotation.jmsReplyToType))[0];
  } catch (error) {
    if (error instanceof RefusalError) return undefined;
    throw error;
  }
}

function entriesAt(map: Cursor | undefined): Map<string, Value> {
  return toValueMap((map?.typed()?.value ?? []) as Typed[]);
}

function findFooter(sections: Buffer): Cursor | undefined {
  for (const cursor = new Cursor(sections); !cursor.done; cursor.skip()) {
    if (cursor.descriptor() === Descriptor.footer) return cursor;
  }
  return undefined;
}

function readBody(message: Message): Body {
  const kind = message.bodyKind;
  if (kind === "none") return { kind };
  const isStructure = kind === "map" || kind === "list";
  if (!isStructure && readHead(message).hasPlainBody) return { kind, bytes: message.body };

  const descriptor = new Cursor(message.body).descriptor();
  if (!isStructure && descriptor === Descriptor.data) return { kind, bytes: joinData(message.body) };
  const values = decodeAll(message.body).map(toValue);
  const [first] = values;
  if (typeof first === "object" && first?.type === "map") return { kind: "map", entries: first.value };
  if (isStructure) return { kind: "list", items: values.flatMap(itemsOf) };
  const isBytes = typeof first === "object" && first?.type === "bytes" && kind === "bytes";
  return { kind, bytes: isBytes ? first.value : Buffer.from(valueToText(first)) };
}

/** A footer has none. */
function itemsOf(section: Value): readonly Value[] {
  return typeof section === "object" && section?.type === "list" ? section.value : [];
}
