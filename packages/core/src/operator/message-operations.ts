import type { Backlog } from "../backlog/backlog.ts";
import type { Backlogs } from "../backlog/backlogs.ts";
import type { Entry } from "../backlog/entry.ts";
import type { Job } from "../kernel/jobs.ts";
import { found, type Requests } from "../kernel/requests.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { MemberMessages } from "./member-messages.ts";
import {
  type ActionOptions,
  type ActionResult,
  isEverything,
  type MessageAction,
  type MessageActions,
} from "./message-actions.ts";
import { type MessagePage, parseCursor, readPage, visitAll } from "./message-pages.ts";
import {
  type Candidate,
  causeOf,
  compileSelection,
  originOf,
  rangeOf,
  refuserOf,
  type Selection,
} from "./selection.ts";

const MAX_DEAD_LETTER_GROUPS = 1000;

export interface DeadLetterGroup {
  readonly cause: string;
  /** The key of the destination that they came from. */
  readonly origin: string | undefined;
  /** The subscription that they failed in, if it had a name. */
  readonly refusedBy: string | undefined;
  readonly count: number;
}

export interface SelectionCount {
  /** Those that an action can take. */
  readonly count: number;
  /** Those that consumers hold. */
  readonly held: number;
  /** For `Selection.upTo`. */
  readonly upTo: number;
}

export interface MessageOperations {
  browse(backlogId: number, selection: Selection, limit: number, cursor?: string): Promise<MessagePage>;
  count(backlogId: number, selection: Selection, signal?: AbortSignal): Promise<SelectionCount>;
  /** Reads the whole backlog. The largest group comes first. */
  deadLetterGroups(backlogId: number, signal?: AbortSignal): Promise<DeadLetterGroup[]>;
  /** Resolves once what it did is durable. Messages that a consumer holds are left alone. */
  act(backlogId: number, selection: Selection, action: MessageAction, options?: ActionOptions): Promise<ActionResult>;
}

interface Parts {
  readonly actions: MessageActions;
  readonly backlogs: Backlogs;
  readonly members: MemberMessages;
  readonly requests: Requests;
  readonly sequencer: Sequencer;
}

export function messageOperations(parts: Parts): MessageOperations {
  const { actions, backlogs, members, requests } = parts;
  const backlogOf = (id: number): Backlog => found(backlogs.find(id), "That queue or subscription");
  return {
    browse: (backlogId, selection, limit, cursor) =>
      requests.runJob(() =>
        readPage(backlogOf(backlogId), {
          picks: compileSelection(selection),
          range: rangeOf(selection),
          limit,
          cursor: cursor === undefined ? undefined : parseCursor(cursor),
          withMembers: members.of(backlogOf(backlogId)),
        }),
      ),
    count: (backlogId, selection, signal) =>
      requests.runJob(() => countSelected(parts, backlogOf(backlogId), selection, compileSelection(selection), signal)),
    deadLetterGroups: (backlogId, signal) => requests.runJob(() => groupDeadLetters(backlogOf(backlogId), signal)),
    act: (backlogId, selection, action, options = {}) =>
      requests.changeInJob(() => actions.begin(backlogOf(backlogId), selection, action, options)),
  };
}

function* countSelected(
  { members, sequencer }: Parts,
  backlog: Backlog,
  selection: Selection,
  isSelected: (candidate: Candidate) => boolean,
  signal: AbortSignal | undefined,
): Job<SelectionCount> {
  const upTo = Math.min(selection.upTo ?? Infinity, sequencer.last);
  const counts = { count: members.of(backlog).filter(isSelected).length, held: 0, upTo };
  if (isEverything(selection) && selection.upTo === undefined) {
    const { inFlight, waiting } = backlog.counters;
    const retrying = backlog.backingOff?.size ?? 0;
    return { count: counts.count + waiting + retrying, held: inFlight - retrying, upTo };
  }
  const tally = (entry: Entry): void => {
    const isHeld = entry.status === "taken" && !backlog.backingOff?.has(entry);
    if (isSelected(entry)) counts[isHeld ? "held" : "count"]++;
  };
  yield* visitAll(backlog, rangeOf({ ...selection, upTo }), tally, signal);
  return counts;
}

function* groupDeadLetters(backlog: Backlog, signal: AbortSignal | undefined): Job<DeadLetterGroup[]> {
  const groups = new Map<string, DeadLetterGroup>();
  const tally = ({ message }: Entry): void => {
    const [cause, origin, refusedBy] = [causeOf(message), originOf(message)?.key, refuserOf(message)];
    const key = `${origin}\n${refusedBy}\n${cause}`;
    const count = (groups.get(key)?.count ?? 0) + 1;
    if (cause !== undefined && (count > 1 || groups.size < MAX_DEAD_LETTER_GROUPS)) {
      groups.set(key, { cause, origin, refusedBy, count });
    }
  };
  yield* visitAll(backlog, rangeOf({}), tally, signal);
  return [...groups.values()].sort((first, second) => second.count - first.count);
}
