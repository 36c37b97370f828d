import { type Destination, type Message, RefusalError } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Backlogs } from "../backlog/backlogs.ts";
import type { Entry } from "../backlog/entry.ts";
import { walk } from "../backlog/walk.ts";
import type { Job } from "../kernel/jobs.ts";
import { found, type Requests } from "../kernel/requests.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Destinations } from "../routing/destinations.ts";
import type { Pipeline } from "../routing/pipeline.ts";
import { checkSendable } from "../routing/reserved-names.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import { type MessagePage, parseCursor, readPage } from "./message-pages.ts";
import { causeOf, compileSelection, originOf, rangeOf, type Selection } from "./selection.ts";

const MAX_DEAD_LETTER_GROUPS = 1000;

export type MessageAction =
  | { readonly kind: "delete" }
  | { readonly kind: "move"; readonly to: Destination }
  /** Sends dead letters back to the queue or named subscription that they came from. Those whose is gone stay. */
  | { readonly kind: "replay" };

export interface ActionOptions {
  readonly onProgress?: (count: number) => void;
  readonly signal?: AbortSignal;
}

export interface DeadLetterGroup {
  readonly cause: string;
  /** The key of the destination that they came from. */
  readonly origin: string | undefined;
  readonly count: number;
}

export interface MessageOperations {
  browse(backlogId: number, selection: Selection, limit: number, cursor?: string): Promise<MessagePage>;
  /** Reads the whole backlog. The largest group comes first. */
  deadLetterGroups(backlogId: number, signal?: AbortSignal): Promise<DeadLetterGroup[]>;
  /** Resolves, once that is durable, with how many messages it acted on. Those that a consumer holds are left alone. */
  act(backlogId: number, selection: Selection, action: MessageAction, options?: ActionOptions): Promise<number>;
}

interface Parts {
  readonly backlogs: Backlogs;
  readonly destinations: Destinations;
  readonly pipeline: Pipeline;
  readonly requests: Requests;
  readonly sequencer: Sequencer;
  readonly subscriptions: Subscriptions;
}

export function messageOperations(parts: Parts): MessageOperations {
  const { backlogs, requests } = parts;
  const backlogOf = (id: number): Backlog => found(backlogs.find(id), "That queue or subscription");
  return {
    browse: (backlogId, selection, limit, cursor) =>
      requests.runJob(() =>
        readPage(backlogOf(backlogId), {
          picks: compileSelection(selection),
          range: rangeOf(selection),
          limit,
          cursor: cursor === undefined ? undefined : parseCursor(cursor),
        }),
      ),
    deadLetterGroups: (backlogId, signal) => requests.runJob(() => groupDeadLetters(backlogOf(backlogId), signal)),
    act: (backlogId, selection, action, options = {}) =>
      requests.changeInJob(() => {
        const backlog = backlogOf(backlogId);
        const isSelected = compileSelection(selection);
        if (action.kind === "move") checkSendable(action.to);
        if (action.kind === "move" && !exists(parts, action.to)) {
          throw new RefusalError("not-found", `${action.to.key} does not exist`);
        }
        return actOn(parts, backlog, { ...options, action, isSelected, selection });
      }),
  };
}

function* groupDeadLetters(backlog: Backlog, signal: AbortSignal | undefined): Job<DeadLetterGroup[]> {
  const groups = new Map<string, DeadLetterGroup>();
  const tally = ({ message }: Entry): boolean => {
    const [cause, origin] = [causeOf(message), originOf(message)?.key];
    const key = `${origin}\n${cause}`;
    const count = (groups.get(key)?.count ?? 0) + 1;
    if (cause !== undefined && (count > 1 || groups.size < MAX_DEAD_LETTER_GROUPS)) {
      groups.set(key, { cause, origin, count });
    }
    return false;
  };
  const query = { picks: tally, range: rangeOf({}), limit: 1 };
  let { next } = yield* readPage(backlog, query);
  while (next !== undefined && !signal?.aborted) {
    ({ next } = yield* readPage(backlog, { ...query, cursor: parseCursor(next) }));
  }
  return [...groups.values()].sort((first, second) => second.count - first.count);
}

interface Order extends ActionOptions {
  readonly action: MessageAction;
  readonly selection: Selection;
  isSelected(entry: Entry): boolean;
}

/** Acts on the selected messages that are waiting. Each leaves its backlog in the batch that puts it elsewhere. */
function* actOn(
  parts: Parts,
  backlog: Backlog,
  { action, isSelected, onProgress, selection, signal }: Order,
): Job<number> {
  const { after, last } = rangeOf(selection);
  let count = 0;
  yield* walk(backlog, {
    range: { after, last: Math.min(last, parts.sequencer.last) },
    picks: (entry) => isSelected(entry) && canAct(parts, action, entry.message),
    take: (entry) => {
      count++;
      if (action.kind === "delete") return backlog.drop(entry, "purged");
      backlog.consume(entry);
      resend(parts, entry.message, action);
    },
    goesOn: () => {
      onProgress?.(count);
      return !signal?.aborted && count < (selection.sequences?.length ?? Infinity);
    },
  });
  return count;
}

function exists({ destinations }: Parts, name: Destination | undefined): boolean {
  return name !== undefined && (!name.isTemporary || destinations.find(name) !== undefined);
}

function canAct(parts: Parts, action: MessageAction, message: Message): boolean {
  if (action.kind === "delete") return true;
  if (action.kind === "move") return exists(parts, action.to);
  const origin = originOf(message);
  // On the topic itself, it would come again to every subscriber that had no trouble with it.
  if (origin?.isQueue === false)
    return parts.subscriptions.find(message.details.deadLetterSubscription ?? "") !== undefined;
  return exists(parts, origin);
}

/** The message starts afresh: with no failures, and a dead letter with no expiration. */
function resend({ pipeline, subscriptions }: Parts, message: Message, action: MessageAction): void {
  const destination = action.kind === "move" ? action.to : (originOf(message) as Destination);
  const { groupId, groupSequence, user, scheduledJobId, deadLetterCause, deadLetterSubscription } = message.details;
  const copy = message.with({
    destination,
    retain: false,
    expiration: deadLetterCause === undefined ? message.expiration : 0,
    details: { groupId, groupSequence, user, scheduledJobId },
  });
  // A new id, or a client that remembers the first delivery would drop this one as a duplicate.
  copy.originSequence = 0;
  const subscription = action.kind === "replay" ? subscriptions.find(deadLetterSubscription ?? "") : undefined;
  if (subscription === undefined) pipeline.release(copy, [destination]);
  else pipeline.releaseInto(subscription.backlog, copy, copy.qos);
}
