import type { Destination } from "@ferrymq/commands";
import type { EntryBacklog } from "../backlog/entry.ts";
import type { ClientConnection } from "../clients/connection.ts";
import type { Job } from "../kernel/jobs.ts";
import { type Cause, count, duration, nameOfClient, STUCK_AFTER_MS } from "./findings.ts";

/** A transaction that is neither committed nor rolled back. */
export interface Unfinished {
  readonly id: string;
  /** In monotonic time. */
  readonly begunAt: number;
  /** A prepared one has none. */
  readonly connection: ClientConnection | undefined;
  readonly sends: readonly { readonly destinations: readonly Destination[] }[];
  readonly settlements: readonly { readonly entry: { readonly backlog: EntryBacklog } }[];
}

/** Some messages, and the oldest of the transactions that have them. */
export interface TransactionHold {
  count: number;
  oldest: Unfinished;
}

export type TransactionHolds = ReadonlyMap<EntryBacklog, TransactionHold>;

/** What transactions have taken from each backlog. */
export function* findSettled(transactions: Iterable<Unfinished>): Job<TransactionHolds> {
  const holds = new Map<EntryBacklog, TransactionHold>();
  for (const transaction of transactions) {
    for (const { entry } of transaction.settlements) {
      holds.set(entry.backlog, addTo(holds.get(entry.backlog), transaction));
      yield;
    }
    yield;
  }
  return holds;
}

export function* findSent(transactions: Iterable<Unfinished>, pattern: Destination): Job<TransactionHold | undefined> {
  let hold: TransactionHold | undefined;
  for (const transaction of transactions) {
    for (const { destinations } of transaction.sends) {
      if (destinations.some((destination) => pattern.covers(destination))) hold = addTo(hold, transaction);
      yield;
    }
    yield;
  }
  return hold;
}

/** `what` follows the count of messages, as in "sent to queue://orders". */
export function explainHold({ count: held, oldest }: TransactionHold, what: string, now: number): Cause {
  const { begunAt, connection, id } = oldest;
  const whose = (): string =>
    connection === undefined
      ? `The oldest, ${id}, is prepared, and waits for its transaction manager`
      : `The oldest was begun ${duration(now - begunAt)} ago by ${nameOfClient(connection)}`;
  return {
    code: "held-by-transaction-or-retry",
    severity: now - begunAt >= STUCK_AFTER_MS ? "warning" : "ok",
    connectionId: connection?.id,
    describe: () => `Transactions that are not committed hold ${count(held, "message")} ${what}. ${whose()}.`,
  };
}

function addTo(hold: TransactionHold | undefined, transaction: Unfinished): TransactionHold {
  if (hold === undefined) return { count: 1, oldest: transaction };
  hold.count++;
  if (transaction.begunAt < hold.oldest.begunAt) hold.oldest = transaction;
  return hold;
}
