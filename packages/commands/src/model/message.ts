import { codecFor, type EncodedContent, Encoding } from "./codec.ts";
import { type Body, type BodyKind, type Headers, NO_BYTES } from "./content.ts";
import type { Destination } from "./destination.ts";
import { type Details, NO_DETAILS } from "./details.ts";

/** Delivered at most once (0), at least once (1) or exactly once (2). */
export type Qos = 0 | 1 | 2;

/** These numbers are stored. Persistence that was only `implied` by a default earns no dead letter on expiry. */
export const Persistence = { none: 0, implied: 1, requested: 2 } as const;
export type Persistence = (typeof Persistence)[keyof typeof Persistence];

export const DEFAULT_PRIORITY = 4;
export const MAX_PRIORITY = 9;

export interface MessageFields extends Partial<EncodedContent> {
  readonly destination: Destination;
  readonly persistence: Persistence;
  readonly timestamp: number;
  readonly body: Buffer;
  /** By default 1 if persistent, else 0. */
  readonly qos?: Qos;
  readonly priority?: number;
  readonly expiration?: number;
  readonly retain?: boolean;
  readonly details?: Details;
}

/** What a message and its place in a backlog cost beside its bytes. */
const OVERHEAD_BYTES = 320;

/** Immutable once the core has stamped it. `head` and `body` may be slices of a socket read, which is never reused. */
export class Message implements EncodedContent {
  // Fields are only declared, so that each is written once, by the constructor. That is measurably quicker.
  declare readonly destination: Destination;
  declare readonly persistence: Persistence;
  declare readonly qos: Qos;
  /** 0 to 9. */
  declare readonly priority: number;
  /** Milliseconds since 1970. */
  declare readonly timestamp: number;
  /** Milliseconds since 1970; 0 is never. */
  declare readonly expiration: number;
  /** Its sender asked that it be kept as its topic's last value. With an empty body, it clears that value. */
  declare readonly retain: boolean;
  /** Replaced only as the core takes the message from its sender. */
  declare details: Details;
  declare readonly encoding: Encoding;
  declare readonly bodyKind: BodyKind;
  declare head: Buffer;
  declare body: Buffer;
  /** What it counts for against a memory limit. */
  declare readonly size: number;

  /** Its place in this broker's order. Unique within a backlog, and the same after a restart. */
  declare sequence: number;
  /** The id of the store that first accepted it, and its sequence there. Every copy keeps both. */
  declare origin: string;
  declare originSequence: number;
  /** How many of the core's backlogs and consumers have it in memory, so that its bytes are counted once. */
  declare holders: number;

  declare private decodedHeaders: Headers | undefined;

  constructor(fields: MessageFields) {
    this.destination = fields.destination;
    this.persistence = fields.persistence;
    this.qos = fields.qos ?? (fields.persistence === Persistence.none ? 0 : 1);
    this.priority = fields.priority ?? DEFAULT_PRIORITY;
    this.timestamp = fields.timestamp;
    this.expiration = fields.expiration ?? 0;
    this.retain = fields.retain ?? false;
    this.details = fields.details ?? NO_DETAILS;
    this.encoding = fields.encoding ?? Encoding.plain;
    this.bodyKind = fields.bodyKind ?? "bytes";
    this.head = fields.head ?? NO_BYTES;
    this.body = fields.body;
    this.size = OVERHEAD_BYTES + this.head.length + this.body.length;
    this.sequence = 0;
    this.origin = "";
    this.originSequence = 0;
    this.holders = 0;
    this.decodedHeaders = undefined;
  }

  get persistent(): boolean {
    return this.persistence !== Persistence.none;
  }

  /** Shaped like a JMS message id: a producer's id, a colon and a number. */
  get id(): string {
    const { producerId, producerSequence } = this.details;
    if (producerId !== undefined) return `${producerId}:${producerSequence}`;
    return `ID:${this.origin}:1:1:1:${this.originSequence}`;
  }

  /** Decoded on first use. May throw, like `readBody`, if the sender's bytes are malformed. */
  get headers(): Headers {
    this.decodedHeaders ??= codecFor(this.encoding).readHeaders(this);
    return this.decodedHeaders;
  }

  /** Decoded on every call, because a body may be large. */
  readBody(): Body {
    return codecFor(this.encoding).readBody(this);
  }

  hasExpired(now: number): boolean {
    return this.expiration !== 0 && this.expiration <= now;
  }

  /** A copy with the same stamp, which shares the bytes. */
  with(changes: Partial<MessageFields>): Message {
    const copy = new Message({
      destination: changes.destination ?? this.destination,
      persistence: changes.persistence ?? this.persistence,
      qos: changes.qos ?? this.qos,
      priority: changes.priority ?? this.priority,
      timestamp: changes.timestamp ?? this.timestamp,
      expiration: changes.expiration ?? this.expiration,
      retain: changes.retain ?? this.retain,
      details: changes.details ?? this.details,
      encoding: changes.encoding ?? this.encoding,
      bodyKind: changes.bodyKind ?? this.bodyKind,
      head: changes.head ?? this.head,
      body: changes.body ?? this.body,
    });
    copy.sequence = this.sequence;
    copy.origin = this.origin;
    copy.originSequence = this.originSequence;
    return copy;
  }

  /** Call before keeping a message for long: a small slice would pin the whole chunk that it was read in. */
  unpin(): void {
    const { head, body } = this;
    if (Math.max(head.buffer.byteLength, body.buffer.byteLength) <= 2 * this.size) return;
    // Not from Node's pool, where it would pin a slab instead.
    const copy = Buffer.allocUnsafeSlow(head.length + body.length);
    copy.set(head);
    copy.set(body, head.length);
    this.head = head.length === 0 ? NO_BYTES : copy.subarray(0, head.length);
    this.body = head.length === 0 ? copy : copy.subarray(head.length);
  }
}
