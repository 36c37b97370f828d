import { type ConsumerId, type Outcome as CoreOutcome, type DeliveryId, NO_REF, type Ref } from "@ferrymq/commands";
import { type AmqpError, errorFor } from "./errors.ts";
import type { Scope } from "./scope.ts";
import { serialAdd, serialDistance } from "./serial.ts";
import type { SessionOutput } from "./session-output.ts";
import { type Transaction, type TransactionalWork, unknownTransaction } from "./transaction.ts";
import { FAILED, type Outcome, typedOutcome } from "./wire/delivery-state.ts";
import type { Disposition } from "./wire/performatives.ts";

/** The link that a delivery went out on. */
export interface DeliveryOwner {
  readonly consumerId: ConsumerId;
  /** For a delivery that is settled with no outcome (AMQP 1.0 §3.5.3). */
  readonly defaultOutcome: Outcome;
  /** The session's ids of its unsettled deliveries. */
  readonly unsettled: Set<number>;
  fail(error: AmqpError): void;
}

interface Sent {
  readonly owner: DeliveryOwner;
  readonly deliveryId: DeliveryId;
  /** Set while its outcome waits for a transaction to be discharged. */
  retiring: { isSettled: boolean } | undefined;
}

/** A session's unsettled outgoing deliveries. Each is kept by itself, so one that stays unsettled holds up no other. */
export class SentDeliveries {
  readonly #scope: Scope;
  readonly #output: SessionOutput;
  readonly #unsettled = new Map<number, Sent>();
  #nextId = 0;

  constructor(scope: Scope, output: SessionOutput) {
    this.#scope = scope;
    this.#output = output;
  }

  nextId(): number {
    const id = this.#nextId;
    this.#nextId = serialAdd(id, 1);
    return id;
  }

  track(id: number, owner: DeliveryOwner, deliveryId: DeliveryId): void {
    this.#unsettled.set(id, { owner, deliveryId, retiring: undefined });
    owner.unsettled.add(id);
  }

  /** Returns those that the owner held outside any transaction. */
  forgetAll(owner: DeliveryOwner): DeliveryId[] {
    const held: DeliveryId[] = [];
    for (const id of owner.unsettled) {
      const sent = this.#unsettled.get(id);
      if (sent !== undefined && sent.retiring === undefined) held.push(sent.deliveryId);
      this.#unsettled.delete(id);
    }
    owner.unsettled.clear();
    return held;
  }

  /** §2.7.6. The work is bounded by what is unsettled, however wide the range. */
  onDisposition(disposition: Disposition): void {
    const { first, last } = disposition;
    const span = serialDistance(first, last) >>> 0;
    if (span < this.#unsettled.size) {
      for (let step = 0; step <= span; step++) this.#update(serialAdd(first, step), disposition);
      return;
    }
    // A copy, because settling one may bring a new delivery at once.
    for (const id of [...this.#unsettled.keys()]) {
      if (serialDistance(first, id) >>> 0 <= span) this.#update(id, disposition);
    }
  }

  #update(id: number, { settled, state }: Disposition): void {
    const sent = this.#unsettled.get(id);
    if (sent === undefined) return;
    if (sent.retiring !== undefined) {
      sent.retiring.isSettled ||= settled;
      return;
    }
    const outcome = state.outcome ?? (settled ? sent.owner.defaultOutcome : undefined);
    if (outcome === undefined) return;
    if (state.transactionId !== undefined) {
      const transaction = this.#scope.transactions.get(state.transactionId);
      if (transaction === undefined) sent.owner.fail(unknownTransaction());
      else this.#retire(id, sent, outcome, settled, transaction);
      return;
    }
    this.#forget(id, sent);
    // A receiver that has not settled waits for the broker to (§2.6.12), which it does once the outcome is durable.
    const ref = settled ? NO_REF : this.#scope.core.refFor(() => this.#confirm(id, outcome));
    this.#submit(ref, sent, outcome, undefined);
  }

  /** §4.4.2: the outcome takes effect if the transaction commits. */
  #retire(id: number, sent: Sent, outcome: Outcome, isSettled: boolean, transaction: Transaction): void {
    const retiring = { isSettled };
    sent.retiring = retiring;
    const work: TransactionalWork = {
      committed: () => {
        if (this.#forget(id, sent) && !retiring.isSettled) this.#confirm(id, outcome);
      },
      // §4.4.4.2: one that the receiver has not settled is still the receiver's. Any other is delivered again.
      rolledBack: () => {
        sent.retiring = undefined;
        if (retiring.isSettled && this.#forget(id, sent)) this.#submit(NO_REF, sent, FAILED, undefined);
      },
    };
    transaction.add(work);
    const ref = this.#scope.core.refFor((refusal) => refusal && transaction.markRollbackOnly(errorFor(refusal)));
    this.#submit(ref, sent, outcome, transaction.id);
  }

  /** Returns whether it was still there. */
  #forget(id: number, sent: Sent): boolean {
    sent.owner.unsettled.delete(id);
    return this.#unsettled.delete(id);
  }

  #confirm(id: number, outcome: Outcome): void {
    if (outcome.kind === "accepted") this.#output.accept("sender", id);
    else this.#output.settle("sender", id, typedOutcome(outcome));
  }

  #submit(ref: Ref, { owner, deliveryId }: Sent, outcome: Outcome, transactionId: string | undefined): void {
    this.#scope.core.submit({
      kind: "settle",
      ref,
      consumerId: owner.consumerId,
      deliveryId,
      outcome: coreOutcome(outcome),
      cause: causeOf(outcome),
      transactionId,
    });
  }
}

/** §3.4.2 to §3.4.5. */
function coreOutcome(outcome: Outcome): CoreOutcome {
  switch (outcome.kind) {
    case "accepted":
      return "accept";
    case "rejected":
      return "reject";
    case "released":
      return "release";
    case "modified":
      if (outcome.undeliverableHere) return "dead-letter";
      return outcome.deliveryFailed ? "retry" : "release";
  }
}

function causeOf(outcome: Outcome): string | undefined {
  if (outcome.kind === "rejected") return outcome.cause || "Rejected by its AMQP receiver";
  return outcome.kind === "modified" && outcome.undeliverableHere ? "Undeliverable to its AMQP receiver" : undefined;
}
