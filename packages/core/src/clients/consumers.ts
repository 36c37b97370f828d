import {
  ALL_LEVELS,
  type Destination,
  type Detach,
  type Filter,
  PatternTrie,
  type Refusal,
  RefusalError,
  type Subscribe,
  type Subscribed,
} from "@ferrymq/commands";
import { Attachment } from "../backlog/attachment.ts";
import type { Broker } from "../broker.ts";
import { Browse } from "../features/browse.ts";
import type { Blame } from "../features/redelivery.ts";
import type { Queue } from "../routing/queue.ts";
import { compileFilter } from "../routing/subscription.ts";
import { Tally } from "../tally.ts";
import type { ClientConnection } from "./connection.ts";
import { Consumer } from "./consumer.ts";

/** Opens and closes consumers, and ties them to their backlogs. */
export class Consumers {
  /** By the key of each destination or pattern that consumers asked for. */
  readonly counts = new Tally();
  readonly #broker: Broker;
  readonly #onQueuePatterns = new PatternTrie<Consumer>();
  readonly #draining = new Set<Consumer>();

  constructor(broker: Broker) {
    this.#broker = broker;
    broker.hooks.destination.listen((place, removed) => {
      if (place.kind === "queue" && !removed) this.#attachPatternConsumers(place);
    });
  }

  *all(): Generator<Consumer> {
    for (const connection of this.#broker.connections.all) yield* connection.consumers.values();
  }

  onPatterns(): Set<Consumer> {
    return new Set(this.#onQueuePatterns.coveredBy([ALL_LEVELS]));
  }

  subscribe(connection: ClientConnection, request: Subscribe): Subscribed {
    const { consumersPerConnection: limit, filtersPerSubscription } = this.#broker.settings.limits;
    if (connection.consumers.has(request.consumerId)) {
      throw new RefusalError("invalid-command", "That consumer is already open");
    }
    if (connection.consumers.size >= limit) {
      throw new RefusalError("limit-exceeded", `A connection may have at most ${limit} consumers`);
    }
    const filters = request.filters ?? [];
    if (filters.length > filtersPerSubscription) {
      throw new RefusalError("limit-exceeded", `A subscription may have at most ${filtersPerSubscription} filters`);
    }
    const queueCount = filters.filter(({ destination }) => destination.isQueue).length;
    if (queueCount > 0 && queueCount < filters.length) {
      throw new RefusalError("invalid-destination", "One subscription cannot mix queues and topics");
    }
    const consumer =
      queueCount > 0 ? this.#openOnQueues(connection, request, filters) : this.#openOnTopics(connection, request);

    const prefetch = prefetchFor(consumer);
    // A client that cannot ask for its messages one by one would get none from a prefetch of 0.
    consumer.credit = request.credit ?? (request.creditMode === "count" ? 0 : Math.max(prefetch, 1));
    connection.consumers.set(consumer.id, consumer);
    this.announce(consumer, consumer.filters, false);
    return { kind: "subscribed", filters: consumer.filters, prefetch };
  }

  detach(connection: ClientConnection, { consumerId, lastSeen }: Detach): undefined {
    const consumer = connection.consumers.get(consumerId);
    if (consumer !== undefined) this.close(consumer, lastSeen === undefined ? "charge-none" : { lastSeen });
  }

  close(consumer: Consumer, blame: Blame): void {
    const { redelivery, subscriptions } = this.#broker;
    const { subscription } = consumer;
    const backlogs = [...consumer.sources]
      .filter((source) => source instanceof Attachment)
      .map(({ backlog }) => backlog);
    consumer.connection.consumers.delete(consumer.id);
    for (const { destination } of consumer.filters) {
      if (destination.isPattern && destination.isQueue) this.#onQueuePatterns.delete(destination.levels, consumer);
    }
    this.announce(consumer, consumer.filters, true);
    const unsettled = consumer.close();
    if (subscription !== undefined) subscriptions.onConsumerClosed(subscription);
    redelivery.takeBack(unsettled, subscription?.isOwnedBySession ? "charge-none" : blame);
    for (const backlog of backlogs) {
      if (backlog.dispatcher.consumerCount === 0) backlog.rest();
    }
  }

  announce(consumer: Consumer, filters: readonly Filter[], removed: boolean): void {
    for (const { destination } of filters) this.counts.add(destination.key, removed ? -1 : 1);
    this.#broker.hooks.consumer.emit(consumer, removed, filters);
  }

  /** Closes a consumer from the broker's side. */
  abort(consumer: Consumer, { reason, message }: Refusal): void {
    if (!consumer.isOpen) return;
    this.close(consumer, "charge-none");
    consumer.connection.emit({ kind: "consumerClosed", consumerId: consumer.id, refusal: { reason, message } });
  }

  startDrain(consumer: Consumer): void {
    this.#draining.add(consumer);
    this.#broker.turns.run(() => this.checkDrains());
  }

  endDrain(consumer: Consumer): void {
    if (this.#draining.size > 0) this.#draining.delete(consumer);
  }

  checkDrains(): void {
    if (this.#draining.size === 0) return;
    for (const consumer of this.#draining) {
      if (![...consumer.sources].every((source) => source.isExhausted)) continue;
      this.#draining.delete(consumer);
      consumer.credit = 0;
      consumer.connection.emit({ kind: "drained", consumerId: consumer.id });
    }
  }

  /** After a reload, consumers lose what they may no longer read, and patterns gain what they now may. */
  recheckPermissions(): void {
    const { access } = this.#broker;
    for (const consumer of this.all()) {
      // A session keeps its other filters; what it may not read is simply not routed to it.
      if (consumer.subscription?.isOwnedBySession) continue;
      try {
        for (const { destination } of consumer.filters) access.require(consumer.connection, "read", destination);
        if (consumer.subscription === undefined && !consumer.isBrowser) this.#reattachToQueues(consumer);
      } catch (error) {
        if (!(error instanceof RefusalError)) throw error;
        this.abort(consumer, error);
      }
    }
  }

  /** Checks that the connection may consume from the destination, or from what it can of the pattern. */
  checkReadable(connection: ClientConnection, destination: Destination): void {
    const { access, destinations } = this.#broker;
    access.require(connection, "read", destination);
    if (destination.isPattern) return;
    destinations.checkUsable(connection, destination);
    if (destination.isTemporary && destinations.find(destination)?.owner !== connection) {
      throw access.refusal(connection, `cannot consume from ${destination.key}, which belongs to another connection`);
    }
  }

  #openOnQueues(connection: ClientConnection, request: Subscribe, filters: readonly Filter[]): Consumer {
    const { destinations } = this.#broker;
    if (request.subscription !== undefined) {
      throw new RefusalError("invalid-command", "A durable or shared subscription needs a topic, not a queue");
    }
    const { selector } = compileFilter(filters[0]);
    for (const { destination } of filters) this.checkReadable(connection, destination);
    for (const { destination } of filters) {
      if (!destination.isPattern) destinations.open(destination);
    }

    const consumer = new Consumer(connection, request, filters);
    consumer.selector = selector;
    if (request.browse) {
      consumer.sources.add(new Browse(consumer, this.#readableQueues(consumer)));
      return consumer;
    }
    for (const { destination } of filters) {
      if (!destination.isPattern) continue;
      this.#onQueuePatterns.add(destination.levels, consumer);
      // It may be a virtual topic's.
      this.#broker.router.invalidate();
    }
    for (const queue of this.#readableQueues(consumer)) queue.backlog.dispatcher.attach(consumer);
    return consumer;
  }

  #openOnTopics(connection: ClientConnection, request: Subscribe): Consumer {
    if (request.browse) throw new RefusalError("invalid-command", "Only a queue can be browsed");
    const subscription = this.#broker.subscriptions.open(connection, request);
    const consumer = new Consumer(connection, request, []);
    consumer.subscription = subscription;
    subscription.backlog.dispatcher.attach(consumer);
    return consumer;
  }

  #readableQueues({ connection, filters }: Consumer): Queue[] {
    const { access, destinations } = this.#broker;
    const queues = new Set(filters.flatMap(({ destination }) => destinations.queuesMatching(destination)));
    return [...queues].filter((queue) => access.allows(connection, "read", queue.destination));
  }

  #attachPatternConsumers(queue: Queue): void {
    if (queue.destination.isTemporary) return;
    for (const consumer of new Set(this.#onQueuePatterns.covering(queue.destination.levels))) {
      if (this.#broker.access.allows(consumer.connection, "read", queue.destination)) {
        queue.backlog.dispatcher.attach(consumer);
      } else {
        this.#broker.hooks.changed.emit(consumer);
      }
    }
  }

  #reattachToQueues(consumer: Consumer): void {
    const missing = new Set(this.#readableQueues(consumer).map((queue) => queue.backlog));
    for (const source of consumer.sources) {
      if (source instanceof Attachment && !missing.delete(source.backlog)) source.close();
    }
    for (const backlog of missing) backlog.dispatcher.attach(consumer);
    this.#broker.hooks.changed.emit(consumer);
  }
}

function prefetchFor({ policy, subscription, isBrowser }: Consumer): number {
  if (subscription === undefined) return isBrowser ? policy.queueBrowserPrefetch : policy.queuePrefetch;
  return subscription.backlog.durable ? policy.durableTopicPrefetch : policy.topicPrefetch;
}
