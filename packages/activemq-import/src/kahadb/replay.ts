import { FormatError, type Problems } from "../problems.ts";
import { type Command, decodeCommand, nameOf } from "./commands.ts";
import { compareLocations, type Journal, type Location } from "./journal.ts";
import type { MessageIndex } from "./message-index.ts";
import { ReplayedDestination } from "./replayed-destination.ts";

/** A send or an acknowledgement in a transaction. */
export interface Operation {
  readonly kind: "add" | "remove";
  readonly destination: string;
  readonly messageId: string;
  readonly subscriptionKey?: string;
  readonly location: Location;
}

const END_OF_JOURNAL: Location = { file: Infinity, offset: 0 };

/** Brings the index up to date from the journal, as ActiveMQ does when it starts, but only in memory. */
export class Replay {
  /** By key. */
  readonly destinations = new Map<string, ReplayedDestination>();
  readonly prepared = new Map<string, Operation[]>();
  /** Those that are still here at the end were never committed. */
  readonly #open = new Map<string, Operation[]>();
  /** The file whose copied acknowledgements are being passed over. */
  #voidFile: number | undefined;

  /** Without an index, the whole journal is replayed. */
  constructor(journal: Journal, index: MessageIndex | undefined, problems: Problems) {
    for (const [key, indexed] of index?.destinations ?? []) {
      this.destinations.set(key, new ReplayedDestination(isTopic(key), indexed));
    }
    const applied = index?.oldestOpenTransaction === undefined ? index?.lastApplied : undefined;
    for (const { location, data } of journal.records(index?.oldestOpenTransaction ?? applied)) {
      if (applied !== undefined && compareLocations(location, applied) === 0) continue;
      try {
        const command = decodeCommand(data);
        if (!this.#isVoid(command, location, journal)) this.#apply(command, location);
      } catch (error) {
        if (!(error instanceof FormatError)) throw error;
        problems.report(journal.describe(location), error.message);
      }
    }
  }

  /** For a prepared transaction whose outcome is recorded elsewhere. */
  finish(transactionId: string, outcome: "commit" | "rollback"): void {
    this.#apply({ kind: outcome, transactionId }, END_OF_JOURNAL);
  }

  /** Copies count only once their source has gone. After a restart, new records follow them in the same file. */
  #isVoid(command: Command, { file }: Location, journal: Journal): boolean {
    if (command.kind === "rewrittenFile") {
      this.#voidFile = command.isVoidWhileSourceExists && journal.hasFile(command.source) ? file : undefined;
    } else if (command.kind !== "remove" && command.kind !== "commit") {
      this.#voidFile = undefined;
    }
    return file === this.#voidFile;
  }

  #apply(command: Command, location: Location): void {
    switch (command.kind) {
      case "add":
      case "remove": {
        const { kind, destination, messageId, transactionId } = command;
        const subscriptionKey = command.kind === "remove" ? command.subscriptionKey : undefined;
        const operation = { kind, destination, messageId, subscriptionKey, location } as Operation;
        if (transactionId === undefined) this.#perform(operation, location);
        else if (this.#open.get(transactionId)?.push(operation) === undefined)
          this.#open.set(transactionId, [operation]);
        break;
      }
      case "update":
        this.#destination(command.destination).update(command.messageId, location);
        break;
      case "prepare": {
        const operations = this.#take(command.transactionId);
        if (operations.length > 0) this.prepared.set(command.transactionId, operations);
        break;
      }
      case "commit":
        for (const operation of this.#take(command.transactionId)) this.#perform(operation, location);
        break;
      case "rollback":
        this.#take(command.transactionId);
        break;
      case "removeDestination":
        this.destinations.delete(command.destination);
        break;
      case "subscription":
        this.#destination(command.destination).changeSubscription(command, location);
        break;
    }
  }

  #perform({ kind, destination, messageId, subscriptionKey, location }: Operation, now: Location): void {
    if (kind === "add") this.#destination(destination).add(messageId, location, now);
    else this.destinations.get(destination)?.acknowledge(messageId, subscriptionKey);
  }

  #take(transactionId: string): Operation[] {
    const holder = this.#open.has(transactionId) ? this.#open : this.prepared;
    const operations = holder.get(transactionId) ?? [];
    holder.delete(transactionId);
    return operations;
  }

  #destination(key: string): ReplayedDestination {
    const destination = this.destinations.get(key) ?? new ReplayedDestination(isTopic(key));
    this.destinations.set(key, destination);
    return destination;
  }
}

function isTopic(key: string): boolean {
  return nameOf(key)?.kind === "topic";
}
