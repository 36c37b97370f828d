// What frames, entries and messages have in common.

import { LinkError } from "@ferrymq/broker-wire";
import { Destination, type Interest, type Principal, type SubscriptionPlan } from "@ferrymq/commands";
import { compileSelector, type Selector } from "@ferrymq/selector";
import { z } from "zod";
import type { LinkSettings } from "../settings.ts";

export const count = z.int().min(0);
export const texts = z.array(z.string()).readonly();
/** It becomes part of records' keys. */
export const brokerId = z.string().regex(/^[\w-]+$/);

export const linkSettings: z.ZodType<LinkSettings> = z.object({
  duplex: z.boolean(),
  messageTTL: z.int(),
  consumerTTL: z.int(),
  conduitSubscriptions: z.boolean(),
  decreaseNetworkConsumerPriority: z.boolean(),
  dynamicOnly: z.boolean(),
  prefetchSize: count,
  excludedDestinations: texts,
  dynamicallyIncludedDestinations: texts,
  staticallyIncludedDestinations: texts,
});

export const principal: z.ZodType<Principal> = z.object({
  name: z.string(),
  groups: texts,
  anonymous: z.boolean(),
  source: z.string().optional(),
  permissions: z.object({ read: texts, write: texts, admin: texts }).optional(),
});

export const interest = z.object({
  destination: z.string(),
  selector: z.string().optional(),
  convertStrings: z.boolean().optional(),
  noLocal: z.boolean().optional(),
  maxQos: z.literal([0, 1, 2]).optional(),
});

export const plan: z.ZodType<SubscriptionPlan> = z.object({
  identity: z.object({
    name: z.string(),
    global: z.boolean().optional(),
    shared: z.boolean().optional(),
    lifetime: z.enum(["consumers", "session", "durable"]),
  }),
  clientId: z.string().optional(),
  owner: principal,
  filters: z.array(interest.refine(compileInterest)),
  filtersChangedAt: z.number(),
  durable: z.boolean(),
});

/** Throws if its destination or its selector cannot be used. */
export function compileInterest({ destination, selector, convertStrings = false }: Interest): CompiledInterest {
  return {
    destination: Destination.parse(destination),
    selector: selector ? compileSelector(selector, { convertStrings }) : undefined,
  };
}

interface CompiledInterest {
  readonly destination: Destination;
  readonly selector: Selector | undefined;
}

/** What a peer says may be stored and passed on, so nothing is taken from a value of which any part is malformed. */
export function read<Output>(schema: z.ZodType<Output>, value: unknown, subject: string): Output {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new LinkError(`${subject} is malformed at "${result.error.issues[0].path.join(".")}"`);
}
