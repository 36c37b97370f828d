import { Destination, type Principal } from "@ferrymq/commands";
import type { BacklogId } from "@ferrymq/store/contract";
import { claimEntries } from "../backlog/claim.ts";
import type { Broker } from "../broker.ts";
import { storedPrincipal } from "../clients/access.ts";
import type { FinalOutcome } from "../clients/settlement.ts";
import { type Recovered, recordKey, SystemBacklog } from "../storage/layout.ts";
import { type PendingSend, Transaction, type TransactionBudget } from "./transaction.ts";

interface TransactionRecord {
  readonly owner: Principal;
  readonly sends: readonly { readonly sequence: number; readonly destinations: readonly string[] }[];
  readonly settlements: readonly {
    readonly lane: BacklogId;
    readonly sequence: number;
    readonly outcome: FinalOutcome;
    readonly cause?: string;
  }[];
}

/** Writes down what a prepared transaction has promised: its persistent sends, and which stored entries it settles. */
export function storePrepared({ sequencer, store }: Broker, transaction: Transaction): void {
  const sends = persistentSends(transaction);
  for (const { message } of sends) store.place(sequencer.stamp(message), SystemBacklog.prepared, 0);
  const record: TransactionRecord = {
    owner: storedPrincipal(transaction.owner),
    sends: sends.map(({ message, destinations }) => ({
      sequence: message.sequence,
      destinations: destinations.map(String),
    })),
    settlements: transaction.settlements
      .filter(({ entry }) => entry.stored)
      .map(({ entry, outcome, cause }) => ({ lane: entry.lane.id, sequence: entry.message.sequence, outcome, cause })),
  };
  store.setRecord(recordKey("transaction", transaction.id), JSON.stringify(record));
}

export function erasePrepared({ store }: Broker, transaction: Transaction): void {
  for (const { message } of persistentSends(transaction)) {
    store.write({ kind: "remove", backlog: SystemBacklog.prepared, sequence: message.sequence });
  }
  store.setRecord(recordKey("transaction", transaction.id), undefined);
}

/** Call once backlogs are restored, and before any consumer can take what these transactions have settled. */
export async function loadPrepared(
  broker: Broker,
  recovered: Recovered,
  budget: TransactionBudget,
): Promise<Transaction[]> {
  const messages = await recovered.messages(SystemBacklog.prepared);
  const transactions: Transaction[] = [];
  for (const [id, json] of recovered.records("transaction")) {
    const record: TransactionRecord = JSON.parse(json);
    const transaction = new Transaction(id, true, record.owner, budget);
    for (const { sequence, destinations } of record.sends) {
      const message = messages.get(sequence);
      if (message) {
        transaction.sends.push({
          message,
          destinations: destinations.map((key) => Destination.parse(key)),
          sender: undefined,
        });
      }
    }
    const find = await claimEntries(broker, record.settlements);
    for (const { lane, sequence, outcome, cause } of record.settlements) {
      const entry = find({ lane, sequence });
      if (entry !== undefined) transaction.settlements.push({ entry, outcome, cause });
    }
    transactions.push(transaction);
  }
  return transactions;
}

function persistentSends({ sends }: Transaction): PendingSend[] {
  return sends.filter(({ message }) => message.persistent);
}
