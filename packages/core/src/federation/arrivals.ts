import type { Demand, ForwardedMessage, Handover, Principal, SubscriptionPlan } from "@ferrymq/commands";
import { historyOf } from "../backlog/entry.ts";
import type { Broker } from "../broker.ts";
import { nameKey, type Subscription } from "../routing/subscription.ts";
import { type Recovered, recordKey } from "../storage/layout.ts";
import type { Announcer } from "./demand-feed.ts";
import { UNKNOWN_LINEAGE } from "./journey.ts";
import { addLineages } from "./stubs.ts";

/** All that a broker keeps for a client, less the backlogs. */
export interface Grant {
  readonly from: string;
  readonly clientId: string;
  readonly session?: {
    readonly owner: Principal;
    readonly keepForMs: number | null;
    readonly records: [string, string][];
  };
  readonly subscriptions: readonly SubscriptionPlan[];
  /** Of each subscription, by its key. A broker that sends them also sends a last `done`. */
  readonly lineages?: Readonly<Record<string, readonly string[]>>;
}

interface ArrivalRecord {
  readonly from: string;
  /** Its number among the moves to this broker, once the backlogs are here. */
  move?: number;
}

/** A subscription that has been merged more often than this has long had every straggler of the earliest. */
const MAX_ARRIVALS_PER_SUBSCRIPTION = 16;

class Arrival implements Announcer {
  readonly id: string;
  readonly record: ArrivalRecord;
  readonly subscriptions: Subscription[] = [];
  /** As much of the record as is durable. */
  announced: ArrivalRecord | undefined;

  constructor(id: string, record: ArrivalRecord) {
    this.id = id;
    this.record = record;
  }

  demand(): Demand[] {
    return this.announced === undefined ? [] : [{ kind: "arrived", handover: this.id, ...this.announced }];
  }
}

/** The new owner's side of clients' moves. */
export class Arrivals implements Announcer {
  readonly byId = new Map<string, Arrival>();
  /** How many moves to this broker have taken effect. */
  moveCount = 0;
  readonly #broker: Broker;
  /** By hand-over id and subscription key. */
  readonly #subscriptions = new Map<string, Subscription>();
  #lastMove = 0;

  constructor(broker: Broker) {
    this.#broker = broker;
    broker.hooks.changed.listen((source) => {
      if (!("journey" in source) || !source.backlog.destroyed) return;
      for (const id of source.journey?.arrivals ?? []) this.#subscriptions.delete(`${id} ${source.key}`);
    });
  }

  restore(recovered: Recovered): void {
    this.moveCount = Number(recovered.records("broker").get("moves") ?? 0);
    this.#lastMove = this.moveCount;
    for (const [id, json] of recovered.records("arrival")) {
      const arrival = new Arrival(id, JSON.parse(json));
      arrival.announced = { ...arrival.record };
      this.byId.set(id, arrival);
    }
    for (const subscription of this.#broker.subscriptions.all) {
      const { journey } = subscription;
      for (const id of journey?.arrivals ?? []) this.#link(id, subscription);
      if (journey?.since !== undefined) journey.isArriving = false;
      if (journey?.arrivals.length) journey.lineages ??= [...journey.arrivals, UNKNOWN_LINEAGE];
    }
  }

  demand(): Demand[] {
    return this.moveCount > 0 ? [{ kind: "moves", count: this.moveCount }] : [];
  }

  receive(parcel: ForwardedMessage, handover: Handover): void {
    if (handover.kind === "message") this.#addMessage(parcel, handover);
    else if (handover.kind === "grant") this.#install(handover.id, JSON.parse(parcel.message.body.toString()));
    else this.#onDone(handover.id, handover.isLast === true);
  }

  /** Makes the move take effect: from now on, other brokers are to send the subscriptions' messages straight here. */
  activate(id: string): void {
    const { hooks, router, sequencer, store } = this.#broker;
    const arrival = this.byId.get(id);
    if (arrival === undefined || arrival.record.move !== undefined) return;
    const move = ++this.#lastMove;
    const arriving = arrival.subscriptions.filter(({ journey }) => journey?.isArriving && journey.arrivals[0] === id);
    arrival.record.move = move;
    for (const subscription of arriving) {
      if (subscription.journey !== undefined) subscription.journey.since = [sequencer.storeId, move];
      subscription.save();
    }
    this.#save(arrival);
    // Nobody may hear of the move, nor any message be stamped with it, while a crash could still undo it.
    const batch = store.setRecord(recordKey("broker", "moves"), String(move));
    store.whenDurable(batch, {
      run: () => {
        this.moveCount = move;
        for (const { journey } of arriving) if (journey !== undefined) journey.isArriving = false;
        for (const source of [this, ...arriving]) hooks.changed.emit(source);
        router.invalidate();
      },
    });
  }

  forget(id: string): void {
    const arrival = this.byId.get(id);
    if (arrival === undefined) return;
    this.byId.delete(id);
    arrival.announced = undefined;
    this.#broker.store.setRecord(recordKey("arrival", id), undefined);
    this.#broker.hooks.changed.emit(arrival);
  }

  #onDone(id: string, isLast: boolean): void {
    this.activate(id);
    if (isLast) this.#broker.roaming.holds.releaseHandover(id);
  }

  /** If this broker has state for the client too, as after a partition, the two are merged. */
  #install(id: string, { from, clientId, session: state, subscriptions: plans, lineages }: Grant): void {
    const { roaming, sessions, subscriptions } = this.#broker;
    const arrival = new Arrival(id, { from });
    this.byId.set(id, arrival);
    this.#save(arrival);
    const session = state && sessions.adopt(clientId, state.owner, state.keepForMs ?? Infinity, state.records);
    for (const plan of plans) {
      const isSessions = plan.identity.lifetime === "session";
      const key = nameKey(plan.identity, plan.clientId);
      // The client has meanwhile connected here and asked for a clean start.
      if (isSessions && !session?.isStored) {
        roaming.stubs.end(key, lineages?.[key]);
        continue;
      }
      const { subscription, isNew } = subscriptions.adopt(plan);
      if (isSessions && session !== undefined) subscriptions.join(subscription, session);
      if (subscription.isShared) continue;
      subscription.journey ??= { arrivals: [], isArriving: isNew };
      addLineages(subscription.journey, lineages?.[key] ?? [id, UNKNOWN_LINEAGE]);
      if (subscription.journey.arrivals.push(id) > MAX_ARRIVALS_PER_SUBSCRIPTION) {
        this.#subscriptions.delete(`${subscription.journey.arrivals.shift()} ${subscription.key}`);
      }
      if (isNew && lineages !== undefined) {
        subscription.journey.heldFor = from;
        roaming.holds.begin(subscription);
      }
      subscription.save();
      this.#link(id, subscription);
      roaming.stubs.merge(key);
    }
  }

  #addMessage(parcel: ForwardedMessage, { id, subscription: key, lineage }: Handover & { kind: "message" }): void {
    const { roaming, sending, sequencer } = this.#broker;
    const { handover: _handover, hops: _hops, ...details } = parcel.message.details;
    const message = sequencer.stamp(parcel.message.with({ details }));
    const subscription = this.#subscriptions.get(`${id} ${key}`) ?? roaming.stubs.latest(key, [lineage ?? id]);
    if (subscription === undefined) {
      sending.countUndeliverable(message);
      return;
    }
    subscription.backlog.add(message, parcel.qos, 0, historyOf(parcel));
    roaming.forwardIfDeparted(subscription);
  }

  #link(id: string, subscription: Subscription): void {
    this.#subscriptions.set(`${id} ${subscription.key}`, subscription);
    this.byId.get(id)?.subscriptions.push(subscription);
  }

  #save(arrival: Arrival): void {
    const { hooks, store } = this.#broker;
    const saved = { ...arrival.record };
    store.whenDurable(store.setRecord(recordKey("arrival", arrival.id), JSON.stringify(saved)), {
      run: () => {
        if (this.byId.has(arrival.id)) arrival.announced = saved;
        hooks.changed.emit(arrival);
      },
    });
  }
}
