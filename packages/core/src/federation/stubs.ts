import type { Moves } from "@ferrymq/commands";
import type { Job } from "../kernel/jobs.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import {
  hasMigrated,
  isKnown,
  type Migrated,
  type MigrationState,
  type Stay,
  UNKNOWN_LINEAGE,
} from "./migration-state.ts";

/** Past this, two stays become one, which may repeat a message from between them and loses none. */
const MAX_EARLIER_STAYS = 1000;
const MAX_LINEAGES = 16;

/**
 * A subscription that moves away leaves a stub, to pass on what still comes for it. When the subscription comes back,
 * it takes over that work, so a broker keeps one stub for each subscription however often that moves.
 */
export class Stubs {
  readonly #subscriptions: Subscriptions;
  /** By subscription key, oldest first. */
  readonly #byKey = new Map<string, Migrated[]>();
  /** Stubs that have passed on all that was expected. */
  readonly #flushed = new WeakSet<Subscription>();
  readonly #withEarlierStays = new Set<Migrated>();

  constructor(subscriptions: Subscriptions) {
    this.#subscriptions = subscriptions;
    subscriptions.changed.listen((subscription) => {
      if (hasMigrated(subscription) && subscription.backlog.isDestroyed) this.#onDeleted(subscription);
    });
  }

  add(subscription: Migrated): void {
    const { migration, key = "" } = subscription;
    if (migration.earlier !== undefined) this.#withEarlierStays.add(subscription);
    if (migration.departure === undefined) return;
    const stubs = [...this.#stubsOf(key), subscription];
    this.#byKey.set(
      key,
      stubs.sort((first, second) => first.backlog.number - second.backlog.number),
    );
  }

  onFlushed(stub: Subscription): void {
    this.#flushed.add(stub);
    this.merge(stub.key as string);
  }

  /** The subscription of one of these lineages, if it is here, or else its newest stub. */
  latest(key: string, lineages: readonly string[] = []): Migrated | undefined {
    const candidates = [...this.#stubsOf(key), this.#subscriptions.find(key)];
    return candidates.filter(hasMigrated).findLast(({ migration }) => isRelated(migration, lineages));
  }

  /** Deletes the stubs whose work a later subscription of that name can do. */
  merge(key: string): void {
    for (const stub of this.#stubsOf(key).filter((each) => this.#isIdle(each))) {
      const { earlier = [], lineages, since, until } = stub.migration;
      const heir = this.latest(key, lineages);
      if (lineages === undefined || heir === stub) continue;
      if (heir !== undefined) {
        addLineages(heir.migration, lineages);
        this.#setEarlierStays(heir, [...earlier, { since, until }, ...(heir.migration.earlier ?? [])]);
      }
      this.#subscriptions.delete(stub);
    }
  }

  /** The subscription has ended. Its stubs must not be sent its messages, or those would go round for ever. */
  end(key: string, lineages: readonly string[] = []): void {
    for (const stub of this.#stubsOf(key).filter(({ migration }) => isRelated(migration, lineages))) {
      stub.migration.lineages = [];
      stub.save();
    }
  }

  /** See `Federation.retireDepartures`. */
  *retire(settled: Moves, knownToAbsent: number | undefined): Job {
    const isSettled = ({ until }: Stay): boolean => until !== undefined && isKnown(until, settled);
    const isOver = (stay: Stay): boolean => isSettled(stay) && (stay.since?.[1] ?? 0) > (knownToAbsent ?? -1);
    for (const key of this.#byKey.keys()) {
      this.merge(key);
      // An absent broker's stub may forward to any of these, so they stay even if that broker never heard of them.
      for (const stub of this.#stubsOf(key).filter((each) => this.#isIdle(each) && isSettled(each.migration))) {
        if (knownToAbsent === undefined || this.#isReplaced(stub)) this.#subscriptions.delete(stub);
      }
      yield;
    }
    for (const subscription of this.#withEarlierStays) {
      const { earlier = [] } = subscription.migration;
      const remaining = earlier.filter((stay) => !isOver(stay));
      if (remaining.length < earlier.length) this.#setEarlierStays(subscription, remaining);
      yield;
    }
  }

  #stubsOf(key: string): readonly Migrated[] {
    return this.#byKey.get(key) ?? [];
  }

  #isIdle(stub: Migrated): boolean {
    return this.#flushed.has(stub) && stub.backlog.isEmpty;
  }

  /** Whether its client has since made a new subscription of the same name, as after a clean start. */
  #isReplaced(stub: Migrated): boolean {
    const { migration } = this.#stubsOf(stub.key as string).at(-1) as Migrated;
    const { lineages } = stub.migration;
    return (
      lineages !== undefined &&
      migration.lineages?.includes(UNKNOWN_LINEAGE) === false &&
      !isRelated(migration, lineages)
    );
  }

  #setEarlierStays(subscription: Migrated, stays: Stay[]): void {
    stays.sort((first, second) => (first.since?.[1] ?? 0) - (second.since?.[1] ?? 0));
    while (stays.length > MAX_EARLIER_STAYS) {
      // The oldest are what an absent broker knows, and the newest what the others know.
      const middle = MAX_EARLIER_STAYS / 2;
      stays.splice(middle, 2, { since: stays[middle].since, until: stays[middle + 1].until });
    }
    subscription.migration.earlier = stays.length > 0 ? stays : undefined;
    subscription.save();
    if (stays.length > 0) this.#withEarlierStays.add(subscription);
    else this.#withEarlierStays.delete(subscription);
  }

  #onDeleted(subscription: Migrated): void {
    const { backlog, migration, key = "" } = subscription;
    const others = this.#stubsOf(key).filter((stub) => stub !== subscription);
    if (others.length > 0) this.#byKey.set(key, others);
    else this.#byKey.delete(key);
    this.#withEarlierStays.delete(subscription);
    const latest = this.latest(key, migration.lineages);
    if (latest !== undefined && latest.backlog.number < backlog.number) this.end(key, migration.lineages);
  }
}

export function addLineages(migration: MigrationState, lineages: readonly string[]): void {
  migration.lineages = [...new Set([...(migration.lineages ?? []), ...lineages])].slice(0, MAX_LINEAGES);
}

function isRelated(migration: MigrationState, lineages: readonly string[]): boolean {
  return lineages.some((lineage) => lineage !== UNKNOWN_LINEAGE && migration.lineages?.includes(lineage));
}
