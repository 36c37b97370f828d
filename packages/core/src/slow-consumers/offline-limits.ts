import { walk } from "../backlog/walk.ts";
import { forEach, type Job, type Jobs } from "../kernel/jobs.ts";
import { REPLAY_LANE } from "../kernel/layout.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import { type FanOut, hasOfflineLimit } from "../routing/fan-out.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";

/** The oldest messages are on disk, so each trim waits for a read. */
const TRIMS_AT_ONCE = 4;

interface Parts {
  readonly fanOut: FanOut;
  readonly jobs: Jobs;
  readonly sequencer: Sequencer;
  readonly subscriptions: Subscriptions;
}

/** Applies `offlineMessageLimit` and `offlineSizeLimit`: of what waits for an absent subscriber, the oldest is dropped. */
export class OfflineLimits {
  readonly #parts: Parts;
  readonly #overLimit = new Set<Subscription>();
  #trimCount = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.fanOut.grewOffline.listen((subscription) => this.#check(subscription));
    parts.subscriptions.changed.listen((subscription) => {
      // What its consumer held is put back later in this turn.
      if (hasOfflineLimit(subscription)) parts.jobs.soon({ run: () => this.#check(subscription) });
    });
  }

  /** At the start, and when policies have changed. */
  checkAll(): Job {
    return forEach(this.#parts.subscriptions.all, (subscription) => this.#check(subscription));
  }

  #check(subscription: Subscription): void {
    const { jobs } = this.#parts;
    if (!this.#isOverLimit(subscription)) return;
    this.#overLimit.add(subscription);
    if (this.#trimCount === TRIMS_AT_ONCE) return;
    this.#trimCount++;
    jobs.soon({ run: () => jobs.start(this.#trimAll(), () => this.#trimCount--) });
  }

  *#trimAll(): Job {
    for (const subscription of this.#overLimit) {
      this.#overLimit.delete(subscription);
      yield* this.#trim(subscription);
      yield;
    }
  }

  /** With priorities, the lowest goes first. A replay is spared, since only a little of it is in the backlog at a time. */
  #trim(subscription: Subscription): Job {
    const { backlog } = subscription;
    let picked = { count: 0, bytes: 0 };
    return walk(backlog, {
      range: { after: 0, last: this.#parts.sequencer.last },
      lanes: backlog.lanes.filter(({ number }) => number !== REPLAY_LANE).reverse(),
      goesOn: () => this.#isOverLimit(subscription),
      pageLimits: () => {
        const { count, bytes } = excessOf(subscription);
        return count > 0 ? { maxCount: count } : { maxBytes: bytes };
      },
      picks: ({ message }) => {
        const { count, bytes } = excessOf(subscription);
        if ((count <= picked.count && bytes <= picked.bytes) || backlog.dispatcher.receiverCount > 0) return false;
        picked = { count: picked.count + 1, bytes: picked.bytes + message.size };
        return true;
      },
      take: (entry) => {
        picked = { count: 0, bytes: 0 };
        backlog.drop(entry, "offline-limit");
      },
    });
  }

  #isOverLimit(subscription: Subscription): boolean {
    const { count, bytes } = excessOf(subscription);
    const isOffline = subscription.backlog.dispatcher.receiverCount === 0;
    if (!isOffline || (count <= 0 && bytes <= 0)) return false;
    // One that has given up its name is only passing messages on to a client that has moved.
    return (
      subscription.migration === undefined || this.#parts.subscriptions.find(subscription.key ?? "") === subscription
    );
  }
}

function excessOf({ backlog, policy }: Subscription): { count: number; bytes: number } {
  const { bytes, counters, lanes, replayedBytes } = backlog;
  const replayedCount = backlog.hasReplayedWaiting ? lanes[0].window.length + (lanes[0].paged?.count ?? 0) : 0;
  return {
    count: counters.waiting - replayedCount - (policy.offlineMessageLimit ?? Infinity),
    bytes: bytes - replayedBytes - (policy.offlineSizeLimit ?? Infinity),
  };
}
