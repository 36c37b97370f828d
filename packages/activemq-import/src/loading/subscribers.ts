import {
  type Destination,
  destinationsIn,
  type Filter,
  type Gateway,
  type Message,
  type Qos,
  type SubscriptionRequest,
  subscriptionKey,
} from "@ferrymq/commands";
import { MQTT_SESSION, mqttQosOf } from "@ferrymq/openwire/stored-form";
import { compileSelector, type Selector } from "@ferrymq/selector";
import type { Problems } from "../problems.ts";
import type { StoredSubscription } from "../stored.ts";
import { CoreConnection } from "./core-connection.ts";
import type { SessionQueue } from "./mqtt-names.ts";
import { reportUnusable } from "./refusals.ts";
import type { Tally } from "./tally.ts";
import { Window } from "./window.ts";

const CLIENTS_AT_ONCE = 512;

/** A subscription as the core will have it. */
export interface Subscriber {
  readonly where: string;
  readonly clientId: string;
  readonly request: SubscriptionRequest;
  /** By the key of the destination. */
  readonly filters: Map<string, Filter>;
  selector?: Selector;
  /** False once it has been skipped. */
  isUsable: boolean;
}

/** One of ActiveMQ's subscriptions, as a part of one of ours. */
export interface Membership {
  readonly subscriber: Subscriber;
  readonly maxQos: Qos;
}

/** Turns ActiveMQ's durable subscriptions into ours, and those of an MQTT client into its session. */
export class Subscribers {
  readonly #problems: Problems;
  /** By client id, and then by name. A session's has the empty name, which no durable subscription can have. */
  readonly #clients = new Map<string, Map<string, Subscriber>>();
  readonly #memberships = new Map<StoredSubscription | SessionQueue, Membership>();
  /** By a topic's key. */
  readonly #durableOn = new Map<string, Subscriber[]>();

  constructor(problems: Problems) {
    this.#problems = problems;
  }

  addStored(stored: StoredSubscription): void {
    const { where, clientId, name, subscribedTo, noLocal } = stored;
    const maxQos = mqttQosOf(name);
    const request = maxQos === undefined ? { name, lifetime: "durable" as const } : MQTT_SESSION;
    const subscriber = this.#subscriber(where, clientId, request);
    this.#memberships.set(stored, { subscriber, maxQos: maxQos ?? 2 });
    if (!subscriber.isUsable) return;
    try {
      const selector = stored.selector?.trim() ? stored.selector : undefined;
      subscriber.selector ??= selector === undefined ? undefined : compileSelector(selector);
      for (const destination of destinationsIn(subscribedTo, "topic")) {
        addFilter(subscriber, { destination, selector, noLocal, maxQos });
      }
    } catch (error) {
      this.#skip(subscriber, error);
    }
  }

  addSessionQueue(where: string, queue: SessionQueue): void {
    const subscriber = this.#subscriber(where, queue.clientId, MQTT_SESSION);
    this.#memberships.set(queue, { subscriber, maxQos: queue.qos });
    addFilter(subscriber, { destination: queue.filter, maxQos: queue.qos });
  }

  membershipOf(source: StoredSubscription | SessionQueue): Membership {
    return this.#memberships.get(source) as Membership;
  }

  /** Each client connects, subscribes and leaves, as it once did with ActiveMQ. */
  async create(gateway: Gateway, tally: Tally): Promise<void> {
    const window = new Window(CLIENTS_AT_ONCE);
    for (const [clientId, subscribers] of this.#clients) {
      window.add(this.#createFor(gateway, clientId, [...subscribers.values()], tally), 1);
      if (window.isFull) await window.room();
    }
    await window.drained();
  }

  /**
   * The key of the subscription in which a topic's dead letter failed. ActiveMQ does not record that, so it is known
   * only if the dead-letter queue is named after it, or if no other could have had the message.
   */
  originOf(letter: Message, topic: Destination): string | undefined {
    const candidates = this.#durableSubscribersOf(topic).filter(({ selector }) => selector?.(letter, 0) ?? true);
    const isNamed = ({ clientId, request }: Subscriber): boolean =>
      letter.destination.name.endsWith(`.${clientId}:${request.name}`);
    const origin = candidates.length === 1 ? candidates[0] : candidates.find(isNamed);
    return origin && subscriptionKey(origin.request, origin.clientId);
  }

  #durableSubscribersOf(topic: Destination): Subscriber[] {
    let found = this.#durableOn.get(topic.key);
    if (found === undefined) {
      const reaches = ({ request, filters }: Subscriber): boolean =>
        request.lifetime === "durable" && [...filters.values()].some(({ destination }) => destination.covers(topic));
      found = [...this.#clients.values()].flatMap((subscribers) => [...subscribers.values()].filter(reaches));
      this.#durableOn.set(topic.key, found);
    }
    return found;
  }

  #subscriber(where: string, clientId: string, request: SubscriptionRequest): Subscriber {
    const subscribers = this.#clients.get(clientId) ?? new Map<string, Subscriber>();
    const name = request === MQTT_SESSION ? "" : request.name;
    const subscriber = subscribers.get(name) ?? { where, clientId, request, filters: new Map(), isUsable: true };
    this.#clients.set(clientId, subscribers.set(name, subscriber));
    return subscriber;
  }

  async #createFor(gateway: Gateway, clientId: string, subscribers: Subscriber[], tally: Tally): Promise<void> {
    const hasSession = subscribers.some(({ request }) => request === MQTT_SESSION);
    let current = subscribers[0];
    try {
      const session = hasSession ? { resume: true, keepForMs: Infinity } : undefined;
      const connection = await CoreConnection.open(gateway, clientId, session);
      for (current of subscribers.filter(({ isUsable }) => isUsable)) await this.#subscribe(connection, current, tally);
      await connection.close();
    } catch (error) {
      this.#skip(current, error);
      for (const subscriber of subscribers) subscriber.isUsable = false;
    }
  }

  async #subscribe(connection: CoreConnection, subscriber: Subscriber, tally: Tally): Promise<void> {
    const filters = [...subscriber.filters.values()];
    const consumerId = connection.nextNumber();
    try {
      await connection.request({
        kind: "subscribe",
        consumerId,
        filters,
        subscription: subscriber.request,
        creditMode: "count",
      });
      connection.tell({ kind: "detach", consumerId });
      for (const { destination } of filters) tally.of(destination).subscriptions++;
    } catch (error) {
      this.#skip(subscriber, error);
    }
  }

  #skip(subscriber: Subscriber, error: unknown): void {
    const { where, clientId, request } = subscriber;
    subscriber.isUsable = false;
    reportUnusable(this.#problems, `${where} (subscription ${request.name} of ${clientId})`, error, 0);
  }
}

/** An MQTT client may have had one filter at two levels of QoS. */
function addFilter({ filters }: Subscriber, filter: Filter): void {
  const earlier = filters.get(filter.destination.key);
  if (earlier === undefined || (earlier.maxQos ?? 2) < (filter.maxQos ?? 2))
    filters.set(filter.destination.key, filter);
}
