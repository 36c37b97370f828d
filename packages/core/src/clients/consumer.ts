import {
  type ConsumerId,
  type CreditMode,
  type Deliver,
  type DeliveryId,
  Fifo,
  type Filter,
  type Message,
  type Presettle,
  type Qos,
  type SetCredit,
  type Subscribe,
  type Timer,
} from "@ferrymq/commands";
import type { Selector } from "@ferrymq/selector";
import { type Entry, MAX_ISOLATION_MS } from "../backlog/entry.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { DestinationPolicy } from "../settings.ts";
import type { Task } from "../turns.ts";
import type { ClientConnection } from "./connection.ts";

/** Where a consumer's messages come from: a backlog, or a browse. */
export interface Source {
  /** It has something, and the consumer had no room for it. */
  isStarved: boolean;
  /** It has nothing to deliver, even after waiting for the disk. */
  readonly isExhausted: boolean;
  resume(): void;
  close(): void;
}

export interface Delivery extends Deliver {
  /** A browser's copy has none. */
  readonly entry: Entry | undefined;
  /** Where it takes a place. One in the connection's window takes a place in its consumer's too. */
  window: "none" | "consumer" | "connection";
}

/** A consumer's credit, and what it holds. */
export class Consumer implements Task {
  readonly connection: ClientConnection;
  readonly id: ConsumerId;
  readonly priority: number;
  readonly exclusive: boolean;
  readonly isBrowser: boolean;
  readonly sources = new Set<Source>();
  /** Oldest first. */
  readonly unsettled = new Fifo<Delivery>();
  unsettledBytes = 0;
  subscription: Subscription | undefined;
  selector: Selector | undefined;
  isOpen = true;
  creditMode: CreditMode;
  credit = 0;
  inWindow = 0;
  /** Rises with each sign that the client is getting on with its messages. */
  progress = 0;
  /** Since when it has been starved of room without any progress. */
  lastProgressAt = 0;
  /** It stands for the consumers of another broker. */
  readonly isLink: boolean = false;

  readonly #queueFilters: readonly Filter[];
  readonly #presettle: Presettle;
  #starved: Fifo<Source> | undefined;
  #progressWhenStarved = -1;
  #isScheduled = false;
  #isolation: Timer | undefined;
  #drainTimer: Timer | undefined;

  constructor(connection: ClientConnection, request: Subscribe, queueFilters: readonly Filter[]) {
    this.connection = connection;
    this.id = request.consumerId;
    this.priority = request.priority ?? 0;
    this.exclusive = request.exclusive ?? false;
    this.isBrowser = request.browse ?? false;
    this.#queueFilters = queueFilters;
    this.creditMode = request.creditMode;
    this.#presettle = request.presettle ?? "none";
  }

  get label(): string {
    return `${this.connection.id}:${this.id}`;
  }

  get filters(): readonly Filter[] {
    return this.subscription?.requestedFilters ?? this.#queueFilters;
  }

  get policy(): DestinationPolicy {
    return this.subscription?.policy ?? this.connection.broker.policies.for(this.filters[0].destination);
  }

  /** A subscription's backlog may hold topics that this user cannot read: it is shared, or permissions have changed. */
  get #checksPermission(): boolean {
    return this.subscription !== undefined && this.connection.broker.access.isRestricted;
  }

  get isChoosy(): boolean {
    return this.selector !== undefined || this.#checksPermission;
  }

  /** Whether it could take some message, if only a presettled one. */
  get hasRoom(): boolean {
    return this.canTake(0);
  }

  get isEmptyHanded(): boolean {
    return this.inWindow === 0;
  }

  wants(message: Message, failures: number): boolean {
    if (this.selector !== undefined) return this.selector(message, failures);
    return (
      !this.#checksPermission || this.connection.broker.access.allows(this.connection, "read", message.destination)
    );
  }

  presettles(qos: Qos): boolean {
    return this.#presettle === "all" || (qos === 0 && this.#presettle === "qos0");
  }

  canTake(qos: Qos): boolean {
    const { connection } = this;
    const isShared = this.creditMode === "connection";
    const credit = isShared ? connection.windowSize : this.credit;
    if (connection.isCongested || credit <= 0 || this.#isolation !== undefined) return false;
    if (this.presettles(qos)) return true;
    if (this.creditMode !== "count" && (isShared ? connection.inWindow : this.inWindow) >= credit) return false;
    return connection.broker.usage.admits(this);
  }

  deliver(entry: Entry): void {
    const presettled = this.presettles(entry.qos);
    if (presettled) {
      entry.lane.backlog.consume(entry);
    } else if (entry.suspect) {
      this.#isolation = this.connection.broker.turns.after(MAX_ISOLATION_MS, () => this.#endIsolation());
    }
    this.#send(entry.message, entry.qos, presettled, entry, entry);
  }

  deliverPresettled(message: Message, qos: Qos): void {
    this.#send(message, qos, true, undefined, undefined);
  }

  deliverCopy(entry: Entry): void {
    this.#send(entry.message, entry.qos, this.presettles(entry.qos), entry, undefined);
  }

  /** Where in `unsettled` the delivery is, or -1. It is nearly always the oldest. */
  indexOf(deliveryId: DeliveryId): number {
    if (this.unsettled.at(0)?.deliveryId === deliveryId) return 0;
    const index = this.unsettled.indexAfter(deliveryId - 1, idOf);
    return this.unsettled.at(index)?.deliveryId === deliveryId ? index : -1;
  }

  /** Frees the delivery's place in the window. */
  markSeen(delivery: Delivery): void {
    this.progress++;
    if (delivery.window === "none") return;
    if (delivery.window === "connection") this.connection.leaveWindow();
    delivery.window = "none";
    this.inWindow--;
    this.#endIsolation();
  }

  /** The consumer no longer holds the delivery. */
  release(delivery: Delivery): void {
    this.markSeen(delivery);
    this.unsettled.removeAt(this.indexOf(delivery.deliveryId));
    this.unsettledBytes -= delivery.message.size;
    this.connection.broker.usage.releaseUnsettled(delivery.message.size);
    this.wake();
  }

  /** Holds again what a transaction had taken from it. */
  restore(deliveries: readonly Delivery[]): void {
    for (const delivery of deliveries) {
      this.unsettled.insertAt(this.unsettled.indexAfter(delivery.deliveryId, idOf), delivery);
      this.#count(delivery);
    }
  }

  setCredit({ credit, creditMode, drainAfterMs }: SetCredit): void {
    const { turns, consumers } = this.connection.broker;
    this.creditMode = creditMode ?? this.creditMode;
    this.credit = credit;
    this.cancelDrain();
    this.wake();
    if (drainAfterMs === undefined || credit === 0) return;
    if (drainAfterMs <= 0) consumers.startDrain(this);
    else this.#drainTimer = turns.after(drainAfterMs, () => consumers.startDrain(this));
  }

  cancelDrain(): void {
    this.#drainTimer?.cancel();
    this.#drainTimer = undefined;
    this.connection.broker.consumers.endDrain(this);
  }

  /** Remembers a source that has something for it, so that new room wakes only those. */
  starve(source: Source): void {
    if (source.isStarved) return;
    source.isStarved = true;
    this.#starved ??= new Fifo();
    this.#starved.push(source);
    if (this.#progressWhenStarved !== this.progress) this.lastProgressAt = this.connection.broker.roughNow;
    this.#progressWhenStarved = this.progress;
  }

  get isStarving(): boolean {
    return this.#starved !== undefined && this.#starved.length > 0;
  }

  wake(): void {
    if (this.#isScheduled || !this.isStarving) return;
    this.#isScheduled = true;
    this.connection.broker.turns.schedule(this);
  }

  /** A source that uses up the room goes to the back, so the queues of a wildcard take turns. */
  run(): void {
    const starved = this.#starved as Fifo<Source>;
    this.#isScheduled = false;
    for (let left = starved.length; left > 0 && this.isOpen && this.hasRoom; left--) {
      const source = starved.shift() as Source;
      source.isStarved = false;
      source.resume();
    }
  }

  /** Returns what it still held. */
  close(): Delivery[] {
    this.isOpen = false;
    this.cancelDrain();
    for (const source of this.sources) source.close();
    const deliveries = this.unsettled.toArray();
    for (const delivery of deliveries) this.release(delivery);
    return deliveries;
  }

  #send(message: Message, qos: Qos, presettled: boolean, history: Entry | undefined, entry: Entry | undefined): void {
    const delivery: Delivery = {
      kind: "deliver",
      consumerId: this.id,
      deliveryId: ++this.connection.lastDeliveryId,
      message,
      qos,
      presettled,
      redelivered: history?.redelivered ?? false,
      failures: history?.failures ?? 0,
      returns: 0,
      retained: history?.replayed ?? false,
      entry,
      window: "none",
    };
    const { hooks, traffic } = this.connection.broker;
    if (hooks.delivered.isWatched) hooks.delivered.emit(message, this);
    traffic.delivered++;
    traffic.deliveredBytes += message.body.length;
    if (presettled) this.progress++;
    else this.#hold(delivery);
    if (this.creditMode === "count" && --this.credit === 0) this.cancelDrain();
    this.connection.emit(delivery);
  }

  #hold(delivery: Delivery): void {
    this.unsettled.push(delivery);
    this.#count(delivery);
  }

  #count(delivery: Delivery): void {
    this.unsettledBytes += delivery.message.size;
    this.connection.broker.usage.unsettledBytes += delivery.message.size;
    delivery.window = this.creditMode === "connection" ? "connection" : "consumer";
    this.inWindow++;
    if (this.creditMode === "connection") this.connection.inWindow++;
  }

  #endIsolation(): void {
    this.#isolation?.cancel();
    this.#isolation = undefined;
    this.wake();
  }
}

function idOf({ deliveryId }: Delivery): DeliveryId {
  return deliveryId;
}
