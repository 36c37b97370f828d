import { Destination } from "@ferrymq/commands";
import type { MessageCounts, QueueView, Statistics, TopicView } from "@ferrymq/core";
import type { AdminHost, ManagedCore } from "../host.ts";
import { canonical, namePart, type ObjectName } from "./object-name.ts";

const DOMAIN = "org.apache.activemq";

type Attributes = Readonly<Record<string, unknown>>;

/** A broker or a destination, under the name and with the attributes that ActiveMQ gives it. */
export interface Bean {
  readonly name: ObjectName;
  readonly canonicalName: string;
  /** The key of the queue that it stands for, if any. */
  readonly queue?: string;
  attributes(): Attributes;
}

/** The beans as of one moment. Destinations are listed only for a request that needs them all. */
export class Beans {
  readonly #brokerName: string;
  readonly #core: ManagedCore | undefined;
  readonly #statistics = once((core: ManagedCore) => core.statistics());
  readonly #destinations = once((core: ManagedCore) => [
    ...Array.from(core.operator.queues(), (queue) => this.#queueBean(core, queue)),
    ...Array.from(core.operator.topics(), (topic) => this.#topicBean(topic)),
  ]);
  readonly #byName = once((beans: Bean[]) => new Map(beans.map((bean) => [bean.canonicalName, bean])));
  /** The broker's, and its health's. */
  readonly #fixed: Bean[];

  constructor({ brokerName, version, serving }: AdminHost) {
    const core = serving()?.core;
    const identity = { BrokerName: brokerName, BrokerVersion: version, Slave: core === undefined };
    this.#brokerName = brokerName;
    this.#core = core;
    this.#fixed =
      core === undefined
        ? [this.#bean({}, () => identity)]
        : [
            this.#bean(
              {},
              once(() => Object.assign(this.#aboutDestinations(core), identity, totals(core, this.#statistics(core)))),
            ),
            this.#bean({ service: "Health" }, () => ({ CurrentStatus: healthOf(this.#statistics(core)) })),
          ];
  }

  all(): Bean[] {
    return this.#core === undefined ? this.#fixed : [...this.#fixed, ...this.#destinations(this.#core)];
  }

  find(name: ObjectName): Bean | undefined {
    const core = this.#core;
    const wanted = canonical(name);
    const destinationName = name.keys.get("destinationName");
    if (core === undefined || !destinationName) {
      return this.#fixed.find(({ canonicalName }) => canonicalName === wanted);
    }
    // Most names are spelt here as they are anywhere, so scripts that ask queue by queue need no listing.
    const queue = core.operator.queue(Destination.named("queue", destinationName));
    const topic = core.operator.topic(Destination.named("topic", destinationName));
    const likely = [queue && this.#queueBean(core, queue), topic && this.#topicBean(topic)];
    return likely.find((bean) => bean?.canonicalName === wanted) ?? this.#byName(this.#destinations(core)).get(wanted);
  }

  /** Getters, which run only for a request that names them. */
  #aboutDestinations(core: ManagedCore): Attributes {
    const all = (): Bean[] => this.#destinations(core);
    const namesOf = (type: string): object[] => {
      const beans = all().filter(({ name }) => name.keys.get("destinationType") === type);
      return beans.map(({ canonicalName }) => ({ objectName: canonicalName }));
    };
    return {
      get Queues() {
        return namesOf("Queue");
      },
      get Topics() {
        return namesOf("Topic");
      },
      get TemporaryQueues() {
        return namesOf("TempQueue");
      },
      get TemporaryTopics() {
        return namesOf("TempTopic");
      },
      get TotalProducerCount() {
        return sum(all().map((bean) => Number(bean.attributes().ProducerCount)));
      },
    };
  }

  #queueBean(core: ManagedCore, queue: QueueView): Bean {
    return this.#bean(keysOf("Queue", queue), () => queueAttributes(queue, this.#statistics(core)), queue.destination);
  }

  #topicBean(topic: TopicView): Bean {
    return this.#bean(keysOf("Topic", topic), () => topicAttributes(topic));
  }

  #bean(keys: Record<string, string>, attributes: () => Attributes, queue?: string): Bean {
    const allKeys = new Map(Object.entries(keys)).set("type", "Broker").set("brokerName", namePart(this.#brokerName));
    const name = { domain: DOMAIN, keys: allKeys, isOpen: false };
    return { name, canonicalName: canonical(name), queue, attributes };
  }
}

function once<Args extends unknown[], Result>(make: (...args: Args) => Result): (...args: Args) => Result {
  let result: Result | undefined;
  return (...args) => {
    result ??= make(...args);
    return result;
  };
}

function keysOf(type: string, { name, temporary }: QueueView | TopicView): Record<string, string> {
  return { destinationType: temporary ? `Temp${type}` : type, destinationName: namePart(name) };
}

function totals(core: ManagedCore, statistics: Statistics): Attributes {
  const { messages, uptimeMs } = statistics;
  return {
    BrokerId: core.brokerId,
    Uptime: `${Math.floor(uptimeMs / 60_000)} minutes`,
    UptimeMillis: uptimeMs,
    CurrentConnectionsCount: statistics.connections,
    TotalConsumerCount: sum(Array.from(core.operator.connections(), ({ consumers }) => consumers)),
    TotalEnqueueCount: statistics.received,
    TotalDequeueCount: departures(messages),
    TotalMessageCount: messages.waiting + messages.inFlight,
    MemoryLimit: statistics.memoryLimit,
    MemoryPercentUsage: percent(statistics.memoryBytes, statistics.memoryLimit),
    StoreLimit: statistics.storeLimit,
    StorePercentUsage: percent(statistics.storeBytes, statistics.storeLimit),
    TempLimit: statistics.tempLimit,
    TempPercentUsage: percent(statistics.tempBytes, statistics.tempLimit),
  };
}

function queueAttributes(queue: QueueView, { memoryLimit }: Statistics): Attributes {
  return {
    Name: queue.name,
    QueueSize: queue.waiting + queue.inFlight,
    InFlightCount: queue.inFlight,
    ConsumerCount: queue.consumers,
    ProducerCount: queue.producers,
    EnqueueCount: queue.enqueued,
    DequeueCount: departures(queue),
    ExpiredCount: queue.dropped.expired ?? 0,
    MemoryUsageByteCount: queue.memoryBytes,
    MemoryPercentUsage: percent(queue.memoryBytes, memoryLimit),
    StoreMessageSize: queue.storeBytes,
    Paused: queue.paused,
  };
}

/** A topic holds nothing: its messages wait in subscriptions, and each copy for one counts as a dequeue. */
function topicAttributes(topic: TopicView): Attributes {
  return {
    Name: topic.name,
    QueueSize: 0,
    ConsumerCount: topic.consumers,
    ProducerCount: topic.producers,
    EnqueueCount: topic.enqueued,
    DispatchCount: topic.dispatched,
    DequeueCount: topic.dispatched,
  };
}

function healthOf({ storeBytes, storeLimit, tempBytes, tempLimit }: Statistics): string {
  if (storeBytes >= storeLimit) return "Getting Worried {the store is full}";
  return tempBytes >= tempLimit ? "Getting Worried {temporary space is full}" : "Good";
}

/** ActiveMQ counts every way out of a queue as a dequeue. */
function departures({ enqueued, waiting, inFlight }: MessageCounts): number {
  return enqueued - waiting - inFlight;
}

function percent(used: number, limit: number): number {
  return Math.floor((used / limit) * 100);
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
