import { Destination, type SubscriptionPlan, type SubscriptionRequest, subscriptionKey } from "@ferrymq/commands";
import { storedOwner } from "../routing/access.ts";
import { compileFilter, interestOf } from "../routing/filter.ts";
import type { FilterIndex } from "../routing/filter-index.ts";
import { OWNER_HOLDER, type Subscription } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";

/** Describes a named subscription, so that another broker can make the same. */
export function planOf(subscription: Subscription): SubscriptionPlan {
  return {
    identity: subscription.identity as SubscriptionRequest,
    clientId: subscription.clientId,
    owner: storedOwner(subscription.principal),
    filters: subscription.requestedFilters.map(interestOf),
    filtersChangedAt: subscription.filtersChangedAt,
    durable: subscription.backlog.durable,
  };
}

/** Makes subscriptions from other brokers' plans. */
export class Plans {
  readonly #subscriptions: Subscriptions;
  readonly #filters: FilterIndex;

  constructor(subscriptions: Subscriptions, filters: FilterIndex) {
    this.#subscriptions = subscriptions;
    this.#filters = filters;
  }

  /** Finds or makes the subscription. The caller sees to it that something holds it. */
  adopt(plan: SubscriptionPlan): { subscription: Subscription; isNew: boolean } {
    const { identity, clientId, owner, filtersChangedAt } = plan;
    const subscriptions = this.#subscriptions;
    const existing = subscriptions.find(subscriptionKey(identity, clientId));
    const subscription = existing ?? subscriptions.create({ principal: owner, clientId, grants: undefined }, identity);
    if (plan.durable) subscriptions.makeDurable(subscription);
    if (identity.lifetime === "durable" && !identity.shared) subscriptions.setHolder(subscription, OWNER_HOLDER, true);
    const filters = plan.filters.map((each) =>
      compileFilter({ ...each, destination: Destination.parse(each.destination) }),
    );
    // A shared subscription is one on every broker, so it has the filters that were given last anywhere.
    const isSuperseded = filtersChangedAt > subscription.filtersChangedAt && !subscription.hasConsumers;
    if (subscription.isShared && (isSuperseded || !subscription.isHeldHere)) {
      subscriptions.dropOtherFilters(subscription, filters, filtersChangedAt);
    }
    const takesNewFilters = !subscription.isShared || subscription.filters.size === 0;
    for (const filter of filters) {
      const current = subscription.filters.get(filter.destination.key);
      const isMissing = current === undefined && takesNewFilters;
      if (isMissing || filter.maxQos > (current?.maxQos ?? 2)) this.#filters.set(subscription, filter);
    }
    return { subscription, isNew: existing === undefined };
  }
}
