import {
  type Command,
  type Connection,
  type ConsumerId,
  type Deliver,
  Destination,
  type DestinationKind,
  type Ending,
  type Event,
  type Gateway,
  type Peer,
  type Ref,
  type Refusal,
  ReplyTable,
  type Result,
  unreachable,
} from "@ferrymq/commands";

/** Waits for the outcome of one command. */
export interface Request {
  confirmed(result: Result | undefined): void;
  refused(refusal: Refusal): void;
}

export interface Consumer {
  onDeliver(delivery: Deliver): void;
  onDrained(): void;
  onEndOfBrowse(): void;
  onClosedByBroker(refusal: Refusal): void;
}

export interface ConnectionEvents {
  onThrottle(paused: boolean): void;
  onClosedByBroker(refusal: Refusal): void;
}

/** One connection's end of the core: it numbers commands and consumers, and takes each event to whom it is for. */
export class CoreClient {
  readonly #connection: Connection;
  readonly #owner: ConnectionEvents;
  readonly #requests = new ReplyTable<Request>();
  readonly consumers = new Map<ConsumerId, Consumer>();
  #lastId = 0;
  #onSettled: (() => void) | undefined;

  constructor(gateway: Gateway, peer: Peer, owner: ConnectionEvents) {
    this.#owner = owner;
    this.#connection = gateway.open({ protocol: "amqp", peer, onEvent: (event) => this.#onEvent(event) });
  }

  /** For a consumer, a producer or a transaction. */
  nextId(): number {
    return ++this.#lastId;
  }

  nameTemporary(kind: DestinationKind): Destination {
    return Destination.named(kind, `${this.#connection.id}:${this.nextId()}`);
  }

  /** The ref for a command whose outcome goes to this request. */
  expect(request: Request): Ref {
    return this.#requests.add(request);
  }

  /** The ref for a command whose outcome goes to this callback. */
  refFor(onOutcome: (refusal?: Refusal) => void): Ref {
    return this.expect({ confirmed: () => onOutcome(), refused: onOutcome });
  }

  submit(command: Command): void {
    this.#connection.submit(command);
  }

  /** Calls back once no command waits for its outcome, counting those that earlier outcomes lead to. */
  afterRequests(action: () => void): void {
    if (this.#requests.size === 0) action();
    else this.#onSettled = action;
  }

  close(ending?: Ending): void {
    this.#connection.close(ending);
  }

  #onEvent(event: Event): void {
    switch (event.kind) {
      case "deliver":
        this.consumers.get(event.consumerId)?.onDeliver(event);
        break;
      case "confirmed":
        this.#requests.take(event.ref)?.confirmed(event.result);
        this.#checkSettled();
        break;
      case "refused":
        this.#requests.take(event.ref)?.refused(event.refusal);
        this.#checkSettled();
        break;
      case "drained":
        this.consumers.get(event.consumerId)?.onDrained();
        break;
      case "endOfBrowse":
        this.consumers.get(event.consumerId)?.onEndOfBrowse();
        break;
      case "consumerClosed":
        this.consumers.get(event.consumerId)?.onClosedByBroker(event.refusal);
        break;
      case "throttle":
        this.#owner.onThrottle(event.paused);
        break;
      case "closed":
        this.#owner.onClosedByBroker(event.refusal);
        break;
      default:
        unreachable(event);
    }
  }

  #checkSettled(): void {
    const action = this.#onSettled;
    if (action === undefined || this.#requests.size > 0) return;
    this.#onSettled = undefined;
    action();
  }
}
