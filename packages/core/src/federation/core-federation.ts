import {
  type BacklogKey,
  type DemandChanges,
  type Destination,
  type Federation,
  type ForwardedMessage,
  type LinkSender,
  type LinkSenderRequest,
  type Message,
  type Moves,
  type NetworkView,
  type Refusal,
  RefusalError,
  type SessionClaim,
  type SubscriptionPlan,
  type TraceEvent,
} from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import { trace } from "../operator/trace.ts";
import { NETWORK_KEEPER, OWNER_KEEPER } from "../routing/subscription.ts";
import { recordKey } from "../storage/layout.ts";
import { backlogOf, hasRoomFor, receiverFor } from "./channels.ts";
import { DemandFeed } from "./demand-feed.ts";
import { LinkCourier } from "./link-courier.ts";

/** The core as a network of brokers sees it. Each change runs in a turn. */
export class CoreFederation implements Federation {
  readonly records: ReadonlyMap<string, string>;
  readonly #broker: Broker;
  #feed: DemandFeed | undefined;

  constructor(broker: Broker, records: ReadonlyMap<string, string>) {
    this.#broker = broker;
    this.records = records;
  }

  get brokerId(): string {
    return this.#broker.sequencer.storeId;
  }

  get brokerName(): string {
    return this.#broker.settings.brokerName;
  }

  join(network: NetworkView): void {
    const broker = this.#broker;
    broker.network = network;
    broker.router.invalidate();
    this.#feed = new DemandFeed(broker);
    broker.turns.defer(() => broker.roaming.forwardAll());
    broker.hooks.destination.listen(
      ({ kind, destination }) => kind === "queue" && network.onBacklogChanged(`queue:${destination.key}`),
    );
  }

  setRecord(key: string, value: string | undefined): void {
    this.#broker.store.setRecord(recordKey("network", key), value);
  }

  afterDurable(action: () => void): void {
    const { store, turns } = this.#broker;
    turns.run(() => store.whenDurable(store.lastWritten, { run: action }));
  }

  nextSequence(): number {
    return this.#broker.sequencer.take(1);
  }

  takeDemandChanges(): DemandChanges {
    return this.#feed?.takeChanges() ?? { changes: new Map(), isComplete: true };
  }

  invalidateRoutes(): void {
    this.#broker.router.invalidate();
  }

  backlogKeys(): BacklogKey[] {
    const { destinations, outboxes, subscriptions } = this.#broker;
    return [
      ...[...destinations.queues.keys()].map((key): BacklogKey => `queue:${key}`),
      ...subscriptions.shared().map(({ key }): BacklogKey => `group:${key}`),
      ...[...outboxes.byBrokerId.keys()].map((brokerId): BacklogKey => `outbox:${brokerId}`),
    ];
  }

  hasBacklog(channel: BacklogKey): boolean {
    return backlogOf(this.#broker, channel) !== undefined;
  }

  openQueue(queue: Destination): void {
    this.#broker.turns.run(() => this.#broker.destinations.open(queue));
  }

  setRemoteTemporary(destination: Destination, exists: boolean): void {
    const { destinations, turns } = this.#broker;
    turns.run(() => {
      const place = exists ? destinations.open(destination) : destinations.find(destination);
      if (!exists && place !== undefined && place.owner === undefined) destinations.delete(place);
    });
  }

  setRemoteGroup(key: string, plan: SubscriptionPlan | undefined): void {
    const { subscriptions, turns } = this.#broker;
    turns.run(() => {
      const group = plan === undefined ? subscriptions.find(key) : subscriptions.adopt(plan).subscription;
      if (group?.isShared) subscriptions.setKeeper(group, NETWORK_KEEPER, plan !== undefined);
    });
  }

  endGroup(key: string, at: number): void {
    const { subscriptions, turns } = this.#broker;
    turns.run(() => {
      const group = subscriptions.find(key);
      const isUnusedSince = group?.isShared && (group.offlineSince ?? Infinity) <= at;
      if (isUnusedSince && group.keepers.includes(OWNER_KEEPER)) subscriptions.end(group, at);
    });
  }

  openLinkSender(request: LinkSenderRequest): LinkSender {
    return new LinkCourier(this.#broker, request);
  }

  receive(parcels: readonly ForwardedMessage[]): void {
    const broker = this.#broker;
    broker.turns.run(() => {
      let channel: BacklogKey | undefined;
      let take: (parcel: ForwardedMessage) => void = () => {};
      for (const parcel of parcels) {
        if (parcel.backlog !== channel) take = receiverFor(broker, parcel.backlog);
        channel = parcel.backlog;
        broker.traffic.received++;
        broker.traffic.receivedBytes += parcel.message.body.length;
        take(parcel);
      }
    });
  }

  hasRoomFor(parcel: ForwardedMessage): boolean {
    return hasRoomFor(this.#broker, parcel);
  }

  inDoubt(): ReturnType<Federation["inDoubt"]> {
    return this.#broker.shipments.inDoubt();
  }

  resolve(linkId: string, receivedUpTo: number, peerHasRestarted: boolean): void {
    this.#broker.turns.run(() => this.#broker.shipments.resolve(linkId, receivedUpTo, peerHasRestarted));
  }

  pruneOutbox(brokerId: string, keeps?: (message: Message) => boolean): void {
    const { outboxes, roaming, turns } = this.#broker;
    turns.run(() => {
      if (keeps === undefined) roaming.abandon(brokerId);
      outboxes.prune(brokerId, keeps);
    });
  }

  stalledOutboxes(): string[] {
    return this.#broker.outboxes.stalled();
  }

  retainedChanges(): Iterable<Message> {
    return this.#broker.retained.changedAfter(0);
  }

  receiveRetained(message: Message): void {
    this.#broker.turns.run(() => this.#broker.retained.merge(message));
  }

  ownsClient(clientId: string): ReturnType<Federation["ownsClient"]> {
    return this.#broker.roaming.owns(clientId);
  }

  handOver(claim: SessionClaim, to: string, onRefused: (refusal: Refusal) => void): void {
    this.#broker.turns.run(() => {
      try {
        if (!this.#broker.isStopping) this.#broker.roaming.handOver(claim, to);
      } catch (error) {
        if (!(error instanceof RefusalError)) throw error;
        onRefused({ reason: error.reason, message: error.message });
      }
    });
  }

  confirmDeparture(handover: string, move: number | undefined): void {
    this.#broker.turns.run(() => this.#broker.roaming.confirmDeparture(handover, move));
  }

  forgetArrival(handover: string): void {
    this.#broker.turns.run(() => this.#broker.roaming.arrivals.forget(handover));
  }

  goAheadWithout(brokerId: string): void {
    this.#broker.turns.run(() => this.#broker.roaming.goAheadWithout(brokerId));
  }

  retireDepartures(settled: Moves, knownToAbsent: number | undefined): void {
    this.#broker.turns.run(() => this.#broker.roaming.retireDepartures(settled, knownToAbsent));
  }

  trace(pattern: Destination, report: (event: TraceEvent) => void): () => void {
    return trace(this.#broker, pattern, report);
  }
}
