import type { Message, Moves, Qos } from "@ferrymq/commands";
import type { Job } from "../kernel/jobs.ts";
import { checkRecord, type Recovered, recordKey } from "../kernel/records.ts";
import type { MigrationGate } from "../routing/fan-out.ts";
import { SUBSCRIPTION_RECORD, type Subscription } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { Arrivals } from "./arrivals.ts";
import type { Departures } from "./departures.ts";
import type { Holds } from "./holds.ts";
import type { Announcer, Membership } from "./membership.ts";
import { hasMigrated, type Migrated, STORED_MIGRATION_STATE, takesMessage } from "./migration-state.ts";
import type { Stubs } from "./stubs.ts";

const NO_MOVES: Moves = {};

interface Parts {
  readonly arrivals: Arrivals;
  readonly departures: Departures;
  readonly holds: Holds;
  readonly membership: Membership;
  readonly storeId: string;
  readonly stubs: Stubs;
  readonly subscriptions: Subscriptions;
}

/** Subscriptions that move between brokers: which messages each takes here, and where those go. */
export class Migrations implements MigrationGate {
  readonly #parts: Parts;
  #known: { readonly others: Moves; readonly own: number; readonly moves: Moves | undefined } | undefined;
  /** Set while another broker's message is being routed, to the moves that that broker knew of. */
  #movesOfMessage: Moves | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get storeId(): string {
    return this.#parts.storeId;
  }

  /** The moves that this broker knows of, its own included, or undefined if there have been none. */
  get moves(): Moves | undefined {
    const { arrivals, membership, storeId } = this.#parts;
    const others = membership.network?.moves ?? NO_MOVES;
    const own = arrivals.moveCount;
    if (this.#known?.others !== others || this.#known.own !== own) {
      const moves = own === 0 ? others : { ...others, [storeId]: own };
      this.#known = { others, own, moves: Object.keys(moves).length > 0 ? moves : undefined };
    }
    return this.#known.moves;
  }

  *restore(recovered: Recovered): Job {
    const { arrivals, departures, holds, subscriptions } = this.#parts;
    for (const subscription of subscriptions.all) {
      yield;
      if (subscription.migration === undefined) continue;
      const key = recordKey(SUBSCRIPTION_RECORD, subscription.backlog.number);
      const state = checkRecord(STORED_MIGRATION_STATE, subscription.migration, key);
      subscription.migration = state;
      if (state.departure === undefined) subscriptions.name(subscription);
    }
    yield* arrivals.restore(recovered);
    yield* holds.restore();
    yield* departures.restore(recovered);
  }

  /** After a start. */
  *resume(): Job {
    yield* this.#parts.holds.resume();
    yield* this.#parts.departures.resume();
  }

  /** See `Federation.retireDepartures`. */
  *retire(settled: Moves, knownToAbsent: number | undefined): Job {
    yield* this.#parts.departures.forwardAll();
    yield* this.#parts.stubs.retire(settled, knownToAbsent);
  }

  *announcers(): Generator<Announcer> {
    const { arrivals, departures } = this.#parts;
    yield arrivals;
    yield* arrivals.byId.values();
    yield* departures.byId.values();
  }

  /** For a subscription that cannot wait for its old owner: it has a new filter, which that one lacks, or moves on. */
  activateEarly(subscription: Subscription): void {
    if (!hasMigrated(subscription) || !subscription.migration.isArriving) return;
    this.#parts.arrivals.activate(subscription.migration.arrivals[0]);
  }

  /** Call `endForeignMessage` once it has been routed. */
  beginForeignMessage(moves: Moves | undefined): void {
    this.#movesOfMessage = moves ?? NO_MOVES;
  }

  endForeignMessage(): void {
    this.#movesOfMessage = undefined;
  }

  takes(subscription: Migrated): boolean {
    return takesMessage(subscription.migration, this.#movesOfMessage ?? this.moves);
  }

  add(subscription: Migrated, message: Message, qos: Qos): void {
    const { departures, holds } = this.#parts;
    const backlog =
      subscription.migration.heldFor === undefined ? subscription.backlog : holds.backlogFor(subscription);
    backlog.add(message, qos);
    departures.forwardIfDeparted(subscription);
  }
}
