import { ByteQueue } from "@ferrymq/commands";
import type { FieldsByName } from "rhea/lib/types.js";
import { AmqpError, peerError } from "../errors.ts";
import { SENDER_CREDIT } from "../limits.ts";
import { serialAdd, serialDistance } from "../serial.ts";
import type { Transaction } from "../transaction.ts";
import { mandatory } from "../wire/cursor.ts";
import type { Flow, Transfer } from "../wire/performatives.ts";
import { Link } from "./link.ts";

/** Credit is granted in steps of this size, so that a busy sender gets few flow frames. */
const CREDIT_STEP = SENDER_CREDIT / 4;

export interface Arrival {
  readonly id: number;
  readonly messageFormat: number;
  settled: boolean;
  transactionId: string | undefined;
}

interface Unfinished {
  readonly arrival: Arrival;
  readonly bytes: ByteQueue;
  readonly transaction: Transaction | undefined;
}

/** A link on which the peer sends: it grants credit, and puts multi-frame messages together. */
export abstract class ReceivingLink extends Link {
  #deliveryCount = this.attach.initialDeliveryCount;
  #credit = 0;
  /** Deliveries that have begun, and have no outcome yet. Their credit returns only with the outcome. */
  #undecided = 0;
  #unfinished: Unfinished | undefined;
  #onAllDecided: (() => void) | undefined;

  /** Takes a whole message. Either throws, or calls `decided` once, now or later. */
  protected abstract onMessage(arrival: Arrival, bytes: Buffer, now: number): void;
  /** Tells the sender that its message was not taken, and calls `decided`. */
  abstract reject(arrival: Arrival, error: AmqpError): void;

  /**
   * go-amqp gives up unless the settle mode that it asked for is echoed. Even under "second", an outcome is sent
   * settled: it is final, links are never resumed, and Proton and rhea would wait for ever on an unsettled one.
   */
  protected answerFields(): FieldsByName {
    return { rcv_settle_mode: this.attach.receiverSettleMode, max_message_size: this.scope.limits.messageBytes };
  }

  protected onAttached(): void {
    this.#grantCredit();
  }

  /** The answer to a detach comes after the outcomes of all that was sent before it. */
  protected stop(_closed: boolean, done: () => void): void {
    if (this.#unfinished !== undefined) {
      const { transaction } = this.#unfinished;
      transaction?.markRollbackOnly(
        new AmqpError("amqp:illegal-state", "A link ended in the middle of one of its messages"),
      );
      this.#dropUnfinished();
      this.#undecided--;
    }
    if (this.#undecided === 0) done();
    else this.#onAllDecided = done;
  }

  onFlow(flow: Flow): void {
    if (!this.isAttached) return;
    // AMQP 1.0 §2.6.7: the sender owns the delivery count, and may use up credit by advancing it.
    const skipped = Math.max(0, serialDistance(this.#deliveryCount, flow.deliveryCount ?? this.#deliveryCount));
    this.#deliveryCount = serialAdd(this.#deliveryCount, skipped);
    this.#credit = Math.max(0, this.#credit - skipped);
    if (flow.echo || skipped > 0) this.#grantCredit();
  }

  override onTransfer(transfer: Transfer, now: number): void {
    if (this.#unfinished === undefined && this.#credit === 0) {
      this.fail(new AmqpError("amqp:link:transfer-limit-exceeded", "A message came without credit"));
    }
    if (!this.isAttached) {
      const transaction = this.scope.transactions.get(transfer.transactionId ?? "");
      transaction?.markRollbackOnly(
        new AmqpError("amqp:illegal-state", "One of its messages came on a link that had ended"),
      );
      return;
    }
    const arrival = this.#unfinished?.arrival ?? this.#begin(transfer);
    if ((transfer.deliveryId ?? arrival.id) !== arrival.id) {
      throw new AmqpError("amqp:illegal-state", "A delivery began before the last one on its link had ended");
    }
    arrival.settled ||= transfer.settled;
    arrival.transactionId ??= transfer.transactionId;
    // §2.7.5: an aborted delivery is discarded, and counts as settled.
    if (transfer.aborted) {
      this.#dropUnfinished();
      this.decided();
      return;
    }
    const bytes = this.#gather(arrival, transfer);
    if (bytes === undefined) return;
    try {
      if (arrival.messageFormat !== 0) throw new AmqpError("amqp:not-implemented", "Only message format 0 is known");
      this.onMessage(arrival, bytes, now);
    } catch (caught) {
      this.reject(arrival, peerError(caught));
    }
  }

  protected decided(): void {
    this.#undecided--;
    if (this.isAttached) {
      if (SENDER_CREDIT - this.#undecided - this.#credit >= CREDIT_STEP) this.#grantCredit();
    } else if (this.#undecided === 0) {
      this.#onAllDecided?.();
    }
  }

  #begin({ deliveryId, messageFormat, settled, transactionId }: Transfer): Arrival {
    const id = mandatory(deliveryId, "delivery-id");
    this.#credit--;
    this.#undecided++;
    this.#deliveryCount = serialAdd(this.#deliveryCount, 1);
    return { id, messageFormat, settled, transactionId };
  }

  /** §2.6.14. Returns the message once its last frame is there. */
  #gather(arrival: Arrival, { payload, more }: Transfer): Buffer | undefined {
    const { scope } = this;
    const { messageBytes, unfinishedBytes } = scope.limits;
    if (this.#unfinished === undefined) {
      if (!more && payload.length <= messageBytes) return payload;
      const transaction = scope.transactions.get(arrival.transactionId ?? "");
      if (transaction !== undefined) transaction.unfinishedSends++;
      this.#unfinished = { arrival, bytes: new ByteQueue(), transaction };
    }
    const { bytes } = this.#unfinished;
    if (bytes.available + payload.length > messageBytes) {
      this.fail(new AmqpError("amqp:link:message-size-exceeded", `A message may have at most ${messageBytes} bytes`));
      return undefined;
    }
    if (scope.unfinishedBytes + payload.length > unfinishedBytes) {
      const description = `A connection's unfinished messages may have at most ${unfinishedBytes} bytes`;
      this.fail(new AmqpError("amqp:resource-limit-exceeded", description));
      return undefined;
    }
    // The first part is copied, like the rest, so that it does not pin the whole chunk that it was read in.
    bytes.feed(bytes.available === 0 ? Buffer.from(payload) : payload);
    scope.unfinishedBytes += payload.length;
    if (more) return undefined;
    this.#dropUnfinished();
    return bytes.bytes;
  }

  #dropUnfinished(): void {
    if (this.#unfinished === undefined) return;
    const { bytes, transaction } = this.#unfinished;
    this.#unfinished = undefined;
    this.scope.unfinishedBytes -= bytes.available;
    if (transaction !== undefined) transaction.unfinishedSends--;
  }

  #grantCredit(): void {
    this.#credit = SENDER_CREDIT - this.#undecided;
    this.host.output.flow({ handle: this.handle, delivery_count: this.#deliveryCount, link_credit: this.#credit });
  }
}
