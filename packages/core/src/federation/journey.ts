import type { Moves } from "@ferrymq/commands";

/** The moment at which a broker took a client in: its id, and how many it had taken in by then. */
export type Move = readonly [brokerId: string, count: number];

/** The time that a subscription spent on this broker. It has no `since` on the broker where it was made. */
export interface Stay {
  since?: Move;
  until?: Move;
}

/**
 * Where a subscription that moves between brokers is in its life here. A topic message says which moves its first
 * broker knew of. So of the old owner and the new one exactly one takes it, however late or by whatever way it comes.
 */
export interface Journey extends Stay {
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

export function takesMessage(journey: Journey, moves: Moves | undefined): boolean {
  const hasBegun = ({ since }: Stay): boolean => since === undefined || isKnown(since, moves);
  const stay = !journey.isArriving && hasBegun(journey) ? journey : journey.earlier?.findLast(hasBegun);
  return stay !== undefined && (stay.until === undefined || !isKnown(stay.until, moves));
}
