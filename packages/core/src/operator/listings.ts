import type { Destination } from "@ferrymq/commands";
import type { Backlogs } from "../backlog/backlogs.ts";
import type { ClientConnection } from "../clients/connection.ts";
import type { Connections } from "../clients/connections.ts";
import { MAX_FILTERS_SHOWN } from "../clients/consumer.ts";
import type { Consumers } from "../clients/consumers.ts";
import type { FlowControl } from "../clients/flow-control.ts";
import type { Producers } from "../clients/producers.ts";
import { found } from "../kernel/requests.ts";
import type { Queue, Topic } from "../routing/destination.ts";
import type { Destinations } from "../routing/destinations.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import { backlogStatisticsOf } from "./figures.ts";
import type { ConnectionView, ConsumerView, QueueView, SubscriptionView, TopicView } from "./views.ts";

/** Lists are read as they are iterated, so a caller can let the broker run in between. */
export interface Listings {
  queues(): Iterable<QueueView>;
  queue(destination: Destination): QueueView | undefined;
  topics(): Iterable<TopicView>;
  topic(destination: Destination): TopicView | undefined;
  subscriptions(): Iterable<SubscriptionView>;
  subscription(backlogId: number): SubscriptionView | undefined;
  connections(): Iterable<ConnectionView>;
  consumersOf(backlogId: number): Iterable<ConsumerView>;
}

interface Parts {
  readonly backlogs: Backlogs;
  readonly connections: Connections;
  readonly consumers: Consumers;
  readonly destinations: Destinations;
  readonly flow: FlowControl;
  readonly producers: Producers;
  readonly subscriptions: Subscriptions;
  hasRetained?(topic: Destination): boolean;
}

export function listings(parts: Parts): Listings {
  const { backlogs, connections, destinations, flow, subscriptions } = parts;
  return {
    queues: () => mapLazily(destinations.queues.values(), (queue) => queueView(parts, queue)),
    queue: ({ key }) => mapIfAny(destinations.queues.get(key), (queue) => queueView(parts, queue)),
    topics: () => mapLazily(destinations.topics.values(), (topic) => topicView(parts, topic)),
    topic: ({ key }) => mapIfAny(destinations.topics.get(key), (topic) => topicView(parts, topic)),
    subscriptions: () => mapLazily(subscriptions.all, subscriptionView),
    subscription: (backlogId) => mapIfAny(subscriptions.numbered(backlogId), subscriptionView),
    *connections() {
      for (const connection of connections.all) {
        if (connection.state === "connected") yield connectionView(connection, flow.heldBy(connection)?.bytes ?? 0);
      }
    },
    consumersOf: (backlogId) => {
      const { dispatcher } = found(backlogs.find(backlogId), "That queue or subscription");
      return mapLazily(dispatcher.ring.members, ({ receiver }) => receiver.view);
    },
  };
}

function* mapLazily<Item, View>(items: Iterable<Item>, viewOf: (item: Item) => View): Iterable<View> {
  for (const item of items) yield viewOf(item);
}

function mapIfAny<Item, View>(item: Item | undefined, viewOf: (item: Item) => View): View | undefined {
  return item === undefined ? undefined : viewOf(item);
}

// A leading spread would be fifteen times slower than `Object.assign`, which shows in a list of 10,000.
function queueView({ producers }: Parts, { backlog, name: destination }: Queue): QueueView {
  return Object.assign(backlogStatisticsOf(backlog), {
    destination: destination.key,
    name: destination.name,
    temporary: destination.isTemporary,
    producers: producers.counts.get(destination.key),
  });
}

function topicView(
  { consumers, producers, hasRetained }: Parts,
  { name: destination, dispatched, enqueued }: Topic,
): TopicView {
  return {
    destination: destination.key,
    name: destination.name,
    temporary: destination.isTemporary,
    enqueued,
    dispatched,
    consumers: consumers.counts.get(destination.key),
    producers: producers.counts.get(destination.key),
    hasRetained: hasRetained?.(destination) ?? false,
  };
}

function subscriptionView(subscription: Subscription): SubscriptionView {
  const { backlog, clientId, filters, identity, offlineSince, principal } = subscription;
  return Object.assign(backlogStatisticsOf(backlog), {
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
      .map(({ destination, selector }) => ({ destination: destination.key, selector })),
  });
}

function connectionView(connection: ClientConnection, heldBytes: number): ConnectionView {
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
    heldBytes,
  };
}
