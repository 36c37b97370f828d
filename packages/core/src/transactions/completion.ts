import type { Consumer, Delivery } from "../clients/consumer.ts";
import type { Redelivery } from "../clients/redelivery.ts";
import type { SessionRecords } from "../clients/session-records.ts";
import type { Sessions } from "../clients/sessions.ts";
import type { Settlement } from "../clients/settlement.ts";
import type { UnitOfWork } from "../kernel/unit-of-work.ts";
import type { Pipeline } from "../routing/pipeline.ts";
import type { Transaction } from "./transaction.ts";

interface Parts {
  readonly pipeline: Pipeline;
  readonly records: SessionRecords;
  readonly redelivery: Redelivery;
  readonly sessions: Sessions;
  readonly settlement: Settlement;
  readonly work: UnitOfWork;
}

/** Carries out a commit or a rollback, as one unit of work, and so in one atomic batch. */
export class Completion {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  commit({ records, sends, settlements }: Transaction): void {
    const { pipeline, sessions, settlement, work } = this.#parts;
    work.irrevocably(() => {
      for (const { entry, outcome, cause } of settlements) settlement.apply(entry, outcome, cause);
      for (const { session, changes } of records) {
        if (sessions.find(session.clientId) === session) this.#parts.records.apply(session, changes);
      }
      // A copy, because the prepared message may still be in a batch, under the sequence that it has there.
      for (const { message, destinations, sender } of sends) pipeline.release(message.with({}), destinations, sender);
    });
  }

  /** What it had settled is retried, or else goes back to the consumer that held it. */
  rollBack({ settlements }: Transaction, redeliver: boolean): void {
    const { redelivery } = this.#parts;
    const returned = new Map<Consumer, Delivery[]>();
    for (const { entry, from } of settlements.toReversed()) {
      if (redeliver) {
        redelivery.retry(entry, "Its transaction was rolled back");
      } else if (from?.consumer.isOpen) {
        if (!returned.has(from.consumer)) returned.set(from.consumer, []);
        returned.get(from.consumer)?.push(from.delivery);
      } else {
        redelivery.returnSeen(entry);
      }
    }
    for (const [consumer, deliveries] of returned) consumer.restore(deliveries);
  }
}
