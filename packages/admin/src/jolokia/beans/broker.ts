import { Destination, type DestinationKind, splitDestinationList } from "@ferrymq/commands";
import { meanOf, type Statistics } from "@ferrymq/core";
import { dequeuesOf, sizeOf } from "../../activemq-figures.ts";
import { found } from "../../errors.ts";
import type { AdminHost } from "../../host.ts";
import {
  ACTIVEMQ_DOMAIN,
  absent,
  beanType,
  type Family,
  type Getter,
  type Getters,
  type Operation,
  percent,
  singleBean,
} from "../bean.ts";
import { namesOf } from "../members.ts";
import { once, type Scope, sumOf } from "../scope.ts";
import { destinationFamily } from "./destinations.ts";
import { type Subscriber, subscriberFamily } from "./subscriptions.ts";

interface Broker extends Scope {
  /** Each looks at every connection or destination, so a bulk request counts once. */
  consumerCount(): Promise<number>;
  producerCount(): Promise<number>;
}

const IDENTITY: Getters<{ readonly host: AdminHost }> = {
  string: { BrokerName: ({ host }) => host.brokerName, BrokerVersion: ({ host }) => host.version },
  boolean: { Slave: ({ host }) => host.serving() === undefined },
};

function figure(of: (statistics: Statistics) => unknown): Getter<Scope> {
  return (scope) => of(scope.statistics());
}

function destinations(kind: DestinationKind): Getter<Scope> {
  return (scope) => namesOf(scope.slices, destinationFamily(scope, kind));
}

function subscribers(kind: DestinationKind, isWanted?: (subscriber: Subscriber) => boolean): Getter<Scope> {
  return (scope) => {
    const family = subscriberFamily(scope, kind);
    return namesOf(scope.slices, family, family.members(), isWanted);
  };
}

const FIGURES: Getters<Broker> = {
  string: { BrokerId: ({ core }) => core.brokerId, Uptime: figure(({ uptimeMs }) => durationText(uptimeMs)) },
  boolean: { Persistent: ({ host }) => host.isPersistent, StatisticsEnabled: () => true },
  int: {
    CurrentConnectionsCount: figure(({ connections }) => connections),
    MemoryPercentUsage: figure(({ memoryBytes, memoryLimit }) => percent(memoryBytes, memoryLimit)),
    StorePercentUsage: figure(({ storeBytes, storeLimit }) => percent(storeBytes, storeLimit)),
    TempPercentUsage: figure(({ tempBytes, tempLimit }) => percent(tempBytes, tempLimit)),
    // Scheduled messages are in the one store.
    JobSchedulerStorePercentUsage: figure(({ storeBytes, storeLimit }) => percent(storeBytes, storeLimit)),
  },
  long: {
    UptimeMillis: figure(({ uptimeMs }) => Math.floor(uptimeMs)),
    TotalConnectionsCount: figure(({ totalConnections }) => totalConnections),
    TotalEnqueueCount: figure(({ received }) => received),
    TotalDequeueCount: figure(({ messages }) => dequeuesOf(messages)),
    TotalMessageCount: figure(({ messages }) => sizeOf(messages)),
    TotalConsumerCount: (broker) => broker.consumerCount(),
    TotalProducerCount: (broker) => broker.producerCount(),
    AverageMessageSize: figure(({ sizes }) => Math.round(meanOf(sizes))),
    MinMessageSize: figure(({ sizes }) => sizes.min),
    MaxMessageSize: figure(({ sizes }) => sizes.max),
    MemoryLimit: figure(({ memoryLimit }) => memoryLimit),
    StoreLimit: figure(({ storeLimit }) => storeLimit),
    TempLimit: figure(({ tempLimit }) => tempLimit),
    JobSchedulerStoreLimit: figure(({ storeLimit }) => storeLimit),
  },
  map: { TransportConnectors: ({ host }) => Object.fromEntries(host.listeners().map(({ name, url }) => [name, url])) },
  names: {
    Queues: destinations("queue"),
    Topics: destinations("topic"),
    TemporaryQueues: destinations("temp-queue"),
    TemporaryTopics: destinations("temp-topic"),
    QueueSubscribers: subscribers("queue"),
    TopicSubscribers: subscribers("topic", ({ isDurable }) => !isDurable),
    DurableTopicSubscribers: subscribers("topic", ({ isDurable, consumer }) => isDurable && consumer !== undefined),
    InactiveDurableTopicSubscribers: subscribers("topic", ({ isDurable, consumer }) => isDurable && !consumer),
    TemporaryQueueSubscribers: subscribers("temp-queue"),
    TemporaryTopicSubscribers: subscribers("temp-topic"),
  },
};

const ABSENT: Getters<Scope> = {
  string: absent("VMURL", "DataDirectory"),
  names: absent(
    "QueueProducers",
    "TopicProducers",
    "TemporaryQueueProducers",
    "TemporaryTopicProducers",
    "DynamicDestinationProducers",
  ),
};

const BROKER = beanType<Broker>("The broker", [IDENTITY, FIGURES, ABSENT], {
  addQueue: adding("queue"),
  addTopic: adding("topic"),
  removeQueue: removing("queue"),
  removeTopic: removing("topic"),
  destroyDurableSubscriber: {
    signatures: [["clientId", "name"]],
    returns: "void",
    effect: "change",
    async run({ operator, slices }, { clientId, name }) {
      let id: number | undefined;
      await slices.forEach(operator.subscriptions(), (each) => {
        if (each.stored && each.name === name && (each.clientId ?? "") === clientId) id ??= each.id;
      });
      await operator.deleteSubscription(found(id, `The subscription ${name} of ${clientId}`));
    },
  },
});

const HEALTH = beanType<Scope>("Whether the broker has room for messages", [{ string: { CurrentStatus: healthOf } }], {
  healthStatus: { signatures: [[]], returns: "string", effect: "none", run: healthOf },
});

const STANDBY = beanType("A broker that is not serving clients", [IDENTITY]);

export function brokerFamilies(scope: Scope): Family[] {
  const { brokerKeys, operator } = scope;
  const broker: Broker = {
    ...scope,
    consumerCount: once(() => sumOf(scope, operator.connections(), ({ consumers }) => consumers)),
    producerCount: once(
      async () =>
        (await sumOf(scope, operator.queues(), ({ producers }) => producers)) +
        (await sumOf(scope, operator.topics(), ({ producers }) => producers)),
    ),
  };
  return [
    singleBean(ACTIVEMQ_DOMAIN, brokerKeys, BROKER, broker),
    singleBean(ACTIVEMQ_DOMAIN, { ...brokerKeys, service: "Health" }, HEALTH, scope),
  ];
}

export function standbyFamily(host: AdminHost, brokerKeys: Scope["brokerKeys"]): Family {
  return singleBean(ACTIVEMQ_DOMAIN, brokerKeys, STANDBY, { host });
}

function adding(kind: "queue" | "topic"): Operation<Scope> {
  return {
    signatures: [["name"]],
    returns: "void",
    effect: "change",
    async run({ operator }, { name }) {
      for (const each of splitDestinationList(name)) await operator.createDestination(Destination.named(kind, each));
    },
  };
}

/** As in ActiveMQ, it is no error if there is no such destination. */
function removing(kind: "queue" | "topic"): Operation<Scope> {
  return {
    signatures: [["name"]],
    returns: "void",
    effect: "change",
    async run({ operator }, { name }) {
      for (const destination of splitDestinationList(name).map((each) => Destination.named(kind, each))) {
        if (operator.queue(destination) ?? operator.topic(destination)) await operator.deleteDestination(destination);
      }
    },
  };
}

function healthOf(scope: Scope): string {
  const { storeBytes, storeLimit, tempBytes, tempLimit } = scope.statistics();
  if (storeBytes >= storeLimit) return "Getting Worried {the store is full}";
  return tempBytes >= tempLimit ? "Getting Worried {temporary space is full}" : "Good";
}

/** In ActiveMQ's words, which some checks parse: `12.345 seconds`, `5 minutes`, `1 hour 2 minutes`, `3 days 4 hours`. */
export function durationText(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes === 0) return `${(ms / 1000).toFixed(3)} seconds`;
  const counts = { day: Math.floor(minutes / 1440), hour: Math.floor(minutes / 60) % 24, minute: minutes % 60 };
  return Object.entries(counts)
    .filter(([unit, count]) => count > 0 && !(unit === "minute" && counts.day > 0))
    .map(([unit, count]) => `${count} ${unit}${count > 1 ? "s" : ""}`)
    .join(" ");
}
