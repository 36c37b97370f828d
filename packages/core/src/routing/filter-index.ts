import { type Destination, mayReach, PatternTrie } from "@ferrymq/commands";
import { z } from "zod";
import type { Configuration } from "../kernel/configuration.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { HEAP_BYTES, type HeapBudget, heapBytesOfName, heapBytesOfText } from "../kernel/heap-budget.ts";
import { Hook } from "../kernel/hook.ts";
import { pairName, recordKey, recordType, storedDestination } from "../kernel/records.ts";
import { Tally } from "../kernel/tally.ts";
import { DEFAULT_POLICY } from "../settings.ts";
import { type CompiledFilter, interestOf, isSameFilter } from "./filter.ts";
import type { RouteGeneration } from "./route-generation.ts";
import type { Subscription, SubscriptionFilter } from "./subscription.ts";

export const FILTER_RECORD = recordType(
  "filter",
  z.object({
    destination: storedDestination,
    selector: z.string().optional(),
    convertStrings: z.boolean().optional(),
    noLocal: z.boolean().optional(),
    maxQos: z.literal([0, 1, 2]).optional(),
  }),
);

/** A compiled selector is a tree of closures, several times the size of its text. */
const SELECTOR_WEIGHT = 4;

interface Parts {
  readonly config: Configuration;
  readonly generation: RouteGeneration;
  readonly heap: HeapBudget;
  readonly store: GroupCommit;
}

/** Every subscription's filters: in the store, and in the trie that routing searches. */
export class FilterIndex {
  readonly changed = new Hook<[filter: SubscriptionFilter, removed: boolean]>();
  /** By destination key. */
  readonly counts = new Tally();
  size = 0;
  readonly #parts: Parts;
  readonly #trie = new PatternTrie<SubscriptionFilter>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** In memory only. */
  add(subscription: Subscription, { request, destination, maxQos, selector }: CompiledFilter): SubscriptionFilter {
    const { config } = this.#parts;
    const filter = { subscription, request, destination, maxQos, selector };
    subscription.policy = config.moreSpecific(subscription.policy, config.policyFor(destination));
    subscription.filters.set(destination.key, filter);
    this.#trie.add(destination.levels, filter);
    this.#count(filter, 1);
    return filter;
  }

  /** Returns whether the subscription lacked a filter on that destination. */
  set(subscription: Subscription, filter: CompiledFilter): boolean {
    const earlier = subscription.filters.get(filter.destination.key);
    if (earlier !== undefined && isSameFilter(earlier.request, filter.request)) return false;
    if (earlier !== undefined) this.#remove(earlier);
    this.save(this.add(subscription, filter));
    return earlier === undefined;
  }

  delete(filter: SubscriptionFilter): void {
    const { subscription } = filter;
    const { config } = this.#parts;
    this.#remove(filter);
    if (subscription.policy === DEFAULT_POLICY || config.policyFor(filter.destination) !== subscription.policy) return;
    for (const { destination } of subscription.filters.values()) {
      if (config.policyFor(destination) === subscription.policy) return;
    }
    this.choosePolicy(subscription);
  }

  deleteAll(subscription: Subscription): void {
    for (const filter of subscription.filters.values()) this.#remove(filter);
    subscription.policy = DEFAULT_POLICY;
  }

  choosePolicy(subscription: Subscription): void {
    const { config } = this.#parts;
    subscription.policy = DEFAULT_POLICY;
    for (const { destination } of subscription.filters.values()) {
      subscription.policy = config.moreSpecific(subscription.policy, config.policyFor(destination));
    }
  }

  save({ subscription, destination, request }: SubscriptionFilter): void {
    if (!subscription.backlog.durable) return;
    const key = recordKey(FILTER_RECORD, pairName(subscription.backlog.number, destination.key));
    const value = subscription.filters.has(destination.key) ? JSON.stringify(interestOf(request)) : undefined;
    this.#parts.store.setRecord(key, value);
  }

  /** Those of one subscription stand together, the highest QoS first. */
  matching(topic: Destination): SubscriptionFilter[] {
    const alone: SubscriptionFilter[] = [];
    const together = new Map<Subscription, SubscriptionFilter[]>();
    for (const filter of this.#trie.covering(topic.levels)) {
      const { subscription } = filter;
      if (!mayReach(filter.destination, topic)) continue;
      if (subscription.filters.size === 1) alone.push(filter);
      else if (together.get(subscription)?.push(filter) === undefined) together.set(subscription, [filter]);
    }
    for (const filters of together.values()) {
      for (const filter of filters.sort((first, second) => second.maxQos - first.maxQos)) alone.push(filter);
    }
    return alone;
  }

  equalTo(pattern: Destination): Iterable<SubscriptionFilter> {
    return this.#trie.at(pattern.levels).filter(({ destination }) => destination.kind === pattern.kind);
  }

  /** Those that match any topic that the pattern does. Step by step: see `PatternTrie.search`. */
  *overlapping(pattern: Destination): Generator<SubscriptionFilter | undefined> {
    for (const filter of this.#trie.overlapping(pattern.levels)) {
      const isReached = filter !== undefined && mayReach(filter.destination, pattern);
      yield isReached && mayReach(pattern, filter.destination) ? filter : undefined;
    }
  }

  #remove(filter: SubscriptionFilter): void {
    const { destination, subscription } = filter;
    subscription.filters.delete(destination.key);
    this.#trie.delete(destination.levels, filter);
    this.#count(filter, -1);
    this.save(filter);
  }

  #count(filter: SubscriptionFilter, change: 1 | -1): void {
    const { destination, request } = filter;
    const bytes =
      HEAP_BYTES.filter + heapBytesOfName(destination) + SELECTOR_WEIGHT * heapBytesOfText(request.selector);
    this.size += change;
    this.counts.add(destination.key, change);
    this.#parts.heap.add(change * bytes);
    this.#parts.generation.invalidate();
    this.changed.emit(filter, change < 0);
  }
}
