import type { Destination, Message } from "@ferrymq/commands";
import { Backlog, type BacklogOwner, type BacklogRecord } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import type { Broker } from "../broker.ts";
import type { ClientConnection } from "../clients/connection.ts";
import type { DropReason } from "../counters.ts";
import type { DestinationPolicy } from "../settings.ts";
import { recordKey } from "../storage/layout.ts";
import type { Route } from "./router.ts";

export interface QueueRecord extends BacklogRecord {
  readonly destination: string;
}

export class Queue implements BacklogOwner {
  readonly kind = "queue";
  readonly destination: Destination;
  readonly backlog: Backlog;
  /** Of a temporary queue. */
  readonly owner: ClientConnection | undefined;
  policy: DestinationPolicy;
  route: Route | undefined;
  /** The last sender's own object for this destination, which is quicker to compare than its key. */
  #alias: Destination | undefined;

  constructor(broker: Broker, destination: Destination, number: number, owner: ClientConnection | undefined) {
    this.destination = destination;
    this.owner = owner;
    this.policy = broker.policies.for(destination);
    this.backlog = new Backlog(broker, this, number, !destination.isTemporary);
  }

  get label(): string {
    return this.destination.key;
  }

  /** A message that is in several queues is stored once, under the name that it was sent to. */
  localize(message: Message): Message {
    if (message.destination === this.#alias) return message;
    if (message.destination.key !== this.destination.key) return redirect(message, this.destination);
    this.#alias = message.destination;
    return message;
  }

  screen({ message }: Entry): DropReason | undefined {
    return message.expiration !== 0 && message.hasExpired(this.backlog.broker.clock.now()) ? "expired" : undefined;
  }

  onLeftWaiting(): void {}

  save(): void {
    if (!this.backlog.durable) return;
    const record: QueueRecord = { destination: this.destination.key, ...this.backlog.record };
    const value = this.backlog.destroyed ? undefined : JSON.stringify(record);
    this.backlog.broker.store.setRecord(recordKey("queue", this.backlog.number), value);
  }
}

/** A copy for another destination, which says where the message was sent. */
export function redirect(message: Message, destination: Destination): Message {
  const originalDestinations = message.details.originalDestinations ?? [message.destination];
  return message.with({ destination, details: { ...message.details, originalDestinations } });
}
