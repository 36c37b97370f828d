import {
  type ConsumerId,
  type Outcome as CoreOutcome,
  type Deliver,
  Fifo,
  NO_REF,
  type Refusal,
} from "@ferrymq/commands";
import type { Consumer } from "../core-client.ts";
import { AmqpError, errorFor } from "../errors.ts";
import { encodeDelivery } from "../message/outgoing.ts";
import type { DeliveryOwner } from "../sent-deliveries.ts";
import { allowanceLeft, serialAdd } from "../serial.ts";
import type { Outcome } from "../wire/delivery-state.ts";
import { byteLengthOf, type TransferFields } from "../wire/frame-writer.ts";
import type { Flow } from "../wire/performatives.ts";
import type { LinkHost } from "./link.ts";

export interface DeliverySenderOptions {
  readonly handle: number;
  readonly presettled: boolean;
  readonly maxMessageBytes: number;
  readonly defaultOutcome: Outcome;
  /** Closes the link. */
  fail(error: AmqpError): void;
}

/** A delivery whose frames are not all written. */
interface Sending extends TransferFields {
  readonly delivery: Deliver;
  readonly parts: Buffer[];
  /** What has been written of it since the kernel last took everything. */
  unflushedBytes: number;
}

/** Frames are copies, so a large message is written only this far ahead of its reader. */
const MAX_UNFLUSHED_BYTES = 64 * 1024;

/** Sends one link's deliveries, as far as its credit (AMQP 1.0 §2.6.7) and the session's window (§2.5.6) allow. */
export class DeliverySender implements Consumer, DeliveryOwner {
  readonly consumerId: ConsumerId;
  readonly defaultOutcome: Outcome;
  readonly unsettled = new Set<number>();
  /** The link's address stands for several destinations, so each message says which it is from. */
  namesDestination = false;

  readonly #host: LinkHost;
  readonly #options: DeliverySenderOptions;
  /** Delivered by the core while the window was closed, or a large message was being written. */
  readonly #waiting = new Fifo<Deliver>();
  #sending: Sending | undefined;
  #state: "new" | "started" | "stopped" = "new";
  #deliveryCount = 0;
  #credit = 0;
  #drain = false;
  #echo = false;
  #browseEnded = false;
  #closedEarly: Refusal | undefined;

  constructor(host: LinkHost, options: DeliverySenderOptions) {
    this.#host = host;
    this.#options = options;
    this.consumerId = host.scope.core.nextId();
    this.defaultOutcome = options.defaultOutcome;
  }

  /** Call once the attach is answered. A flow may have come before that. */
  start(): void {
    this.#state = "started";
    if (this.#closedEarly !== undefined) this.fail(errorFor(this.#closedEarly));
    else this.#applyFlow();
  }

  /** Releases what the peer never got, so that the detach which follows counts only the rest as redelivered. */
  stop(): void {
    const { scope, sent, blocked } = this.#host;
    const unsent = [...(this.#sending ? [this.#sending.delivery] : []), ...this.#waiting.drain()];
    const held = sent.forgetAll(this);
    this.#state = "stopped";
    this.#sending = undefined;
    scope.core.consumers.delete(this.consumerId);
    blocked.delete(this);

    const released = new Set(this.defaultOutcome.kind === "released" ? held : []);
    for (const { deliveryId, presettled } of unsent) if (!presettled) released.add(deliveryId);
    if (released.size === 0) return;
    const { consumerId } = this;
    scope.core.submit({ kind: "setCredit", consumerId, credit: 0 });
    for (const deliveryId of released) {
      scope.core.submit({ kind: "settle", ref: NO_REF, consumerId, deliveryId, outcome: "release" });
    }
  }

  fail(error: AmqpError): void {
    this.#options.fail(error);
  }

  onFlow(flow: Flow): void {
    if (flow.linkCredit !== undefined) {
      this.#credit = allowanceLeft(flow.linkCredit, flow.deliveryCount ?? 0, this.#deliveryCount);
    }
    this.#drain = flow.drain;
    this.#echo ||= flow.echo;
    if (this.#state === "started") this.#applyFlow();
  }

  onWindowOpened(): void {
    this.#applyFlow();
  }

  onDeliver(delivery: Deliver): void {
    const wasBlocked = this.#isBacklogged;
    this.#waiting.push(delivery);
    this.#send();
    if (!wasBlocked && this.#isBacklogged) this.#setCoreCredit();
  }

  onDrained(): void {
    if (this.#drain && !this.#isBacklogged) this.#finishDrain();
    else this.#setCoreCreditLater();
  }

  onEndOfBrowse(): void {
    this.#browseEnded = true;
    if (this.#state === "started" && this.#drain && !this.#isBacklogged) this.#finishDrain();
  }

  onClosedByBroker(refusal: Refusal): void {
    if (this.#state === "new") this.#closedEarly = refusal;
    else this.fail(errorFor(refusal));
  }

  get #isBacklogged(): boolean {
    return this.#sending !== undefined || this.#waiting.length > 0;
  }

  #applyFlow(): void {
    this.#send();
    this.#releaseExcess();
    this.#setCoreCredit();
    if (this.#state !== "started") return;
    const hasNoMore = this.#browseEnded && !this.#isBacklogged;
    if (this.#drain && (hasNoMore || (this.#credit === 0 && this.#sending === undefined))) this.#finishDrain();
    else if (this.#echo) this.#writeFlow(this.#drain);
  }

  #send(): void {
    const { output, blocked } = this.#host;
    while (this.#sending !== undefined || (this.#credit > 0 && this.#waiting.length > 0)) {
      if (this.#sending !== undefined && this.#sending.unflushedBytes >= MAX_UNFLUSHED_BYTES) return;
      if (!output.hasWindow) {
        blocked.add(this);
        return;
      }
      this.#sending ??= this.#begin(this.#waiting.shift() as Deliver);
      if (this.#sending !== undefined) this.#writeFrame(this.#sending);
    }
  }

  #begin(delivery: Deliver): Sending | undefined {
    const { handle, presettled, maxMessageBytes } = this.#options;
    const { scope, sent } = this.#host;
    let parts: Buffer[];
    try {
      parts = encodeDelivery(delivery, this.namesDestination, scope.clock);
    } catch (error) {
      this.#settle(delivery, "dead-letter", `It cannot be converted to AMQP: ${(error as Error).message}`);
      this.#setCoreCreditLater();
      return undefined;
    }
    if (byteLengthOf(parts) > maxMessageBytes) {
      const description = `The next message is larger than this link's max-message-size of ${maxMessageBytes}`;
      this.#waiting.insertAt(0, delivery);
      this.fail(new AmqpError("amqp:link:message-size-exceeded", description));
      return undefined;
    }
    this.#credit--;
    this.#deliveryCount = serialAdd(this.#deliveryCount, 1);
    const id = sent.nextId();
    if (!presettled) sent.track(id, this, delivery.deliveryId);
    return { handle, id, settled: presettled, delivery, parts, unflushedBytes: 0 };
  }

  #writeFrame(sending: Sending): void {
    const { output, scope } = this.#host;
    const { delivery, parts } = sending;
    const room = scope.writer.maxPayloadBytes;
    if (byteLengthOf(parts) > room) {
      output.transfer(sending, true, takeBytes(parts, room));
      sending.unflushedBytes += room;
      if (sending.unflushedBytes >= MAX_UNFLUSHED_BYTES) this.#continueAfterFlush(sending);
      return;
    }
    this.#sending = undefined;
    output.transfer(sending, false, parts);
    if (sending.settled) this.#settle(delivery, "accept");
    if (this.#drain && this.#credit === 0) this.#finishDrain();
  }

  #continueAfterFlush(sending: Sending): void {
    this.#host.scope.writer.afterFlush(() => {
      sending.unflushedBytes = 0;
      if (this.#sending === sending) this.#applyFlow();
    });
  }

  /** After the peer has lowered its credit, what can no longer be sent is free for other consumers. */
  #releaseExcess(): void {
    if (this.#waiting.length <= this.#credit || this.#waiting.at(0)?.presettled) return;
    this.#setCoreCredit();
    const deliveries = this.#waiting.drain();
    for (const delivery of deliveries.slice(0, this.#credit)) this.#waiting.push(delivery);
    for (const delivery of deliveries.slice(this.#credit)) this.#settle(delivery, "release");
  }

  /** The core gets the link's credit, but none while messages wait here. */
  #setCoreCredit(): void {
    if (this.#state !== "started" || this.#browseEnded) return;
    const credit = this.#isBacklogged ? 0 : this.#credit;
    const drainAfterMs = this.#drain && credit > 0 ? 0 : undefined;
    this.#host.scope.core.submit({ kind: "setCredit", consumerId: this.consumerId, credit, drainAfterMs });
  }

  /** From within an event, a count could be out of date by the time that the core applies it. */
  #setCoreCreditLater(): void {
    this.#host.scope.clock.defer(() => this.#setCoreCredit());
  }

  /** §2.6.7: credit that is left is used up by advancing the delivery count, and the receiver is told. */
  #finishDrain(): void {
    this.#deliveryCount = serialAdd(this.#deliveryCount, this.#credit);
    this.#credit = 0;
    this.#drain = false;
    this.#writeFlow(true);
  }

  #writeFlow(drain: boolean): void {
    this.#echo = false;
    const { handle } = this.#options;
    this.#host.output.flow({ handle, delivery_count: this.#deliveryCount, link_credit: this.#credit, drain });
  }

  #settle({ consumerId, deliveryId, presettled }: Deliver, outcome: CoreOutcome, cause?: string): void {
    if (presettled) return;
    this.#host.scope.core.submit({ kind: "settle", ref: NO_REF, consumerId, deliveryId, outcome, cause });
  }
}

/** Removes this many bytes from the front of the parts, which hold more than that, and returns them. */
function takeBytes(parts: Buffer[], byteCount: number): Buffer[] {
  const taken: Buffer[] = [];
  let wanted = byteCount;
  while (parts[0].length < wanted) {
    wanted -= parts[0].length;
    taken.push(parts.shift() as Buffer);
  }
  taken.push(parts[0].subarray(0, wanted));
  parts[0] = parts[0].subarray(wanted);
  return taken;
}
