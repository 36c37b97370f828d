import type { CoreClient } from "./core-client.ts";
import { AmqpError, errorFor } from "./errors.ts";

/** What a link still has to do once a transaction is over. */
export interface TransactionalWork {
  committed(): void;
  rolledBack(): void;
}

/** A local transaction (AMQP 1.0 part 4). The core holds its sends and settlements. */
export class Transaction {
  readonly id: string;
  /** How many of its multi-frame messages are still arriving. */
  unfinishedSends = 0;
  readonly #core: CoreClient;
  readonly #work: TransactionalWork[] = [];
  #failure: AmqpError | undefined;

  constructor(core: CoreClient) {
    this.id = `tx-${core.nextId()}`;
    this.#core = core;
  }

  add(work: TransactionalWork): void {
    this.#work.push(work);
  }

  /** Part of it was lost, so the rest must not commit. */
  markRollbackOnly(error: AmqpError): void {
    this.#failure ??= error;
  }

  commit(done: (error?: AmqpError) => void): void {
    // §4.4.1.
    if (this.unfinishedSends > 0)
      this.markRollbackOnly(new AmqpError("amqp:illegal-state", "One of its messages is unfinished"));
    const failure = this.#failure;
    if (failure !== undefined) {
      this.rollBack(() => done(rolledBack(failure)));
      return;
    }
    const ref = this.#core.refFor((refusal) => {
      for (const work of this.#work) work[refusal === undefined ? "committed" : "rolledBack"]();
      done(refusal && rolledBack(errorFor(refusal)));
    });
    this.#core.submit({ kind: "commit", ref, transactionId: this.id });
  }

  rollBack(done: () => void): void {
    const ref = this.#core.refFor(() => {
      for (const work of this.#work) work.rolledBack();
      done();
    });
    this.#core.submit({ kind: "rollback", ref, transactionId: this.id });
  }
}

function rolledBack(cause: AmqpError): AmqpError {
  return new AmqpError("amqp:transaction:rollback", cause.message);
}

export function unknownTransaction(): AmqpError {
  return new AmqpError("amqp:transaction:unknown-id", "No such transaction is open on this connection");
}
