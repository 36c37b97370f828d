import { type Connection, type ConsumerId, NO_REF, type Pipe } from "@ferrymq/commands";
import { Acknowledgements } from "./acknowledgements.ts";
import type { DestinationNames } from "./destinations.ts";
import type { Dialect } from "./dialect.ts";
import type { Frame } from "./frame.ts";
import { Header } from "./headers.ts";
import type { Receipts } from "./receipts.ts";
import { readAckMode, readDurableName, readSubscribe, withDestinationOptions } from "./subscribe.ts";
import { Subscription } from "./subscription.ts";
import { ProtocolError, quoted, type Version } from "./syntax.ts";

export interface ConsumersOptions {
  readonly connection: Connection;
  readonly pipe: Pipe;
  readonly version: Version;
  readonly dialect: Dialect;
  readonly names: DestinationNames;
  readonly receipts: Receipts;
  readonly clientId: string | undefined;
}

/** One connection's subscriptions: SUBSCRIBE and UNSUBSCRIBE. */
export class Consumers {
  readonly acknowledgements: Acknowledgements;
  readonly #options: ConsumersOptions;
  readonly #byConsumerId = new Map<ConsumerId, Subscription>();
  /** As in ActiveMQ, several may have one id. Scripts often give each of theirs the id 1. */
  readonly #byId = new Map<string, Set<Subscription>>();
  #lastConsumerId = 0;

  constructor(options: ConsumersOptions) {
    this.#options = options;
    this.acknowledgements = new Acknowledgements({ ...options, byConsumerId: this.#byConsumerId, byId: this.#byId });
  }

  get(consumerId: ConsumerId): Subscription | undefined {
    return this.#byConsumerId.get(consumerId);
  }

  subscribe(frame: Frame): void {
    const { connection, pipe, version, dialect, names, receipts, clientId } = this.#options;
    const headers = withDestinationOptions(frame.headers());
    const id = version === "1.0" ? frame.text(Header.id) : frame.requiredText(Header.id);
    const consumerId = ++this.#lastConsumerId;
    const destinations = names.ofFrame(frame);
    const command = readSubscribe(headers, destinations, consumerId);
    if (command.subscription !== undefined && clientId === undefined) {
      throw new ProtocolError("A durable subscription needs a client-id header on CONNECT");
    }
    const ackMode = readAckMode(headers);
    const subscription = new Subscription({
      connection,
      pipe,
      version,
      dialect,
      names,
      consumerId,
      ackMode,
      subscriptionId: id,
      destination: frame.requiredText(Header.destination),
      destinationKeys: destinations.join(),
      ackPrefix: version === "1.2" && ackMode !== "auto" ? this.acknowledgements.ackPrefixOf(consumerId) : undefined,
      transformation: headers.get("transformation"),
    });
    this.#byConsumerId.set(consumerId, subscription);
    if (id !== undefined) this.#byId.set(id, (this.#byId.get(id) ?? new Set<Subscription>()).add(subscription));
    this.acknowledgements.onSubscribed(subscription);
    connection.submit({ ...command, ref: receipts.refFor(frame) });
  }

  unsubscribe(frame: Frame): void {
    const { connection, receipts, version } = this.#options;
    const name = readDurableName(frame.headers());
    if (name !== undefined) {
      connection.submit({ kind: "deleteSubscription", ref: receipts.refFor(frame), subscription: { name } });
      return;
    }
    const named = frame.has(Header.id) || version !== "1.0" ? Header.id : Header.destination;
    const text = frame.requiredText(named);
    // STOMP 1.0 may name a destination in place of an id.
    const subscriptions =
      named === Header.id ? this.#withId(text, frame) : this.#atDestination(this.#byConsumerId.values(), frame);
    // Unsubscribing twice does no harm, and ActiveMQ lets the client go on.
    if (subscriptions.length === 0 && frame.has(Header.receipt)) {
      throw new ProtocolError(`There is no subscription with the ${named.name} ${quoted(text)}`);
    }
    for (const subscription of subscriptions) {
      const { consumerId, subscriptionId } = subscription.options;
      subscription.close();
      this.acknowledgements.onUnsubscribed(subscription);
      this.#byConsumerId.delete(consumerId);
      if (subscriptionId !== undefined) this.#forgetId(subscriptionId, subscription);
      const ref = subscription === subscriptions.at(-1) ? receipts.refFor(frame) : NO_REF;
      connection.submit({ kind: "detach", ref, consumerId });
    }
  }

  /** Nothing more is written or settled. The core still counts the consumers as open. */
  closeAll(): void {
    for (const subscription of this.#byConsumerId.values()) subscription.close();
  }

  /** Gives back what they hold. */
  detachAll(): void {
    for (const consumerId of this.#byConsumerId.keys()) {
      this.#options.connection.submit({ kind: "detach", ref: NO_REF, consumerId });
    }
  }

  /** Where several have the id, a destination tells them apart. */
  #withId(id: string, frame: Frame): Subscription[] {
    const subscriptions = [...(this.#byId.get(id) ?? [])];
    const isNarrowed = subscriptions.length > 1 && frame.has(Header.destination);
    return isNarrowed ? this.#atDestination(subscriptions, frame) : subscriptions;
  }

  #atDestination(subscriptions: Iterable<Subscription>, frame: Frame): Subscription[] {
    const keys = this.#options.names.ofFrame(frame).join();
    return [...subscriptions].filter(({ options }) => options.destinationKeys === keys);
  }

  #forgetId(id: string, subscription: Subscription): void {
    const sharing = this.#byId.get(id);
    sharing?.delete(subscription);
    if (sharing?.size === 0) this.#byId.delete(id);
  }
}
