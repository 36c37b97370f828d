import type { Message, MessageAdvisoryKind } from "@ferrymq/commands";
import type { BacklogEvents } from "../backlog/backlog.ts";
import { type Consumers, consumersOf } from "../clients/consumers.ts";
import type { FlowControl, FullReport } from "../clients/flow-control.ts";
import type { Producer, Producers } from "../clients/producers.ts";
import type { Traffic } from "../clients/traffic.ts";
import type { Configuration } from "../kernel/configuration.ts";
import { type QueueOrTopic, redirect } from "../routing/destination.ts";
import type { Stages } from "../routing/stages.ts";
import type { DestinationPolicy } from "../settings.ts";
import { type MessageFacts, messageNotices, type Notice, type NoticeSource, noticeAbout } from "./notices.ts";

type Publish = (notices: readonly Notice[]) => void;

interface Parts {
  readonly config: Configuration;
  readonly consumers: Consumers;
  readonly events: BacklogEvents;
  readonly flow: FlowControl;
  readonly producers: Producers;
  readonly stages: Stages;
  readonly traffic: Traffic;
}

/** Advisories about what becomes of messages. */
export class MessageNotices implements NoticeSource {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  listen(publish: Publish): (() => void)[] {
    return [...this.#listenToTrouble(publish), ...this.#listenToTraffic(publish)];
  }

  #about(kind: MessageAdvisoryKind, message: Message, facts: MessageFacts = {}): Notice[] {
    const { destination } = message;
    // In ActiveMQ this advisory is the message itself.
    const includesBody = kind === "no-consumer" || this.#parts.config.policyFor(destination).includeBodyForAdvisory;
    return messageNotices(kind, message, destination, includesBody ? { ...facts, includesBody } : facts);
  }

  #fastProducerNotices({ connection, destination }: FullReport): Notice[] {
    const namesIt = ({ destinations }: Producer): boolean => destinations.some(({ key }) => key === destination.key);
    const producerId = [...this.#parts.producers.of(connection)].find(namesIt)?.id ?? 0;
    const event = {
      kind: "fast-producer",
      destination: destination.key,
      connectionId: connection.id,
      producerId,
    } as const;
    return noticeAbout("FastProducer", destination, event);
  }

  #listenToTrouble(publish: Publish): (() => void)[] {
    const { config, consumers, events, flow } = this.#parts;
    return [
      events.expired.listen((message) => publish(this.#about("expired", message))),
      events.deadLettered.listen((message, cause) => {
        publish(this.#about("dead-lettered", message, { cause }));
      }),
      events.dropped.listen((message, reason, backlog) => {
        if (reason !== "pending-limit" || !backlog?.owner.policy.advisoryForDiscardingMessages) return;
        const consumerId = consumersOf(backlog)[0]?.label;
        const discardedCount = backlog.counters.dropped[reason];
        publish(this.#about("discarded", message, { consumerId, discardedCount }));
      }),
      consumers.slow.listen((consumer) => {
        for (const { destination } of consumers.policyOf(consumer).advisoryForSlowConsumers ? consumer.filters : []) {
          const event = { kind: "slow-consumer", destination: destination.key, consumerId: consumer.label } as const;
          publish(noticeAbout("SlowConsumer", destination, event));
        }
      }),
      flow.full.listen((report) => {
        const { destination, usageName, usageCount } = report;
        const { advisoryForFastProducers, advisoryWhenFull } = config.policyFor(destination);
        if (advisoryForFastProducers) publish(this.#fastProducerNotices(report));
        if (!advisoryWhenFull) return;
        publish(
          noticeAbout("FULL", destination, { kind: "full", destination: destination.key, usageName, usageCount }),
        );
      }),
    ];
  }

  /** Every Java client subscribes to some advisories, so the path of each message is left alone unless a policy asks. */
  #listenToTraffic(publish: Publish): (() => void)[] {
    const { config, events, stages, traffic } = this.#parts;
    const isAsked = (name: keyof DestinationPolicy): boolean =>
      config.settings.policies.some(({ policy }) => policy[name] === true);
    const stops: (() => void)[] = [];
    if (isAsked("advisoryForDelivery") || isAsked("sendAdvisoryIfNoConsumers")) {
      const stop = stages.routed.listen((message, destination, wanted) => {
        const hasConsumers = destination.kind === "queue" ? destination.backlog.dispatcher.receiverCount > 0 : wanted;
        if (destination.policy.advisoryForDelivery) publish(this.#about("delivered", onTheWayTo(destination, message)));
        if (destination.policy.sendAdvisoryIfNoConsumers && !hasConsumers && !message.persistent) {
          publish(this.#about("no-consumer", onTheWayTo(destination, message)));
        }
      });
      stops.push(stop);
    }
    if (isAsked("advisoryForDispatched")) {
      const stop = traffic.delivering.listen((message, { isBrowser, label }) => {
        if (isBrowser || !config.policyFor(message.destination).advisoryForDispatched) return;
        publish(this.#about("dispatched", message, { consumerId: label }));
      });
      stops.push(stop);
    }
    if (isAsked("advisoryForConsumed")) {
      const stop = events.consumed.listen((message, { owner }, by) => {
        if (owner.policy.advisoryForConsumed && by !== "broker") {
          publish(this.#about("consumed", owner.localize(message)));
        }
      });
      stops.push(stop);
    }
    return stops;
  }
}

/** A list or a rule may take a message to another destination than the one that it names. */
function onTheWayTo({ name }: QueueOrTopic, message: Message): Message {
  return name.key === message.destination.key ? message : redirect(message, name);
}
