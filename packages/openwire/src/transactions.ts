import { type Refusal, RefusalError, type Result } from "@ferrymq/commands";
import { jmsException, xaException } from "./exceptions.ts";
import type { Held, HeldDeliveries } from "./held-deliveries.ts";
import { required } from "./names.ts";
import type { Scope } from "./scope.ts";
import { WireError } from "./wire/bytes.ts";
import { MAX_SIGNED_SHORT } from "./wire/encoder.ts";
import {
  MAX_XID_PART_BYTES,
  TransactionOperation,
  type Wire,
  type WireTransactionId,
  XID_TOO_LONG,
} from "./wire/structures.ts";

const XA_OK = 0;
const XA_RDONLY = 3;

/** A prepared transaction is stored under this id, so its spelling must never change. */
const XA_ID = /^xa:(-?\d+):([\da-f]*):([\da-f]*)$/;

/** What the adapter must know of an open transaction. The work itself is the core's. */
export class Transaction {
  readonly id: string;
  /** A failover client replays a transaction from its beginning, even if the broker has it safely prepared. */
  alreadyPrepared = false;
  /** Why it can only roll back. */
  fault: string | undefined;
  /** The connections that have taken part. */
  readonly members = new Set<Transactions>();
  readonly #acknowledged: { readonly owner: HeldDeliveries; readonly held: Held }[] = [];

  constructor(id: string) {
    this.id = id;
  }

  /** Has no effect on a prepared transaction, which must be able to commit. */
  markRollbackOnly(fault: string): void {
    if (!this.alreadyPrepared) this.fault ??= fault;
  }

  enlist(owner: HeldDeliveries, held: Held): void {
    held.inTransaction = true;
    this.#acknowledged.push({ owner, held });
  }

  /** After a rollback the messages stay with their consumer: the client redelivers them from its own buffer. */
  conclude(committed: boolean): void {
    for (const { owner, held } of this.#acknowledged.splice(0)) {
      held.inTransaction = false;
      if (committed) owner.remove(held);
    }
  }
}

/** One connection's local transactions, and its share in XA ones. */
export class Transactions {
  readonly #scope: Scope;
  /** The whole broker's, since a transaction manager may finish a branch on any connection. */
  readonly #global: Map<string, Transaction>;
  readonly #joined = new Map<string, Transaction>();

  constructor(scope: Scope, global: Map<string, Transaction>) {
    this.#scope = scope;
    this.#global = global;
  }

  /** The transaction, if any, that a message or an acknowledgement names. This connection must have begun or joined it. */
  named(wireId: WireTransactionId | null): Transaction | undefined {
    if (wireId === null) return undefined;
    const transaction = this.#joined.get(transactionIdOf(wireId));
    if (transaction === undefined) throw new RefusalError("unknown-transaction", "The transaction is not open");
    return transaction;
  }

  handle(info: Wire<"transactionInfo">): void {
    if (info.operation === TransactionOperation.recover) {
      this.#recover(info);
      return;
    }
    const wireId = required(info.transactionId, "transaction id");
    const id = transactionIdOf(wireId);
    const transaction = this.#joined.get(id) ?? this.#global.get(id) ?? new Transaction(id);
    switch (info.operation) {
      case TransactionOperation.begin:
        this.#begin(info, transaction);
        break;
      case TransactionOperation.end:
        this.#scope.answer(info);
        break;
      case TransactionOperation.prepare:
        this.#prepare(info, transaction);
        break;
      case TransactionOperation.commitOnePhase:
      case TransactionOperation.commitTwoPhase:
        if (transaction.fault === undefined) this.#finish(info, transaction, "commit");
        else this.#rollBackInstead(info, transaction);
        break;
      case TransactionOperation.rollback:
        this.#finish(info, transaction, "rollback");
        break;
      case TransactionOperation.forget:
        this.#finish(info, transaction, "forget");
        break;
      default:
        throw new WireError(`${info.operation} is not an operation on a transaction`);
    }
  }

  onConnectionEnd(): void {
    for (const transaction of this.#joined.values()) this.#leave(transaction);
  }

  #begin(info: Wire<"transactionInfo">, transaction: Transaction): void {
    if (transaction.members.has(this)) {
      this.#scope.answer(info);
      return;
    }
    const global = isXa(info);
    transaction.members.add(this);
    this.#joined.set(transaction.id, transaction);
    if (global) this.#global.set(transaction.id, transaction);
    const ref = this.#scope.expect((refusal) => {
      if (refusal?.reason === "duplicate-transaction" && global && this.#scope.faultTolerant) {
        transaction.alreadyPrepared = true;
        this.#scope.answer(info);
        return;
      }
      if (refusal !== undefined) this.#leave(transaction);
      this.#answer(info, refusal);
    });
    this.#scope.submit({ kind: "begin", ref, transactionId: transaction.id, global });
  }

  #prepare(info: Wire<"transactionInfo">, transaction: Transaction): void {
    const vote = (result: number): void => {
      this.#scope.write({ kind: "integerResponse", correlationId: info.commandId, result });
    };
    if (transaction.alreadyPrepared && transaction.members.has(this)) {
      vote(XA_OK);
    } else if (transaction.fault !== undefined) {
      this.#rollBackInstead(info, transaction);
    } else {
      const ref = this.#scope.expect((refusal, result) => {
        if (refusal?.reason === "rolled-back" || result?.kind === "read-only") this.#conclude(transaction, false);
        if (refusal !== undefined) this.#answer(info, refusal);
        else vote(result?.kind === "read-only" ? XA_RDONLY : XA_OK);
      });
      this.#scope.submit({ kind: "prepare", ref, transactionId: transaction.id });
    }
  }

  #finish(info: Wire<"transactionInfo">, transaction: Transaction, kind: "commit" | "rollback" | "forget"): void {
    // The client may give up on a message right behind its rollback, without waiting for the answer.
    if (kind === "rollback" && !isXa(info)) this.#conclude(transaction, false);
    const ref = this.#scope.expect((refusal) => {
      if (refusal === undefined || refusal.reason === "rolled-back") {
        this.#conclude(transaction, refusal === undefined && kind === "commit");
      } else if (refusal.reason === "unknown-transaction" && transaction.members.has(this)) {
        this.#conclude(transaction, false);
      }
      // A local transaction that is unknown was rolled back when its connection broke.
      const isMoot = kind === "rollback" && !isXa(info) && refusal?.reason === "unknown-transaction";
      this.#answer(info, isMoot ? undefined : refusal);
    });
    this.#scope.submit({ kind, ref, transactionId: transaction.id });
  }

  #rollBackInstead(info: Wire<"transactionInfo">, transaction: Transaction): void {
    const ref = this.#scope.expect((refusal) => {
      if (refusal === undefined || transaction.members.has(this)) this.#conclude(transaction, false);
      const message = `The transaction was rolled back. ${transaction.fault}`;
      this.#answer(info, refusal ?? { reason: "rolled-back", message });
    });
    this.#scope.submit({ kind: "rollback", ref, transactionId: transaction.id });
  }

  #recover(info: Wire<"transactionInfo">): void {
    const ref = this.#scope.expect((refusal, result) => {
      if (refusal !== undefined) this.#scope.answer(info, refusal, xaException);
      else this.#scope.write({ kind: "dataArrayResponse", correlationId: info.commandId, data: xidsIn(result) });
    });
    this.#scope.submit({ kind: "recover", ref });
  }

  #answer(info: Wire<"transactionInfo">, refusal: Refusal | undefined): void {
    this.#scope.answer(info, refusal, isXa(info) ? xaException : jmsException);
  }

  #conclude(transaction: Transaction, committed: boolean): void {
    transaction.conclude(committed);
    for (const member of transaction.members) member.#leave(transaction);
  }

  #leave(transaction: Transaction): void {
    this.#joined.delete(transaction.id);
    transaction.members.delete(this);
    if (transaction.members.size === 0) this.#global.delete(transaction.id);
  }
}

function isXa(info: Wire<"transactionInfo">): boolean {
  return info.transactionId?.kind === "xaTransactionId";
}

export function transactionIdOf(id: WireTransactionId): string {
  if (id.kind === "localTransactionId") return `local:${id.value}`;
  const parts = [id.globalId, id.branchQualifier];
  if (parts.some((part) => part !== null && part.length > MAX_XID_PART_BYTES)) {
    throw new RefusalError("limit-exceeded", XID_TOO_LONG);
  }
  return `xa:${id.formatId}:${parts.map((part) => part?.toString("hex") ?? "").join(":")}`;
}

/** As many as one answer can hold. The manager finds the rest at its next scan. */
function xidsIn(result: Result | undefined): Wire<"xaTransactionId">[] {
  const ids = result?.kind === "prepared-transactions" ? result.transactionIds : [];
  return ids
    .map((id) => XA_ID.exec(id))
    .filter((parts) => parts !== null)
    .slice(0, MAX_SIGNED_SHORT)
    .map(([, formatId, globalId, branchQualifier]) => ({
      kind: "xaTransactionId",
      formatId: Number(formatId),
      globalId: Buffer.from(globalId, "hex"),
      branchQualifier: Buffer.from(branchQualifier, "hex"),
    }));
}
