import type { BacklogEvents } from "../backlog/backlog.ts";
import { type Consumers, consumersOf } from "../clients/consumers.ts";
import type { FlowControl } from "../clients/flow-control.ts";
import type { Configuration } from "../kernel/configuration.ts";
import type { Stages } from "../routing/stages.ts";
import type { DestinationPolicy } from "../settings.ts";
import { messageNotices, type Notice, type NoticeSource, noticeAbout } from "./notices.ts";

type Publish = (notices: readonly Notice[]) => void;

interface Parts {
  readonly config: Configuration;
  readonly consumers: Consumers;
  readonly events: BacklogEvents;
  readonly flow: FlowControl;
  readonly stages: Stages;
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

  #listenToTrouble(publish: Publish): (() => void)[] {
    const { config, consumers, events, flow } = this.#parts;
    return [
      events.expired.listen((message) => publish(messageNotices("expired", message, message.destination))),
      events.deadLettered.listen((message, cause) => {
        publish(messageNotices("dead-lettered", message, message.destination, { cause }));
      }),
      events.dropped.listen((message, reason, backlog) => {
        if (reason !== "pending-limit" || !backlog?.owner.policy.advisoryForDiscardingMessages) return;
        const consumerId = consumersOf(backlog)[0]?.label;
        const discardedCount = backlog.counters.dropped[reason];
        publish(messageNotices("discarded", message, message.destination, { consumerId, discardedCount }));
      }),
      consumers.slow.listen((consumer) => {
        for (const { destination } of consumers.policyOf(consumer).advisoryForSlowConsumers ? consumer.filters : []) {
          const event = { kind: "slow-consumer", destination: destination.key, consumerId: consumer.label } as const;
          publish(noticeAbout("SlowConsumer", destination, event));
        }
      }),
      flow.full.listen(({ destination, usageName, usageCount }) => {
        if (!config.policyFor(destination).advisoryWhenFull) return;
        publish(
          noticeAbout("FULL", destination, { kind: "full", destination: destination.key, usageName, usageCount }),
        );
      }),
    ];
  }

  /** Every Java client subscribes to some advisories, so the path of each message is left alone unless a policy asks. */
  #listenToTraffic(publish: Publish): (() => void)[] {
    const { config, events, stages } = this.#parts;
    const isAsked = (name: keyof DestinationPolicy): boolean =>
      config.settings.policies.some(({ policy }) => policy[name] === true);
    const stops: (() => void)[] = [];
    if (isAsked("advisoryForDelivery") || isAsked("sendAdvisoryIfNoConsumers")) {
      const stop = stages.routed.listen((message, destination, wanted) => {
        const hasConsumers = destination.kind === "queue" ? destination.backlog.dispatcher.receiverCount > 0 : wanted;
        if (destination.policy.advisoryForDelivery) publish(messageNotices("delivered", message, destination.name));
        if (destination.policy.sendAdvisoryIfNoConsumers && !hasConsumers && !message.persistent) {
          publish(messageNotices("no-consumer", message, destination.name));
        }
      });
      stops.push(stop);
    }
    if (isAsked("advisoryForConsumed")) {
      const stop = events.consumed.listen((message, { owner }) => {
        if (owner.policy.advisoryForConsumed) {
          publish(messageNotices("consumed", owner.localize(message), owner.localize(message).destination));
        }
      });
      stops.push(stop);
    }
    return stops;
  }
}
