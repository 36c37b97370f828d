import { type DeliveryId, Fifo } from "@ferrymq/commands";
import type { Wire } from "./wire/structures.ts";

type MessageId = Wire<"messageId">;

export interface Held {
  /** Its `brokerSequence` is the delivery's id. */
  readonly messageId: MessageId;
  /** Acknowledged in a transaction that has not ended. */
  inTransaction: boolean;
}

/** What an acknowledgement covers. */
export interface Coverage {
  readonly deliveries: readonly Held[];
  /** False if the client has, or counts, other messages than we sent it: something that only a failover causes. */
  readonly exact: boolean;
}

/** One consumer's unsettled deliveries, oldest first. OpenWire acknowledges them by message id, in ranges. */
export class HeldDeliveries {
  readonly #held = new Fifo<Held>();

  add(messageId: MessageId): void {
    this.#held.push({ messageId, inTransaction: false });
  }

  remove(held: Held): void {
    const index = this.#indexOfDelivery(held.messageId.brokerSequence);
    if (index >= 0) this.#held.removeAt(index);
  }

  one(id: MessageId | null): Coverage {
    const index = this.#indexOf(id);
    return { deliveries: index < 0 ? [] : this.#slice(index, index), exact: index >= 0 };
  }

  /** That delivery, and those just before it, up to `count` in all. */
  endingWith(lastId: MessageId | null, count: number): Coverage {
    const last = this.#indexOf(lastId);
    const first = Math.max(0, last - Math.max(1, count) + 1);
    return { deliveries: this.#slice(first, last), exact: last >= 0 };
  }

  /** With no first id, the range starts at the oldest. With one, it never covers more than `count` deliveries. */
  range(firstId: MessageId | null, lastId: MessageId | null, count: number): Coverage {
    const last = this.#indexOf(lastId);
    if (last < 0) return { deliveries: this.one(firstId).deliveries, exact: false };
    if (firstId === null) return { deliveries: this.#slice(0, last), exact: true };

    const first = this.#indexOf(firstId);
    if (first > last) return { deliveries: [...this.#slice(last, last), ...this.#slice(first, first)], exact: false };
    const deliveries = this.#slice(Math.max(0, first), last);
    const unsettled = deliveries.filter((held) => !held.inTransaction);
    if (unsettled.length <= Math.max(1, count)) return { deliveries, exact: first >= 0 };
    return { deliveries: [...this.one(firstId).deliveries, ...this.#slice(last, last)], exact: false };
  }

  #slice(first: number, last: number): Held[] {
    const slice: Held[] = [];
    for (let index = first; index <= last; index++) slice.push(this.#held.at(index) as Held);
    return slice;
  }

  #indexOf(id: MessageId | null): number {
    if (id === null) return -1;
    const likely = this.#indexOfDelivery(id.brokerSequence);
    if (likely >= 0 && isSameMessage(this.#held.at(likely), id)) return likely;
    // After a failover, the client may still use the number that an earlier connection gave the message.
    for (let index = 0; index < this.#held.length; index++) {
      if (isSameMessage(this.#held.at(index), id)) return index;
    }
    return -1;
  }

  #indexOfDelivery(deliveryId: DeliveryId): number {
    let low = 0;
    let high = this.#held.length - 1;
    // Nearly always it is the oldest, so look there first.
    for (let middle = 0; low <= high; middle = (low + high) >> 1) {
      const found = (this.#held.at(middle) as Held).messageId.brokerSequence;
      if (found === deliveryId) return middle;
      if (found < deliveryId) low = middle + 1;
      else high = middle - 1;
    }
    return -1;
  }
}

function isSameMessage(held: Held | undefined, id: MessageId): boolean {
  if (held?.messageId.producerSequence !== id.producerSequence) return false;
  const ours = held.messageId.producerId;
  const theirs = id.producerId;
  return (
    ours?.value === theirs?.value &&
    ours?.sessionId === theirs?.sessionId &&
    ours?.connectionId === theirs?.connectionId
  );
}
