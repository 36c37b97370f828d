import { Destination } from "@ferrymq/commands";
import type { QueueView, Statistics, TopicView } from "@ferrymq/core";
import type { AdminHost, ManagedCore } from "../host.ts";
import type { Slices } from "../slices.ts";
import { type Attributes, brokerAttributes, healthOf, queueAttributes, topicAttributes } from "./attributes.ts";
import { LazyArray } from "./lazy-json.ts";
import { canonical, matches, namePart, type ObjectName } from "./object-name.ts";

const DOMAIN = "org.apache.activemq";

/** A broker or a destination, under the name and with the attributes that ActiveMQ gives it. */
export interface Bean {
  readonly name: ObjectName;
  /** The key of the queue that it stands for, if any. */
  readonly queue?: string;
  attributes(): Attributes;
}

/** The beans of one request. Those of destinations are made as they are needed, and not kept. */
export class Beans {
  readonly #brokerName: string;
  readonly #core: ManagedCore | undefined;
  readonly #slices: Slices;
  readonly #statistics = once((core: ManagedCore): Statistics => core.statistics());
  readonly #respeltDestinations = once((core: ManagedCore) => this.#findRespelt(core));
  /** The broker's, and its health's. */
  readonly #fixed: Bean[];

  constructor({ brokerName, version, serving }: AdminHost, slices: Slices) {
    const core = serving()?.core;
    const identity = { BrokerName: brokerName, BrokerVersion: version, Slave: core === undefined };
    this.#brokerName = namePart(brokerName);
    this.#core = core;
    this.#slices = slices;
    if (core === undefined) {
      this.#fixed = [this.#bean({}, () => identity)];
      return;
    }
    const costly = this.#costlyAttributes(core);
    this.#fixed = [
      this.#bean({}, () => ({ ...costly, ...identity, ...brokerAttributes(core, this.#statistics(core)) })),
      this.#bean({ service: "Health" }, () => ({ CurrentStatus: healthOf(this.#statistics(core)) })),
    ];
  }

  async *matching(pattern: ObjectName): AsyncIterable<Bean> {
    for (const bean of this.#all()) {
      if (matches(pattern, bean.name)) yield bean;
      if (this.#slices.step()) await this.#slices.next();
    }
  }

  /** There may be several, since an object name spells some characters alike. */
  async named(name: ObjectName): Promise<Bean[]> {
    const destinationName = name.keys.get("destinationName");
    const beans = destinationName ? await this.#destinationsSpelt(destinationName) : this.#fixed;
    return beans.filter((bean) => canonical(bean.name) === canonical(name));
  }

  async #destinationsSpelt(spelling: string): Promise<Bean[]> {
    const core = this.#core;
    if (core === undefined) return [];
    const kinds = ["queue", "topic", "temp-queue", "temp-topic"] as const;
    // Only these characters stand in for others, so most names need no search.
    const respelt = /[_&]/.test(spelling) ? (await this.#respeltDestinations(core)).get(spelling) : undefined;
    const destinations = [
      ...kinds.map((kind) => Destination.named(kind, spelling)),
      ...(respelt ?? []).map((key) => Destination.parse(key)),
    ];
    return destinations.flatMap((destination) => {
      const queue = core.operator.queue(destination);
      const topic = core.operator.topic(destination);
      return (queue && this.#queueBean(core, queue)) ?? (topic && this.#topicBean(topic)) ?? [];
    });
  }

  /** The keys of the destinations whose names an object name spells otherwise, by that spelling. */
  async #findRespelt(core: ManagedCore): Promise<Map<string, string[]>> {
    const keys = new Map<string, string[]>();
    await this.#slices.forEach(destinationsOf(core), ({ name, destination }) => {
      const spelling = namePart(name);
      if (spelling !== name) keys.set(spelling, [...(keys.get(spelling) ?? []), destination]);
    });
    return keys;
  }

  *#all(): Iterable<Bean> {
    yield* this.#fixed;
    const core = this.#core;
    if (core === undefined) return;
    for (const queue of core.operator.queues()) yield this.#queueBean(core, queue);
    for (const topic of core.operator.topics()) yield this.#topicBean(topic);
  }

  /** Each looks at every destination or connection. */
  #costlyAttributes(core: ManagedCore): Attributes {
    return {
      Queues: () => new LazyArray(this.#namesOfType("Queue")),
      Topics: () => new LazyArray(this.#namesOfType("Topic")),
      TemporaryQueues: () => new LazyArray(this.#namesOfType("TempQueue")),
      TemporaryTopics: () => new LazyArray(this.#namesOfType("TempTopic")),
      TotalProducerCount: once(() => this.#sum(destinationsOf(core), ({ producers }) => producers)),
      TotalConsumerCount: once(() => this.#sum(core.operator.connections(), ({ consumers }) => consumers)),
    };
  }

  async *#namesOfType(type: string): AsyncIterable<object> {
    const pattern = { domain: DOMAIN, keys: new Map([["destinationType", type]]), isOpen: true };
    for await (const { name } of this.matching(pattern)) yield { objectName: canonical(name) };
  }

  async #sum<Item>(items: Iterable<Item>, amountOf: (item: Item) => number): Promise<number> {
    let sum = 0;
    await this.#slices.forEach(items, (item) => {
      sum += amountOf(item);
    });
    return sum;
  }

  #queueBean(core: ManagedCore, queue: QueueView): Bean {
    return this.#bean(keysOf("Queue", queue), () => queueAttributes(queue, this.#statistics(core)), queue.destination);
  }

  #topicBean(topic: TopicView): Bean {
    return this.#bean(keysOf("Topic", topic), () => topicAttributes(topic));
  }

  #bean(keys: Record<string, string>, attributes: () => Attributes, queue?: string): Bean {
    const allKeys = new Map(Object.entries(keys)).set("type", "Broker").set("brokerName", this.#brokerName);
    return { name: { domain: DOMAIN, keys: allKeys, isOpen: false }, queue, attributes };
  }
}

function* destinationsOf({ operator }: ManagedCore): Iterable<QueueView | TopicView> {
  yield* operator.queues();
  yield* operator.topics();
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
