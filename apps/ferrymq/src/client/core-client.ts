import {
  type ConsumerId,
  type Deliver,
  type Event,
  type Gateway,
  GatewayClient,
  type Log,
  type Refusal,
  type RefusalError,
  toRefusalError,
} from "@ferrymq/commands";

export interface DeliveryListener {
  onDelivery(delivery: Deliver): void;
  /** No more deliveries follow; with an error, if that is not the ordinary end of things. */
  onEnd(error: RefusalError | undefined): void;
}

const IN_PROCESS_PEER = { address: "in-process", port: 0 };

/** The in-process adapter's connection to the core, which routes deliveries to their consumers. */
export class CoreClient extends GatewayClient {
  readonly log: Log;
  readonly #listeners = new Map<ConsumerId, DeliveryListener>();
  readonly #events: Event[] = [];

  constructor(gateway: Gateway, log: Log) {
    super(gateway, "in-process", IN_PROCESS_PEER);
    this.log = log;
  }

  get id(): string {
    return this.connection.id;
  }

  addListener(consumerId: ConsumerId, listener: DeliveryListener): void {
    this.#listeners.set(consumerId, listener);
  }

  removeListener(consumerId: ConsumerId): void {
    this.#listeners.delete(consumerId);
  }

  close(): void {
    this.connection.close();
    this.#dispatchAll();
    this.end({ reason: "unavailable", message: "The client is closed" });
  }

  /** Events wait for the next turn of the event loop, or a program that sends in a loop would starve every socket. */
  protected onEvent(event: Event): void {
    if (this.#events.push(event) === 1) setImmediate(() => this.#dispatchAll());
  }

  protected onConsumerEvent(event: Event): void {
    const listener = "consumerId" in event ? this.#listeners.get(event.consumerId) : undefined;
    if (event.kind === "deliver") listener?.onDelivery(event);
    else if (event.kind === "endOfBrowse") listener?.onEnd(undefined);
    else if (event.kind === "consumerClosed") listener?.onEnd(toRefusalError(event.refusal));
  }

  protected onEnd(refusal: Refusal): void {
    // A broker that stops is the ordinary end of a consumer's loop, which should not have to catch it.
    const failure = refusal.reason === "unavailable" ? undefined : toRefusalError(refusal);
    for (const listener of this.#listeners.values()) listener.onEnd(failure);
    this.#listeners.clear();
  }

  #dispatchAll(): void {
    for (const event of this.#events.splice(0)) this.dispatch(event);
  }
}
