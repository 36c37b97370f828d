import type { Destination } from "@ferrymq/commands";
import type { Backlogs } from "../backlog/backlogs.ts";
import type { ClientConnection } from "../clients/connection.ts";
import type { Connections } from "../clients/connections.ts";
import { MAX_FILTERS_SHOWN } from "../clients/consumer.ts";
import type { Consumers } from "../clients/consumers.ts";
import type { FlowControl } from "../clients/flow-control.ts";
import type { HeldSends } from "../clients/held-sends.ts";
import type { Producers } from "../clients/producers.ts";
import type { Configuration } from "../kernel/configuration.ts";
import { found } from "../kernel/requests.ts";
import { isDeadLetterQueue } from "../routing/dead-letter-queues.ts";
import type { Queue, Topic } from "../routing/destination.ts";
import type { Destinations } from "../routing/destinations.ts";
import type { FilterIndex } from "../routing/filter-index.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { DestinationPolicy } from "../settings.ts";
import { backlogStatisticsOf } from "./figures.ts";
import type { MemberMessages } from "./member-messages.ts";
import type { ConnectionView, ConsumerView, QueueView, SubscriptionView, TopicView } from "./views.ts";

/** Lists are read as they are iterated, so a caller can let the broker run in between. */
export interface Listings {
  queues(): Iterable<QueueView>;
  queue(destination: Destination): QueueView | undefined;
  topics(): Iterable<TopicView>;
  topic(destination: Destination): TopicView | undefined;
  subscriptions(): Iterable<SubscriptionView>;
  /** Those with a filter that is exactly this topic or pattern. */
  subscriptionsOf(topic: Destination): Iterable<SubscriptionView>;
  subscription(backlogId: number): SubscriptionView | undefined;
  connections(): Iterable<ConnectionView>;
  consumersOf(backlogId: number): Iterable<ConsumerView>;
  /** Those that a policy sends dead letters to. A step that finds nothing gives undefined. */
  deadLetterQueues(): Iterable<QueueView | undefined>;
  isDeadLetterQueue(destination: Destination): boolean;
  policyOf(destination: Destination): DestinationPolicy;
}

interface Parts {
  readonly backlogs: Backlogs;
  readonly config: Configuration;
  readonly connections: Connections;
  readonly consumers: Consumers;
  readonly destinations: Destinations;
  readonly filters: FilterIndex;
  readonly flow: FlowControl;
  readonly members: MemberMessages;
  readonly producers: Producers;
  readonly subscriptions: Subscriptions;
  hasRetained?(topic: Destination): boolean;
}

export function listings(parts: Parts): Listings {
  const { backlogs, config, connections, destinations, filters, flow, members, subscriptions } = parts;
  const viewOf = (subscription: Subscription): SubscriptionView => subscriptionView(members, subscription);
  return {
    queues: () => mapLazily(destinations.queues.values(), (queue) => queueView(parts, queue)),
    queue: ({ key }) => mapIfAny(destinations.queues.get(key), (queue) => queueView(parts, queue)),
    topics: () => mapLazily(destinations.topics.values(), (topic) => topicView(parts, topic)),
    topic: ({ key }) => mapIfAny(destinations.topics.get(key), (topic) => topicView(parts, topic)),
    subscriptions: () => mapLazily(subscriptions.all, viewOf),
    subscriptionsOf: (topic) => mapLazily(filters.equalTo(topic), ({ subscription }) => viewOf(subscription)),
    subscription: (backlogId) => mapIfAny(subscriptions.numbered(backlogId), viewOf),
    *connections() {
      for (const connection of connections.all) {
        if (connection.state === "connected") yield connectionView(connection, flow.heldBy(connection));
      }
    },
    consumersOf: (backlogId) => {
      const { dispatcher } = found(backlogs.find(backlogId), "That queue or subscription");
      return mapLazily(dispatcher.ring.members, ({ receiver }) => receiver.view);
    },
    deadLetterQueues: () =>
      mapLazily(destinations.queues.values(), (queue) =>
        isDeadLetterQueue(config.settings, queue.name) ? queueView(parts, queue) : undefined,
      ),
    isDeadLetterQueue: (destination) => isDeadLetterQueue(config.settings, destination),
    policyOf: (destination) => config.policyFor(destination),
  };
}

function* mapLazily<Item, View>(items: Iterable<Item>, viewOf: (item: Item) => View): Iterable<View> {
  for (const item of items) yield viewOf(item);
}

function mapIfAny<Item, View>(item: Item | undefined, viewOf: (item: Item) => View): View | undefined {
  return item === undefined ? undefined : viewOf(item);
}

// A leading spread would be fifteen times slower than `Object.assign`, which shows in a list of 10,000.
function queueView({ producers }: Parts, queue: Queue): QueueView {
  const { backlog, meter, name: destination } = queue;
  return Object.assign(backlogStatisticsOf(backlog), {
    destination: destination.key,
    name: destination.name,
    temporary: destination.isTemporary,
    producers: producers.countFor(queue),
    sizes: meter.sizes.snapshot(),
    waitsMs: meter.waitsMs.snapshot(),
    blockedSends: meter.blockedSends,
    blockedMs: Math.round(meter.blockedMs),
  });
}

function topicView({ consumers, producers, hasRetained }: Parts, topic: Topic): TopicView {
  const { name: destination, dispatched, enqueued, enqueuedBytes } = topic;
  return {
    destination: destination.key,
    name: destination.name,
    temporary: destination.isTemporary,
    enqueued,
    enqueuedBytes,
    dispatched,
    consumers: consumers.counts.get(destination.key),
    producers: producers.countFor(topic),
    hasRetained: hasRetained?.(destination) ?? false,
  };
}

function subscriptionView(members: MemberMessages, subscription: Subscription): SubscriptionView {
  const { backlog, clientId, filters, identity, offlineSince, principal } = subscription;
  const { consumed, enqueued, inFlight } = backlog.counters;
  const withMembers = members.of(backlog).length;
  return Object.assign(backlogStatisticsOf(backlog), {
    // Those that were taken before a restart are in none of the counters.
    enqueued: enqueued + Math.max(withMembers - consumed, 0),
    inFlight: inFlight + withMembers,
    consumed: Math.max(consumed - withMembers, 0),
    name: identity?.name,
    clientId,
    user: principal.name,
    orphaned: principal.removed === true,
    lifetime: identity?.lifetime ?? "consumers",
    shared: subscription.isShared,
    stored: backlog.durable,
    offlineSince: backlog.dispatcher.receiverCount === 0 ? offlineSince : undefined,
    filterCount: filters.size,
    filters: subscription.requestedFilters
      .slice(0, MAX_FILTERS_SHOWN)
      .map(({ destination, noLocal, selector }) => ({ destination: destination.key, selector, noLocal })),
  });
}

function connectionView(connection: ClientConnection, held: HeldSends | undefined): ConnectionView {
  const { client, consumers, principal } = connection;
  return {
    id: connection.id,
    protocol: client.protocol,
    address: `${client.peer.address}:${client.peer.port}`,
    user: principal.anonymous ? undefined : principal.name,
    clientId: connection.clientId,
    connectedAt: connection.connectedAt,
    consumers: consumers.size,
    unsettled: [...consumers.values()].reduce((count, { unsettled }) => count + unsettled.length, 0),
    congested: connection.isCongested,
    heldBytes: held?.bytes ?? 0,
    rateLimited: held?.isRateLimited ?? false,
  };
}
