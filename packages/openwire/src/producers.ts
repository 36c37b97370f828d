import { NO_REF, type ProducerId, type Ref, RefusalError } from "@ferrymq/commands";
import { toMessage } from "./inbound.ts";
import { destinationsOf, producerName, required } from "./names.ts";
import type { Scope } from "./scope.ts";
import { type RemovalTarget, SessionTable } from "./session-table.ts";
import type { Transaction, Transactions } from "./transactions.ts";
import type { Wire, WireMessage } from "./wire/structures.ts";

/** What the client charges its producer window for a message, beside its properties and content. */
const WINDOW_OVERHEAD_BYTES = 1024;

interface Producer {
  readonly id: ProducerId;
  readonly wireId: Wire<"producerId">;
  readonly hasWindow: boolean;
}

/** One connection's producers, and the messages that they send. */
export class Producers {
  readonly #scope: Scope;
  readonly #transactions: Transactions;
  readonly #producers = new SessionTable<Producer>();
  #lastId = 0;

  constructor(scope: Scope, transactions: Transactions) {
    this.#scope = scope;
    this.#transactions = transactions;
  }

  open(info: Wire<"producerInfo">): void {
    const wireId = required(info.producerId, "producer id");
    if (this.#producers.get(wireId) !== undefined) {
      this.#scope.answer(info);
      return;
    }
    const destinations = info.destination === null ? [] : destinationsOf(info.destination);
    const producer = { id: ++this.#lastId, wireId, hasWindow: info.windowSize > 0 };
    this.#producers.set(wireId, producer);
    const ref = this.#scope.expect((refusal) => {
      if (refusal !== undefined) this.#producers.delete(wireId, producer);
      this.#scope.answer(info, refusal);
    });
    this.#scope.submit({
      kind: "openProducer",
      ref,
      producerId: producer.id,
      destinations,
      name: producerName(wireId),
    });
  }

  close(target: RemovalTarget): void {
    for (const producer of this.#producers.within(target)) {
      this.#producers.delete(producer.wireId, producer);
      this.#scope.submit({ kind: "closeProducer", ref: NO_REF, producerId: producer.id });
    }
  }

  send(wire: WireMessage): void {
    const ref = this.#refFor(wire);
    let transaction: Transaction | undefined;
    try {
      transaction = this.#transactions.named(wire.transactionId);
      if (transaction?.alreadyPrepared) this.#scope.onOutcome({ kind: "confirmed", ref, result: undefined });
      else this.#submit(wire, ref, transaction);
    } catch (error) {
      if (!(error instanceof RefusalError)) throw error;
      transaction?.markRollbackOnly(error.message);
      this.#scope.onOutcome({ kind: "refused", ref, refusal: error });
    }
  }

  #submit(wire: WireMessage, ref: Ref, transaction: Transaction | undefined): void {
    const destinations = destinationsOf(wire.destination);
    this.#scope.submit({
      kind: "send",
      ref,
      message: toMessage(wire, destinations[0], false, this.#scope.clock.now()),
      alsoTo: destinations.length > 1 ? destinations.slice(1) : undefined,
      transactionId: transaction?.id,
      deduplicate: this.#scope.faultTolerant,
    });
  }

  /** The callbacks keep no reference to the message, so that waiting for the disk pins no read buffer. */
  #refFor(wire: WireMessage): Ref {
    const { commandId, responseRequired } = wire;
    if (responseRequired) return this.#scope.answering({ commandId, responseRequired });
    const producer = wire.producerId === null ? undefined : this.#producers.get(wire.producerId);
    if (!producer?.hasWindow) return NO_REF;

    const size = WINDOW_OVERHEAD_BYTES + (wire.properties?.length ?? 0) + (wire.content?.length ?? 0);
    return this.#scope.expect((refusal) => {
      this.#scope.write({ kind: "producerAck", producerId: producer.wireId, size });
      if (refusal !== undefined) this.#scope.report(refusal);
    });
  }
}
