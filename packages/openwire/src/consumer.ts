import { type ConsumerId, type Deliver, NO_REF, type Outcome, type Ref, redeliveryCountOf } from "@ferrymq/commands";
import { describeThrowable } from "./exceptions.ts";
import { type Coverage, HeldDeliveries } from "./held-deliveries.ts";
import { messageIdOf, messageIdOfCopy, toWireMessage } from "./outbound.ts";
import type { Scope } from "./scope.ts";
import type { Transaction } from "./transactions.ts";
import { WireError } from "./wire/bytes.ts";
import { AckType, type Wire, type WireDestination } from "./wire/structures.ts";

/** How the Java client poisons a message that its application has already handled. A retry would repeat that work. */
const DUPLICATE_CAUSE = "Suppressing duplicate delivery";

/** The other two types of acknowledgement settle nothing. */
const OUTCOMES = new Map<number, Outcome>([
  [AckType.standard, "accept"],
  [AckType.individual, "accept"],
  [AckType.unmatched, "accept"],
  [AckType.poison, "reject"],
  [AckType.expired, "expired"],
]);

/** One JMS consumer or browser: its credit, its deliveries and their acknowledgement. */
export class Consumer {
  readonly id: ConsumerId;
  readonly wireId: Wire<"consumerId">;
  readonly destination: WireDestination;
  readonly #scope: Scope;
  readonly #isBrowser: boolean;
  readonly #isDurable: boolean;
  /** What becomes of a message that the client has had already. */
  readonly #duplicateOutcome: Outcome;
  readonly #held = new HeldDeliveries();
  #pulls: boolean;
  /** When the client stops waiting for what it pulled. */
  #pullEndsAt = Infinity;

  constructor(
    scope: Scope,
    id: ConsumerId,
    wireId: Wire<"consumerId">,
    destination: WireDestination,
    { browser, prefetch, subscriptionName }: Wire<"consumerInfo">,
  ) {
    this.#scope = scope;
    this.id = id;
    this.wireId = wireId;
    this.destination = destination;
    this.#isBrowser = browser;
    this.#isDurable = destination.kind === "topic" && subscriptionName !== null;
    // After a failover, a plain subscriber that started in the past starts there again, and that is no failure.
    this.#duplicateOutcome = destination.kind === "topic" && !this.#isDurable ? "accept" : "dead-letter";
    this.#pulls = prefetch <= 0;
  }

  /** With a prefetch of 0, the client pulls each message. */
  setPrefetch(prefetch: number): void {
    this.#pulls = prefetch <= 0;
    const creditMode = this.#pulls ? "count" : "window";
    this.#scope.submit({ kind: "setCredit", consumerId: this.id, creditMode, credit: Math.max(0, prefetch) });
  }

  /** A timeout of 0 waits for ever, and a negative one not at all. */
  pull(timeoutMs: number): void {
    if (!this.#pulls) return;
    // To a browser, an empty dispatch would mean that it has seen everything.
    this.#pullEndsAt = timeoutMs === 0 || this.#isBrowser ? Infinity : this.#scope.clock.monotonic() + timeoutMs;
    this.#askForOne();
  }

  /** Ends a browse, or answers a pull that found nothing. */
  dispatchNothing(): void {
    this.#scope.write({ kind: "messageDispatch", consumerId: this.wireId, destination: this.destination });
  }

  dispatch(delivery: Deliver): void {
    const mayBeRewound = this.#isDurable && (delivery.message.details.offset ?? 0) > 0;
    const messageId = mayBeRewound ? messageIdOfCopy(delivery) : messageIdOf(delivery);
    try {
      const message = toWireMessage(delivery, messageId, this.#scope.clock.now());
      this.#scope.writeWithinLimit({
        kind: "messageDispatch",
        consumerId: this.wireId,
        destination: message.destination,
        message,
        redeliveryCounter: redeliveryCountOf(delivery),
      });
    } catch (error) {
      this.#giveUp(delivery, error as Error);
      return;
    }
    this.#held.add(messageId);
  }

  acknowledge(ack: Wire<"messageAck">, transaction: Transaction | undefined): void {
    const isDuplicate = ack.ackType === AckType.poison && ack.poisonCause?.message?.startsWith(DUPLICATE_CAUSE);
    const outcome = isDuplicate ? this.#duplicateOutcome : OUTCOMES.get(ack.ackType);
    if (outcome !== undefined) {
      // A browser's copies are no part of a transaction, and neither is giving up on a message.
      this.#settle(ack, outcome, outcome === "accept" && !this.#isBrowser ? transaction : undefined);
      return;
    }
    if (ack.ackType === AckType.delivered) {
      this.#markSeen(ack);
    } else if (ack.ackType !== AckType.redelivered) {
      throw new WireError(`${ack.ackType} is not a type of acknowledgement`);
    }
    this.#scope.answer(ack);
  }

  #askForOne(): void {
    const leftMs = Math.max(0, this.#pullEndsAt - this.#scope.clock.monotonic());
    const drainAfterMs = leftMs === Infinity ? undefined : leftMs;
    this.#scope.submit({ kind: "setCredit", consumerId: this.id, credit: 1, drainAfterMs });
  }

  #giveUp({ deliveryId }: Deliver, error: Error): void {
    const cause = `It could not be sent over OpenWire: ${error.message}`;
    this.#scope.submit({
      kind: "settle",
      ref: NO_REF,
      consumerId: this.id,
      deliveryId,
      outcome: "dead-letter",
      cause,
    });
    // That used up the credit of a pull for which the client is still waiting.
    if (this.#pulls) this.#askForOne();
  }

  #markSeen(ack: Wire<"messageAck">): void {
    const [last] = this.#held.one(ack.lastMessageId).deliveries;
    if (last === undefined || last.inTransaction) return;
    this.#scope.submit({
      kind: "settle",
      ref: NO_REF,
      consumerId: this.id,
      deliveryId: last.messageId.brokerSequence,
      outcome: "seen",
      cumulative: true,
    });
  }

  #settle(ack: Wire<"messageAck">, outcome: Outcome, transaction: Transaction | undefined): void {
    const { deliveries, exact } = this.#coverageOf(ack);
    if (!exact) transaction?.markRollbackOnly("It acknowledged messages that this consumer no longer holds");
    const unsettled = [...new Set(deliveries)].filter((held) => !held.inTransaction);
    if (unsettled.length === 0) this.#scope.answer(ack);

    const cause = ack.poisonCause === null ? undefined : describeThrowable(ack.poisonCause);
    for (const held of unsettled) {
      if (transaction === undefined) this.#held.remove(held);
      else transaction.enlist(this.#held, held);
      this.#scope.submit({
        kind: "settle",
        ref: held === unsettled.at(-1) ? this.#refFor(ack) : NO_REF,
        consumerId: this.id,
        deliveryId: held.messageId.brokerSequence,
        outcome,
        cause,
        transactionId: transaction?.id,
      });
    }
  }

  #coverageOf(ack: Wire<"messageAck">): Coverage {
    if (ack.ackType === AckType.individual) return this.#held.one(ack.lastMessageId);
    // The .NET client names no first message when one has expired, and the application may still hold earlier ones.
    if (ack.firstMessageId === null && ack.ackType !== AckType.standard) {
      return this.#held.endingWith(ack.lastMessageId, ack.messageCount);
    }
    return this.#held.range(ack.firstMessageId, ack.lastMessageId, ack.messageCount);
  }

  #refFor(ack: Wire<"messageAck">): Ref {
    if (!ack.responseRequired) return NO_REF;
    return this.#scope.expect((refusal) => {
      this.#scope.answer(ack, refusal?.reason === "unknown-delivery" ? undefined : refusal);
    });
  }
}
