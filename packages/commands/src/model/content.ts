import type { Destination } from "./destination.ts";
import { type Value, type ValueMap, valueToJson } from "./value.ts";

/** The sender's headers in the form that every protocol shares. The core reads them only for selectors. */
export interface Headers {
  /** An id that the sender chose, if its protocol has one. `Message.id` is the broker's. */
  readonly messageId?: string;
  /** Bytes where the sender's protocol has bytes. */
  readonly correlationId?: string | Buffer;
  readonly replyTo?: Destination;
  readonly type?: string;
  readonly contentType?: string;
  readonly contentEncoding?: string;
  readonly properties: ValueMap;
}

export type Body =
  /** Text is UTF-8. An opaque body, such as a serialized Java object, is passed on and never read. */
  | { readonly kind: "text" | "bytes" | "opaque"; readonly bytes: Buffer }
  | { readonly kind: "map"; readonly entries: ValueMap }
  | { readonly kind: "list"; readonly items: readonly Value[] }
  | { readonly kind: "none" };

export type BodyKind = Body["kind"];

/** The content type of an opaque body that is a serialized Java object. */
export const JAVA_OBJECT_TYPE = "application/x-java-serialized-object";

export const NO_BYTES: Buffer = Buffer.alloc(0);
export const NO_HEADERS: Headers = { properties: new Map() };

/** The body for a protocol that carries only bytes. Maps and lists become JSON. */
export function bodyToBytes(body: Body): Buffer {
  switch (body.kind) {
    case "map":
      return Buffer.from(valueToJson({ type: "map", value: body.entries }));
    case "list":
      return Buffer.from(valueToJson({ type: "list", value: body.items }));
    case "none":
      return NO_BYTES;
    default:
      return body.bytes;
  }
}

const TEXT_MEDIA_TYPE = /^\s*(?:text\/[^;\s]+|application\/(?:[^;\s]+\+)?(?:json|xml))\s*(?:;|$)/i;
const OTHER_CHARSET = /;\s*charset=(?!"?(?:utf-?8|us-ascii)\b)/i;

/** The one rule by which a content type makes a body text: `text/*`, JSON or XML, in UTF-8. */
export function isTextContentType(contentType: string): boolean {
  return TEXT_MEDIA_TYPE.test(contentType) && !OTHER_CHARSET.test(contentType);
}
