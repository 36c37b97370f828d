import { createHash } from "node:crypto";
import type { Connection, ConsumerId, DeliveryId, Outcome } from "@ferrymq/commands";
import type { Dialect } from "./dialect.ts";
import type { Frame } from "./frame.ts";
import { Header } from "./headers.ts";
import type { HeldMessage, MessageIds } from "./message-ids.ts";
import type { Receipts } from "./receipts.ts";
import type { Subscription } from "./subscription.ts";
import { DASH, isTrue, ProtocolError, quoted, readDigits, type Version } from "./syntax.ts";

export interface AcknowledgementsOptions {
  readonly connection: Connection;
  readonly version: Version;
  readonly dialect: Dialect;
  readonly receipts: Receipts;
  /** The open subscriptions. */
  readonly byConsumerId: ReadonlyMap<ConsumerId, Subscription>;
  readonly byId: ReadonlyMap<string, ReadonlySet<Subscription>>;
}

const NACK_CAUSE = "A STOMP consumer sent NACK";

/**
 * One connection's ACK and NACK frames.
 *
 * Scripts send them under `ack:auto`, twice, or across their own UNSUBSCRIBE, and ActiveMQ lets those go on. Such a frame
 * is ignored, unless a receipt or a commit would then vouch for a settlement that never took place.
 */
export class Acknowledgements {
  readonly #options: AcknowledgementsOptions;
  /** Starts each `ack` header, so that one left over from another connection can settle nothing here. */
  readonly #ackTag: string;
  /** By transaction, the message ids that were acknowledged in it. */
  #acknowledgedIn: Map<string, Map<MessageIds, HeldMessage[]>> | undefined;
  /** A message id that no subscription awaits may still have been delivered on this connection. */
  #hasForgottenIds = false;

  constructor(options: AcknowledgementsOptions) {
    this.#options = options;
    this.#ackTag = `${createHash("sha256").update(options.connection.id).digest("hex").slice(0, 12)}-`;
  }

  /** With a delivery's id after it, this makes the `ack` header of STOMP 1.2. */
  ackPrefixOf(consumerId: ConsumerId): string {
    return `${this.#ackTag}${consumerId}-`;
  }

  onSubscribed({ options }: Subscription): void {
    if (options.ackMode === "auto") this.#hasForgottenIds = true;
  }

  onUnsubscribed({ messageIds }: Subscription): void {
    if (messageIds !== undefined) this.#hasForgottenIds = true;
  }

  handle(frame: Frame): void {
    if (this.#options.version === "1.2") this.#byAckId(frame);
    else this.#byMessageId(frame);
  }

  endTransaction(transactionId: string, aborted: boolean): void {
    if (aborted) {
      for (const [messageIds, held] of this.#acknowledgedIn?.get(transactionId) ?? []) messageIds.restore(held);
    }
    this.#acknowledgedIn?.delete(transactionId);
  }

  #byAckId(frame: Frame): void {
    if (!frame.valueStartsWith(Header.id, this.#ackTag)) {
      // Under `ack:auto` there is no `ack` header to echo, so clients send the message id or nothing.
      const isNeedless =
        this.#hasForgottenIds && [...this.#namedBy(frame)].every(({ options }) => options.ackMode === "auto");
      if (!isNeedless || mustTakeEffect(frame)) throw notAwaited(frame, frame.requiredText(Header.id));
      return;
    }
    const start = frame.valueStart(Header.id) + this.#ackTag.length;
    const end = frame.valueEnd(Header.id);
    let dash = start;
    while (dash < end && frame.bytes[dash] !== DASH) dash++;
    const subscription = this.#options.byConsumerId.get(readDigits(frame.bytes, start, dash));
    const deliveryId = readDigits(frame.bytes, dash + 1, end);
    if (subscription?.options.ackPrefix !== undefined && deliveryId >= 0) this.#settle(frame, subscription, deliveryId);
    else if (deliveryId < 0 || mustTakeEffect(frame)) throw notAwaited(frame, frame.requiredText(Header.id));
  }

  #byMessageId(frame: Frame): void {
    const messageId = frame.requiredText(Header.messageId);
    const candidates = frame.has(Header.subscription) ? this.#namedBy(frame) : this.#options.byConsumerId.values();
    for (const subscription of candidates) {
      const deliveryId = subscription.messageIds?.oldestWith(messageId);
      if (deliveryId !== undefined) {
        this.#settle(frame, subscription, deliveryId);
        return;
      }
    }
    if (!this.#hasForgottenIds || mustTakeEffect(frame)) throw notAwaited(frame, messageId);
  }

  #namedBy(frame: Frame): Iterable<Subscription> {
    const id = frame.text(Header.subscription);
    return (id === undefined ? undefined : this.#options.byId.get(id)) ?? [];
  }

  #settle(frame: Frame, subscription: Subscription, deliveryId: DeliveryId): void {
    const { connection, receipts, dialect } = this.#options;
    const { consumerId, ackMode } = subscription.options;
    const isAck = frame.command === "ACK";
    const cumulative = ackMode === "client" && (isAck || dialect.cumulativeNack);
    const transactionId = frame.text(Header.transaction);
    let outcome: Outcome = "accept";
    if (!isAck) outcome = isTrue(frame.text(Header.requeue)) ? "retry" : "reject";

    const { messageIds } = subscription;
    if (messageIds !== undefined) {
      const removed = messageIds.remove(deliveryId, cumulative);
      this.#hasForgottenIds = true;
      if (transactionId !== undefined) this.#rememberForAbort(transactionId, messageIds, removed);
    }
    connection.submit({
      kind: "settle",
      ref: transactionId === undefined ? receipts.refFor(frame) : receipts.requiredRefFor(frame),
      consumerId,
      deliveryId,
      outcome,
      cumulative,
      transactionId,
      cause: outcome === "reject" ? NACK_CAUSE : undefined,
    });
  }

  #rememberForAbort(transactionId: string, messageIds: MessageIds, removed: readonly HeldMessage[]): void {
    this.#acknowledgedIn ??= new Map();
    const bySubscription = this.#acknowledgedIn.get(transactionId) ?? new Map<MessageIds, HeldMessage[]>();
    const held = bySubscription.get(messageIds) ?? [];
    for (const message of removed) held.push(message);
    bySubscription.set(messageIds, held);
    this.#acknowledgedIn.set(transactionId, bySubscription);
  }
}

function mustTakeEffect(frame: Frame): boolean {
  return frame.has(Header.receipt) || frame.has(Header.transaction);
}

function notAwaited(frame: Frame, id: string): ProtocolError {
  return new ProtocolError(`${frame.command} names ${quoted(id)}, which awaits no acknowledgement on this connection`);
}
