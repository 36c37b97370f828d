import { Destination, encodeAdvisory, isAdvisoryTopic, Message, Persistence, RefusalError } from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import type { CompiledFilter, Subscription } from "../routing/subscription.ts";
import type { DestinationPolicy } from "../settings.ts";
import {
  connectionNotice,
  consumerNotices,
  destinationNotice,
  MASTER_NOTICE,
  messageNotices,
  type Notice,
  noticeAbout,
  producerNotices,
} from "./advisory-notices.ts";

/** Publishes what happens in the broker under `ActiveMQ.Advisory`. It listens to the hooks only while someone subscribes. */
export class Advisories {
  readonly #broker: Broker;
  #filterCount = 0;
  #stops: (() => void)[] = [];

  constructor(broker: Broker) {
    this.#broker = broker;
    broker.hooks.filter.listen((_subscription, { destination }, removed) => {
      if (!isAdvisoryTopic(destination)) return;
      this.#filterCount += removed ? -1 : 1;
      if (this.#filterCount === (removed ? 0 : 1)) this.applySettings();
    });
    broker.hooks.subscribed.listen((subscription, filter, isNew) => {
      if (isNew && isAdvisoryTopic(filter.destination) && broker.settings.advisorySupport) {
        this.#catchUp(subscription, filter);
      }
    });
  }

  applySettings(): void {
    for (const stop of this.#stops) stop();
    const isWanted = this.#filterCount > 0 && this.#broker.settings.advisorySupport;
    this.#stops = isWanted ? [...this.#listenToClients(), ...this.#listenToTrouble(), ...this.#listenToTraffic()] : [];
  }

  #listenToClients(): (() => void)[] {
    const broker = this.#broker;
    const { hooks } = broker;
    return [
      hooks.connection.listen((connection, removed) => this.#publish([connectionNotice(connection, removed)])),
      hooks.destination.listen((place, removed) => this.#publish([destinationNotice(place, removed)])),
      hooks.consumer.listen((consumer, removed, filters) =>
        this.#publish(consumerNotices(broker, consumer, removed, filters)),
      ),
      hooks.producer.listen((producer, removed) => this.#publish(producerNotices(broker, producer, removed))),
    ];
  }

  #listenToTrouble(): (() => void)[] {
    const { hooks, policies } = this.#broker;
    return [
      hooks.expired.listen((message) => this.#publish(messageNotices("expired", message, message.destination))),
      hooks.deadLettered.listen((message, cause) => {
        this.#publish(messageNotices("dead-lettered", message, message.destination, { cause }));
      }),
      hooks.dropped.listen((message, reason, backlog) => {
        if (reason !== "pending-limit" || !backlog?.owner.policy.advisoryForDiscardingMessages) return;
        const consumerId = backlog.dispatcher.rota.members[0]?.consumer.label;
        const discardedCount = backlog.counters.dropped[reason];
        this.#publish(messageNotices("discarded", message, message.destination, { consumerId, discardedCount }));
      }),
      hooks.slowConsumer.listen(({ policy, filters, label }) => {
        for (const { destination } of policy.advisoryForSlowConsumers ? filters : []) {
          this.#publish(
            noticeAbout("SlowConsumer", destination, {
              kind: "slow-consumer",
              destination: destination.key,
              consumerId: label,
            }),
          );
        }
      }),
      hooks.full.listen((destination, usageName) => {
        if (!policies.for(destination).advisoryWhenFull) return;
        this.#publish(noticeAbout("FULL", destination, { kind: "full", destination: destination.key, usageName }));
      }),
    ];
  }

  /** Every Java client subscribes to some advisories, so the path of each message is left alone unless a policy asks. */
  #listenToTraffic(): (() => void)[] {
    const { hooks, settings } = this.#broker;
    const isAsked = (name: keyof DestinationPolicy): boolean =>
      settings.policies.some(({ policy }) => policy[name] === true);
    const stops: (() => void)[] = [];
    if (isAsked("advisoryForDelivery") || isAsked("sendAdvisoryIfNoConsumers")) {
      const stop = hooks.accepted.listen((message, place, wanted) => {
        const hasConsumers = place.kind === "queue" ? place.backlog.dispatcher.consumerCount > 0 : wanted;
        if (place.policy.advisoryForDelivery) this.#publish(messageNotices("delivered", message, place.destination));
        if (place.policy.sendAdvisoryIfNoConsumers && !hasConsumers && !message.persistent) {
          this.#publish(messageNotices("no-consumer", message, place.destination));
        }
      });
      stops.push(stop);
    }
    if (isAsked("advisoryForConsumed")) {
      const stop = hooks.consumed.listen((message, { owner }) => {
        if (owner.policy.advisoryForConsumed) {
          this.#publish(messageNotices("consumed", owner.localize(message), owner.localize(message).destination));
        }
      });
      stops.push(stop);
    }
    return stops;
  }

  #publish(notices: readonly Notice[]): void {
    const { router, turns } = this.#broker;
    for (const notice of notices) {
      const topic = topicOf(notice);
      if (topic !== undefined) {
        turns.run(() => router.publishToSubscribers(topic, () => this.#messageFor(notice, topic)));
      }
    }
  }

  /** A late subscriber hears of what exists already. */
  #catchUp(subscription: Subscription, { destination: pattern, selector, maxQos }: CompiledFilter): void {
    const { access, sequencer } = this.#broker;
    const messages: Message[] = [];
    for (const notice of this.#present(pattern)) {
      const topic = topicOf(notice);
      if (topic === undefined || !pattern.covers(topic) || !access.allows(subscription, "read", topic)) continue;
      const message = sequencer.stamp(this.#messageFor(notice, topic));
      if (selector?.(message, 0) ?? true) messages.push(message);
    }
    subscription.backlog.replay(messages, maxQos, "as-new");
  }

  /** Only the kinds that the pattern can match: each Java client asks about temporary destinations, and nothing else. */
  *#present(pattern: Destination): Generator<Notice> {
    const broker = this.#broker;
    const { connections, consumers, destinations } = broker;
    const subject = pattern.levels[2];
    const asksFor = (...subjects: string[]): boolean => typeof subject !== "string" || subjects.includes(subject);
    yield MASTER_NOTICE;
    if (asksFor("TempQueue", "TempTopic")) {
      for (const place of destinations.temporary()) yield destinationNotice(place, false);
    }
    if (asksFor("Queue", "Topic")) {
      for (const place of [...destinations.queues.values(), ...destinations.topics.values()]) {
        if (!place.destination.isTemporary) yield destinationNotice(place, false);
      }
    }
    for (const connection of asksFor("Connection") ? connections.all : []) {
      if (connection.state === "connected") yield connectionNotice(connection, false);
    }
    for (const consumer of asksFor("Consumer") ? consumers.all() : []) yield* consumerNotices(broker, consumer, false);
  }

  #messageFor({ event }: Notice, topic: Destination): Message {
    const { clock, sequencer, settings } = this.#broker;
    const { brokerName, brokerUrl } = settings;
    return new Message({
      ...encodeAdvisory({ ...event, brokerId: sequencer.storeId, brokerName, brokerUrl }),
      destination: topic,
      persistence: Persistence.none,
      priority: 0,
      timestamp: clock.now(),
    });
  }
}

/** A destination whose name is near the limit has no advisory topic. */
function topicOf({ topic }: Notice): Destination | undefined {
  try {
    return new Destination("topic", ["ActiveMQ", "Advisory", ...topic]);
  } catch (error) {
    if (error instanceof RefusalError) return undefined;
    throw error;
  }
}
