import { type Body, type BodyKind, type Headers, NO_HEADERS } from "./content.ts";

/** How a message's `head` and `body` are laid out. These numbers are stored: never reuse or change one. */
export const Encoding = {
  /** No head. The body is the text or the bytes themselves. */
  plain: 0,
  /** The broker's own layout of the shared form: see `encodeContent`. */
  shared: 1,
  advisory: 2,
  stomp: 3,
  mqtt5: 4,
  amqp: 5,
  openwire: 6,
} as const;

export type Encoding = (typeof Encoding)[keyof typeof Encoding];

/** The sender's headers and body, as its adapter chose to keep them. */
export interface EncodedContent {
  readonly encoding: Encoding;
  readonly head: Buffer;
  readonly bodyKind: BodyKind;
  readonly body: Buffer;
}

/** Reads one encoding into the shared form. It may throw on bytes that its adapter passed on unread. */
export interface MessageCodec {
  readonly encoding: Encoding;
  readHeaders(message: EncodedContent): Headers;
  readBody(message: EncodedContent): Body;
}

/** `readBody` for an encoding whose body is the text or the bytes themselves. */
export function readPlainBody(message: EncodedContent): Body {
  const kind = message.bodyKind;
  if (kind === "map" || kind === "list") throw new Error(`A ${kind} body needs a codec`);
  return kind === "none" ? { kind } : { kind, bytes: message.body };
}

const codecs: (MessageCodec | undefined)[] = [
  { encoding: Encoding.plain, readHeaders: () => NO_HEADERS, readBody: readPlainBody },
];

/** The application registers every codec, open listener or not: the store may hold any encoding. */
export function registerCodec(codec: MessageCodec): void {
  codecs[codec.encoding] = codec;
}

export function codecFor(encoding: Encoding): MessageCodec {
  const codec = codecs[encoding];
  if (codec === undefined) throw new Error(`No codec is registered for message encoding ${encoding}`);
  return codec;
}
