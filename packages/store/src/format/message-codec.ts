import {
  type BodyKind,
  Destination,
  type Details,
  detailsFromJson,
  detailsToJson,
  type Encoding,
  MAX_PRIORITY,
  Message,
  NO_BYTES,
  NO_DETAILS,
  type Persistence,
  type Qos,
} from "@ferrymq/commands";
import { ByteReader, ByteWriter } from "./bytes.ts";

/** Stored by index. */
const BODY_KINDS: readonly BodyKind[] = ["bytes", "text", "map", "list", "opaque", "none"];
const BODY_KIND_MASK = 0b111;

const RETAIN = 1 << 3;
const HAS_EXPIRATION = 1 << 4;
const HAS_OWN_ORIGIN = 1 << 5;
const HAS_PRODUCER_ONLY = 1 << 6;
const HAS_DETAILS = 1 << 7;

/** The flags, the service and the encoding. */
const BYTES_BEFORE_SEQUENCE = 3;

const MAX_CACHED_DESTINATIONS = 1024;
const MAX_CACHED_KEY_LENGTH = 256;

/** Turns a message, with every field and its stamp, into bytes and back. The caller keeps the length. */
export class StoredMessageCodec {
  readonly #home: string;
  readonly #destinations = new Map<string, Destination>();
  #lastRead: Destination | undefined;

  /** An origin equal to `home`, usually the store's id, takes no space. Reader and writer must agree on it. */
  constructor(home: string) {
    this.#home = home;
  }

  encode(message: Message): Buffer {
    const writer = new ByteWriter();
    this.writeFields(writer, message);
    return Buffer.concat([writer.written, message.head, message.body]);
  }

  /** All but the head and the body, which follow in that order. */
  writeFields(writer: ByteWriter, message: Message): void {
    const { details } = message;
    let flags = BODY_KINDS.indexOf(message.bodyKind) | detailsFlag(details);
    if (message.retain) flags |= RETAIN;
    if (message.expiration !== 0) flags |= HAS_EXPIRATION;
    if (message.origin !== this.#home || message.originSequence !== message.sequence) flags |= HAS_OWN_ORIGIN;

    writer.byte(flags);
    writer.byte(message.persistence | (message.qos << 2) | (storedPriority(message) << 4));
    writer.byte(message.encoding);
    writer.varint(message.sequence);
    writer.text(message.destination.key);
    writer.double(message.timestamp);
    if (flags & HAS_EXPIRATION) writer.double(message.expiration);
    if (flags & HAS_OWN_ORIGIN) {
      writer.text(message.origin);
      writer.varint(message.originSequence);
    }
    if (flags & HAS_PRODUCER_ONLY) {
      writer.text(details.producerId ?? "");
      writer.double(details.producerSequence ?? 0);
    }
    if (flags & HAS_DETAILS) writer.text(detailsToJson(details));
    writer.varint(message.head.length);
  }

  /** The message's head and body are slices of `bytes`. Throws on bytes that are not a message. */
  decode(bytes: Buffer, start = 0, end = bytes.length): Message {
    const reader = new ByteReader(bytes, start, end);
    const flags = reader.byte();
    const service = reader.byte();
    const persistence = service & 3;
    const qos = (service >> 2) & 3;
    const priority = service >> 4;
    if (persistence > 2 || qos > 2 || priority > MAX_PRIORITY || (flags & BODY_KIND_MASK) >= BODY_KINDS.length) {
      throw new RangeError("A stored message has a field that is out of range");
    }
    const encoding = reader.byte() as Encoding;
    const sequence = reader.varint();
    const destination = this.#readDestination(reader);
    const timestamp = reader.double();
    const expiration = flags & HAS_EXPIRATION ? reader.double() : 0;
    const origin = flags & HAS_OWN_ORIGIN ? reader.text() : this.#home;
    const originSequence = flags & HAS_OWN_ORIGIN ? reader.varint() : sequence;
    const details = readDetails(reader, flags);
    const headBytes = reader.varint();

    const message = new Message({
      destination,
      persistence: persistence as Persistence,
      qos: qos as Qos,
      priority,
      timestamp,
      expiration,
      retain: (flags & RETAIN) !== 0,
      details,
      encoding,
      bodyKind: BODY_KINDS[flags & BODY_KIND_MASK],
      head: headBytes === 0 ? NO_BYTES : reader.bytes(headBytes),
      body: reader.bytes(reader.remaining),
    });
    message.sequence = sequence;
    message.origin = origin;
    message.originSequence = originSequence;
    return message;
  }

  /** A page mostly holds one destination's messages. */
  #readDestination(reader: ByteReader): Destination {
    if (this.#lastRead === undefined || !reader.skipText(this.#lastRead.key)) {
      this.#lastRead = this.#destination(reader.text());
    }
    return this.#lastRead;
  }

  #destination(key: string): Destination {
    const cached = this.#destinations.get(key);
    if (cached !== undefined) return cached;
    const destination = Destination.parse(key);
    if (this.#destinations.size === MAX_CACHED_DESTINATIONS) this.#destinations.clear();
    if (key.length <= MAX_CACHED_KEY_LENGTH) this.#destinations.set(key, destination);
    return destination;
  }
}

/** The sequence of the message that is encoded at `start`, without decoding the rest. */
export function storedSequenceAt(bytes: Buffer, start: number): number {
  return new ByteReader(bytes, start + BYTES_BEFORE_SEQUENCE).varint();
}

/** A priority that `decode` would refuse must not reach the disk. */
function storedPriority({ priority }: Message): number {
  return Math.max(0, Math.min(MAX_PRIORITY, priority));
}

/** Some protocols number every message, so that case is spared the cost of JSON. */
function detailsFlag(details: Details): number {
  if (details === NO_DETAILS) return 0;
  let fields = 0;
  for (const name in details) {
    if (details[name as keyof Details] !== undefined) fields++;
  }
  if (fields === 0) return 0;
  const isNumbered = details.producerId !== undefined && details.producerSequence !== undefined;
  return fields === 2 && isNumbered ? HAS_PRODUCER_ONLY : HAS_DETAILS;
}

function readDetails(reader: ByteReader, flags: number): Details {
  if (flags & HAS_PRODUCER_ONLY) return { producerId: reader.text(), producerSequence: reader.double() };
  return flags & HAS_DETAILS ? detailsFromJson(reader.text()) : NO_DETAILS;
}
