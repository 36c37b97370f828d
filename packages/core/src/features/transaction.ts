import { type Destination, type Message, type Principal, RefusalError, type Send } from "@ferrymq/commands";
import type { Entry } from "../backlog/entry.ts";
import type { ClientConnection } from "../clients/connection.ts";
import type { Consumer, Delivery } from "../clients/consumer.ts";
import type { FinalOutcome } from "../clients/settlement.ts";
import type { Sender } from "../routing/router.ts";

export interface PendingSend {
  readonly message: Message;
  readonly destinations: readonly Destination[];
  readonly sender: Sender | undefined;
}

export interface PendingSettlement {
  readonly entry: Entry;
  readonly outcome: FinalOutcome;
  readonly cause: string | undefined;
  /** Who held it, unless the broker has restarted since. */
  readonly from?: { readonly consumer: Consumer; readonly delivery: Delivery };
}

const LARGEST_TRANSACTIONS_AT_ONCE = 4;

/** The memory that all transactions share. */
export interface TransactionBudget {
  readonly maxBytesEach: number;
  usedBytes: number;
}

/** The sends and settlements that wait, in memory, for a commit. */
export class Transaction {
  readonly id: string;
  readonly isGlobal: boolean;
  readonly owner: Principal;
  readonly sends: PendingSend[] = [];
  readonly settlements: PendingSettlement[] = [];
  /** Whose end rolls it back. A prepared transaction has none. */
  connection: ClientConnection | undefined;
  /** Why it cannot be committed: something in it was refused. */
  doom: string | undefined;
  readonly #budget: TransactionBudget;
  #bytes = 0;
  #sentIds: Set<string> | undefined;

  constructor(id: string, isGlobal: boolean, owner: Principal, budget: TransactionBudget) {
    this.id = id;
    this.isGlobal = isGlobal;
    this.owner = owner;
    this.#budget = budget;
  }

  get isPrepared(): boolean {
    return this.connection === undefined;
  }

  get isEmpty(): boolean {
    return this.sends.length === 0 && this.settlements.length === 0;
  }

  addSend(sender: Sender, { alsoTo = [], deduplicate }: Send, message: Message): void {
    // A client that reconnects replays its open transaction, and may then repeat the send that it was waiting on.
    if (deduplicate && message.details.producerId !== undefined) {
      this.#sentIds ??= new Set();
      if (this.#sentIds.has(message.id)) return;
      this.#sentIds.add(message.id);
    }
    this.#grow(message.size);
    message.unpin();
    this.sends.push({ message, destinations: [message.destination, ...alsoTo], sender });
  }

  addSettlements(
    consumer: Consumer,
    deliveries: readonly Delivery[],
    outcome: FinalOutcome,
    cause: string | undefined,
  ): void {
    this.#grow(deliveries.reduce((bytes, { message }) => bytes + message.size, 0));
    for (const delivery of deliveries) {
      consumer.release(delivery);
      delivery.message.unpin();
      if (delivery.entry !== undefined) {
        this.settlements.push({ entry: delivery.entry, outcome, cause, from: { consumer, delivery } });
      }
    }
  }

  end(): void {
    this.#budget.usedBytes -= this.#bytes;
  }

  #grow(bytes: number): void {
    const { maxBytesEach, usedBytes } = this.#budget;
    const maxBytesInAll = maxBytesEach * LARGEST_TRANSACTIONS_AT_ONCE;
    if (this.#bytes + bytes > maxBytesEach) {
      this.#refuse(`A transaction may hold at most ${maxBytesEach} bytes of messages`);
    }
    if (usedBytes + bytes > maxBytesInAll) {
      this.#refuse(`All open transactions together may hold at most ${maxBytesInAll} bytes of messages`);
    }
    this.#bytes += bytes;
    this.#budget.usedBytes += bytes;
  }

  #refuse(reason: string): never {
    this.doom ??= reason;
    throw new RefusalError("limit-exceeded", reason);
  }
}
