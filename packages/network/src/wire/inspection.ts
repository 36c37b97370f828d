// What the store's codec leaves unchecked. In the middle of the core's work, a fault in these would stop the broker.
import { type BacklogKey, Destination, type Message, splitBacklogKey } from "@ferrymq/commands";
import { z } from "zod";
import { brokerId, count, plan, principal, read, texts } from "./fields.ts";

const routingDetails = z.object({
  hops: z.array(brokerId).optional(),
  rules: texts.optional(),
  handover: z
    .discriminatedUnion("kind", [
      z.object({
        kind: z.enum(["grant", "done"]),
        id: z.string(),
        isLast: z.boolean().optional(),
        gaps: z.array(z.tuple([z.string(), count])).optional(),
      }),
      z.object({
        kind: z.literal("message"),
        id: z.string(),
        subscription: z.string(),
        lineage: z.string().optional(),
      }),
    ])
    .optional(),
});

const session = z.object({
  owner: principal,
  keepForMs: z.number().nullable(),
  records: z.array(z.tuple([z.string(), z.string()])),
});
const grant = z.object({
  from: brokerId,
  clientId: z.string(),
  session: session.optional(),
  subscriptions: z.array(plan),
  lineages: z.record(z.string(), texts).optional(),
});

export function inspectMessage({ details, body }: Message): void {
  if (details.hops === undefined && details.handover === undefined && details.rules === undefined) return;
  const { handover } = read(routingDetails, details, "A message");
  if (handover?.kind === "grant") read(grant, JSON.parse(body.toString()), "A client's state");
}

export function isBacklogKey(name: unknown): name is BacklogKey {
  if (typeof name !== "string" || !/^(queue|group|outbox):./s.test(name)) return false;
  const [kind, key] = splitBacklogKey(name as BacklogKey);
  if (kind !== "queue") return true;
  const { isQueue, isPattern } = Destination.parse(key);
  return isQueue && !isPattern;
}
