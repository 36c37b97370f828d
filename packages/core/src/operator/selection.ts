import { type Destination, type Message, splitSubscriptionKey } from "@ferrymq/commands";
import { compileSelector } from "@ferrymq/selector";
import type { Entry } from "../backlog/entry.ts";
import type { SequenceRange } from "../backlog/expiry-index.ts";

/** The messages that pass every test that is given. With none, all of them. An empty text picks those that have none. */
export interface Selection {
  readonly sequences?: readonly number[];
  readonly selector?: string;
  /** A `DeadLetterGroup.cause`. */
  readonly cause?: string;
  /** The key of the destination that a dead letter came from. */
  readonly origin?: string;
  /** A `DeadLetterGroup.refusedBy`. */
  readonly refusedBy?: string;
  /** Nothing with a higher sequence, so that an action takes only what was counted. */
  readonly upTo?: number;
}

/** An entry, or a message that is kept elsewhere. */
export type Candidate = Pick<Entry, "message" | "redeliveries">;

export function compileSelection(selection: Selection): (candidate: Candidate) => boolean {
  const { cause, origin, refusedBy, selector, sequences, upTo = Infinity } = selection;
  const chosen = sequences && new Set(sequences);
  const matches = selector?.trim() ? compileSelector(selector, { convertStrings: true }) : undefined;
  return ({ message, redeliveries }) =>
    message.sequence <= upTo &&
    (chosen?.has(message.sequence) ?? true) &&
    (refusedBy === undefined || (refuserOf(message) ?? "") === refusedBy) &&
    (cause === undefined || (causeOf(message) ?? "") === cause) &&
    (origin === undefined || (originOf(message)?.key ?? "") === origin) &&
    (matches?.(message, redeliveries) ?? true);
}

/** So that one message deep in a backlog is found without reading all that comes before it. */
export function rangeOf({ sequences, upTo = Infinity }: Selection): SequenceRange {
  if (sequences === undefined) return { after: 0, last: upTo };
  const sorted = sequences.toSorted((first, second) => first - second);
  return { after: Math.max((sorted[0] ?? 1) - 1, 0), last: Math.min(sorted.at(-1) ?? 0, upTo) };
}

/** The first line of a dead letter's cause, less the times and ids that would make each one a group of its own. */
export function causeOf({ details }: Message): string | undefined {
  const firstLine = details.deadLetterCause?.split("\n", 1)[0];
  return firstLine?.replace(/ at \d{4}-\d\d-\d\dT\S+/, "").replace(/ID:\S+/g, "ID:…");
}

export function originOf({ details }: Message): Destination | undefined {
  return details.deadLetterCause === undefined ? undefined : details.originalDestinations?.[0];
}

/** The subscription that a dead letter failed in, as people name it. */
export function refuserOf({ details }: Message): string | undefined {
  if (details.deadLetterSubscription === undefined) return undefined;
  const { clientId, name } = splitSubscriptionKey(details.deadLetterSubscription);
  return clientId === undefined ? name : `${clientId}:${name}`;
}
