import type { Destination, Message } from "@ferrymq/commands";
import { compileSelector } from "@ferrymq/selector";
import type { Entry } from "../backlog/entry.ts";
import type { SequenceRange } from "../backlog/expiry-index.ts";

/** The messages that pass every test that is given. With none, all of them. */
export interface Selection {
  readonly sequences?: readonly number[];
  readonly selector?: string;
  /** A `DeadLetterGroup.cause`. */
  readonly cause?: string;
  /** The key of the destination that a dead letter came from. */
  readonly origin?: string;
}

export function compileSelection({ sequences, selector, cause, origin }: Selection): (entry: Entry) => boolean {
  const chosen = sequences && new Set(sequences);
  const matches = selector?.trim() ? compileSelector(selector, { convertStrings: true }) : undefined;
  return ({ message, redeliveries }) =>
    (chosen?.has(message.sequence) ?? true) &&
    (cause === undefined || causeOf(message) === cause) &&
    (origin === undefined || originOf(message)?.key === origin) &&
    (matches?.(message, redeliveries) ?? true);
}

/** So that one message deep in a backlog is found without reading all that comes before it. */
export function rangeOf({ sequences }: Selection): SequenceRange {
  if (sequences === undefined) return { after: 0, last: Infinity };
  const sorted = sequences.toSorted((first, second) => first - second);
  return { after: Math.max((sorted[0] ?? 1) - 1, 0), last: sorted.at(-1) ?? 0 };
}

/** The first line of a dead letter's cause, less the times and ids that would make each one a group of its own. */
export function causeOf({ details }: Message): string | undefined {
  const firstLine = details.deadLetterCause?.split("\n", 1)[0];
  return firstLine?.replace(/ at \d{4}-\d\d-\d\dT\S+/, "").replace(/ID:\S+/g, "ID:…");
}

export function originOf({ details }: Message): Destination | undefined {
  return details.deadLetterCause === undefined ? undefined : details.originalDestinations?.[0];
}
