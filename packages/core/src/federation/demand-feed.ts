import type { Demand, DemandChanges, Filter } from "@ferrymq/commands";
import { Consumer } from "../clients/consumer.ts";
import type { Consumers } from "../clients/consumers.ts";
import type { QueueConsumers } from "../clients/queue-consumers.ts";
import { Session } from "../clients/session.ts";
import type { Sessions } from "../clients/sessions.ts";
import type { QueueOrTopic } from "../routing/destination.ts";
import type { Destinations } from "../routing/destinations.ts";
import { interestOf } from "../routing/filter.ts";
import type { FilterIndex } from "../routing/filter-index.ts";
import { isReserved } from "../routing/reserved-names.ts";
import { Subscription } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { Announcer, Membership } from "./membership.ts";
import { hasMigrated } from "./migration-state.ts";
import type { Migrations } from "./migrations.ts";
import { planOf } from "./plans.ts";

/** Sources and their demands, together. */
const MAX_STEPS_AT_ONCE = 1000;

type DemandSource = Consumer | Subscription | Session | QueueOrTopic | Announcer;

interface Parts {
  readonly consumers: Consumers;
  readonly destinations: Destinations;
  readonly filters: FilterIndex;
  readonly membership: Membership;
  readonly migrations: Migrations;
  readonly onQueues: QueueConsumers;
  readonly sessions: Sessions;
  readonly subscriptions: Subscriptions;
}

/** Keeps track of what other brokers must know of this one, by comparing each thing that changed with its last report. */
export class DemandFeed {
  readonly #parts: Parts;
  readonly #reported = new Map<DemandSource, string[]>();
  readonly #changed = new Set<DemandSource>();
  /** What was there when the broker joined the network, as far as it has not been reported yet. */
  #unreported: Iterator<DemandSource> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.membership.joined.listen(() => this.#start());
  }

  takeChanges(): DemandChanges {
    const changes = new Map<string, number>();
    let steps = 0;
    for (const source of this.#changed) {
      if (steps >= MAX_STEPS_AT_ONCE) break;
      this.#changed.delete(source);
      steps += this.#report(source, changes);
    }
    while (this.#unreported !== undefined && steps < MAX_STEPS_AT_ONCE) {
      const next = this.#unreported.next();
      if (next.done) this.#unreported = undefined;
      else steps += this.#report(next.value, changes);
    }
    return { changes, isComplete: this.#changed.size === 0 && this.#unreported === undefined };
  }

  #start(): void {
    const { consumers, destinations, filters, membership, onQueues, sessions, subscriptions } = this.#parts;
    const note = (source: DemandSource): void => {
      this.#changed.add(source);
      membership.network?.onDemandChanged();
    };
    consumers.changed.listen((consumer) => {
      if (consumer.subscription !== undefined) note(consumer.subscription);
      if (consumer.queueFilters.length > 0) note(consumer);
    });
    filters.changed.listen(({ subscription }) => note(subscription));
    destinations.changed.listen((destination) => destination.owner !== undefined && note(destination));
    onQueues.unreadableChanged.listen(note);
    subscriptions.changed.listen(note);
    sessions.changed.listen(note);
    membership.announced.listen(note);
    this.#unreported = this.#allSources();
  }

  *#allSources(): Generator<DemandSource> {
    const { consumers, destinations, migrations, sessions, subscriptions } = this.#parts;
    yield* consumers.all();
    yield* subscriptions.all;
    yield* sessions.all();
    yield* destinations.temporary;
    yield* migrations.announcers();
  }

  /** Returns how many steps that took. */
  #report(source: DemandSource, changes: Map<string, number>): number {
    const earlier = this.#reported.get(source) ?? [];
    const current = this.#demandOf(source).map((demand) => JSON.stringify(demand));
    for (const json of earlier) changes.set(json, (changes.get(json) ?? 0) - 1);
    for (const json of current) changes.set(json, (changes.get(json) ?? 0) + 1);
    if (current.length > 0) this.#reported.set(source, current);
    else this.#reported.delete(source);
    return 1 + Math.max(earlier.length, current.length);
  }

  #demandOf(source: DemandSource): Demand[] {
    const { destinations, sessions } = this.#parts;
    if (source instanceof Consumer) return queueDemand(source);
    if (source instanceof Subscription) return source.backlog.isDestroyed ? [] : subscriptionDemand(source);
    if (source instanceof Session) {
      const isKept = source.isStored && sessions.find(source.clientId) === source;
      // The broker's own clients, such as bridges, never move, and each broker may have one of the same id.
      return isKept && !source.principal.isBroker ? [{ kind: "client", clientId: source.clientId }] : [];
    }
    if ("demand" in source) return source.demand();
    const isOwn = source.owner !== undefined && destinations.find(source.name) === source;
    return isOwn ? [{ kind: "temporary", destination: source.name.key }] : [];
  }
}

function queueDemand(consumer: Consumer): Demand[] {
  if (!consumer.isOpen || consumer.isBrowser || consumer.queueFilters.length === 0) return [];
  const { queueFilters: filters, priority, unreadableQueues } = consumer;
  const { selector, convertStrings } = filters[0];
  return filters.filter(isNetworked).map(({ destination }) => ({
    kind: "queue",
    priority,
    except: destination.isPattern && unreadableQueues?.size ? [...unreadableQueues] : undefined,
    ...interestOf({ destination, selector, convertStrings }),
  }));
}

function subscriptionDemand(subscription: Subscription): Demand[] {
  const { backlog, clientId, identity, key } = subscription;
  const migration = hasMigrated(subscription) ? subscription.migration : undefined;
  if (subscription.isShared && key !== undefined) {
    if (subscription.endedAt !== undefined) return [{ kind: "group-ended", key, at: subscription.endedAt }];
    if (!subscription.isHeldHere || !subscription.requestedFilters.every(isNetworked)) return [];
    return [
      { kind: "group", key, plan: planOf(subscription) },
      ...subscription.subscribers.map((): Demand => ({ kind: "group-member", key })),
    ];
  }
  const isOwned = identity?.lifetime === "durable" && clientId !== undefined && migration?.departure === undefined;
  const demands: Demand[] = isOwned && !subscription.principal.isBroker ? [{ kind: "client", clientId }] : [];
  if (migration?.isArriving || migration?.until !== undefined) return demands;
  for (const { destination, selector, convertStrings, maxQos } of subscription.requestedFilters.filter(isNetworked)) {
    const interest = interestOf({ destination, selector, convertStrings });
    if (subscription.hasConsumers) demands.push({ kind: "topic", durable: false, ...interest });
    if (backlog.durable && maxQos !== 0) demands.push({ kind: "topic", durable: true, ...interest });
  }
  return demands;
}

/** Each broker has advisories of its own, and a temporary destination is announced as such. */
function isNetworked({ destination }: Filter): boolean {
  return !destination.isTemporary && !isReserved(destination);
}
