import {
  type Federation,
  type ForwardedMessage,
  type Handover,
  type Moves,
  RefusalError,
  type SessionClaim,
} from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import { storedPrincipal } from "../clients/access.ts";
import type { Session } from "../clients/session.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { Recovered } from "../storage/layout.ts";
import { Arrivals, type Grant } from "./arrivals.ts";
import type { Announcer } from "./demand-feed.ts";
import { Departure } from "./departure.ts";
import { Holds } from "./holds.ts";
import { Stubs } from "./stubs.ts";

const NO_MOVES: Moves = {};

/** A session or durable subscription has one owning broker, and follows its client to another. */
export class Roaming {
  readonly arrivals: Arrivals;
  readonly holds: Holds;
  readonly stubs: Stubs;
  readonly #broker: Broker;
  readonly #departures = new Map<string, Departure>();
  #stamp: { readonly others: Moves; readonly own: number; readonly moves: Moves | undefined } | undefined;

  constructor(broker: Broker) {
    this.#broker = broker;
    this.arrivals = new Arrivals(broker);
    this.holds = new Holds(broker);
    this.stubs = new Stubs(broker);
    broker.hooks.changed.listen((source) => "journey" in source && source.backlog.destroyed && this.#onDeleted(source));
    // A new filter cannot wait for the old owner, which does not have it.
    broker.hooks.subscribed.listen((subscription, _filter, isNew) => isNew && this.#hurry(subscription));
  }

  /** The moves that this broker knows of, its own included, or undefined if there have been none. */
  get moves(): Moves | undefined {
    const others = this.#broker.network?.moves ?? NO_MOVES;
    const own = this.arrivals.moveCount;
    if (this.#stamp?.others !== others || this.#stamp.own !== own) {
      const moves = own === 0 ? others : { ...others, [this.#broker.sequencer.storeId]: own };
      this.#stamp = { others, own, moves: Object.keys(moves).length > 0 ? moves : undefined };
    }
    return this.#stamp.moves;
  }

  restore(recovered: Recovered): void {
    this.arrivals.restore(recovered);
    this.holds.restore();
    for (const [id, json] of recovered.records("departure")) {
      this.#departures.set(id, new Departure(this.#broker, JSON.parse(json)));
    }
    for (const subscription of this.#broker.subscriptions.all) {
      this.#departures.get(subscription.journey?.departure ?? "")?.subscriptions.push(subscription);
      this.stubs.add(subscription);
      for (const keeper of subscription.isShared ? subscription.keepers : []) {
        this.#departures.get(keeper)?.groups.push(subscription);
      }
    }
  }

  /** After a start. */
  resume(): void {
    this.holds.resume();
    for (const departure of this.#departures.values()) {
      if (departure.record.stage === "flushed") this.onFlushed(departure);
    }
    this.forwardAll();
  }

  forwardAll(): void {
    for (const departure of this.#departures.values()) departure.forward();
  }

  onFlushed(departure: Departure): void {
    if (!departure.hasStubs) this.#retire(departure);
    for (const stub of departure.subscriptions) this.stubs.onFlushed(stub);
  }

  announcers(): Announcer[] {
    return [this.arrivals, ...this.arrivals.byId.values(), ...this.#departures.values()];
  }

  receive(parcel: ForwardedMessage, handover: Handover): void {
    this.arrivals.receive(parcel, handover);
  }

  forwardIfDeparted({ journey }: Subscription): void {
    const departure = journey?.departure === undefined ? undefined : this.#departures.get(journey.departure);
    if (departure !== undefined) this.#broker.turns.run(() => departure.forward());
  }

  owns(clientId: string): ReturnType<Federation["ownsClient"]> {
    const holder = this.#storedSession(clientId) ?? this.#broker.subscriptions.durableOf(clientId)[0];
    return (
      holder && {
        principal: storedPrincipal(holder.principal),
        isConnected: this.#broker.connections.holderOf(clientId) !== undefined,
      }
    );
  }

  handOver({ clientId, principal, takeOver, discardSession }: SessionClaim, to: string): void {
    const { access, connections, sessions, subscriptions } = this.#broker;
    if (this.owns(clientId) === undefined) return;
    const holder = connections.holderOf(clientId);
    for (const owned of [this.#storedSession(clientId), holder, ...subscriptions.durableOf(clientId)]) {
      if (owned !== undefined) {
        access.requireOwner({ principal, clientId, grants: undefined }, owned.principal, `client id ${clientId}`);
      }
    }
    if (holder !== undefined && !takeOver) {
      throw new RefusalError(
        "client-id-in-use",
        `Client id ${clientId} is connected to broker ${this.#broker.settings.brokerName}`,
      );
    }
    holder?.abort({ reason: "taken-over", message: "A connection to another broker took over this client id" });
    const session = this.#storedSession(clientId);
    if (session !== undefined && discardSession) sessions.end(session);
    if (this.owns(clientId) !== undefined) this.#depart(clientId, to);
  }

  confirmDeparture(id: string, move: number | undefined): void {
    const departure = this.#departures.get(id);
    if (departure === undefined || departure.isConfirmed) return;
    if (move === undefined) {
      if (departure.record.stage === "offered") departure.setStage("sending");
      departure.forward();
      return;
    }
    departure.setStage("confirmed");
    for (const subscription of departure.subscriptions) {
      if (subscription.journey !== undefined) subscription.journey.until = [departure.record.to, move];
      subscription.save();
    }
    this.#releaseGroups(departure);
    departure.forward();
  }

  retireDepartures(settled: Moves, knownToAbsent: number | undefined): void {
    this.forwardAll();
    this.stubs.retire(settled, knownToAbsent);
  }

  goAheadWithout(brokerId: string): void {
    for (const { id, record } of this.arrivals.byId.values()) {
      if (record.from === brokerId) this.arrivals.activate(id);
    }
    this.holds.releaseAllFor(brokerId);
  }

  /** The broker is gone for good: nothing more will reach it or come from it. */
  abandon(brokerId: string): void {
    for (const departure of this.#departures.values()) {
      if (departure.record.to === brokerId) this.#retire(departure);
    }
    this.goAheadWithout(brokerId);
  }

  #storedSession(clientId: string): Session | undefined {
    const session = this.#broker.sessions.byClientId.get(clientId);
    return session?.isStored ? session : undefined;
  }

  #depart(clientId: string, to: string): void {
    const { sequencer, sessions, subscriptions } = this.#broker;
    const id = `${sequencer.storeId}-${sequencer.take(1)}`;
    const departure = new Departure(this.#broker, { id, clientId, to, stage: "offered" });
    const session = this.#storedSession(clientId);
    const moving = [...(session?.subscriptions ?? []), ...subscriptions.durableOf(clientId)];
    const grant: Grant = {
      from: sequencer.storeId,
      clientId,
      session: session && {
        owner: storedPrincipal(session.principal),
        keepForMs: session.keepForMs === Infinity ? null : session.keepForMs,
        records: [...(session.records ?? [])],
      },
      subscriptions: moving.map(({ plan }) => plan),
    };

    for (const subscription of moving) {
      this.#hurry(subscription);
      if (subscription.isShared) subscriptions.setKeeper(subscription, id, true);
      else subscriptions.sendAway(subscription, id);
      this.stubs.add(subscription);
      (subscription.isShared ? departure.groups : departure.subscriptions).push(subscription);
    }
    if (session !== undefined) sessions.endWithoutWill(session);
    this.#departures.set(id, departure);
    departure.setStage("offered");
    const lineages = Object.fromEntries(departure.subscriptions.map(({ journey, key }) => [key, journey?.lineages]));
    departure.sendNotice("grant", Buffer.from(JSON.stringify({ ...grant, lineages })));
  }

  #onDeleted(stub: Subscription): void {
    const departure = this.#departures.get(stub.journey?.departure ?? "");
    if (departure?.record.stage === "flushed" && !departure.hasStubs) this.#retire(departure);
  }

  #hurry({ journey }: Subscription): void {
    if (journey?.isArriving) this.arrivals.activate(journey.arrivals[0]);
  }

  #releaseGroups(departure: Departure): void {
    for (const group of departure.groups.splice(0)) {
      this.#broker.subscriptions.setKeeper(group, departure.record.id, false);
    }
  }

  #retire(departure: Departure): void {
    this.#departures.delete(departure.record.id);
    departure.setStage("retired");
    this.#releaseGroups(departure);
    for (const subscription of departure.subscriptions) {
      if (!subscription.backlog.destroyed) this.#broker.subscriptions.delete(subscription);
    }
  }
}
