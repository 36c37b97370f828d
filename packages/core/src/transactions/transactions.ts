import {
  type Begin,
  type FinishTransaction,
  type PreparedTransactions,
  READ_ONLY,
  type RecordChange,
  RefusalError,
  type Result,
  type Rollback,
  type Send,
  type Settle,
} from "@ferrymq/commands";
import type { Entry } from "../backlog/entry.ts";
import type { Handlers } from "../clients/command-table.ts";
import { type ClientConnection, DEFERRED, type Reply } from "../clients/connection.ts";
import type { FlowControl } from "../clients/flow-control.ts";
import type { SessionRecords } from "../clients/session-records.ts";
import type { Settled } from "../clients/settlement.ts";
import type { CoarseClock } from "../kernel/coarse-clock.ts";
import type { Configuration } from "../kernel/configuration.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Job } from "../kernel/jobs.ts";
import type { MemoryBudget } from "../kernel/memory-budget.ts";
import type { Recovered } from "../kernel/records.ts";
import { type Access, isOwner } from "../routing/access.ts";
import type { OwnedKind } from "../routing/owners.ts";
import { type Publication, type Stages, TAKEN, Trait } from "../routing/stages.ts";
import type { Completion } from "./completion.ts";
import type { PreparedStore } from "./prepared.ts";
import { Transaction, type TransactionBudget } from "./transaction.ts";

const MAX_TWO_PHASE = 100_000;

interface Parts {
  readonly access: Access;
  readonly coarseClock: CoarseClock;
  readonly completion: Completion;
  readonly config: Configuration;
  readonly flow: FlowControl;
  readonly memory: MemoryBudget;
  readonly prepared: PreparedStore;
  readonly records: SessionRecords;
  readonly stages: Stages;
  readonly store: GroupCommit;
}

/** Local and two-phase transactions, from their beginning until they are committed or rolled back. */
export class Transactions implements OwnedKind<Transaction> {
  readonly handlers: Handlers = {
    begin: (connection, command) => this.#begin(connection, command),
    prepare: (connection, command) => this.#finishAfterSends(connection, command),
    commit: (connection, command) => this.#finishAfterSends(connection, command),
    forget: (connection, command) => this.#finishAfterSends(connection, command),
    rollback: (connection, command) => this.#finishAfterSends(connection, command),
    recover: (connection) => this.#listPrepared(connection),
  };
  readonly #parts: Parts;
  readonly #budget: TransactionBudget;
  readonly #global = new Map<string, Transaction>();
  /** What each connection has begun and not prepared, by id. */
  readonly #begun = new Map<ClientConnection, Map<string, Transaction>>();

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#budget = {
      memory: parts.memory,
      usedBytes: 0,
      get maxBytesEach(): number {
        return parts.config.settings.limits.transactionBytes;
      },
    };
    parts.stages.intercept.attach(Trait.transacted, (publication) => this.#enlistSend(publication));
    // A client that does not wait for its sends must not commit the others as if all had gone well.
    parts.flow.refused.listen((connection, { transactionId }, error) => {
      const transaction = transactionId === undefined ? undefined : this.#find(connection, transactionId);
      if (transaction?.isPrepared === false) transaction.rollbackOnly ??= (error as Error).message;
    });
  }

  *restore(recovered: Recovered): Job {
    const transactions = yield* this.#parts.prepared.load(recovered, this.#budget);
    for (const transaction of transactions) this.#global.set(transaction.id, transaction);
  }

  all(): Iterable<Transaction> {
    return this.#global.values();
  }

  /** Local ones too. */
  *unfinished(): Generator<Transaction> {
    yield* this.#global.values();
    for (const begun of this.#begun.values()) {
      for (const transaction of begun.values()) if (!transaction.isGlobal) yield transaction;
    }
  }

  save(transaction: Transaction): void {
    if (transaction.isPrepared) this.#parts.prepared.save(transaction);
  }

  enlistSettlement(connection: ClientConnection, { records, transactionId }: Settle, settled: Settled): void {
    const transaction = this.#requireOpen(connection, transactionId as string);
    const addRecords = this.#prepareRecords(transaction, connection, records);
    transaction.addSettlements(settled);
    addRecords();
  }

  /** Throws unless the transaction is open. Else returns the function that makes it consume an entry. */
  prepareToConsume(connection: ClientConnection, transactionId: string): (entry: Entry) => void {
    const transaction = this.#requireOpen(connection, transactionId);
    return (entry) => transaction.keep({ entry, outcome: "accept", cause: undefined });
  }

  rollBackAll(connection: ClientConnection): void {
    for (const transaction of this.#begun.get(connection)?.values() ?? []) this.#rollBack(transaction, false);
    this.#begun.delete(connection);
  }

  #begin(connection: ClientConnection, { transactionId, global = false }: Begin): undefined {
    const { limits } = this.#parts.config.settings;
    const begun = this.#begun.get(connection) ?? new Map<string, Transaction>();
    const existing = begun.get(transactionId) ?? (global ? this.#global.get(transactionId) : undefined);
    if (existing?.isGlobal && global && !existing.isPrepared) {
      this.#parts.access.requireOwner(connection, existing.principal, `transaction ${transactionId}`);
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
    transaction.begunAt = this.#parts.coarseClock.now;
    this.#begun.set(connection, begun.set(transactionId, transaction));
    if (global) this.#global.set(transactionId, transaction);
  }

  #enlistSend(publication: Publication): typeof TAKEN {
    const connection = publication.sender as ClientConnection;
    const send = publication.send as Send;
    const transaction = this.#requireOpen(connection, send.transactionId as string);
    const addRecords = this.#prepareRecords(transaction, connection, send.records);
    if (transaction.addSend(publication, send)) addRecords();
    return TAKEN;
  }

  /** Checks the changes, and returns the function that adds them. */
  #prepareRecords(
    transaction: Transaction,
    connection: ClientConnection,
    changes: readonly RecordChange[] = [],
  ): () => void {
    const session = this.#parts.records.check(connection, changes);
    return () => session && transaction.records.push({ session, changes });
  }

  #finishAfterSends(connection: ClientConnection, command: FinishTransaction | Rollback): Reply {
    const { kind, ref, transactionId } = command;
    const decide = connection.defer(ref);
    // Any of the user's connections may have sent in a two-phase transaction. A rollback has no use for those sends.
    const takesEverySend = this.#find(connection, transactionId)?.isGlobal && (kind === "prepare" || kind === "commit");
    this.#parts.flow.afterSendsIn(transactionId, takesEverySend ? undefined : connection, () =>
      decide(() => this.#finish(connection, command)),
    );
    return DEFERRED;
  }

  #listPrepared({ principal, outcomes }: ClientConnection): PreparedTransactions {
    const prepared = [...this.all()].filter((each) => each.isPrepared && isOwner(principal, each.principal));
    outcomes.waitFor(this.#parts.store.lastWritten);
    return { kind: "prepared-transactions", transactionIds: prepared.map(({ id }) => id) };
  }

  #finish(connection: ClientConnection, command: FinishTransaction | Rollback): Result | undefined {
    const transaction = this.#require(connection, command.transactionId);
    if (command.kind === "rollback" || command.kind === "forget") {
      this.#rollBack(transaction, command.kind === "rollback" && command.redeliver === true);
      return undefined;
    }
    if (transaction.rollbackOnly !== undefined) {
      this.#rollBack(transaction, false);
      throw new RefusalError("rolled-back", `The transaction was rolled back. ${transaction.rollbackOnly}`);
    }
    if (command.kind === "commit" || (transaction.isEmpty && !transaction.isPrepared)) {
      this.#end(transaction);
      this.#parts.completion.commit(transaction);
      return command.kind === "commit" ? undefined : READ_ONLY;
    }
    if (!transaction.isGlobal) {
      throw new RefusalError("invalid-command", "Only a two-phase transaction can be prepared");
    }
    if (transaction.connection !== undefined) {
      this.#begun.get(transaction.connection)?.delete(transaction.id);
      transaction.connection = undefined;
      this.#parts.prepared.add(transaction);
    }
    connection.outcomes.waitFor(this.#parts.store.lastWritten);
    return undefined;
  }

  #rollBack(transaction: Transaction, redeliver: boolean): void {
    this.#end(transaction);
    this.#parts.completion.rollBack(transaction, redeliver);
  }

  #end(transaction: Transaction): void {
    transaction.end();
    if (transaction.connection === undefined) this.#parts.prepared.erase(transaction);
    else this.#begun.get(transaction.connection)?.delete(transaction.id);
    if (transaction.isGlobal) this.#global.delete(transaction.id);
  }

  #find(connection: ClientConnection, id: string): Transaction | undefined {
    const transaction = this.#begun.get(connection)?.get(id) ?? this.#global.get(id);
    return transaction && isOwner(connection.principal, transaction.principal) ? transaction : undefined;
  }

  #require(connection: ClientConnection, id: string): Transaction {
    const transaction = this.#find(connection, id);
    if (transaction === undefined) {
      throw new RefusalError("unknown-transaction", `Transaction ${id} has not begun, or is over`);
    }
    return transaction;
  }

  /** The transaction, if work can still be added to it. */
  #requireOpen(connection: ClientConnection, id: string): Transaction {
    const transaction = this.#require(connection, id);
    if (transaction.isPrepared) throw new RefusalError("invalid-command", `Transaction ${id} is already prepared`);
    return transaction;
  }
}
