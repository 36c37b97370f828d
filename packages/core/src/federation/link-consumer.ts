import { type LinkConsumerRequest, type Message, NO_REF } from "@ferrymq/commands";
import type { Entry } from "../backlog/entry.ts";
import { Consumer } from "../clients/consumer.ts";
import type { LinkCourier } from "./link-courier.ts";

/** Takes turns with a backlog's other consumers, on behalf of those on other brokers. */
export class LinkConsumer extends Consumer {
  override readonly isLink = true;
  readonly request: LinkConsumerRequest;
  /** The peer has no room in this channel. */
  isPaused: boolean;
  readonly #courier: LinkCourier;

  constructor(courier: LinkCourier, consumerId: number, request: LinkConsumerRequest) {
    super(
      courier.connection,
      { kind: "subscribe", ref: NO_REF, consumerId, creditMode: "window", priority: request.priority },
      [],
    );
    this.#courier = courier;
    this.request = request;
    this.isPaused = request.paused;
    this.credit = request.prefetch;
  }

  override get isChoosy(): boolean {
    return true;
  }

  override wants(message: Message, failures: number): boolean {
    return this.request.wants(message, failures);
  }

  override canTake(): boolean {
    return this.inWindow < this.credit && !this.isPaused && this.#courier.hasRoom;
  }

  override deliver(entry: Entry): void {
    const { delivered } = this.connection.broker.hooks;
    if (delivered.isWatched) delivered.emit(entry.message, this);
    this.inWindow++;
    this.#courier.load(entry, this);
  }
}
