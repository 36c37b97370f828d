import { type Destination, type Message, RefusalError } from "@ferrymq/commands";
import { compileSelector } from "@ferrymq/selector";
import type { Backlog } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import { type Span, walk } from "../backlog/walk.ts";
import type { Broker } from "../broker.ts";
import { checkSendable } from "../routing/reserved-names.ts";

/** The messages that pass every test that is given. With none, all of them. */
export interface Selection {
  readonly sequences?: readonly number[];
  readonly selector?: string;
  /** A `DeadLetterGroup.cause`. */
  readonly cause?: string;
  /** The key of the destination that a dead letter came from. */
  readonly origin?: string;
}

export type MessageAction =
  | { readonly kind: "delete" }
  | { readonly kind: "move"; readonly to: Destination }
  /** Sends dead letters back to the queue or named subscription that they came from. Those whose is gone stay. */
  | { readonly kind: "replay" };

export interface ActionOptions {
  readonly onProgress?: (count: number) => void;
  readonly signal?: AbortSignal;
}

export function compileSelection({ sequences, selector, cause, origin }: Selection): (entry: Entry) => boolean {
  const chosen = sequences && new Set(sequences);
  const matches = selector?.trim() ? compileSelector(selector, { convertStrings: true }) : undefined;
  return ({ message, failures }) =>
    (chosen?.has(message.sequence) ?? true) &&
    (cause === undefined || causeOf(message) === cause) &&
    (origin === undefined || originOf(message)?.key === origin) &&
    (matches?.(message, failures) ?? true);
}

/** So that one message deep in a backlog is found without reading all that comes before it. */
export function spanOf({ sequences }: Selection): Span {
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

/** Acts on the selected messages that are waiting. Each leaves its backlog in the batch that puts it elsewhere. */
export function actOn(
  backlog: Backlog,
  selection: Selection,
  action: MessageAction,
  { onProgress, signal }: ActionOptions,
  onDone: (count: number) => void,
): void {
  const { broker } = backlog;
  const isSelected = compileSelection(selection);
  const target = (message: Message): Destination | undefined =>
    action.kind === "move" ? action.to : originOf(message);
  const exists = (destination: Destination | undefined): boolean =>
    destination !== undefined && (!destination.isTemporary || broker.destinations.find(destination) !== undefined);
  if (action.kind === "move") checkSendable(action.to);
  if (action.kind === "move" && !exists(action.to)) {
    throw new RefusalError("not-found", `${action.to.key} does not exist`);
  }

  const canAct = (message: Message): boolean => {
    const { deadLetterSubscription = "" } = message.details;
    if (action.kind === "delete") return true;
    // On the topic itself, it would come again to every subscriber that had no trouble with it.
    const isTopics = action.kind === "replay" && originOf(message)?.isQueue === false;
    return isTopics ? broker.subscriptions.find(deadLetterSubscription) !== undefined : exists(target(message));
  };

  let count = 0;
  walk(backlog, {
    span: spanOf(selection),
    picks: (entry) => isSelected(entry) && canAct(entry.message),
    take: (entry) => {
      count++;
      if (action.kind === "delete") {
        backlog.drop(entry, "purged");
        return;
      }
      backlog.consume(entry);
      resend(broker, entry.message, target(entry.message) as Destination, action.kind === "replay");
    },
    goesOn: () => {
      onProgress?.(count);
      return !signal?.aborted && count < (selection.sequences?.length ?? Infinity);
    },
    onDone: () => onDone(count),
  });
}

/** The message starts afresh: with no failures, and a dead letter with no expiration. */
function resend(
  { sending, sequencer, subscriptions }: Broker,
  message: Message,
  destination: Destination,
  isReplay: boolean,
): void {
  const { groupId, groupSequence, user, scheduledJobId, deadLetterCause, deadLetterSubscription } = message.details;
  const copy = message.with({
    destination,
    retain: false,
    expiration: deadLetterCause === undefined ? message.expiration : 0,
    details: { groupId, groupSequence, user, scheduledJobId },
  });
  // A new id, or a client that remembers the first delivery would drop this one as a duplicate.
  copy.originSequence = 0;
  const subscription =
    isReplay && deadLetterSubscription !== undefined ? subscriptions.find(deadLetterSubscription) : undefined;
  if (subscription === undefined) sending.release(copy, [destination], undefined);
  else subscription.backlog.add(sequencer.stamp(copy), copy.qos, 0);
}
