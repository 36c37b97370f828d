import {
  type ConsumerId,
  type Deliver,
  type DeliveryId,
  type Destination,
  type Filter,
  NO_REF,
  type Outcome,
  type Qos,
  type RecordChange,
  type Ref,
} from "@ferrymq/commands";
import { FilterTree } from "./filter-tree.ts";
import { type SubscriptionOptions, type SubscriptionRecord, subscriptionRecord } from "./records.ts";
import type { Scope } from "./scope.ts";
import type { Publish } from "./wire/publish.ts";

/** Where a delivery came from, which decides how it is labelled and what becomes of it if it fails. */
export abstract class Consumer {
  abstract readonly source: "session" | "share" | "queue";
  readonly id: ConsumerId;
  protected readonly scope: Scope;

  constructor(scope: Scope, id: ConsumerId) {
    this.scope = scope;
    this.id = id;
  }

  /** Whether `label` may do anything to a live message. */
  abstract get hasLabels(): boolean;

  /** Takes charge of a delivery, and returns the QoS at which to send it. */
  abstract receive(delivery: Deliver): Qos;

  /** Sets the retain flag and the subscription identifiers. */
  abstract label(publish: Publish, delivery: Deliver): void;

  /** Whether the delivery is one that a SUBSCRIBE has just set off. */
  abstract answersSubscribe(delivery: Deliver): boolean;

  settle(deliveryId: DeliveryId, outcome: Outcome, ref: Ref, records?: readonly RecordChange[], cause?: string): void {
    this.scope.submit({ kind: "settle", ref, consumerId: this.id, deliveryId, outcome, records, cause });
  }
}

/** The one consumer that serves all of a session's ordinary filters, so that overlapping ones yield one copy. */
export class SessionConsumer extends Consumer {
  readonly source = "session";
  /** The core has the filters. Only those with an option that it does not know are here too. */
  #options: FilterTree<SubscriptionOptions> | undefined;

  open(ref: Ref): void {
    this.scope.submit({
      kind: "subscribe",
      ref,
      consumerId: this.id,
      subscription: { name: "mqtt", lifetime: "session" },
      creditMode: "connection",
      presettle: "qos0",
    });
  }

  optionsOf(filter: Destination): SubscriptionOptions | undefined {
    return this.#options?.get(filter);
  }

  setOptions(filter: Destination, options: SubscriptionOptions | undefined): void {
    if (options !== undefined) this.#options ??= new FilterTree();
    this.#options?.set(filter, options);
  }

  get hasLabels(): boolean {
    return this.#options !== undefined;
  }

  receive(delivery: Deliver): Qos {
    return delivery.qos;
  }

  label(publish: Publish, { message, retained }: Deliver): void {
    // MQTT 3.1.1 [MQTT-3.3.1-8], [MQTT-3.3.1-9].
    publish.retain = retained;
    if (this.#options === undefined) return;
    const ids: number[] = [];
    for (const { retainAsPublished, subscriptionId } of this.#options.matching(message.destination)) {
      // MQTT 5 [MQTT-3.3.1-13], [MQTT-3.3.4-4].
      if (retainAsPublished && message.retain) publish.retain = true;
      if (subscriptionId !== undefined) ids.push(subscriptionId);
    }
    publish.subscriptionIds = ids;
  }

  answersSubscribe(delivery: Deliver): boolean {
    return delivery.retained;
  }
}

/** A consumer that competes with other clients' for a backlog: a `$share` group's, or a queue's. */
export class CompetingConsumer extends Consumer {
  readonly source: "share" | "queue";
  /** As the client wrote it. For a group, it is also the subscription's name in the whole broker. */
  readonly filter: string;
  options: SubscriptionOptions;
  /** `leaving` lasts from UNSUBSCRIBE until what was sent has been acknowledged. */
  state: "opening" | "open" | "leaving" | "closed" = "opening";
  readonly #destination: Destination;
  readonly #onClosed: (consumer: CompetingConsumer) => void;
  #unsettledCount = 0;

  constructor(
    scope: Scope,
    id: ConsumerId,
    filter: string,
    destination: Destination,
    options: SubscriptionOptions,
    onClosed: (consumer: CompetingConsumer) => void,
  ) {
    super(scope, id);
    this.source = destination.isQueue ? "queue" : "share";
    this.filter = filter;
    this.options = options;
    this.#destination = destination;
    this.#onClosed = onClosed;
  }

  open(ref: Ref): void {
    // Members may ask for different QoS, so the group keeps each message's own and `receive` lowers it.
    const filters: Filter[] = [{ destination: this.#destination, maxQos: 2 }];
    const common = { kind: "subscribe", ref, consumerId: this.id, filters, creditMode: "connection" } as const;
    if (this.source === "queue") {
      this.scope.submit({ ...common, presettle: "none" });
    } else {
      const subscription = { name: this.filter, global: true, shared: true, lifetime: "session" } as const;
      this.scope.submit({ ...common, subscription, presettle: "qos0" });
    }
  }

  /** MQTT 5 [MQTT-3.10.4-3]: deliveries under way are completed. Detaching now would hand them to others as well. */
  leave(ref: Ref): void {
    if (this.#unsettledCount === 0) {
      this.close(ref);
      return;
    }
    this.state = "leaving";
    this.scope.submit({ kind: "setCredit", consumerId: this.id, creditMode: "count", credit: 0 });
    this.#record({ ...this.options, leaving: true }, ref);
  }

  /** The client subscribed to the same filter again. */
  renew(options: SubscriptionOptions): void {
    this.options = options;
    if (this.state !== "leaving") return;
    this.state = "open";
    this.scope.submit({ kind: "setCredit", consumerId: this.id, creditMode: "connection", credit: 0 });
  }

  close(ref: Ref): void {
    this.state = "closed";
    this.#onClosed(this);
    this.scope.submit({ kind: "detach", ref: NO_REF, consumerId: this.id });
    if (this.source === "share") {
      // Refused if the session never got to join, which leaves nothing to do.
      const subscription = { name: this.filter, global: true };
      this.scope.submit({ kind: "deleteSubscription", ref: this.scope.expect(() => {}), subscription });
    }
    this.#record(undefined, ref);
  }

  get hasLabels(): boolean {
    return this.options.retainAsPublished || this.options.subscriptionId !== undefined;
  }

  receive(delivery: Deliver): Qos {
    if (!delivery.presettled) this.#unsettledCount++;
    return Math.min(delivery.qos, this.options.qos) as Qos;
  }

  label(publish: Publish, { message }: Deliver): void {
    const { retainAsPublished, subscriptionId } = this.options;
    publish.retain = retainAsPublished && message.retain;
    if (subscriptionId !== undefined) publish.subscriptionIds = [subscriptionId];
  }

  answersSubscribe(): boolean {
    return this.state === "opening";
  }

  override settle(id: DeliveryId, outcome: Outcome, ref: Ref, records?: readonly RecordChange[], cause?: string): void {
    this.#unsettledCount--;
    super.settle(id, outcome, ref, records, cause);
    if (this.state === "leaving" && this.#unsettledCount === 0) this.close(NO_REF);
  }

  #record(record: SubscriptionRecord | undefined, ref: Ref): void {
    const records = this.scope.terms.keepsSession ? subscriptionRecord(this.filter, record) : [];
    this.scope.submit({ kind: "changeRecords", ref, records });
  }
}
