import type { Moves } from "@ferrymq/commands";
import { z } from "zod";
import type { Subscription } from "../routing/subscription.ts";

/** The moment at which a broker took a client in: its id, and how many it had taken in by then. */
export type Move = readonly [brokerId: string, count: number];

/** The time that a subscription spent on this broker. It has no `since` on the broker where it was made. */
export interface Stay {
  since?: Move;
  until?: Move;
}

/**
 * What this broker knows of a subscription that moves between brokers. A topic message says which moves its first
 * broker knew of. So of the old owner and the new one exactly one takes it, however late or by whatever way it comes.
 */
export interface MigrationState extends Stay {
  /** The hand-overs that brought it here. */
  arrivals: string[];
  /**
   * Tells it from an earlier or later subscription of the same name: the id of its first hand-over. One that was
   * merged from several has the id of each. A stub has none left once its subscription is known to have ended.
   */
  lineages?: string[];
  /** Its earlier stays here whose messages may still come, oldest first. */
  earlier?: Stay[];
  /** Its backlog is still coming, and new messages go to the old owner, so as to stay behind that. */
  isArriving?: boolean;
  /** The old owner, while older messages may still come from it. New ones are held back until then. */
  heldFor?: string;
  /** The hand-over that took it away. It stays behind to pass on the messages of brokers that do not know yet. */
  departure?: string;
}

/** Among the lineages of a subscription that came from a broker which keeps none. */
export const UNKNOWN_LINEAGE = "";

export function isKnown([brokerId, count]: Move, moves: Moves | undefined): boolean {
  return (moves?.[brokerId] ?? 0) >= count;
}

export function takesMessage(state: MigrationState, moves: Moves | undefined): boolean {
  const hasBegun = ({ since }: Stay): boolean => since === undefined || isKnown(since, moves);
  const stay = !state.isArriving && hasBegun(state) ? state : state.earlier?.findLast(hasBegun);
  return stay !== undefined && (stay.until === undefined || !isKnown(stay.until, moves));
}

const STAY = z.object({
  since: z.tuple([z.string(), z.number()]).optional(),
  until: z.tuple([z.string(), z.number()]).optional(),
});

export const STORED_MIGRATION_STATE: z.ZodType<MigrationState> = STAY.extend({
  arrivals: z.array(z.string()),
  lineages: z.array(z.string()).optional(),
  earlier: z.array(STAY).optional(),
  isArriving: z.boolean().optional(),
  heldFor: z.string().optional(),
  departure: z.string().optional(),
});

/** A subscription that has moved at least once. */
export type Migrated = Subscription & { migration: MigrationState };

export function hasMigrated(subscription: Subscription | undefined): subscription is Migrated {
  return subscription?.migration !== undefined;
}

/** Starts its state off, unless it has moved before. */
export function asMigrated(subscription: Subscription, initial: MigrationState): Migrated {
  subscription.migration ??= initial;
  return subscription as Migrated;
}
