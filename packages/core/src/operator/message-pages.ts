import { RefusalError } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import type { SequenceRange } from "../backlog/expiry-index.ts";
import { listLane } from "../backlog/listing.ts";
import type { Job } from "../kernel/jobs.ts";
import type { MessageView } from "./views.ts";

/** A page ends after this much searching even if it is empty, so that each request is quick. */
const MAX_SCANNED = 50_000;
const MAX_PAGE_BYTES = 32 * 1024 * 1024;

export interface MessagePage {
  readonly messages: readonly MessageView[];
  /** Where the next page starts, unless this one reached the end. */
  readonly next: string | undefined;
}

/** A lane, and the last sequence that was looked at in it. */
export type Cursor = readonly [lane: number, after: number];

export interface PageQuery {
  readonly picks: (entry: Entry) => boolean;
  readonly range: SequenceRange;
  readonly limit: number;
  readonly cursor?: Cursor;
}

/** The next messages of a backlog, in the order of delivery. */
export function* readPage(backlog: Backlog, { picks, range, limit, cursor }: PageQuery): Job<MessagePage> {
  const [startLane, startAfter] = cursor ?? [Infinity, 0];
  const messages: MessageView[] = [];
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
        const { message, redelivered, failures, status } = entry;
        if (message.sequence > range.last) break;
        if (messages.length >= limit || scanned++ >= MAX_SCANNED || bytes >= MAX_PAGE_BYTES) {
          return { messages, next: `${lane.number}-${after}` };
        }
        after = message.sequence;
        if (!picks(entry)) continue;
        messages.push({ message, inFlight: status === "taken", redelivered, failures });
        bytes += message.size;
      }
      after = page.reached;
    }
  }
  return { messages, next: undefined };
}

export function parseCursor(text: string): Cursor {
  const match = /^(\d\d?)-(\d+)$/.exec(text);
  if (match === null) throw new RefusalError("invalid-command", "That is not a cursor that this broker gave out");
  return [Number(match[1]), Number(match[2])];
}
