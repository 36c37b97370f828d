import type { Clock, Log, Refusal } from "@ferrymq/commands";
import type { Consumer } from "../clients/consumer.ts";
import { type Consumers, consumersOf } from "../clients/consumers.ts";
import { forEach, type Job, type Jobs } from "../kernel/jobs.ts";
import type { Turns } from "../kernel/turns.ts";
import type { FanOut } from "../routing/fan-out.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { SlowConsumerPolicy } from "../settings.ts";

const DEFAULT_CHECK_PERIOD_MS = 1000;

interface Parts {
  readonly clock: Clock;
  readonly consumers: Consumers;
  readonly fanOut: FanOut;
  readonly jobs: Jobs;
  readonly log: Log;
  readonly turns: Turns;
}

/** What happens to a consumer that does not keep up. Whatever it is, it happens to that consumer alone. */
export class SlowConsumers {
  readonly #parts: Parts;
  readonly #watched = new WeakSet<Consumer>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.consumers.changed.listen((consumer, removed) => removed || this.#watch(consumer));
    parts.fanOut.overflowed.listen((subscription) => this.#disconnectAll(subscription));
  }

  /** When policies have changed. */
  watchAll(): Job {
    return forEach(this.#parts.consumers.all(), (consumer) => this.#watch(consumer));
  }

  /** Starts to look in on the consumer now and then, if its policy cares whether it is slow. */
  #watch(consumer: Consumer): void {
    if (this.#watched.has(consumer) || consumer.isBrowser) return;
    const { slowConsumer, advisoryForSlowConsumers } = this.#parts.consumers.policyOf(consumer);
    if (slowConsumer === undefined && !advisoryForSlowConsumers) return;
    this.#watched.add(consumer);
    this.#checkLater(consumer, consumer.progress, undefined);
  }

  #checkLater(consumer: Consumer, progress: number, slowSince: number | undefined): void {
    const { clock, consumers, jobs } = this.#parts;
    const policy = consumers.policyOf(consumer).slowConsumer;
    jobs.after(policy?.checkPeriodMs ?? DEFAULT_CHECK_PERIOD_MS, () => {
      if (!consumer.isOpen) return;
      const isBehind = consumer.isBehind || (policy?.whenNotAcknowledging === true && consumer.unsettled.length > 0);
      const isSlow = isBehind && consumer.progress === progress;
      const since = isSlow ? (slowSince ?? clock.monotonic()) : undefined;
      if (isSlow && slowSince === undefined) consumers.slow.emit(consumer);
      if (policy !== undefined && since !== undefined && clock.monotonic() - since >= policy.maxSlowMs) {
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
    this.#parts.log.warn(
      { consumer: consumer.label, clientId: consumer.connection.clientId },
      "Aborting a slow consumer",
    );
    if (abortConnection) consumer.connection.abort(refusal);
    else this.#parts.consumers.abort(consumer, refusal);
  }

  /** A subscriber that has missed a message must know it, so it gets nothing more but the reason. */
  #disconnectAll({ backlog, hasConsumers }: Subscription): void {
    const { consumers, log, turns } = this.#parts;
    if (backlog.durable || !hasConsumers || backlog.dispatcher.isPaused) return;
    const message = `The subscriber is too slow: ${backlog.counters.waiting} messages wait for it, and its temporary space is used up`;
    const resume = backlog.dispatcher.pause();
    log.warn({ subscription: backlog.owner.label }, message);
    turns.run(() => {
      for (const consumer of consumersOf(backlog)) {
        consumers.slow.emit(consumer);
        consumer.connection.abort({ reason: "slow-consumer", message });
      }
      resume();
    });
  }
}
