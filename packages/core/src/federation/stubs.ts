import type { Moves } from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import type { Subscription } from "../routing/subscription.ts";
import { isKnown, type Journey, type Stay, UNKNOWN_LINEAGE } from "./journey.ts";

/** Past this, two stays become one, which may repeat a message from between them and loses none. */
const MAX_EARLIER_STAYS = 1000;
const MAX_LINEAGES = 16;

/** A subscription that has moved at least once. */
type Moved = Subscription & { readonly journey: Journey };

/**
 * A subscription that moves away leaves a stub, to pass on what still comes for it. When the subscription comes back,
 * it takes over that work, so a broker keeps one stub for each subscription however often that moves.
 */
export class Stubs {
  readonly #broker: Broker;
  /** By subscription key, oldest first. */
  readonly #byKey = new Map<string, Moved[]>();
  /** Stubs that have passed on all that was expected. */
  readonly #flushed = new WeakSet<Subscription>();
  readonly #withEarlierStays = new Set<Subscription>();

  constructor(broker: Broker) {
    this.#broker = broker;
    broker.hooks.changed.listen((source) => {
      if ("journey" in source && source.journey !== undefined && source.backlog.destroyed) this.#onDeleted(source);
    });
  }

  add(subscription: Subscription): void {
    const { journey, key = "" } = subscription;
    if (journey?.earlier !== undefined) this.#withEarlierStays.add(subscription);
    if (journey?.departure === undefined) return;
    const stubs = [...this.#stubsOf(key), subscription as Moved];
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
  latest(key: string, lineages: readonly string[] = []): Subscription | undefined {
    const candidates = [...this.#stubsOf(key), this.#broker.subscriptions.find(key)];
    return candidates.findLast((candidate) => isRelated(candidate?.journey, lineages));
  }

  /** Deletes the stubs whose work a later subscription of that name can do. */
  merge(key: string): void {
    for (const stub of this.#stubsOf(key).filter((each) => this.#isIdle(each))) {
      const { earlier = [], lineages, since, until } = stub.journey;
      const heir = this.latest(key, lineages) as Moved | undefined;
      if (lineages === undefined || heir === stub) continue;
      if (heir !== undefined) {
        addLineages(heir.journey, lineages);
        this.#setEarlierStays(heir, [...earlier, { since, until }, ...(heir.journey.earlier ?? [])]);
      }
      this.#broker.subscriptions.delete(stub);
    }
  }

  /** The subscription has ended. Its stubs must not be sent its messages, or those would go round for ever. */
  end(key: string, lineages: readonly string[] = []): void {
    for (const stub of this.#stubsOf(key).filter(({ journey }) => isRelated(journey, lineages))) {
      stub.journey.lineages = [];
      stub.save();
    }
  }

  /** See `Federation.retireDepartures`. */
  retire(settled: Moves, knownToAbsent: number | undefined): void {
    const isSettled = ({ until }: Stay): boolean => until !== undefined && isKnown(until, settled);
    const isOver = (stay: Stay): boolean => isSettled(stay) && (stay.since?.[1] ?? 0) > (knownToAbsent ?? -1);
    for (const key of this.#byKey.keys()) {
      this.merge(key);
      // An absent broker's stub may forward to any of these, so they stay even if that broker never heard of them.
      for (const stub of this.#stubsOf(key).filter((each) => this.#isIdle(each) && isSettled(each.journey))) {
        if (knownToAbsent === undefined || this.#isReplaced(stub)) this.#broker.subscriptions.delete(stub);
      }
    }
    for (const subscription of this.#withEarlierStays as Set<Moved>) {
      const { earlier = [] } = subscription.journey;
      const remaining = earlier.filter((stay) => !isOver(stay));
      if (remaining.length < earlier.length) this.#setEarlierStays(subscription, remaining);
    }
  }

  #stubsOf(key: string): readonly Moved[] {
    return this.#byKey.get(key) ?? [];
  }

  #isIdle(stub: Moved): boolean {
    return this.#flushed.has(stub) && stub.backlog.waitingCount + stub.backlog.takenCount === 0;
  }

  /** Whether its client has since made a new subscription of the same name, as after a clean start. */
  #isReplaced(stub: Moved): boolean {
    const { journey } = this.#stubsOf(stub.key as string).at(-1) as Moved;
    const { lineages } = stub.journey;
    return (
      lineages !== undefined && journey.lineages?.includes(UNKNOWN_LINEAGE) === false && !isRelated(journey, lineages)
    );
  }

  #setEarlierStays(subscription: Moved, stays: Stay[]): void {
    stays.sort((first, second) => (first.since?.[1] ?? 0) - (second.since?.[1] ?? 0));
    while (stays.length > MAX_EARLIER_STAYS) {
      // The oldest are what an absent broker knows, and the newest what the others know.
      const middle = MAX_EARLIER_STAYS / 2;
      stays.splice(middle, 2, { since: stays[middle].since, until: stays[middle + 1].until });
    }
    subscription.journey.earlier = stays.length > 0 ? stays : undefined;
    subscription.save();
    if (stays.length > 0) this.#withEarlierStays.add(subscription);
    else this.#withEarlierStays.delete(subscription);
  }

  #onDeleted(subscription: Subscription): void {
    const { backlog, journey, key = "" } = subscription;
    const others = this.#stubsOf(key).filter((stub) => stub !== subscription);
    if (others.length > 0) this.#byKey.set(key, others);
    else this.#byKey.delete(key);
    this.#withEarlierStays.delete(subscription);
    const latest = this.latest(key, journey?.lineages);
    if (latest !== undefined && latest.backlog.number < backlog.number) this.end(key, journey?.lineages);
  }
}

export function addLineages(journey: Journey, lineages: readonly string[]): void {
  journey.lineages = [...new Set([...(journey.lineages ?? []), ...lineages])].slice(0, MAX_LINEAGES);
}

function isRelated(journey: Journey | undefined, lineages: readonly string[]): boolean {
  return lineages.some((lineage) => lineage !== UNKNOWN_LINEAGE && journey?.lineages?.includes(lineage));
}
