import {
  type Clock,
  type Filter,
  type Principal,
  RefusalError,
  type StartPoint,
  type Subscribe,
  type SubscriptionName,
  subscriptionKey,
} from "@ferrymq/commands";
import { Hook } from "../kernel/hook.ts";
import type { Job } from "../kernel/jobs.ts";
import { storedOwner } from "../routing/access.ts";
import type { Destinations } from "../routing/destinations.ts";
import type { CompiledFilter } from "../routing/filter.ts";
import type { FilterIndex } from "../routing/filter-index.ts";
import type { RouteGeneration } from "../routing/route-generation.ts";
import { OWNER_HOLDER, type Subscription } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { ClientConnection } from "./connection.ts";
import type { Session } from "./session.ts";
import type { SubscriptionRules } from "./subscription-rules.ts";

/** Starts new subscriptions and filters with what their topics' history has. */
export interface Past {
  /** May refuse. Else, unless they start in the present, it returns what to call once the filters are set. */
  prepare(filters: readonly CompiledFilter[], from: StartPoint | undefined): PastStart | undefined;
  /** See `Subscribed.offset`. */
  nextOffsetFor(filters: readonly Filter[]): number | undefined;
}

/** It is given the key of the filter, if that has joined a subscription with others. */
export type PastStart = (subscription: Subscription, onlyFilter?: string) => void;

interface Parts {
  readonly clock: Clock;
  readonly destinations: Destinations;
  readonly filters: FilterIndex;
  readonly generation: RouteGeneration;
  readonly rules: SubscriptionRules;
  readonly subscriptions: Subscriptions;
}

/** What clients do to topic subscriptions: open them, change their filters and delete them. */
export class Subscribing {
  /** A consumer has asked for a filter, whether or not its subscription had it already. */
  readonly subscribed = new Hook<
    [subscription: Subscription, filter: CompiledFilter, isNew: boolean, from?: StartPoint]
  >();
  past: Past | undefined;
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** At the start. A topic that a stored filter names existed before, and is listed again. */
  *openStoredTopics(): Job {
    for (const { filters } of this.#parts.subscriptions.all) {
      for (const { destination } of filters.values()) {
        this.#parts.destinations.openIfReal(destination);
        yield;
      }
    }
  }

  /** Finds or makes the subscription for a new consumer of this connection. */
  open(connection: ClientConnection, request: Subscribe): Subscription {
    const { generation, rules, subscriptions } = this.#parts;
    const { subscription: identity } = request;
    const existing = identity && subscriptions.find(subscriptionKey(identity, connection.clientId));
    const filters = request.filters?.map((filter) => rules.checkFilter(connection, filter));
    if (identity !== undefined) rules.checkIdentity(connection, identity, request.filters);
    if (existing !== undefined) rules.checkResumable(connection, existing, request);
    else rules.checkCreatable(request);

    // Not all of ActiveMQ's stores record `noLocal`, so an imported subscription's says nothing.
    const mayStartAfresh = existing?.isImported === false && !connection.isInternal;
    const isNew = existing === undefined || (mayStartAfresh && changesNoLocal(existing, request.filters));
    const hasNewFilters = filters !== undefined && (isNew || !existing.selectsTheSame(request.filters ?? []));
    // To JMS, a durable subscription with other filters is a new one. It is taken as such if it names a new start.
    const isChanged = mayStartAfresh && hasNewFilters && identity?.lifetime === "durable" && !existing.hasConsumers;
    const from = isNew || isChanged ? request.from : undefined;
    const startInPast = hasNewFilters ? this.past?.prepare(filters, from) : undefined;
    const startsAfresh = existing !== undefined && (isNew || from !== undefined);
    if (startsAfresh) subscriptions.delete(existing);
    const subscription = (startsAfresh ? undefined : existing) ?? subscriptions.create(connection, identity);
    const earlier = subscription.principal;
    if (!subscription.isShared) {
      subscription.principal = connection.principal;
      subscription.grants = undefined;
    }
    subscription.offlineSince = undefined;
    subscription.endedAt = undefined;
    subscription.isImported = connection.isInternal;
    if (identity?.lifetime === "session") subscriptions.join(subscription, connection.session as Session);
    if (identity?.lifetime === "durable") {
      subscriptions.makeDurable(subscription);
      subscriptions.setHolder(subscription, OWNER_HOLDER, true);
      subscription.save();
    }
    if (filters !== undefined) this.#replaceFilters(subscription, filters, from);
    startInPast?.(subscription);
    subscriptions.addSubscriber(subscription, connection);
    // Routes depend on who may read. A fleet that only reconnects must not have them built again for each device.
    if (existing?.isShared || !isSameUser(earlier, subscription.principal)) generation.invalidate();
    return subscription;
  }

  findToBrowse(connection: ClientConnection, name: SubscriptionName): Subscription {
    const subscription = this.#parts.subscriptions.find(subscriptionKey(name, connection.clientId));
    if (subscription === undefined) throw new RefusalError("not-found", `There is no subscription named ${name.name}`);
    this.#parts.rules.checkBrowsable(connection, subscription);
    return subscription;
  }

  close(connection: ClientConnection, subscription: Subscription): void {
    this.#parts.subscriptions.removeSubscriber(subscription, connection);
  }

  /** Throws if the filter may not be added. Else returns the function that adds it, and says whether it was new. */
  prepareFilter(connection: ClientConnection, subscription: Subscription, filter: Filter): () => boolean {
    const { rules } = this.#parts;
    const compiled = rules.checkFilter(connection, filter);
    if (connection.session?.isStored && compiled.maxQos > 0) rules.checkMayBeDurable(connection);
    if (!subscription.filters.has(filter.destination.key)) rules.checkRoomForFilter(subscription);
    const startInPast = this.past?.prepare([compiled], undefined);
    return () => {
      const isNew = this.#setFilter(subscription, compiled, undefined);
      if (isNew) startInPast?.(subscription, filter.destination.key);
      return isNew;
    };
  }

  delete(connection: ClientConnection, name: SubscriptionName): undefined {
    const { rules, subscriptions } = this.#parts;
    const { session } = connection;
    const subscription = subscriptions.find(subscriptionKey(name, connection.clientId));
    const bySession = subscription?.identity?.lifetime === "session";
    if (subscription === undefined || (bySession && !session?.subscriptions.includes(subscription))) {
      throw new RefusalError("not-found", `There is no subscription named ${name.name}`);
    }
    rules.checkDeletable(connection, subscription);
    if (bySession) subscriptions.leave(subscription, session as Session);
    else subscriptions.end(subscription);
  }

  #replaceFilters(subscription: Subscription, filters: readonly CompiledFilter[], from: StartPoint | undefined): void {
    const changedAt = Math.max(this.#parts.clock.now(), subscription.filtersChangedAt + 1);
    this.#parts.subscriptions.dropOtherFilters(subscription, filters, changedAt);
    for (const filter of filters) {
      // Members of a shared subscription may ask for different QoS. It keeps the best, and each caps what it gets.
      const currentQos = subscription.filters.get(filter.destination.key)?.maxQos ?? -1;
      if (!subscription.isShared || currentQos < filter.maxQos) this.#setFilter(subscription, filter, from);
    }
  }

  #setFilter(subscription: Subscription, filter: CompiledFilter, from: StartPoint | undefined): boolean {
    if (!filter.request.passive) this.#parts.destinations.openIfReal(filter.destination);
    const isNew = this.#parts.filters.set(subscription, filter);
    this.subscribed.emit(subscription, filter, isNew, from);
    return isNew;
  }
}

/** JMS has such a subscription deleted and made anew: what waits does not say which connection sent it. */
function changesNoLocal(
  { identity, isShared, requestedFilters }: Subscription,
  wanted: readonly Filter[] = [],
): boolean {
  if (identity?.lifetime !== "durable" || isShared || wanted.length === 0 || requestedFilters.length === 0)
    return false;
  return Boolean(wanted[0].noLocal) !== Boolean(requestedFilters[0].noLocal);
}

function isSameUser(first: Principal, second: Principal): boolean {
  return first === second || JSON.stringify(storedOwner(first)) === JSON.stringify(storedOwner(second));
}
