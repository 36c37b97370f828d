import { type Clock, type Destination, RefusalError, type StartPoint } from "@ferrymq/commands";
import { found, type Requests } from "../kernel/requests.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { HistoryStatistics, HistoryView } from "../statistics.ts";
import type { Gaps } from "./gaps.ts";
import type { Histories } from "./histories.ts";
import type { History } from "./history.ts";
import type { HistoryCopy, HistoryPage, HistoryRange, Ranges } from "./ranges.ts";
import type { HistoryReaders } from "./readers.ts";
import { rewind } from "./rewind.ts";
import { startOf } from "./scan.ts";
import type { Trimming } from "./trimming.ts";

/** Asking for history where there is none is refused with `not-found`. Changes resolve once they are durable. */
export interface HistoryOperations {
  /** All, or those that may have a topic of the pattern. Read as it is iterated: a step that finds nothing gives undefined. */
  histories(pattern?: Destination): Iterable<HistoryView | undefined>;
  readHistory(range: HistoryRange, limit: number): Promise<HistoryPage>;
  copyHistory(range: HistoryRange, toQueue: Destination): Promise<HistoryCopy>;
  /** Gives a named subscription again what it has had since then. What waits for it stays, and follows that. */
  rewind(backlogId: number, from: StartPoint): Promise<void>;
  /** By its `HistoryView.destination`. If its policy is still there, it starts again with the next message. */
  deleteHistory(name: Destination): Promise<void>;
}

interface Parts {
  readonly clock: Clock;
  readonly histories: Histories;
  readonly ranges: Ranges;
  readonly readers: HistoryReaders;
  readonly requests: Requests;
  readonly sequencer: Sequencer;
  readonly subscriptions: Subscriptions;
  readonly trimming: Trimming;
}

export function historyOperations(parts: Parts): HistoryOperations {
  const { clock, histories, ranges, readers, requests, sequencer, subscriptions, trimming } = parts;
  const checked = (range: HistoryRange): HistoryRange => {
    readers.requireHistory([range.pattern]);
    return range;
  };
  return {
    *histories(pattern) {
      for (const history of pattern === undefined ? histories.all() : histories.overlapping(pattern)) {
        const isShown = history !== undefined && (history.count > 0 || histories.isInUse(history));
        yield isShown ? viewOf(history, histories.isInUse(history), clock.now()) : undefined;
      }
    },
    readHistory: (range, limit) => requests.runJob(() => ranges.read(checked(range), limit)),
    copyHistory: (range, toQueue) => requests.changeInJob(() => ranges.copy(checked(range), toQueue)),
    rewind: (backlogId, from) =>
      requests.changeInJob(() => {
        const subscription = found(subscriptions.numbered(backlogId), "That subscription");
        if (subscription.identity === undefined) {
          throw new RefusalError("invalid-command", "Only a durable, shared or session's subscription can be rewound");
        }
        readers.requireHistory(subscription.requestedFilters.map(({ destination }) => destination));
        return rewind(readers, sequencer, subscription, startOf(from, clock.now(), sequencer.last));
      }),
    deleteHistory: (name) =>
      requests.changeInJob(() => trimming.empty(found(histories.find(name), `A history of ${name.key}`))),
  };
}

export function historyStatistics(histories: Histories, readers: HistoryReaders, gaps: Gaps): HistoryStatistics {
  const [oldest] = histories.runs;
  const { bytes, count, size, skipped } = histories;
  const { missedCount: missed } = gaps;
  return {
    histories: size,
    messages: count,
    bytes,
    oldestAt: oldest?.startedAt,
    readers: readers.size,
    missed,
    skipped,
  };
}

function viewOf(history: History, isInUse: boolean, now: number): HistoryView {
  const { bytes, count, name, newest, oldest, policy } = history;
  const { maxAgeMs, maxBytes, maxMessages, perTopic } = policy;
  const ifSet = (limit: number): number | undefined => (limit === Infinity ? undefined : limit);
  return {
    destination: name.key,
    isInUse,
    messages: Math.min(count, maxMessages),
    bytes,
    oldestAt: oldest && Math.max(oldest.startedAt, now - maxAgeMs),
    lastOffset: newest?.last,
    maxAgeMs: ifSet(maxAgeMs),
    maxBytes: ifSet(maxBytes),
    maxMessages: ifSet(maxMessages),
    perTopic,
  };
}
