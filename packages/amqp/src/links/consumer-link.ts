import { type Filter, NO_REF, type Refusal, type Result } from "@ferrymq/commands";
import type { FieldsByName } from "rhea/lib/types.js";
import { kindFromCapabilities, parseAddress } from "../address.ts";
import { AmqpError, errorFor } from "../errors.ts";
import { FAILED } from "../wire/delivery-state.ts";
import { type Flow, SenderSettleMode } from "../wire/performatives.ts";
import type { Source } from "../wire/terminus.ts";
import { DeliverySender } from "./delivery-sender.ts";
import { Link } from "./link.ts";
import { existingSubscription, type Interest, interestOf, sourceOf } from "./subscription.ts";

/** A link on which a client receives. It opens and closes the consumer; its `DeliverySender` sends the messages. */
export class ConsumerLink extends Link {
  readonly #sender = new DeliverySender(this.host, {
    handle: this.handle,
    presettled: this.attach.senderSettleMode === SenderSettleMode.settled,
    maxMessageBytes: this.attach.maxMessageSize,
    defaultOutcome: this.attach.source?.defaultOutcome ?? FAILED,
    fail: (error) => this.fail(error),
  });
  #interest: Interest = {};

  protected open(): void {
    const { source } = this.attach;
    if (source === undefined) {
      this.#resubscribe();
    } else if (source.dynamic) {
      this.createDynamicNode(source, ({ key }) => this.#subscribeTo({ ...source, address: key, durable: 0 }));
    } else {
      this.#subscribeTo(source);
    }
  }

  protected answerFields(): FieldsByName {
    const { receiverSettleMode, desiredCapabilities } = this.attach;
    return {
      rcv_settle_mode: receiverSettleMode,
      initial_delivery_count: 0,
      offered_capabilities: desiredCapabilities.includes("SHARED-SUBS") ? ["SHARED-SUBS"] : undefined,
    };
  }

  protected onAttached(): void {
    this.#sender.start();
  }

  onFlow(flow: Flow): void {
    if (flow.transactional) {
      this.fail(new AmqpError("amqp:not-implemented", "Transactional acquisition is not offered"));
    } else {
      this.#sender.onFlow(flow);
    }
  }

  /** Detaching keeps a durable subscription, and closing deletes it. */
  protected stop(closed: boolean, done: (error?: AmqpError) => void): void {
    const { core } = this.scope;
    const { consumerId } = this.#sender;
    const { subscription } = this.#interest;
    this.#sender.stop();
    if (!closed || subscription?.lifetime !== "durable") {
      core.submit({ kind: "detach", ref: core.refFor(() => done()), consumerId });
      return;
    }
    // A shared subscription stays for its other consumers. That is a failure only for a link that came to delete it.
    const isFailure = (refusal: Refusal): boolean => refusal.reason !== "in-use" || this.attach.source === undefined;
    const ref = core.refFor((refusal) => done(refusal && isFailure(refusal) ? errorFor(refusal) : undefined));
    core.submit({ kind: "detach", ref: NO_REF, consumerId });
    core.submit({ kind: "deleteSubscription", ref, subscription });
  }

  #subscribeTo(source: Source): void {
    if (!source.address) throw new AmqpError("amqp:invalid-field", "A receiver's source needs an address");
    const address = parseAddress(source.address, kindFromCapabilities(source.capabilities));
    const interest = interestOf(this.attach.name, source, address);
    const distributionMode = address.destinations[0].isQueue && !interest.browse ? "move" : "copy";
    const expiryPolicy = interest.subscription?.lifetime === "durable" ? "never" : source.expiryPolicy;
    this.#subscribe(interest, () => ({ ...source, distributionMode, expiryPolicy }));
  }

  #resubscribe(): void {
    const subscription = existingSubscription(this.attach);
    this.#subscribe({ subscription }, (filters) => sourceOf(filters, subscription));
  }

  #subscribe(interest: Interest, describe: (filters: readonly Filter[]) => Source): void {
    const { core } = this.scope;
    const sender = this.#sender;
    this.#interest = interest;
    const confirmed = (result: Result | undefined): void => {
      const filters = result?.kind === "subscribed" ? result.filters : [];
      sender.namesDestination = filters.length > 1 || filters.some(({ destination }) => destination.isPattern);
      this.accept(describe(filters), this.attach.target);
    };
    const refused = (refusal: Refusal): void => {
      sender.stop();
      this.refuse(errorFor(refusal));
    };
    // A message that another consumer could get is consumed only once it is written, and a closed window delays that.
    const isOwnCopy =
      interest.browse || (!interest.subscription && !interest.filters?.some(({ destination }) => destination.isQueue));
    core.consumers.set(sender.consumerId, sender);
    core.submit({
      kind: "subscribe",
      ref: core.expect({ confirmed, refused }),
      consumerId: sender.consumerId,
      creditMode: "count",
      presettle: isOwnCopy && this.attach.senderSettleMode === SenderSettleMode.settled ? "all" : "none",
      ...interest,
    });
  }
}
