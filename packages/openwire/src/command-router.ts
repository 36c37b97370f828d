import { type Event, RefusalError } from "@ferrymq/commands";
import { Consumers } from "./consumers.ts";
import { destinationsOf, required } from "./names.ts";
import { Producers } from "./producers.ts";
import type { Scope } from "./scope.ts";
import type { RemovalTarget } from "./session-table.ts";
import { type Transaction, Transactions } from "./transactions.ts";
import { WireError } from "./wire/bytes.ts";
import { DestinationOperation, type Structure, type Wire } from "./wire/structures.ts";

type ConsumerEvent = Extract<Event, { readonly consumerId: number }>;

/** Takes each command between a login and its logout to the producers, consumers or transactions. */
export class CommandRouter {
  readonly #scope: Scope;
  readonly #transactions: Transactions;
  readonly #producers: Producers;
  readonly #consumers: Consumers;

  constructor(scope: Scope, globalTransactions: Map<string, Transaction>) {
    this.#scope = scope;
    this.#transactions = new Transactions(scope, globalTransactions);
    this.#producers = new Producers(scope, this.#transactions);
    this.#consumers = new Consumers(scope, this.#transactions);
  }

  /** Throws a `WireError` if the client has broken the protocol. */
  handle(command: Structure): void {
    try {
      this.#route(command);
    } catch (error) {
      if (!(error instanceof RefusalError && "responseRequired" in command)) throw error;
      this.#scope.answer(command, error);
    }
  }

  onConsumerEvent(event: ConsumerEvent): void {
    if (event.kind === "deliver") this.#consumers.get(event.consumerId)?.dispatch(event);
    else if (event.kind === "consumerClosed") this.#consumers.onClosedByBroker(event.consumerId, event.refusal);
    else this.#consumers.get(event.consumerId)?.dispatchNothing();
  }

  /** Closes the producers and consumers of a session, or of the whole connection. */
  closeMembers(target: RemovalTarget, lastDelivered: number): void {
    this.#consumers.close(target, lastDelivered);
    this.#producers.close(target);
  }

  end(): void {
    this.#transactions.onConnectionEnd();
  }

  #route(command: Structure): void {
    switch (command.kind) {
      case "textMessage":
      case "bytesMessage":
      case "mapMessage":
      case "streamMessage":
      case "objectMessage":
      case "blobMessage":
      case "message":
        this.#producers.send(command);
        break;
      case "messageAck":
        this.#consumers.acknowledge(command);
        break;
      case "messagePull":
        this.#consumers.pull(command);
        break;
      case "transactionInfo":
        this.#transactions.handle(command);
        break;
      case "producerInfo":
        this.#producers.open(command);
        break;
      case "consumerInfo":
        this.#consumers.open(command);
        break;
      case "consumerControl":
        this.#consumers.control(command);
        break;
      case "removeInfo":
        this.#remove(command);
        break;
      case "destinationInfo":
        this.#changeDestination(command);
        break;
      case "removeSubscriptionInfo":
        this.#unsubscribe(command);
        break;
      // A session has no state here beyond its members, and the others ask for nothing that a broker must do.
      case "sessionInfo":
      case "flushCommand":
      case "controlCommand":
      case "connectionError":
        this.#scope.answer(command);
        break;
      default:
        throw new WireError(`A client may not send a ${command.kind} now`);
    }
  }

  #remove(info: Wire<"removeInfo">): void {
    const id = required(info.objectId, "object id");
    if (id.kind === "consumerId") this.#consumers.close(id, info.lastDeliveredSequence);
    else if (id.kind === "producerId") this.#producers.close(id);
    else if (id.kind === "sessionId") this.closeMembers(id.value, info.lastDeliveredSequence);
    this.#scope.answer(info);
  }

  #changeDestination(info: Wire<"destinationInfo">): void {
    const [destination, ...others] = destinationsOf(info.destination);
    if (others.length > 0) {
      throw new RefusalError("invalid-destination", "Create or delete one destination at a time");
    }
    const kind = info.operation === DestinationOperation.add ? "createDestination" : "deleteDestination";
    this.#scope.submit({ kind, ref: this.#scope.answering(info), destination });
  }

  /** The command names a client id, but a connection may delete only its own subscriptions. */
  #unsubscribe(info: Wire<"removeSubscriptionInfo">): void {
    const subscription = { name: info.subscriptionName ?? "" };
    this.#scope.submit({ kind: "deleteSubscription", ref: this.#scope.answering(info), subscription });
  }
}
