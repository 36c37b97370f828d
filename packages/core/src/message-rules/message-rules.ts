import { type Clock, type Message, Persistence, type Send } from "@ferrymq/commands";
import type { Configuration } from "../kernel/configuration.ts";
import type { Rewrite, Stages, Unrouted } from "../routing/stages.ts";
import type { TimeStamping } from "../settings.ts";

/** Applies `timeStamping` and `forcePersistent` to what clients send. */
export class MessageRules {
  readonly #clock: Clock;
  readonly #config: Configuration;
  readonly #setStep: (step: Rewrite | undefined) => void;

  constructor(clock: Clock, config: Configuration, stages: Stages) {
    this.#clock = clock;
    this.#config = config;
    this.#setStep = stages.rewrite.addPlace();
  }

  applySettings(): void {
    const { settings } = this.#config;
    const all = [settings, ...settings.policies.map(({ policy }) => policy)];
    const isUsed = all.some(({ forcePersistent, timeStamping }) => (forcePersistent ?? timeStamping) !== undefined);
    this.#setStep(isUsed ? (sent, _sender, send) => this.#apply(sent, send) : undefined);
  }

  #apply(sent: Unrouted, send: Send | undefined): Unrouted | undefined {
    const { settings } = this.#config;
    const policy = this.#config.policyFor(sent.message.destination);
    const { forcePersistent = settings.forcePersistent, timeStamping = settings.timeStamping } = policy;
    const isForwarded = send?.isForwarded === true;
    let { message } = sent;
    if (timeStamping !== undefined && (timeStamping.processNetworkMessages || !isForwarded)) {
      message = stamped(message, timeStamping, this.#clock.now());
    }
    if (forcePersistent !== undefined && forcePersistent !== message.persistent) {
      const persistence = forcePersistent ? Persistence.requested : Persistence.none;
      message = message.with({ persistence, qos: forcePersistent && message.qos === 0 ? 1 : message.qos });
    }
    return message === sent.message ? undefined : { message, alsoTo: sent.alsoTo, isRedirected: sent.isRedirected };
  }
}

function stamped(message: Message, rule: TimeStamping, now: number): Message {
  const { expiration, timestamp } = message;
  if (timestamp === 0) return message;
  const asked = expiration === 0 ? rule.zeroExpirationOverrideMs : expiration - timestamp;
  const timeToLiveMs = Math.min(asked, rule.ttlCeilingMs || Infinity);
  if (rule.futureOnly && now + timeToLiveMs <= expiration) return message;
  // `arrivedAt` also tells an adapter that the times in the sender's own bytes no longer hold.
  const details = { ...message.details, arrivedAt: now };
  return message.with({ timestamp: now, expiration: timeToLiveMs > 0 ? now + timeToLiveMs : expiration, details });
}
