import {
  type AddFilter,
  RefusalError,
  type RemoveFilter,
  type Subscribe,
  type SubscriptionName,
  type SubscriptionPlan,
  type SubscriptionRequest,
} from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import type { Actor } from "../clients/access.ts";
import type { ClientConnection } from "../clients/connection.ts";
import type { Session } from "../clients/session.ts";
import { pairName, type Recovered, recordKey } from "../storage/layout.ts";
import {
  type CompiledFilter,
  compileInterest,
  nameKey,
  OWNER_KEEPER,
  Subscription,
  type SubscriptionRecord,
} from "./subscription.ts";
import * as rules from "./subscription-rules.ts";

const MAX_REPLAY_COUNT = 5_000_000;

/** The life of topic subscriptions, from their first consumer until nothing keeps them. */
export class Subscriptions {
  readonly all = new Set<Subscription>();
  readonly #broker: Broker;
  readonly #named = new Map<string, Subscription>();
  /** The unshared durable ones, by client id. */
  readonly #durable = new Map<string, Subscription[]>();

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  restore(recovered: Recovered): void {
    const { access, backlogs, filters, sessions } = this.#broker;
    for (const [number, json] of recovered.records("subscription")) {
      const record: SubscriptionRecord = JSON.parse(json);
      const owner = { principal: record.owner, clientId: record.clientId, grants: undefined };
      const subscription = new Subscription(this.#broker, Number(number), record.identity, owner);
      subscription.restore(record, recovered);
      access.refresh(subscription);
      this.#add(subscription);
    }
    for (const [number, clientId] of recovered.pairs<number>("member")) {
      addMember(backlogs.get(number)?.owner as Subscription, sessions.byClientId.get(clientId) as Session);
    }
    filters.restore(recovered);
    // A shared one may have been kept only by sessions that a restart ends.
    for (const subscription of this.all) this.#deleteIfUnused(subscription);
  }

  applySettings(): void {
    const { access, policies } = this.#broker;
    for (const subscription of this.all) {
      const [first] = subscription.filters.values();
      if (first !== undefined) subscription.policy = policies.for(first.destination);
      access.refresh(subscription);
    }
  }

  find(key: string): Subscription | undefined {
    return this.#named.get(key);
  }

  shared(): Subscription[] {
    return [...this.#named.values()].filter(({ isShared }) => isShared);
  }

  durableOf(clientId: string): readonly Subscription[] {
    return this.#durable.get(clientId) ?? [];
  }

  /** Finds or makes the subscription for a new consumer. */
  open(connection: ClientConnection, request: Subscribe): Subscription {
    const { subscription: identity } = request;
    const existing = identity && this.#named.get(nameKey(identity, connection.clientId));
    const filters = request.filters?.map((filter) => rules.checkFilter(connection, filter));
    if (identity !== undefined) rules.checkIdentity(connection, identity, request.filters);
    if (existing !== undefined) rules.checkResumable(connection, existing, request);
    else rules.checkCreatable(connection, request);

    const subscription = existing ?? this.#create(connection, identity);
    if (!subscription.isShared) {
      subscription.principal = connection.principal;
      subscription.grants = undefined;
    }
    subscription.offlineSince = undefined;
    subscription.endedAt = undefined;
    if (identity?.lifetime === "session") this.join(subscription, connection.session as Session);
    if (identity?.lifetime === "durable") {
      this.#makeDurable(subscription);
      this.setKeeper(subscription, OWNER_KEEPER, true);
      subscription.save();
    }
    if (filters !== undefined) this.#replaceFilters(subscription, filters);
    if (existing?.isShared || (existing && this.#broker.access.isRestricted)) this.#broker.router.invalidate();
    return subscription;
  }

  /** Finds or makes what another broker has described. The caller sees to it that something keeps it. */
  adopt({ identity, clientId, owner, filters, filtersChangedAt, durable }: SubscriptionPlan): {
    subscription: Subscription;
    isNew: boolean;
  } {
    const existing = this.#named.get(nameKey(identity, clientId));
    const subscription = existing ?? this.#create({ principal: owner, clientId, grants: undefined }, identity);
    if (durable) this.#makeDurable(subscription);
    if (identity.lifetime === "durable" && !identity.shared) this.setKeeper(subscription, OWNER_KEEPER, true);
    const compiled = filters.map(compileInterest);
    // A shared subscription is one on every broker, so it has the filters that were given last anywhere.
    const isSuperseded =
      filtersChangedAt > subscription.filtersChangedAt && !subscription.backlog.dispatcher.hasClients;
    if (subscription.isShared && (isSuperseded || !subscription.isHeldHere)) {
      this.#dropOtherFilters(subscription, compiled, filtersChangedAt);
    }
    const takesNewFilters = !subscription.isShared || subscription.filters.size === 0;
    for (const filter of compiled) {
      const current = subscription.filters.get(filter.destination.key);
      const isMissing = current === undefined && takesNewFilters;
      if (isMissing || filter.maxQos > (current?.maxQos ?? 2)) this.#broker.filters.set(subscription, filter);
    }
    return { subscription, isNew: existing === undefined };
  }

  /** It has moved to another broker. It gives up its name, and stays only to pass on what still comes for it. */
  sendAway(subscription: Subscription, handover: string): void {
    this.#unname(subscription);
    const { arrivals = [], lineages = [handover] } = subscription.journey ?? {};
    subscription.journey = { ...subscription.journey, arrivals, lineages, departure: handover };
    this.setKeeper(subscription, handover, true);
  }

  addFilter(connection: ClientConnection, { consumerId, filter, records }: AddFilter): undefined {
    const subscription = rules.ownSubscription(connection, consumerId);
    const compiled = rules.checkFilter(connection, filter);
    const isNew = !subscription.filters.has(filter.destination.key);
    const limit = this.#broker.settings.limits.filtersPerSubscription;
    if (isNew && subscription.filters.size >= limit) {
      throw new RefusalError("limit-exceeded", `A subscription may have at most ${limit} filters`);
    }
    if (isNew && subscription.backlog.durable) this.#broker.footprint.checkRoomFor("filter");
    if (subscription.backlog.replayCount >= MAX_REPLAY_COUNT) {
      throw new RefusalError(
        "limit-exceeded",
        `More than ${MAX_REPLAY_COUNT} retained messages are already waiting for this client`,
      );
    }
    this.#broker.sessions.changeRecords(connection, records);
    this.#setFilter(subscription, compiled);
    if (isNew) this.#broker.consumers.announce(connection.consumer(consumerId), [filter], false);
  }

  removeFilter(connection: ClientConnection, { consumerId, destination, records }: RemoveFilter): undefined {
    const subscription = rules.ownSubscription(connection, consumerId);
    const filter = subscription.filters.get(destination.key);
    if (filter === undefined) throw new RefusalError("not-found", `There is no subscription to ${destination.key}`);
    this.#broker.sessions.changeRecords(connection, records);
    this.#broker.filters.delete(subscription, filter);
    this.#broker.consumers.announce(connection.consumer(consumerId), [filter.request], true);
  }

  deleteFor(connection: ClientConnection, name: SubscriptionName): undefined {
    const { session } = connection;
    const subscription = this.#named.get(nameKey(name, connection.clientId));
    const bySession = subscription?.identity?.lifetime === "session";
    if (subscription === undefined || (bySession && !session?.subscriptions.includes(subscription))) {
      throw new RefusalError("not-found", `There is no subscription named ${name.name}`);
    }
    rules.checkDeletable(connection, subscription);
    if (bySession) this.leave(subscription, session as Session);
    else this.end(subscription, this.#broker.clock.now());
  }

  /** Its owner has deleted it. A shared one stays, and says so, until the other brokers have let go of it too. */
  end(subscription: Subscription, at: number): void {
    subscription.endedAt = at;
    subscription.save();
    this.setKeeper(subscription, OWNER_KEEPER, false);
  }

  onConsumerClosed(subscription: Subscription): void {
    if (subscription.backlog.dispatcher.hasClients) return;
    subscription.offlineSince = this.#broker.clock.now();
    if (subscription.identity?.lifetime === "durable") subscription.save();
    this.#deleteIfUnused(subscription);
  }

  join(subscription: Subscription, session: Session): void {
    if (subscription.members?.has(session)) return;
    addMember(subscription, session);
    if (session.isStored) this.#makeDurable(subscription);
    this.#saveMembership(subscription, session, "");
    this.#broker.hooks.changed.emit(subscription);
  }

  leave(subscription: Subscription, session: Session): void {
    subscription.members?.delete(session);
    session.subscriptions = session.subscriptions.filter((other) => other !== subscription);
    this.#saveMembership(subscription, session, undefined);
    this.#deleteIfUnused(subscription);
  }

  setKeeper(subscription: Subscription, keeper: string, keeps: boolean): void {
    if (subscription.backlog.destroyed) return;
    if (subscription.keepers.includes(keeper) !== keeps) {
      const others = subscription.keepers.filter((other) => other !== keeper);
      subscription.keepers = keeps ? [...others, keeper] : others;
      subscription.save();
    }
    this.#deleteIfUnused(subscription);
  }

  delete(subscription: Subscription): void {
    for (const filter of subscription.filters.values()) this.#broker.filters.delete(subscription, filter);
    subscription.backlog.destroy();
    subscription.save();
    this.all.delete(subscription);
    this.#unname(subscription);
    this.#broker.hooks.changed.emit(subscription);
  }

  #create(owner: Actor, identity: SubscriptionRequest | undefined): Subscription {
    return this.#add(new Subscription(this.#broker, this.#broker.sequencer.nextBacklogNumber(), identity, owner));
  }

  #add(subscription: Subscription): Subscription {
    const { clientId, identity, isShared, journey, key } = subscription;
    this.all.add(subscription);
    if (key === undefined || journey?.departure !== undefined) return subscription;
    this.#named.set(key, subscription);
    if (isShared) {
      this.#broker.network?.onBacklogChanged(`group:${key}`);
    } else if (identity?.lifetime === "durable" && clientId !== undefined) {
      this.#durable.set(clientId, [...this.durableOf(clientId), subscription]);
    }
    return subscription;
  }

  #unname(subscription: Subscription): void {
    const { clientId = "", isShared, key } = subscription;
    if (key === undefined || this.#named.get(key) !== subscription) return;
    this.#named.delete(key);
    if (isShared) this.#broker.network?.onBacklogChanged(`group:${key}`);
    const others = this.durableOf(clientId).filter((other) => other !== subscription);
    if (others.length > 0) this.#durable.set(clientId, others);
    else this.#durable.delete(clientId);
  }

  #replaceFilters(subscription: Subscription, filters: readonly CompiledFilter[]): void {
    const changedAt = Math.max(this.#broker.clock.now(), subscription.filtersChangedAt + 1);
    this.#dropOtherFilters(subscription, filters, changedAt);
    for (const filter of filters) {
      // Members of a shared subscription may ask for different QoS. It keeps the best, and each caps what it gets.
      const currentQos = subscription.filters.get(filter.destination.key)?.maxQos ?? -1;
      if (!subscription.isShared || currentQos < filter.maxQos) this.#setFilter(subscription, filter);
    }
  }

  #dropOtherFilters(subscription: Subscription, wanted: readonly CompiledFilter[], changedAt: number): void {
    const requests = wanted.map(({ request }) => request);
    if (subscription.filters.size === 0 || rules.selectsTheSame(subscription, requests)) return;
    subscription.refilterUpTo = this.#broker.sequencer.last;
    subscription.filtersChangedAt = changedAt;
    subscription.save();
    for (const filter of subscription.filters.values()) this.#broker.filters.delete(subscription, filter);
  }

  #setFilter(subscription: Subscription, filter: CompiledFilter): void {
    const { destinations, filters, hooks } = this.#broker;
    destinations.openIfReal(filter.destination);
    hooks.subscribed.emit(subscription, filter, filters.set(subscription, filter));
  }

  #makeDurable(subscription: Subscription): void {
    if (subscription.backlog.durable) return;
    subscription.backlog.durable = true;
    subscription.save();
    for (const filter of subscription.filters.values()) this.#broker.filters.save(subscription, filter);
    this.#broker.router.invalidate();
  }

  #saveMembership({ backlog }: Subscription, { clientId, isStored }: Session, value: "" | undefined): void {
    if (isStored) this.#broker.store.setRecord(recordKey("member", pairName(backlog.number, clientId)), value);
  }

  #deleteIfUnused(subscription: Subscription): void {
    if (subscription.keepers.length === 0 && !subscription.isHeldHere) {
      this.delete(subscription);
      return;
    }
    // A group that only other brokers hold takes just the messages that can reach them.
    if (subscription.isShared) this.#broker.router.invalidate();
    this.#broker.hooks.changed.emit(subscription);
  }
}

function addMember(subscription: Subscription, session: Session): void {
  subscription.members ??= new Set();
  subscription.members.add(session);
  session.subscriptions = session.subscriptions.concat(subscription);
}
