import type { Demand } from "@ferrymq/commands";
import { z } from "zod";
import { brokerId, count, interest, linkSettings, plan, read, texts } from "./fields.ts";

/** One end's view of a link. It is kept while the link is down, so that messages go on waiting for the link. */
const edgeEntry = z.object({
  kind: z.literal("edge"),
  /** The same at both ends. */
  key: z.string(),
  name: z.string(),
  /** Unknown until the link has been up once. */
  to: brokerId.optional(),
  /** Messages may set out this way. Those that are going back, and replies, may cross any link. */
  forwards: z.boolean(),
  settings: linkSettings,
  up: z.boolean(),
  /** Only at the end that dials. */
  url: z.string().optional(),
  since: z.number().optional(),
  lastError: z.string().optional(),
  /** The peer is an ActiveMQ. It is no member of the network, so the edge has no `to`. */
  activemq: z
    .object({
      name: z.string(),
      /** ActiveMQ takes a new one at each start, unless it is configured with one. */
      id: z.string(),
      /** What is wrong, though the link is up. */
      loop: z.string().optional(),
      refusal: z.string().optional(),
    })
    .optional(),
});
export type EdgeEntry = z.output<typeof edgeEntry>;

/**
 * What a broker does beyond the first release of the link protocol, whose brokers ignore fields that they do not know.
 * From 2, it answers a flush, and marks the messages that its forwarding rules have seen.
 */
export const REVISION = 2;

const networkEntries = [
  edgeEntry,
  z.object({
    kind: z.literal("broker"),
    name: z.string(),
    url: z.string().optional(),
    isEphemeral: z.boolean(),
    /** Its `REVISION`. The first had none. */
    revision: count.optional(),
    /** The number of its latest request for flush markers. */
    flush: count.optional(),
  }),
  /** One of its outboxes is not moving. */
  z.object({ kind: z.literal("stalled") }),
] as const;

/** By kind, so that one which the core adds fails to compile until it is here. */
const demands = {
  queue: interest.extend({ kind: z.literal("queue"), priority: z.number(), except: texts.optional() }),
  topic: interest.extend({ kind: z.literal("topic"), durable: z.boolean() }),
  temporary: z.object({ kind: z.literal("temporary"), destination: z.string() }),
  group: z.object({ kind: z.literal("group"), key: z.string(), plan }),
  "group-ended": z.object({ kind: z.literal("group-ended"), key: z.string(), at: z.number() }),
  "group-member": z.object({ kind: z.literal("group-member"), key: z.string() }),
  client: z.object({ kind: z.literal("client"), clientId: z.string() }),
  leaving: z.object({ kind: z.literal("leaving"), handover: z.string(), clientId: z.string(), to: brokerId }),
  arrived: z.object({ kind: z.literal("arrived"), handover: z.string(), from: brokerId, move: count.optional() }),
  moves: z.object({ kind: z.literal("moves"), count }),
} satisfies { [Kind in Demand["kind"]]: z.ZodType<Demand & { kind: Kind }> };

/** One item of a broker's advertisement, which is what it tells the whole network about itself. */
export type Entry = Demand | z.output<(typeof networkEntries)[number]>;
export type BrokerEntry = Entry & { readonly kind: "broker" };

const entry = z.discriminatedUnion("kind", [...networkEntries, ...Object.values(demands)]);

export function parseEntry(json: string): Entry {
  return read(entry, JSON.parse(json), "An entry");
}
