import type { Backlog } from "../backlog/backlog.ts";
import { walk } from "../backlog/walk.ts";
import { forEach, type Job, type Jobs } from "../kernel/jobs.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Pipeline } from "../routing/pipeline.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { Departures } from "./departures.ts";
import { hasMigrated, type Migrated } from "./migration-state.ts";
import { HOLD_PREFIX, type Outbox, type Outboxes } from "./outboxes.ts";

interface Parts {
  readonly departures: Departures;
  readonly jobs: Jobs;
  readonly outboxes: Outboxes;
  readonly pipeline: Pipeline;
  readonly sequencer: Sequencer;
  readonly subscriptions: Subscriptions;
}

/** In place of the old broker's id, once the wait is over and the held messages are joining the others. */
const RELEASING = "";

/**
 * Keeps order when a subscription has moved here. Messages that come straight from their publishers wait in a backlog
 * of their own until the old broker has passed on the older ones, and then join the subscription's behind those.
 */
export class Holds {
  readonly #parts: Parts;
  /** Each subscription with a `heldFor`, and its held messages, oldest first. */
  readonly #held = new Map<Migrated, Outbox[]>();
  /** Those of them that still wait, by the hand-over that brought them. */
  readonly #waiting = new Map<string, { readonly from: string; readonly subscriptions: Migrated[] }>();
  readonly #emptying = new WeakSet<Outbox>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.subscriptions.changed.listen((subscription) => {
      if (hasMigrated(subscription) && subscription.backlog.isDestroyed) this.#end(subscription);
    });
  }

  *restore(): Job {
    const { outboxes, subscriptions } = this.#parts;
    for (const subscription of subscriptions.all) {
      if (hasMigrated(subscription) && subscription.migration.heldFor !== undefined) this.begin(subscription);
      yield;
    }
    const holds = outboxes.restoredHolds
      .splice(0)
      .sort((first, second) => first.backlog.number - second.backlog.number);
    for (const hold of holds) {
      const subscription = subscriptions.numbered(Number(hold.brokerId.slice(HOLD_PREFIX.length)));
      if (hasMigrated(subscription)) this.#held.get(subscription)?.push(hold);
    }
  }

  begin(subscription: Migrated): void {
    const { arrivals, heldFor: from = RELEASING } = subscription.migration;
    const others = this.#waiting.get(arrivals[0])?.subscriptions ?? [];
    this.#held.set(subscription, []);
    if (from !== RELEASING) this.#waiting.set(arrivals[0], { from, subscriptions: [...others, subscription] });
  }

  /** Where the subscription's next new message goes. */
  backlogFor(subscription: Migrated): Backlog {
    const holds = this.#held.get(subscription) as Outbox[];
    const newest = holds.at(-1);
    // Emptying one that is on disk takes time, so under a steady flow it would never be empty.
    if (newest !== undefined && !this.#emptying.has(newest)) return newest.backlog;
    const hold = this.#parts.outboxes.create(HOLD_PREFIX + subscription.backlog.number);
    holds.push(hold);
    return hold.backlog;
  }

  releaseAllFor(brokerId: string): void {
    for (const [id, { from }] of this.#waiting) if (from === brokerId) this.releaseHandover(id);
  }

  releaseHandover(id: string): void {
    for (const subscription of this.#waiting.get(id)?.subscriptions ?? []) {
      if (!this.#held.has(subscription)) continue;
      subscription.migration.heldFor = RELEASING;
      subscription.save();
      this.#empty(subscription);
    }
    this.#waiting.delete(id);
  }

  /** After a start. */
  resume(): Job {
    const released = [...this.#held.keys()].filter(({ migration }) => migration.heldFor === RELEASING);
    return forEach(released, (subscription) => this.#empty(subscription));
  }

  #empty(subscription: Migrated): void {
    const { departures, jobs, pipeline, sequencer } = this.#parts;
    const holds = this.#held.get(subscription) ?? [];
    while (holds.length > 0) {
      const { backlog } = holds[0];
      if (backlog.hasWaiting) {
        this.#emptying.add(holds[0]);
        const emptying = walk(backlog, {
          range: { after: 0, last: sequencer.last },
          picks: () => true,
          take: (entry) => {
            backlog.consume(entry, "broker");
            pipeline.releaseHeld(subscription.backlog, entry.message, entry.qos);
          },
          goesOn: () => true,
        });
        jobs.start(emptying, () => backlog.isDestroyed || this.#empty(subscription));
        if (backlog.hasWaiting) return;
      }
      holds.shift()?.destroy();
    }
    this.#end(subscription);
    departures.forwardIfDeparted(subscription);
  }

  #end(subscription: Migrated): void {
    const holds = this.#held.get(subscription);
    if (holds === undefined) return;
    this.#held.delete(subscription);
    for (const hold of holds) hold.destroy();
    subscription.migration.heldFor = undefined;
    subscription.save();
  }
}
