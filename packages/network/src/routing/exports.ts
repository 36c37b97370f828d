import type { Destination, Export, Message } from "@ferrymq/commands";
import type { Selector } from "@ferrymq/selector";
import type { NetworkState } from "../link-state/network-state.ts";

/** What one broker wants of one topic. */
class TopicExport implements Export {
  readonly brokerId: string;
  /** An undefined selector wants everything. */
  readonly #durable: (Selector | undefined)[] = [];
  readonly #passing: (Selector | undefined)[] = [];

  constructor(brokerId: string) {
    this.brokerId = brokerId;
  }

  get isDurable(): boolean {
    return this.#durable.length > 0;
  }

  add(selector: Selector | undefined, durable: boolean): void {
    const selectors = durable ? this.#durable : this.#passing;
    if (selector === undefined) selectors.unshift(selector);
    else selectors.push(selector);
  }

  wants(message: Message): "store" | "pass" | undefined {
    if (anyMatches(this.#durable, message)) return "store";
    return anyMatches(this.#passing, message) ? "pass" : undefined;
  }
}

function anyMatches(selectors: readonly (Selector | undefined)[], message: Message): boolean {
  for (const selector of selectors) {
    if (selector === undefined || selector(message, 0)) return true;
  }
  return false;
}

/**
 * The brokers that get a copy of what is published here on a topic. The publisher's broker alone decides that, and
 * addresses one copy to each, so no topology can loop or double a message. Links that are down count: the copy waits.
 */
export function exportsOf({ ownId: id, table, topology }: NetworkState, topic: Destination): Export[] {
  const exports = new Map<string, TopicExport>();
  const add = (brokerId: string, selector: Selector | undefined, durable: boolean): void => {
    const target = exports.get(brokerId) ?? new TopicExport(brokerId);
    exports.set(brokerId, target);
    target.add(selector, durable);
  };
  if (topic.isTemporary) {
    for (const { brokerId } of table.find("temporary", topic.key)) if (brokerId !== id) add(brokerId, undefined, false);
    return [...exports.values()];
  }
  const ways = topology.reach({ from: id, live: false, destination: topic });
  for (const { brokerId, value, selector } of table.wanting("topic", topic)) {
    if (ways.has(brokerId)) add(brokerId, selector, value.durable);
  }
  // Until it is known what they want, they get everything.
  for (const brokerId of table.loadingTopicsOf) if (ways.has(brokerId)) add(brokerId, undefined, true);
  for (const edge of topology.edges) {
    const isOnTheWay = (edge.from === id || ways.has(edge.from)) && ways.has(edge.to);
    if (isOnTheWay && edge.alwaysForwards(topic)) add(edge.to, undefined, true);
  }
  return [...exports.values()].sort((first, second) => Number(second.isDurable) - Number(first.isDurable));
}
