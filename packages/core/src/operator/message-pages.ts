import { RefusalError } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import type { SequenceRange } from "../backlog/expiry-index.ts";
import { listLane } from "../backlog/listing.ts";
import type { Job } from "../kernel/jobs.ts";
import type { MemberMessage } from "./member-messages.ts";
import { type Candidate, refuserOf } from "./selection.ts";
import type { MessageView } from "./views.ts";

/** A page ends after this much searching even if it is empty, so that each request is quick. */
const MAX_SCANNED = 50_000;
const MAX_PAGE_BYTES = 32 * 1024 * 1024;

/** In a cursor, for what offline members hold. It comes before every real lane. */
const MEMBERS_LANE = 99;

export interface MessagePage {
  readonly messages: readonly MessageView[];
  /** Where the next page starts, unless this one reached the end. */
  readonly next: string | undefined;
}

/** A lane, and the last sequence that was looked at in it. */
export type Cursor = readonly [lane: number, after: number];

export interface PageQuery {
  readonly picks: (candidate: Candidate) => boolean;
  readonly range: SequenceRange;
  readonly limit: number;
  readonly cursor?: Cursor;
  readonly withMembers?: readonly MemberMessage[];
}

/** The next messages of a backlog, in the order of delivery. */
export function* readPage(backlog: Backlog, query: PageQuery): Job<MessagePage> {
  const { cursor = [MEMBERS_LANE, 0], limit, picks, range, withMembers = [] } = query;
  const [startLane, startAfter] = cursor;
  const messages = withMembers
    .filter((held) => startLane === MEMBERS_LANE && held.message.sequence > startAfter && picks(held))
    .map(
      ({ clientId, message }): MessageView => ({
        message,
        inFlight: false,
        redelivered: true,
        failures: 0,
        heldFor: clientId,
      }),
    );
  if (messages.length > limit) {
    return { messages: messages.slice(0, limit), next: `${MEMBERS_LANE}-${messages[limit - 1].message.sequence}` };
  }
  let [scanned, bytes] = [0, 0];
  for (const lane of backlog.lanes.filter(({ number }) => number <= startLane)) {
    let after = lane.number === startLane ? startAfter : range.after;
    while (after < range.last && !backlog.isDestroyed) {
      let page = { entries: [] as readonly Entry[], reached: after };
      yield (resume) =>
        listLane(backlog, lane, after, (entries, reached) => {
          page = { entries, reached };
          resume();
        });
      for (const entry of page.entries) {
        const { message } = entry;
        if (message.sequence > range.last) break;
        if (messages.length >= limit || scanned++ >= MAX_SCANNED || bytes >= MAX_PAGE_BYTES) {
          return { messages, next: `${lane.number}-${after}` };
        }
        after = message.sequence;
        if (!picks(entry)) continue;
        messages.push(viewOf(entry, backlog));
        bytes += message.size;
      }
      after = page.reached;
    }
  }
  return { messages, next: undefined };
}

/** Shows every entry in the range to `visit`. */
export function* visitAll(
  backlog: Backlog,
  range: SequenceRange,
  visit: (entry: Entry) => void,
  signal?: AbortSignal,
): Job {
  for (const lane of backlog.lanes) {
    for (let after = range.after; after < range.last && !backlog.isDestroyed && !signal?.aborted; ) {
      yield (resume) =>
        listLane(backlog, lane, after, (entries, reached) => {
          for (const entry of entries) if (entry.message.sequence <= range.last) visit(entry);
          after = reached;
          resume();
        });
    }
  }
}

function viewOf(entry: Entry, { backingOff }: Backlog): MessageView {
  const { failures, message, redelivered, status } = entry;
  const retryAt = backingOff?.get(entry)?.until;
  const inFlight = status === "taken" && retryAt === undefined;
  return { message, inFlight, redelivered, failures, retryAt, refusedBy: refuserOf(message) };
}

export function parseCursor(text: string): Cursor {
  const match = /^(\d\d?)-(\d+)$/.exec(text);
  if (match === null) throw new RefusalError("invalid-command", "That is not a cursor that this broker gave out");
  return [Number(match[1]), Number(match[2])];
}
