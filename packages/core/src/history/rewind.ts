import type { Backlog } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import type { Lane } from "../backlog/lane.ts";
import { walk } from "../backlog/walk.ts";
import type { Job } from "../kernel/jobs.ts";
import { REPLAY_LANE } from "../kernel/layout.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { Start } from "./cursor.ts";
import { ALL_FILTERS } from "./reader.ts";
import type { HistoryReaders } from "./readers.ts";

/** Gives a subscription again what it has had since `start`. What waits for it stays, and follows that. */
export function* rewind(readers: HistoryReaders, sequencer: Sequencer, subscription: Subscription, start: Start): Job {
  const { backlog } = subscription;
  const resume = backlog.dispatcher.pause();
  const lastGiven = yield* lastGivenTo(subscription, sequencer.last);
  if (backlog.isDestroyed) return;
  const upTo = Math.max(lastGiven, readers.cancelAllOf(subscription));
  const last = sequencer.last;
  readers.start(subscription, ALL_FILTERS, { start, upTo, follows: 0 });
  yield* walk(backlog, {
    range: { after: 0, last },
    lanes: backlog.lanes.filter(({ number }) => number === REPLAY_LANE),
    picks: ({ message }) => message.details.offset !== undefined,
    take: (entry) => backlog.drop(entry, "purged"),
    goesOn: () => true,
  });
  resume();
}

/** No later message has been consumed. Where that is uncertain, some that wait are repeated rather than any left out. */
function* lastGivenTo({ backlog, isShared, policy }: Subscription, last: number): Job<number> {
  const lanes = backlog.lanes.filter(({ number }) => number !== REPLAY_LANE);
  // Any that waits may have been passed by some that were consumed before the start.
  if (backlog.hasBeenRestored && (isShared || policy.prioritizedMessages)) return last;
  // And so may one that was sent and given back.
  const mayBePassed = ({ redelivered }: Entry): boolean => redelivered && backlog.hasBeenRestored;
  let upTo = last;
  for (const lane of lanes) {
    const first = yield* firstWaitingIn(backlog, lane, (entry) => !mayBePassed(entry));
    upTo = Math.min(upTo, (first?.message.sequence ?? Infinity) - 1);
  }
  const inFlightUpTo = backlog.counters.inFlight === 0 ? [] : lanes.map(({ highestTaken }) => highestTaken);
  return Math.max(upTo, backlog.highestConsumed, ...inFlightUpTo);
}

function* firstWaitingIn(backlog: Backlog, lane: Lane, counts: (entry: Entry) => boolean): Job<Entry | undefined> {
  let first: Entry | undefined;
  const note = (entry: Entry): boolean => {
    if (counts(entry)) first ??= entry;
    return false;
  };
  yield* walk(backlog, {
    range: { after: 0, last: Number.MAX_SAFE_INTEGER },
    lanes: [lane],
    picks: note,
    take: () => {},
    goesOn: () => first === undefined,
    pageLimits: () => ({ maxCount: 256 }),
  });
  return first;
}
