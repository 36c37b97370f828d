import { type Connection, type ConsumerId, type Deliver, type DeliveryId, Fifo, NO_REF } from "@ferrymq/commands";
import { MessageIds } from "./message-ids.ts";
import { MessageWriter, type MessageWriterOptions } from "./message-writer.ts";
import type { AckMode } from "./subscribe.ts";

export interface SubscriptionOptions extends MessageWriterOptions {
  readonly connection: Connection;
  readonly consumerId: ConsumerId;
  readonly ackMode: AckMode;
  /** As the client wrote it. */
  readonly destination: string;
  /** The same for every spelling of it. */
  readonly destinationKeys: string;
}

/** One SUBSCRIBE: writes its deliveries, and under `ack:auto` settles them. */
export class Subscription {
  readonly options: SubscriptionOptions;
  /** Only where ACK names a `message-id`. */
  readonly messageIds: MessageIds | undefined;
  readonly #writer: MessageWriter;
  readonly #unflushed = new Fifo<DeliveryId>();
  #isOpen = true;

  constructor(options: SubscriptionOptions) {
    this.options = options;
    this.messageIds = options.ackMode !== "auto" && options.version !== "1.2" ? new MessageIds() : undefined;
    this.#writer = new MessageWriter(options);
  }

  deliver(delivery: Deliver): void {
    try {
      this.#writer.write(delivery);
    } catch (error) {
      if (!delivery.presettled) this.#giveUp(delivery.deliveryId, `It cannot be read for a STOMP client: ${error}`);
      return;
    }
    if (delivery.presettled) return;
    if (this.options.ackMode === "auto") {
      this.#unflushed.push(delivery.deliveryId);
      this.options.pipe.afterFlush(this.#acceptOldestUnflushed);
    } else {
      this.messageIds?.add(delivery.deliveryId, delivery.message.id);
    }
  }

  endBrowse(): void {
    this.#writer.writeEndOfBrowse(this.options.destination);
  }

  /** What the kernel has not yet taken goes back: the client has stopped listening for it. */
  close(): void {
    this.#isOpen = false;
  }

  readonly #acceptOldestUnflushed = (): void => {
    const deliveryId = this.#unflushed.shift();
    if (deliveryId === undefined || !this.#isOpen) return;
    const { connection, consumerId } = this.options;
    connection.submit({ kind: "settle", ref: NO_REF, consumerId, deliveryId, outcome: "accept" });
  };

  #giveUp(deliveryId: DeliveryId, cause: string): void {
    const { connection, consumerId } = this.options;
    connection.submit({ kind: "settle", ref: NO_REF, consumerId, deliveryId, outcome: "dead-letter", cause });
  }
}
