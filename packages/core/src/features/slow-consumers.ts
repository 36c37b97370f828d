import type { Message, Qos, Refusal } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Broker } from "../broker.ts";
import type { Consumer } from "../clients/consumer.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { SlowConsumerPolicy } from "../settings.ts";

/** How much a subscriber that is not durable may have in temporary space, unless its policy has a `tempLimit`. */
const DEFAULT_QUOTA_BYTES = 1024 * 1024 * 1024;
const DEFAULT_CHECK_PERIOD_MS = 1000;

/** What happens to a consumer that does not keep up. Whatever it is, it happens to that consumer alone. */
export class SlowConsumers {
  readonly #broker: Broker;
  readonly #watched = new WeakSet<Consumer>();

  constructor(broker: Broker) {
    this.#broker = broker;
    broker.hooks.consumer.listen((consumer, removed) => removed || this.watch(consumer));
  }

  /** Whether a subscription that is already behind may have one more message. If not, that is counted. */
  admits({ backlog, policy }: Subscription, message: Message, qos: Qos): boolean {
    const quota = policy.tempLimit ?? (backlog.durable ? Infinity : DEFAULT_QUOTA_BYTES);
    const hasSpace = backlog.spilledBytes < quota && !this.#broker.usage.isTempFull;
    if (hasSpace || backlog.stores(message, qos) || !backlog.wouldSpill(message)) return true;
    backlog.turnAway(message, "no-space");
    if (!backlog.durable && backlog.dispatcher.hasClients && !backlog.dispatcher.isPaused) this.#disconnectAll(backlog);
    return false;
  }

  /** Applies `pendingMessageLimit`: of what a plain subscriber has no room for, only the newest are kept. */
  trimPending({ backlog, policy, identity }: Subscription): void {
    const consumer = backlog.dispatcher.rota.members[0]?.consumer;
    const rule = policy.pendingMessageLimit;
    if (rule === undefined || backlog.durable || identity?.shared || !consumer?.isStarving) return;
    const prefetch = consumer.creditMode === "window" ? consumer.credit : policy.topicPrefetch;
    const limit = "constant" in rule ? rule.constant : Math.floor(rule.prefetchMultiplier * prefetch);
    if (limit < 0) return;
    for (const lane of backlog.lanes.toReversed()) {
      while (backlog.waitingCount > limit && lane.window.length > 0) {
        if ((lane.window.at(0)?.message.sequence ?? 0) > (lane.paged?.frontier ?? Infinity)) break;
        backlog.drop(backlog.take(lane.removeAt(0)), "pending-limit");
      }
      if (backlog.waitingCount > limit) lane.paged?.load();
    }
  }

  /** Starts to look in on the consumer now and then, if its policy cares whether it is slow. */
  watch(consumer: Consumer): void {
    if (this.#watched.has(consumer) || consumer.isBrowser) return;
    const { slowConsumer, advisoryForSlowConsumers } = consumer.policy;
    if (slowConsumer === undefined && !advisoryForSlowConsumers) return;
    this.#watched.add(consumer);
    this.#checkLater(consumer, consumer.progress, undefined);
  }

  #checkLater(consumer: Consumer, progress: number, slowSince: number | undefined): void {
    const { clock, hooks, turns } = this.#broker;
    const policy = consumer.policy.slowConsumer;
    turns.after(policy?.checkPeriodMs ?? DEFAULT_CHECK_PERIOD_MS, () => {
      if (!consumer.isOpen) return;
      const isBehind = consumer.isStarving || (policy?.whenNotAcknowledging === true && consumer.unsettled.length > 0);
      const isSlow = isBehind && consumer.progress === progress;
      const since = isSlow ? (slowSince ?? clock.now()) : undefined;
      if (isSlow && slowSince === undefined) hooks.slowConsumer.emit(consumer);
      if (policy !== undefined && since !== undefined && clock.now() - since >= policy.maxSlowMs) {
        this.#abort(consumer, policy);
      } else {
        this.#checkLater(consumer, consumer.progress, since);
      }
    });
  }

  #abort(consumer: Consumer, { abortConnection, maxSlowMs }: SlowConsumerPolicy): void {
    const refusal: Refusal = {
      reason: "slow-consumer",
      message: `The consumer has made no progress for ${maxSlowMs} ms`,
    };
    this.#broker.log.warn(
      { consumer: consumer.label, clientId: consumer.connection.clientId },
      "Aborting a slow consumer",
    );
    if (abortConnection) consumer.connection.abort(refusal);
    else this.#broker.consumers.abort(consumer, refusal);
  }

  /** A subscriber that has missed a message must know it, so it gets nothing more but the reason. */
  #disconnectAll(backlog: Backlog): void {
    const { hooks, log, turns } = this.#broker;
    const message = `The subscriber is too slow: ${backlog.waitingCount} messages wait for it, and its temporary space is used up`;
    const resume = backlog.dispatcher.pause();
    log.warn({ subscription: backlog.owner.label }, message);
    turns.run(() => {
      for (const { consumer } of backlog.dispatcher.rota.members) {
        if (consumer.isLink) continue;
        hooks.slowConsumer.emit(consumer);
        consumer.connection.abort({ reason: "slow-consumer", message });
      }
      resume();
    });
  }
}
