import type { Demand } from "@ferrymq/commands";
import { z } from "zod";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { Hook } from "../kernel/hook.ts";
import type { Job } from "../kernel/jobs.ts";
import { type Recovered, recordKey, recordType } from "../kernel/records.ts";
import { COUNTER_RECORD, type Sequencer } from "../kernel/sequencer.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { Announcer, Membership } from "./membership.ts";
import { hasMigrated, type Migrated, UNKNOWN_LINEAGE } from "./migration-state.ts";

const ARRIVAL_RECORD = recordType(
  "arrival",
  z.object({
    from: z.string(),
    /** Its number among the moves to this broker, once the backlogs are here. */
    move: z.number().optional(),
  }),
);

type ArrivalRecord = z.infer<typeof ARRIVAL_RECORD.schema>;

/** A subscription that has been merged more often than this has long had every straggler of the earliest. */
const MAX_ARRIVALS_PER_SUBSCRIPTION = 16;

class Arrival implements Announcer {
  readonly id: string;
  readonly record: ArrivalRecord;
  readonly subscriptions: Migrated[] = [];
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

interface Parts {
  readonly membership: Membership;
  readonly sequencer: Sequencer;
  readonly store: GroupCommit;
  readonly subscriptions: Subscriptions;
}

/** The moves to this broker: which subscriptions each has brought, and whether it has taken effect. */
export class Arrivals implements Announcer {
  readonly byId = new Map<string, Arrival>();
  /** A subscription has come from another broker: now, or before this start. */
  readonly arrived = new Hook<[]>();
  /** How many moves to this broker have taken effect. */
  moveCount = 0;
  readonly #parts: Parts;
  /** By hand-over id and subscription key. */
  readonly #subscriptions = new Map<string, Migrated>();
  #lastMove = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.subscriptions.changed.listen((subscription) => {
      if (!hasMigrated(subscription) || !subscription.backlog.isDestroyed) return;
      for (const id of subscription.migration.arrivals) this.#subscriptions.delete(`${id} ${subscription.key}`);
    });
  }

  *restore(recovered: Recovered): Job {
    this.moveCount = recovered.find(COUNTER_RECORD, "moves") ?? 0;
    this.#lastMove = this.moveCount;
    for (const [id, record] of recovered.all(ARRIVAL_RECORD)) {
      const arrival = new Arrival(id, record);
      arrival.announced = { ...record };
      this.byId.set(id, arrival);
      yield;
    }
    for (const subscription of this.#parts.subscriptions.all) {
      yield;
      if (!hasMigrated(subscription)) continue;
      const { migration } = subscription;
      for (const id of migration.arrivals) this.#link(id, subscription);
      if (migration.since !== undefined) migration.isArriving = false;
      if (migration.arrivals.length > 0) migration.lineages ??= [...migration.arrivals, UNKNOWN_LINEAGE];
    }
  }

  demand(): Demand[] {
    return this.moveCount > 0 ? [{ kind: "moves", count: this.moveCount }] : [];
  }

  begin(id: string, from: string): void {
    const arrival = new Arrival(id, { from });
    this.byId.set(id, arrival);
    this.#save(arrival);
  }

  /** The caller saves the subscription. */
  addSubscription(id: string, subscription: Migrated): void {
    const { arrivals } = subscription.migration;
    if (arrivals.push(id) > MAX_ARRIVALS_PER_SUBSCRIPTION) {
      this.#subscriptions.delete(`${arrivals.shift()} ${subscription.key}`);
    }
    this.#link(id, subscription);
  }

  findSubscription(id: string, key: string): Migrated | undefined {
    return this.#subscriptions.get(`${id} ${key}`);
  }

  /** Makes the move take effect: from now on, other brokers are to send the subscriptions' messages straight here. */
  activate(id: string): void {
    const { membership, sequencer, store, subscriptions } = this.#parts;
    const arrival = this.byId.get(id);
    if (arrival === undefined || arrival.record.move !== undefined) return;
    const move = ++this.#lastMove;
    const arriving = arrival.subscriptions.filter(
      ({ migration }) => migration.isArriving && migration.arrivals[0] === id,
    );
    arrival.record.move = move;
    for (const subscription of arriving) {
      subscription.migration.since = [sequencer.storeId, move];
      subscription.save();
    }
    this.#save(arrival);
    store.setRecord(recordKey(COUNTER_RECORD, "moves"), String(move));
    // Nobody may hear of the move, nor any message be stamped with it, while a crash could still undo it.
    store.afterWrites(() => {
      this.moveCount = move;
      for (const { migration } of arriving) migration.isArriving = false;
      membership.announced.emit(this);
      for (const subscription of arriving) subscriptions.changed.emit(subscription);
    });
  }

  activateAllFrom(brokerId: string): void {
    for (const { id, record } of this.byId.values()) {
      if (record.from === brokerId) this.activate(id);
    }
  }

  forget(id: string): void {
    const arrival = this.byId.get(id);
    if (arrival === undefined) return;
    this.byId.delete(id);
    arrival.announced = undefined;
    this.#parts.store.setRecord(recordKey(ARRIVAL_RECORD, id), undefined);
    this.#parts.membership.announced.emit(arrival);
  }

  #link(id: string, subscription: Migrated): void {
    this.#subscriptions.set(`${id} ${subscription.key}`, subscription);
    this.byId.get(id)?.subscriptions.push(subscription);
    this.arrived.emit();
  }

  #save(arrival: Arrival): void {
    const { membership, store } = this.#parts;
    const saved = { ...arrival.record };
    store.setRecord(recordKey(ARRIVAL_RECORD, arrival.id), JSON.stringify(saved));
    store.afterWrites(() => {
      if (this.byId.has(arrival.id)) arrival.announced = saved;
      membership.announced.emit(arrival);
    });
  }
}
