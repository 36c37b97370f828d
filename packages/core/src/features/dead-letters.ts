import { Destination, type Message, Persistence, RefusalError } from "@ferrymq/commands";
import type { BacklogOwner } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import type { Broker } from "../broker.ts";
import type { DropReason } from "../counters.ts";
import { Subscription } from "../routing/subscription.ts";
import type { DeadLetterPolicy } from "../settings.ts";

const REJECTED_AGAIN_DELAY_MS = 1000;

/** Moves messages that cannot be consumed to a dead-letter queue, in the batch that removes them. It never waits for space. */
export class DeadLetters {
  readonly #broker: Broker;

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  /** Gets rid of an entry that is no longer to be delivered. */
  dispose(entry: Entry, reason: DropReason): void {
    const { message } = entry;
    const { backlog } = entry.lane;
    if (reason === "expired") this.#broker.hooks.expired.emit(message);
    if (reason === "expired" && isQueueLike(backlog.owner) && keepsExpired(message, this.#policyFor(message))) {
      this.#move(entry, `The message expired at ${new Date(message.expiration).toJSON() ?? message.expiration}`);
    } else {
      backlog.drop(entry, reason);
    }
  }

  /** A consumer could not process the entry. */
  bury(entry: Entry, cause: string): void {
    if (entry.message.details.deadLetterCause !== undefined) {
      // It has nowhere worse to go, and at once back to the same consumer it would only spin.
      this.#broker.redelivery.postpone(entry, REJECTED_AGAIN_DELAY_MS);
      return;
    }
    const { strategy, processNonPersistent } = this.#policyFor(entry.message);
    const isKept = strategy !== "discard" && (entry.message.persistent || processNonPersistent !== false);
    if (isKept) this.#move(entry, cause);
    else entry.lane.backlog.drop(entry, "discarded");
  }

  #policyFor({ destination }: Message): DeadLetterPolicy {
    return (this.#broker.destinations.find(destination)?.policy ?? this.#broker.policies.for(destination)).deadLetter;
  }

  #move(entry: Entry, cause: string): void {
    const { clock, hooks, sending, turns } = this.#broker;
    const { message, failures } = entry;
    const { backlog } = entry.lane;
    const policy = this.#policyFor(message);
    const letter = message.with({
      destination: queueFor(message.destination, backlog.owner, policy),
      persistence: Persistence.requested,
      qos: message.qos === 0 ? 1 : message.qos,
      retain: false,
      expiration: policy.expirationMs > 0 ? clock.now() + policy.expirationMs : 0,
      details: {
        ...message.details,
        replayed: undefined,
        originalDestinations: [message.destination],
        originalExpiration: message.expiration,
        deadLetterCause: cause,
        deadLetterFailures: failures,
        deadLetterSubscription: backlog.owner instanceof Subscription ? backlog.owner.key : undefined,
        hops: undefined,
      },
    });
    backlog.finishAsDeadLetter(entry);
    hooks.deadLettered.emit(message, cause);
    turns.run(() => sending.release(letter, [letter.destination], undefined));
  }
}

/** As in ActiveMQ, a durable subscription's expired messages are kept too. A fleet of sleeping devices' are only counted. */
function isQueueLike(owner: BacklogOwner): boolean {
  return owner instanceof Subscription ? owner.identity?.lifetime === "durable" : owner.kind === "queue";
}

function keepsExpired(message: Message, { strategy, processExpired, processNonPersistent }: DeadLetterPolicy): boolean {
  if (strategy === "discard" || !processExpired || message.details.deadLetterCause !== undefined) return false;
  return message.persistence === Persistence.requested || processNonPersistent === true;
}

function queueFor(source: Destination, owner: BacklogOwner, policy: DeadLetterPolicy): Destination {
  try {
    const individual =
      policy.strategy === "individual" ? Destination.named("queue", individualName(source, owner, policy)) : undefined;
    if (individual?.isPattern === false) return individual;
  } catch (error) {
    // A name that has become too long must not cost the message.
    if (!(error instanceof RefusalError)) throw error;
  }
  return Destination.named("queue", policy.queue);
}

function individualName(source: Destination, owner: BacklogOwner, policy: DeadLetterPolicy): string {
  if (source.isQueue) return policy.queuePrefix + source.name + policy.queueSuffix;
  const name = policy.topicPrefix + source.name + policy.topicSuffix;
  if (!policy.destinationPerDurableSubscriber || !(owner instanceof Subscription) || owner.identity === undefined) {
    return name;
  }
  return `${name}.${owner.clientId ?? ""}:${owner.identity.name}`;
}
