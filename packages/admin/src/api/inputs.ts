import { z } from "zod";

export const MAX_PAGE_SIZE = 1000;
export const MAX_BODY_BYTES = 100 * 1024 * 1024;
const MAX_WAIT_MS = 20_000;

/** In a query string a number is text, so these take both. */
export function whole(least: number, most = Number.MAX_SAFE_INTEGER): z.ZodCoercedNumber<number> {
  return z.coerce.number<number>().int().min(least).max(most);
}

export const name = z.string().min(1);
export const destination = name.describe(
  "In any protocol's spelling: `queue://a.b`, `/topic/a.b`, `$queue/a/b`, or MQTT's `a/b`. A bare `a.b` is a queue.",
);
export const topicName = name.describe("A topic, in any protocol's spelling: `a.b`, `a/b` or `topic://a.b`.");
export const selector = z.string().optional().describe("SQL-92, as for a consumer.");
export const pageSize = whole(1, MAX_PAGE_SIZE).default(50);

export function bodyBytes(byDefault: number): z.ZodDefault<z.ZodCoercedNumber<number>> {
  return whole(0, MAX_BODY_BYTES).default(byDefault).describe("Bodies are cut off after this many bytes.");
}

export function waitMs(byDefault: number, description: string): z.ZodDefault<z.ZodCoercedNumber<number>> {
  return whole(0, MAX_WAIT_MS).default(byDefault).describe(description);
}

export const nothing = z.strictObject({});

export const paging = z.strictObject({
  offset: whole(0).default(0),
  limit: pageSize,
  order: z.enum(["asc", "desc"]).default("asc"),
  search: z.string().optional().describe("Only items with this text in a name, id or address, in any case."),
});

/** The first key is the default. */
export function sortBy<const Key extends string>(...keys: [Key, ...Key[]]): z.ZodDefault<z.ZodEnum<{ [K in Key]: K }>> {
  return z.enum(keys).default(keys[0] as never) as never;
}

export function listOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; total: z.ZodNumber; offset: z.ZodNumber }> {
  return z.object({ items: z.array(item), total: z.number().describe("Of all that match."), offset: z.number() });
}

/** Exactly one of the two. */
export const target = z.strictObject({
  queue: name.optional().describe("A queue, in any protocol's spelling."),
  subscription: whole(1).optional().describe("Instead of a queue: a subscription's id."),
});

export const jobRequest = target.extend({
  upTo: whole(0).optional().describe("From `/messages/count`: leaves the messages that came after it."),
  waitMs: waitMs(1000, "Answer after this long, even if the job still runs."),
});

/** The messages that pass every test that is given. */
export const filter = target.extend({
  selector,
  cause: z.string().optional().describe("That of a group of dead letters."),
  origin: z.string().optional().describe("The destination that dead letters came from."),
  refusedBy: z.string().optional().describe("The subscription that dead letters failed in; empty for none."),
});

export const selection = jobRequest.extend({ ...filter.shape, sequences: z.array(whole(1)).max(10_000).optional() });

export const newMessage = z.strictObject({
  destination,
  body: z.string().default(""),
  encoding: z.enum(["utf8", "base64"]).default("utf8").describe("`utf8` sends text, and `base64` bytes."),
  properties: z
    .array(z.strictObject({ name, value: z.union([z.string(), z.number(), z.boolean()]) }))
    .max(1000)
    .default([])
    .describe("Headers such as `AMQ_SCHEDULED_CRON`, `ActiveMQ.Retain` and `JMSXGroupID` take effect."),
  persistent: z.boolean().default(true),
  priority: whole(0, 9).optional(),
  timeToLiveMs: whole(0).optional(),
  delayMs: whole(0).optional(),
  retain: z.boolean().default(false),
  correlationId: z.string().optional(),
  replyTo: destination.optional(),
  type: z.string().optional(),
  contentType: z.string().optional(),
  groupId: z.string().optional(),
  count: whole(1, 10_000).default(1).describe("How many copies."),
});

export const feed = z.strictObject({
  stream: name.describe("From the `started` event of `/events`."),
  feed: name.max(64).describe("A name of the caller's choice, which each of its events carries."),
});

export type Paging = z.output<typeof paging>;
export type Target = z.output<typeof target>;
export type NewMessage = z.output<typeof newMessage>;

export interface Page<Item> {
  items: Item[];
  total: number;
  offset: number;
}
