import { type ForwardedMessage, type Handover, type SubscriptionPlan, subscriptionKey } from "@ferrymq/commands";
import { historyOf } from "../backlog/entry.ts";
import type { Session } from "../clients/session.ts";
import type { Pipeline } from "../routing/pipeline.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { Arrivals } from "./arrivals.ts";
import type { Departures } from "./departures.ts";
import type { Grant } from "./grant.ts";
import type { Holds } from "./holds.ts";
import type { MigratingSessions } from "./migrating-sessions.ts";
import { asMigrated, type Migrated, UNKNOWN_LINEAGE } from "./migration-state.ts";
import type { MovingGaps } from "./moving-gaps.ts";
import type { Plans } from "./plans.ts";
import { addLineages, type Stubs } from "./stubs.ts";

interface Parts {
  readonly arrivals: Arrivals;
  readonly departures: Departures;
  readonly gaps?: MovingGaps;
  readonly holds: Holds;
  readonly pipeline: Pipeline;
  readonly plans: Plans;
  readonly migrating: MigratingSessions;
  readonly stubs: Stubs;
  readonly subscriptions: Subscriptions;
}

/** The new owner's side of a move: it takes in the client's state, then its messages, and then hears that those are all. */
export class IncomingHandovers {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  receive(forwarded: ForwardedMessage, handover: Handover): void {
    const { arrivals, gaps, holds } = this.#parts;
    if (handover.kind === "message") {
      this.#addMessage(forwarded, handover);
      return;
    }
    if (handover.kind === "grant") {
      this.#install(handover.id, JSON.parse(forwarded.message.body.toString()));
      return;
    }
    for (const [key, missed] of handover.gaps ?? []) {
      const subscription = this.#find(handover.id, key);
      if (subscription !== undefined) gaps?.tellNext(subscription.backlog, missed);
    }
    arrivals.activate(handover.id);
    if (handover.isLast) holds.releaseHandover(handover.id);
  }

  /** See `Federation.goAheadWithout`. */
  goAheadWithout(brokerId: string): void {
    this.#parts.arrivals.activateAllFrom(brokerId);
    this.#parts.holds.releaseAllFor(brokerId);
  }

  /** If this broker has state for the client too, as after a partition, the two are merged. */
  #install(id: string, grant: Grant): void {
    this.#parts.arrivals.begin(id, grant.from);
    const session = grant.session && this.#parts.migrating.unpack(grant.clientId, grant.session);
    for (const plan of grant.subscriptions) this.#installSubscription(id, grant, plan, session);
  }

  #installSubscription(
    id: string,
    { from, lineages }: Grant,
    plan: SubscriptionPlan,
    session: Session | undefined,
  ): void {
    const { arrivals, holds, plans, stubs, subscriptions } = this.#parts;
    const isSessions = plan.identity.lifetime === "session";
    const key = subscriptionKey(plan.identity, plan.clientId);
    // The client has meanwhile connected here and asked for a clean start.
    if (isSessions && !session?.isStored) {
      stubs.end(key, lineages?.[key]);
      return;
    }
    const adopted = plans.adopt(plan);
    if (isSessions && session !== undefined) subscriptions.join(adopted.subscription, session);
    if (adopted.subscription.isShared) return;

    const subscription = asMigrated(adopted.subscription, { arrivals: [], isArriving: adopted.isNew });
    addLineages(subscription.migration, lineages?.[key] ?? [id, UNKNOWN_LINEAGE]);
    arrivals.addSubscription(id, subscription);
    if (adopted.isNew && lineages !== undefined) {
      subscription.migration.heldFor = from;
      holds.begin(subscription);
    }
    subscription.save();
    stubs.merge(key);
  }

  #addMessage(forwarded: ForwardedMessage, { id, subscription: key, lineage }: Handover & { kind: "message" }): void {
    const { departures, pipeline } = this.#parts;
    const { handover: _handover, hops: _hops, ...details } = forwarded.message.details;
    const message = forwarded.message.with({ details });
    const subscription = this.#find(id, key, lineage);
    if (subscription === undefined) {
      pipeline.countUndeliverable(message);
      return;
    }
    pipeline.releaseInto(subscription.backlog, message, forwarded.qos, historyOf(forwarded));
    departures.forwardIfDeparted(subscription);
  }

  #find(id: string, key: string, lineage = id): Migrated | undefined {
    return this.#parts.arrivals.findSubscription(id, key) ?? this.#parts.stubs.latest(key, [lineage]);
  }
}
