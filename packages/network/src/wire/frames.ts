import type { BacklogKey, LinkBatch, Message, Refusal, SessionClaim, TraceEvent } from "@ferrymq/commands";
import { z } from "zod";
import { brokerId, count, linkSettings, principal, read, texts } from "./fields.ts";
import { isBacklogKey } from "./inspection.ts";

/** What a dialling broker sends first. After it come frames: a 32-bit length, a byte for the kind of body, the body. */
export const MAGIC: Buffer = Buffer.from("FERRYLNK");
export const LINK_VERSION = 1;

/** A change to one broker's advertisement. */
const advertisementUpdate = z.object({
  brokerId,
  /** The version that it applies to; 0 if it replaces everything. */
  from: count,
  to: count,
  /** Items for `countedEntry`. There may be very many, so they are checked later, a few at a time. */
  facts: z.custom<readonly unknown[]>(Array.isArray),
});
export type WireUpdate = z.output<typeof advertisementUpdate>;

/** An entry as JSON, and its new count. */
export const countedEntry: z.ZodType<[string, number]> = z.tuple([z.string(), count]);

const claim: z.ZodType<SessionClaim> = z.object({
  clientId: z.string(),
  principal,
  takeOver: z.boolean(),
  discardSession: z.boolean(),
});

const refusal: z.ZodType<Refusal> = z.object({
  reason: z.enum(["not-authorized", "client-id-in-use", "unavailable"]).catch("unavailable"),
  message: z.string(),
});

const traceEvent: z.ZodType<TraceEvent> = z
  .object({
    at: z.number(),
    broker: z.string(),
    stage: z.custom<TraceEvent["stage"]>((stage) => typeof stage === "string"),
    messageId: z.string(),
    destination: z.string(),
    detail: z.string().optional(),
  })
  .transform((event) => ({ detail: undefined, ...event }));

/** Passed from broker to broker while links are up, and otherwise lost. */
const controlMessage = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("claim"), claim }),
  z.object({ kind: z.literal("claim-refused"), clientId: z.string(), refusal }),
  /** Without a pattern, the trace ends. */
  z.object({ kind: z.literal("trace"), id: count, pattern: z.string().optional() }),
  z.object({ kind: z.literal("traced"), id: count, events: z.array(traceEvent) }),
  z.object({ kind: z.literal("forget"), brokerId }),
]);
export type ControlMessage = z.output<typeof controlMessage>;

const hello = z.object({
  type: z.literal("hello"),
  version: z.literal(LINK_VERSION),
  brokerId,
  brokerName: z.string(),
  /** Of this one connection. */
  linkId: z.string(),
  /** The same for every connection that this connector makes to this address. */
  edgeKey: z.string(),
  connectorName: z.string(),
  settings: linkSettings,
  dialledUrl: z.string(),
  credentials: z.object({ userName: z.string().optional(), password: z.string().optional() }),
  /** Present if the two are to prove a shared secret. */
  nonce: z.string().optional(),
});
export type Hello = z.output<typeof hello>;

const welcome = z.object({
  type: z.literal("welcome"),
  brokerId,
  brokerName: z.string(),
  proof: z.string().optional(),
});
export type Welcome = z.output<typeof welcome>;

const handshakeFrame = z.discriminatedUnion("type", [
  hello,
  z.object({ type: z.literal("challenge"), nonce: z.string() }),
  z.object({ type: z.literal("proof"), proof: z.string() }),
  welcome,
  z.object({ type: z.literal("refused"), message: z.string(), isSelf: z.boolean() }),
]);

const reconcile = z.object({
  type: z.literal("reconcile"),
  /** Ended links on which the sender has batches without a receipt. */
  inDoubt: texts,
  /** On a link's first: the sender's other links to this peer that it may yet ask about. */
  live: texts.optional(),
});
export type Reconcile = z.output<typeof reconcile>;

/** For each link asked about: its id, the last batch that was stored, and whether the broker has restarted since. */
const mark = z.tuple([z.string(), count, z.boolean()]);
export type Mark = z.output<typeof mark>;

const controlFrame = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("known"),
    versions: z.array(z.tuple([brokerId, count])),
    retainedUpTo: count,
    /** Whether the sender understands `more`. Brokers of the first release do not. */
    takesParts: z.boolean().optional(),
  }),
  /** With `more`, it is a part of a change that the next such frames complete. No other frame comes between them. */
  z.object({ type: z.literal("adverts"), updates: z.array(advertisementUpdate), more: z.boolean().optional() }),
  reconcile,
  z.object({ type: z.literal("reconciled"), marks: z.array(mark) }),
  z.object({ type: z.literal("receipt"), number: count }),
  z.object({ type: z.literal("room"), channel: z.custom<BacklogKey>(isBacklogKey), hasRoom: z.boolean() }),
  z.object({ type: z.literal("retained-stored") }),
  z.object({ type: z.literal("note"), from: brokerId, to: brokerId, hopsLeft: count, note: controlMessage }),
  z.object({ type: z.literal("ping") }),
]);

export type LinkFrame =
  | z.output<typeof controlFrame>
  | { readonly type: "batch"; readonly batch: LinkBatch }
  /** `upTo` is the sender's sequence of the last change that it has considered. */
  | { readonly type: "retained"; readonly upTo: number; readonly messages: readonly Message[] };

export type Frame =
  z.output<typeof handshakeFrame> | { readonly type: "foreign-hello"; readonly version: number } | LinkFrame;

/** A JSON frame whose text has been put together already, in parts. */
export interface EncodedFrame {
  readonly type: "encoded";
  readonly parts: readonly Buffer[];
}

const jsonFrame = z.discriminatedUnion("type", [...handshakeFrame.options, ...controlFrame.options]);

export function parseJsonFrame(json: string): Frame {
  const value = JSON.parse(json);
  // Nothing else is known of another version's hello.
  if (value?.type === "hello" && value.version !== LINK_VERSION) {
    return { type: "foreign-hello", version: read(count, value.version, "A hello") };
  }
  return read(jsonFrame, value, "A frame");
}
