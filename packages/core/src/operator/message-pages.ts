import { RefusalError } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import { listLane } from "../backlog/listing.ts";
import type { Span } from "../backlog/walk.ts";
import type { MessageView } from "./views.ts";

/** A page ends after this much searching even if it is empty, so that each request is quick. */
const MAX_SCANNED = 50_000;
const MAX_PAGE_BYTES = 32 * 1024 * 1024;

export interface MessagePage {
  readonly messages: readonly MessageView[];
  /** Where the next page starts, unless this one reached the end. */
  readonly next: string | undefined;
}

/** The next messages of a backlog, in the order of delivery. A cursor is a priority and a sequence. */
export function readPage(
  backlog: Backlog,
  cursor: string | undefined,
  limit: number,
  { picks, span }: { readonly picks: (entry: Entry) => boolean; readonly span: Span },
  use: (page: MessagePage) => void,
): void {
  const [startPriority, startAfter] = cursor === undefined ? [Infinity, 0] : parseCursor(cursor);
  const lanes = backlog.lanes.filter(({ priority }) => priority <= startPriority);
  const messages: MessageView[] = [];
  let scanned = 0;
  let bytes = 0;

  const readOn = (after: number): void => {
    const [lane] = lanes;
    if (lane === undefined || backlog.destroyed) {
      use({ messages, next: undefined });
      return;
    }
    listLane(lane, after, (entries, reached) => {
      let position = after;
      for (const entry of entries) {
        if (entry.message.sequence > span.last) break;
        if (messages.length >= limit || scanned++ >= MAX_SCANNED || bytes >= MAX_PAGE_BYTES) {
          use({ messages, next: `${lane.priority}-${position}` });
          return;
        }
        const { message, redelivered, failures, isTaken } = entry;
        position = message.sequence;
        if (!picks(entry)) continue;
        messages.push({ message, inFlight: isTaken, redelivered, failures });
        bytes += message.size;
      }
      const isLaneDone = reached >= span.last;
      if (isLaneDone) lanes.shift();
      backlog.broker.turns.run(() => readOn(isLaneDone ? span.after : reached));
    });
  };
  readOn(lanes[0]?.priority === startPriority ? startAfter : span.after);
}

function parseCursor(cursor: string): number[] {
  if (!/^\d-\d+$/.test(cursor)) {
    throw new RefusalError("invalid-command", "That is not a cursor that this broker gave out");
  }
  return cursor.split("-").map(Number);
}
