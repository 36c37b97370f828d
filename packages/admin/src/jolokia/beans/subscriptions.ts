import { Destination, type DestinationKind } from "@ferrymq/commands";
import type { ConsumerView, QueueView, SubscriptionView } from "@ferrymq/core";
import { dequeuesOf, firstConsumerOf, NO_CONNECTION } from "../../activemq-figures.ts";
import { ACTIVEMQ_DOMAIN, absent, beanType, type Family, type Getters, type Member } from "../bean.ts";
import { browse } from "../browse.ts";
import type { Scope } from "../scope.ts";

export const DESTINATION_TYPES: Record<DestinationKind, string> = {
  queue: "Queue",
  topic: "Topic",
  "temp-queue": "TempQueue",
  "temp-topic": "TempTopic",
};

/** What ActiveMQ calls a subscription: a consumer of a queue, or a subscription to a topic. */
export interface Subscriber {
  readonly destination: Destination;
  readonly clientId: string;
  readonly selector: string | undefined;
  readonly isDurable: boolean;
  /** Undefined while it is offline. */
  readonly consumer: ConsumerView | undefined;
}

interface QueueSubscriber extends Subscriber {
  readonly consumer: ConsumerView;
}

interface TopicSubscriber extends Subscriber {
  readonly scope: Scope;
  readonly view: SubscriptionView;
  readonly noLocal: boolean;
}

const COMMON: Getters<Subscriber> = {
  string: {
    ClientId: ({ clientId }) => clientId,
    ConnectionId: ({ consumer }) => consumer?.connectionId ?? NO_CONNECTION,
    DestinationName: ({ destination }) => destination.name,
    Selector: ({ selector }) => selector ?? null,
  },
  boolean: {
    Active: ({ consumer }) => consumer !== undefined,
    Durable: ({ isDurable }) => isDurable,
    Exclusive: ({ consumer }) => consumer?.exclusive ?? false,
    Network: ({ consumer }) => consumer?.protocol === "link",
    DestinationQueue: ({ destination }) => destination.isQueue,
    DestinationTopic: ({ destination }) => !destination.isQueue,
    DestinationTemporary: ({ destination }) => destination.isTemporary,
    ...absent("Retroactive", "DispatchAsync", "SlowConsumer"),
  },
  int: {
    PrefetchSize: ({ consumer }) => consumer?.credit ?? 0,
    Priority: ({ consumer }) => consumer?.priority ?? 0,
    ...absent("MaximumPendingMessageLimit"),
  },
  long: absent("SessionId", "SubscriptionId"),
};

const QUEUE_SUBSCRIBER = beanType<QueueSubscriber>("A consumer of a queue", [
  COMMON,
  {
    string: { SubscriptionName: () => null, UserName: ({ consumer }) => consumer.user ?? null },
    boolean: { NoLocal: () => false },
    int: {
      // A message waits in its queue until a consumer can take it.
      PendingQueueSize: () => 0,
      DispatchedQueueSize: ({ consumer }) => consumer.unsettled,
      MessageCountAwaitingAcknowledge: ({ consumer }) => consumer.unsettled,
    },
    long: {
      EnqueueCounter: ({ consumer }) => consumer.dispatched,
      DispatchedCounter: ({ consumer }) => consumer.dispatched,
      DequeueCounter: ({ consumer }) => consumer.consumed,
      ConsumedCount: ({ consumer }) => consumer.consumed,
    },
  },
]);

const TOPIC_FIGURES: Getters<TopicSubscriber> = {
  string: { SubscriptionName: ({ view }) => view.name ?? null, UserName: ({ view }) => view.user },
  boolean: { NoLocal: ({ noLocal }) => noLocal },
  int: {
    PendingQueueSize: ({ view }) => view.waiting,
    DispatchedQueueSize: ({ view }) => view.inFlight,
    MessageCountAwaitingAcknowledge: ({ view }) => view.inFlight,
    DiscardedCount: ({ view }) => Object.values(view.dropped).reduce((sum, count) => sum + count, 0),
  },
  long: {
    EnqueueCounter: ({ view }) => view.enqueued,
    DispatchedCounter: ({ view }) => view.dispatched,
    DequeueCounter: ({ view }) => dequeuesOf(view),
    ConsumedCount: ({ view }) => view.consumed,
    CursorMemoryUsage: ({ view }) => view.memoryBytes,
  },
};

const TOPIC_SUBSCRIBER = beanType<TopicSubscriber>("A subscription to a topic", [COMMON, TOPIC_FIGURES], {
  browse: {
    signatures: [[]],
    returns: "composites",
    effect: "reads-messages",
    run: ({ scope, view }) => browse(scope.operator, view.id, ""),
  },
  destroy: {
    signatures: [[]],
    returns: "void",
    effect: "change",
    run: ({ scope, view }) => scope.operator.deleteSubscription(view.id),
  },
});

export function subscriberFamily(scope: Scope, kind: DestinationKind): Family<Subscriber> {
  return kind.endsWith("queue") ? queueSubscribers(scope, kind) : topicSubscribers(scope, kind);
}

function queueSubscribers(scope: Scope, kind: DestinationKind): Family<QueueSubscriber> {
  const { operator } = scope;
  function* consumersOf(queue: QueueView | undefined): Iterable<Member<QueueSubscriber>> {
    if (queue === undefined || queue.consumers === 0 || !queue.destination.startsWith(kind)) return yield;
    const destination = Destination.parse(queue.destination);
    for (const consumer of operator.consumersOf(queue.id)) {
      const { id, connectionId, clientId = connectionId, selector } = consumer;
      yield memberOf(id, { destination, clientId, selector, isDurable: false, consumer });
    }
  }
  return {
    ...namesIn(scope, kind),
    type: QUEUE_SUBSCRIBER,
    *members() {
      for (const queue of operator.queues()) yield* consumersOf(queue);
    },
    membersOf: (name) => consumersOf(operator.queue(Destination.named(kind, name))),
  };
}

/** In ActiveMQ a subscription has one destination, so one with several filters has a bean for each. */
function topicSubscribers(scope: Scope, kind: DestinationKind): Family<TopicSubscriber> {
  const { operator } = scope;
  const subscriberOf = (view: SubscriptionView, destination: Destination): Member<TopicSubscriber> => {
    const { selector, noLocal = false } = view.filters.find((each) => each.destination === destination.key) ?? {};
    const consumer = firstConsumerOf(operator, view);
    const isDurable = view.stored;
    // A durable subscription keeps its name whoever consumes it.
    const clientId = view.clientId ?? (isDurable ? "" : (consumer?.connectionId ?? ""));
    const consumerId = isDurable ? `Durable(${clientId}:${view.name})` : (consumer?.id ?? `${view.id}`);
    return memberOf(consumerId, { scope, view, destination, clientId, selector, noLocal, isDurable, consumer });
  };
  return {
    ...namesIn(scope, kind),
    type: TOPIC_SUBSCRIBER,
    *members() {
      for (const view of operator.subscriptions()) {
        const keys = new Set(view.filters.map(({ destination }) => destination).filter((key) => key.startsWith(kind)));
        if (keys.size === 0) yield;
        for (const key of keys) yield subscriberOf(view, Destination.parse(key));
      }
    },
    *membersOf(name) {
      const topic = Destination.named(kind, name);
      for (const view of operator.subscriptionsOf(topic)) yield subscriberOf(view, topic);
    },
  };
}

function namesIn({ brokerKeys }: Scope, kind: DestinationKind): Pick<Family, "domain" | "keys"> {
  const own = { destinationName: undefined, clientId: undefined, consumerId: undefined };
  const keys = { ...brokerKeys, destinationType: DESTINATION_TYPES[kind], endpoint: "Consumer", ...own };
  return { domain: ACTIVEMQ_DOMAIN, keys };
}

function memberOf<Kind extends Subscriber>(consumerId: string, subscriber: Kind): Member<Kind> {
  return [{ destinationName: subscriber.destination.name, clientId: subscriber.clientId, consumerId }, subscriber];
}
