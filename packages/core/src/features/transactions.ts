import {
  type Begin,
  type FinishTransaction,
  type PreparedTransactions,
  READ_ONLY,
  RefusalError,
  type Result,
  type Rollback,
} from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import { isOwner } from "../clients/access.ts";
import type { ClientConnection } from "../clients/connection.ts";
import type { Consumer, Delivery } from "../clients/consumer.ts";
import { DEFERRED, type Reply } from "../clients/execute.ts";
import type { Recovered } from "../storage/layout.ts";
import { erasePrepared, loadPrepared, storePrepared } from "./prepared-transactions.ts";
import { Transaction, type TransactionBudget } from "./transaction.ts";

const MAX_TWO_PHASE = 100_000;

/** Local and two-phase transactions. A commit does all its work in one turn, and so in one atomic batch. */
export class Transactions {
  readonly #broker: Broker;
  readonly #budget: TransactionBudget;
  readonly #global = new Map<string, Transaction>();
  /** What each connection has begun and not prepared, by id. */
  readonly #begun = new Map<ClientConnection, Map<string, Transaction>>();

  constructor(broker: Broker) {
    this.#broker = broker;
    this.#budget = {
      usedBytes: 0,
      get maxBytesEach(): number {
        return broker.settings.limits.transactionBytes;
      },
    };
  }

  async restore(recovered: Recovered): Promise<void> {
    for (const transaction of await loadPrepared(this.#broker, recovered, this.#budget)) {
      this.#global.set(transaction.id, transaction);
    }
  }

  begin(connection: ClientConnection, { transactionId, global = false }: Begin): undefined {
    const { limits } = this.#broker.settings;
    const begun = this.#begun.get(connection) ?? new Map<string, Transaction>();
    const existing = begun.get(transactionId) ?? (global ? this.#global.get(transactionId) : undefined);
    if (existing?.isGlobal && global && !existing.isPrepared) {
      this.#broker.access.requireOwner(connection, existing.owner, `transaction ${transactionId}`);
      return;
    }
    if (existing !== undefined) {
      throw new RefusalError("duplicate-transaction", `Transaction ${transactionId} has already begun`);
    }
    if (begun.size >= limits.transactionsPerConnection) {
      throw new RefusalError(
        "limit-exceeded",
        `A connection may have at most ${limits.transactionsPerConnection} open transactions`,
      );
    }
    if (global && this.#global.size >= MAX_TWO_PHASE) {
      throw new RefusalError("limit-exceeded", `The broker may have at most ${MAX_TWO_PHASE} two-phase transactions`);
    }
    const transaction = new Transaction(transactionId, global, connection.principal, this.#budget);
    transaction.connection = connection;
    this.#begun.set(connection, begun.set(transactionId, transaction));
    if (global) this.#global.set(transactionId, transaction);
  }

  /** The transaction, if work can still be added to it. */
  open(connection: ClientConnection, id: string): Transaction {
    const transaction = this.#require(connection, id);
    if (transaction.isPrepared) throw new RefusalError("invalid-command", `Transaction ${id} is already prepared`);
    return transaction;
  }

  /** A client that does not wait for its sends must not commit the others as if all had gone well. */
  doom(connection: ClientConnection, id: string | undefined, error: unknown): void {
    const transaction = id === undefined ? undefined : this.#find(connection, id);
    if (transaction?.isPrepared === false) transaction.doom ??= (error as Error).message;
  }

  finish(connection: ClientConnection, command: FinishTransaction | Rollback): Reply {
    const decide = connection.defer(command.ref);
    this.#broker.flow.afterHeldSends(connection, command.transactionId, () =>
      decide(() => this.#finish(connection, command)),
    );
    return DEFERRED;
  }

  listPrepared({ principal, outcomes }: ClientConnection): PreparedTransactions {
    const prepared = [...this.#global.values()].filter(
      ({ isPrepared, owner }) => isPrepared && isOwner(principal, owner),
    );
    outcomes.awaitWrites();
    return { kind: "prepared-transactions", transactionIds: prepared.map(({ id }) => id) };
  }

  rollBackAll(connection: ClientConnection): void {
    for (const transaction of this.#begun.get(connection)?.values() ?? []) this.#rollBack(transaction, false);
    this.#begun.delete(connection);
  }

  #finish(connection: ClientConnection, command: FinishTransaction | Rollback): Result | undefined {
    const transaction = this.#require(connection, command.transactionId);
    if (command.kind === "rollback" || command.kind === "forget") {
      this.#rollBack(transaction, command.kind === "rollback" && command.redeliver === true);
      return undefined;
    }
    if (transaction.doom !== undefined) {
      this.#rollBack(transaction, false);
      throw new RefusalError("rolled-back", `The transaction was rolled back. ${transaction.doom}`);
    }
    if (command.kind === "commit" || (transaction.isEmpty && !transaction.isPrepared)) {
      this.#commit(transaction);
      return command.kind === "commit" ? undefined : READ_ONLY;
    }
    if (!transaction.isGlobal) {
      throw new RefusalError("invalid-command", "Only a two-phase transaction can be prepared");
    }
    if (transaction.connection !== undefined) {
      this.#begun.get(transaction.connection)?.delete(transaction.id);
      transaction.connection = undefined;
      storePrepared(this.#broker, transaction);
    }
    connection.outcomes.awaitWrites();
    return undefined;
  }

  #commit(transaction: Transaction): void {
    const { sending, settlement } = this.#broker;
    this.#end(transaction);
    for (const { entry, outcome, cause } of transaction.settlements) settlement.apply(entry, outcome, cause);
    // A copy, because the prepared message may still be in a batch, under the sequence that it has there.
    for (const { message, destinations, sender } of transaction.sends) {
      sending.release(message.with({}), destinations, sender);
    }
  }

  #rollBack(transaction: Transaction, redeliver: boolean): void {
    const { redelivery } = this.#broker;
    const returned = new Map<Consumer, Delivery[]>();
    this.#end(transaction);
    for (const { entry, from } of transaction.settlements.toReversed()) {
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

  #end(transaction: Transaction): void {
    transaction.end();
    if (transaction.connection === undefined) erasePrepared(this.#broker, transaction);
    else this.#begun.get(transaction.connection)?.delete(transaction.id);
    if (transaction.isGlobal) this.#global.delete(transaction.id);
  }

  #find(connection: ClientConnection, id: string): Transaction | undefined {
    const transaction = this.#begun.get(connection)?.get(id) ?? this.#global.get(id);
    return transaction && isOwner(connection.principal, transaction.owner) ? transaction : undefined;
  }

  #require(connection: ClientConnection, id: string): Transaction {
    const transaction = this.#find(connection, id);
    if (transaction === undefined) {
      throw new RefusalError("unknown-transaction", `Transaction ${id} has not begun, or is over`);
    }
    return transaction;
  }
}
