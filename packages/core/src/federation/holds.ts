import type { Backlog } from "../backlog/backlog.ts";
import { walk } from "../backlog/walk.ts";
import type { Broker } from "../broker.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { Journey } from "./journey.ts";
import { HOLD_PREFIX, Outbox } from "./outboxes.ts";

/** In place of the old broker's id, once the wait is over and the held messages are joining the others. */
const RELEASING = "";

/**
 * Keeps order when a subscription has moved here. Messages that come straight from their publishers wait in a backlog
 * of their own until the old broker has passed on the older ones, and then join the subscription's behind those.
 */
export class Holds {
  readonly #broker: Broker;
  /** Each subscription with a `heldFor`, and its held messages, oldest first. */
  readonly #held = new Map<Subscription, Outbox[]>();
  /** Those of them that still wait, by the hand-over that brought them. */
  readonly #waiting = new Map<string, { readonly from: string; readonly subscriptions: Subscription[] }>();
  readonly #emptying = new WeakSet<Outbox>();

  constructor(broker: Broker) {
    this.#broker = broker;
    broker.hooks.changed.listen((source) => {
      if ("journey" in source && source.backlog.destroyed) this.#end(source);
    });
  }

  restore(): void {
    const { backlogs, outboxes, subscriptions } = this.#broker;
    for (const subscription of subscriptions.all) {
      if (subscription.journey?.heldFor !== undefined) this.begin(subscription);
    }
    for (const hold of outboxes.restoredHolds.splice(0).sort((a, b) => a.backlog.number - b.backlog.number)) {
      const owner = backlogs.get(Number(hold.brokerId.slice(HOLD_PREFIX.length)))?.owner;
      this.#held.get(owner as Subscription)?.push(hold);
    }
  }

  begin(subscription: Subscription): void {
    const { arrivals, heldFor: from = RELEASING } = subscription.journey as Journey;
    const others = this.#waiting.get(arrivals[0])?.subscriptions ?? [];
    this.#held.set(subscription, []);
    if (from !== RELEASING) this.#waiting.set(arrivals[0], { from, subscriptions: [...others, subscription] });
  }

  /** Where the subscription's next new message goes. */
  backlogFor(subscription: Subscription): Backlog {
    const holds = this.#held.get(subscription) as Outbox[];
    const newest = holds.at(-1);
    // Emptying one that is on disk takes time, so under a steady flow it would never be empty.
    if (newest !== undefined && !this.#emptying.has(newest)) return newest.backlog;
    const broker = this.#broker;
    const hold = new Outbox(broker, HOLD_PREFIX + subscription.backlog.number, broker.sequencer.nextBacklogNumber());
    hold.save();
    holds.push(hold);
    return hold.backlog;
  }

  releaseAllFor(brokerId: string): void {
    for (const [id, { from }] of this.#waiting) if (from === brokerId) this.releaseHandover(id);
  }

  releaseHandover(id: string): void {
    for (const subscription of this.#waiting.get(id)?.subscriptions ?? []) {
      if (!this.#held.has(subscription)) continue;
      (subscription.journey as Journey).heldFor = RELEASING;
      subscription.save();
      this.#empty(subscription);
    }
    this.#waiting.delete(id);
  }

  /** After a start. */
  resume(): void {
    for (const subscription of [...this.#held.keys()]) {
      if (subscription.journey?.heldFor === RELEASING) this.#empty(subscription);
    }
  }

  #empty(subscription: Subscription): void {
    const { roaming, sequencer } = this.#broker;
    const holds = this.#held.get(subscription) ?? [];
    for (; holds.length > 0; discard(holds.shift() as Outbox)) {
      const [hold] = holds;
      if (hold.backlog.waitingCount === 0) continue;
      this.#emptying.add(hold);
      walk(hold.backlog, {
        picks: () => true,
        take: (entry) => {
          hold.backlog.consume(entry);
          subscription.backlog.add(sequencer.stamp(entry.message.with({})), entry.qos, entry.readyAt);
        },
        goesOn: () => true,
        onDone: () => hold.backlog.destroyed || this.#empty(subscription),
      });
      if (hold.backlog.waitingCount > 0) return;
    }
    this.#end(subscription);
    roaming.forwardIfDeparted(subscription);
  }

  #end(subscription: Subscription): void {
    const holds = this.#held.get(subscription);
    if (holds === undefined || subscription.journey === undefined) return;
    this.#held.delete(subscription);
    for (const hold of holds) discard(hold);
    subscription.journey.heldFor = undefined;
    subscription.save();
  }
}

function discard(hold: Outbox): void {
  hold.backlog.destroy();
  hold.save();
}
