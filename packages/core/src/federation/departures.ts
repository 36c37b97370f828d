import { forEach, type Job } from "../kernel/jobs.ts";
import type { Recovered } from "../kernel/records.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import { DEPARTURE_RECORD, Departure, type DepartureParts, type DepartureRecord } from "./departure.ts";
import { asMigrated, hasMigrated } from "./migration-state.ts";
import type { Stubs } from "./stubs.ts";

interface Parts {
  readonly forEachDeparture: DepartureParts;
  readonly stubs: Stubs;
  readonly subscriptions: Subscriptions;
}

/** The moves away from this broker that are under way, or have left stubs behind. */
export class Departures {
  readonly byId = new Map<string, Departure>();
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.subscriptions.changed.listen((subscription) => {
      const departure = subscription.backlog.isDestroyed ? this.#departureOf(subscription) : undefined;
      if (departure?.record.stage === "flushed" && !departure.hasStubs) this.#retire(departure);
    });
  }

  *restore(recovered: Recovered): Job {
    const { stubs, subscriptions } = this.#parts;
    yield* forEach(recovered.all(DEPARTURE_RECORD), ([, record]) => this.#add(record));
    for (const subscription of subscriptions.all) {
      if (hasMigrated(subscription)) {
        this.#departureOf(subscription)?.stubs.push(subscription);
        stubs.add(subscription);
      }
      for (const holder of subscription.isShared ? subscription.holders : []) {
        this.byId.get(holder)?.groups.push(subscription);
      }
      yield;
    }
  }

  /** After a start. */
  *resume(): Job {
    yield* forEach(
      this.byId.values(),
      (departure) => departure.record.stage === "flushed" && this.#onFlushed(departure),
    );
    yield* this.forwardAll();
  }

  forwardAll(): Job {
    return forEach(this.byId.values(), (departure) => departure.forward());
  }

  /** The subscriptions become stubs, which give up their names and stay only to pass on what still comes for them. */
  begin(clientId: string, to: string, moving: readonly Subscription[]): Departure {
    const { forEachDeparture, stubs, subscriptions } = this.#parts;
    const { sequencer } = forEachDeparture;
    const id = `${sequencer.storeId}-${sequencer.next()}`;
    const departure = this.#add({ id, clientId, to, stage: "offered" });
    for (const subscription of moving) {
      if (subscription.isShared) {
        departure.groups.push(subscription);
      } else {
        const stub = asMigrated(subscription, { arrivals: [] });
        stub.migration.lineages ??= [id];
        stub.migration.departure = id;
        subscriptions.unname(stub);
        stubs.add(stub);
        departure.stubs.push(stub);
      }
      subscriptions.setHolder(subscription, id, true);
    }
    departure.setStage("offered");
    return departure;
  }

  forwardIfDeparted(subscription: Subscription): void {
    const departure = this.#departureOf(subscription);
    if (departure !== undefined) this.#parts.forEachDeparture.turns.run(() => departure.forward());
  }

  /** See `Federation.confirmDeparture`. */
  confirm(id: string, move: number | undefined): void {
    const departure = this.byId.get(id);
    if (departure === undefined || departure.isConfirmed) return;
    if (move === undefined) {
      if (departure.record.stage === "offered") departure.setStage("sending");
    } else {
      departure.setStage("confirmed");
      for (const stub of departure.stubs) {
        stub.migration.until = [departure.record.to, move];
        stub.save();
      }
      this.#releaseGroups(departure);
    }
    departure.forward();
  }

  /** The broker is gone for good: nothing more will reach it. */
  abandon(brokerId: string): void {
    for (const departure of this.byId.values()) {
      if (departure.record.to === brokerId) this.#retire(departure);
    }
  }

  #add(record: DepartureRecord): Departure {
    const departure = new Departure(this.#parts.forEachDeparture, record, (flushed) => this.#onFlushed(flushed));
    this.byId.set(record.id, departure);
    return departure;
  }

  #departureOf(subscription: Subscription): Departure | undefined {
    return hasMigrated(subscription) ? this.byId.get(subscription.migration.departure ?? "") : undefined;
  }

  #onFlushed(departure: Departure): void {
    if (!departure.hasStubs) this.#retire(departure);
    for (const stub of departure.stubs) this.#parts.stubs.onFlushed(stub);
  }

  #releaseGroups(departure: Departure): void {
    for (const group of departure.groups.splice(0)) {
      this.#parts.subscriptions.setHolder(group, departure.record.id, false);
    }
  }

  #retire(departure: Departure): void {
    this.byId.delete(departure.record.id);
    departure.setStage("retired");
    this.#releaseGroups(departure);
    for (const stub of departure.stubs) this.#parts.subscriptions.delete(stub);
  }
}
