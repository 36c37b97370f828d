import { type Destination, type Filter, mayReach, PatternTrie } from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import { pairName, type Recovered, recordKey } from "../storage/layout.ts";
import { Tally } from "../tally.ts";
import { type CompiledFilter, compileInterest, interestOf, NETWORK_KEEPER, type Subscription } from "./subscription.ts";

/** A subscription, and those of its filters that match one topic. */
export interface Target {
  readonly subscription: Subscription;
  readonly filters: CompiledFilter[];
}

/** Every subscription's filters: in the store, and in the trie that routing searches. */
export class FilterIndex {
  /** By destination key. */
  readonly counts = new Tally();
  readonly #broker: Broker;
  readonly #trie = new PatternTrie<CompiledFilter>();
  readonly #holders = new Map<CompiledFilter, Subscription>();

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  get size(): number {
    return this.#holders.size;
  }

  restore(recovered: Recovered): void {
    for (const [number, , json] of recovered.pairs<number>("filter")) {
      const subscription = this.#broker.backlogs.get(number)?.owner as Subscription;
      const filter = compileInterest(JSON.parse(json));
      this.#add(subscription, filter);
      // Its topic existed before the restart, so using it needs no permission to create it.
      this.#broker.destinations.openIfReal(filter.destination);
    }
  }

  /** Returns whether the subscription lacked a filter on that destination. */
  set(subscription: Subscription, filter: CompiledFilter): boolean {
    const earlier = subscription.filters.get(filter.destination.key);
    if (earlier !== undefined && isSameFilter(earlier.request, filter.request)) return false;
    if (earlier !== undefined) this.delete(subscription, earlier);
    this.#add(subscription, filter);
    this.save(subscription, filter);
    return earlier === undefined;
  }

  delete(subscription: Subscription, filter: CompiledFilter): void {
    const { destination } = filter;
    subscription.filters.delete(destination.key);
    this.#trie.delete(destination.levels, filter);
    this.#holders.delete(filter);
    this.#changed(subscription, filter, -1);
    this.save(subscription, filter);
  }

  save(subscription: Subscription, { destination, request }: CompiledFilter): void {
    if (!subscription.backlog.durable) return;
    const key = recordKey("filter", pairName(subscription.backlog.number, destination.key));
    this.#broker.store.setRecord(
      key,
      subscription.filters.has(destination.key) ? JSON.stringify(interestOf(request)) : undefined,
    );
  }

  /** Those that store messages come first, so that the others know to wait for the store. */
  targetsOf(topic: Destination): Target[] {
    const bySubscription = new Map<Subscription, Target>();
    for (const filter of this.#trie.covering(topic.levels)) {
      if (!mayReach(filter.destination, topic)) continue;
      const subscription = this.#holders.get(filter) as Subscription;
      const target = bySubscription.get(subscription) ?? { subscription, filters: [] };
      target.filters.push(filter);
      bySubscription.set(subscription, target);
    }
    const targets = [...bySubscription.values()].filter(({ subscription }) => this.#mayHave(subscription, topic));
    return targets.sort(
      (first, second) => Number(second.subscription.backlog.durable) - Number(first.subscription.backlog.durable),
    );
  }

  /** A shared subscription's members may be different users. It takes what any may read, and each is checked at dispatch. */
  #mayHave(subscription: Subscription, topic: Destination): boolean {
    const { access, network } = this.#broker;
    if (!subscription.isShared) return access.allows(subscription, "read", topic);
    const { backlog, keepers, key, members = [] } = subscription;
    const clients = backlog.dispatcher.rota.members.flatMap(({ consumer }) =>
      consumer.isLink ? [] : consumer.connection,
    );
    const owner = keepers.some((keeper) => keeper !== NETWORK_KEEPER) ? [subscription] : [];
    if ([...owner, ...members, ...clients].some((reader) => access.allows(reader, "read", topic))) return true;
    return keepers.includes(NETWORK_KEEPER) && (network?.reachesGroup(key as string, topic) ?? true);
  }

  #add(subscription: Subscription, filter: CompiledFilter): void {
    const { destination } = filter;
    if (subscription.filters.size === 0) subscription.policy = this.#broker.policies.for(destination);
    subscription.filters.set(destination.key, filter);
    this.#trie.add(destination.levels, filter);
    this.#holders.set(filter, subscription);
    this.#changed(subscription, filter, 1);
  }

  #changed(subscription: Subscription, filter: CompiledFilter, change: 1 | -1): void {
    this.counts.add(filter.destination.key, change);
    this.#broker.router.invalidate();
    this.#broker.hooks.filter.emit(subscription, filter, change < 0);
  }
}

export function isSameFilter(first: Filter, second: Filter): boolean {
  return JSON.stringify(interestOf(first)) === JSON.stringify(interestOf(second));
}
