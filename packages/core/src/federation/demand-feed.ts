import type { Demand, DemandChanges, Filter } from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import { Consumer } from "../clients/consumer.ts";
import { Session } from "../clients/session.ts";
import type { Place } from "../routing/destinations.ts";
import { isReserved } from "../routing/reserved-names.ts";
import { interestOf, Subscription } from "../routing/subscription.ts";

const MAX_CHANGES_AT_ONCE = 1000;

/** A hand-over, or the count of them: it says for itself what others must know. */
export interface Announcer {
  demand(): Demand[];
}

export type DemandSource = Consumer | Subscription | Session | Place | Announcer;

/** Keeps track of what other brokers must know of this one, by comparing each thing that changed with its last report. */
export class DemandFeed {
  readonly #broker: Broker;
  readonly #reported = new Map<DemandSource, string[]>();
  readonly #changed = new Set<DemandSource>();

  constructor(broker: Broker) {
    const { consumers, destinations, hooks, roaming, sessions, subscriptions } = broker;
    this.#broker = broker;
    hooks.consumer.listen((consumer) => this.#note(consumer.subscription ?? consumer));
    hooks.filter.listen((subscription) => this.#note(subscription));
    hooks.destination.listen((place) => place.owner !== undefined && this.#note(place));
    hooks.changed.listen((source) => this.#note(source));
    for (const sources of [
      consumers.all(),
      subscriptions.all,
      sessions.byClientId.values(),
      destinations.temporary(),
      roaming.announcers(),
    ]) {
      for (const source of sources) this.#changed.add(source);
    }
  }

  takeChanges(): DemandChanges {
    const changes = new Map<string, number>();
    for (const source of this.#changed) {
      if (changes.size >= MAX_CHANGES_AT_ONCE) break;
      this.#changed.delete(source);
      const current = this.#demandOf(source).map((demand) => JSON.stringify(demand));
      for (const json of this.#reported.get(source) ?? []) changes.set(json, (changes.get(json) ?? 0) - 1);
      for (const json of current) changes.set(json, (changes.get(json) ?? 0) + 1);
      if (current.length > 0) this.#reported.set(source, current);
      else this.#reported.delete(source);
    }
    return { changes, isComplete: this.#changed.size === 0 };
  }

  #note(source: DemandSource): void {
    this.#changed.add(source);
    this.#broker.network?.onDemandChanged();
  }

  #demandOf(source: DemandSource): Demand[] {
    const { destinations, sessions } = this.#broker;
    if (source instanceof Consumer) return queueDemand(source);
    if (source instanceof Subscription) return source.backlog.destroyed ? [] : subscriptionDemand(source);
    if (source instanceof Session) {
      const isKept = source.isStored && sessions.byClientId.get(source.clientId) === source;
      return isKept ? [{ kind: "client", clientId: source.clientId }] : [];
    }
    if ("demand" in source) return source.demand();
    const isOwn = source.owner !== undefined && destinations.find(source.destination) === source;
    return isOwn ? [{ kind: "temporary", destination: source.destination.key }] : [];
  }
}

function queueDemand({ connection, filters, isBrowser, isOpen, priority, subscription }: Consumer): Demand[] {
  if (!isOpen || isBrowser || subscription !== undefined) return [];
  const { selector, convertStrings } = filters[0];
  const { access, destinations } = connection.broker;
  return filters.filter(isNetworked).map(({ destination }) => {
    const matching = access.isRestricted && destination.isPattern ? destinations.queuesMatching(destination) : [];
    const except = matching.flatMap((queue) =>
      access.allows(connection, "read", queue.destination) ? [] : queue.destination.key,
    );
    return {
      kind: "queue",
      priority,
      except: except.length > 0 ? except : undefined,
      ...interestOf({ destination, selector, convertStrings }),
    };
  });
}

function subscriptionDemand(subscription: Subscription): Demand[] {
  const { backlog, clientId, identity, journey, key } = subscription;
  if (subscription.isShared && key !== undefined) {
    if (subscription.endedAt !== undefined) return [{ kind: "group-ended", key, at: subscription.endedAt }];
    if (!subscription.isHeldHere || !subscription.requestedFilters.every(isNetworked)) return [];
    const members = backlog.dispatcher.rota.members.filter(({ consumer }) => !consumer.isLink);
    return [
      { kind: "group", key, plan: subscription.plan },
      ...members.map((): Demand => ({ kind: "group-member", key })),
    ];
  }
  const isOwned = identity?.lifetime === "durable" && clientId !== undefined && journey?.departure === undefined;
  const demands: Demand[] = isOwned ? [{ kind: "client", clientId }] : [];
  if (journey?.isArriving || journey?.until !== undefined) return demands;
  for (const { destination, selector, convertStrings, maxQos } of subscription.requestedFilters.filter(isNetworked)) {
    const interest = interestOf({ destination, selector, convertStrings });
    if (backlog.dispatcher.hasClients) demands.push({ kind: "topic", durable: false, ...interest });
    if (backlog.durable && maxQos !== 0) demands.push({ kind: "topic", durable: true, ...interest });
  }
  return demands;
}

/** Each broker has advisories of its own, and a temporary destination is announced as such. */
function isNetworked({ destination }: Filter): boolean {
  return !destination.isTemporary && !isReserved(destination);
}
