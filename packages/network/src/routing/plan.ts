import type { Destination, Message } from "@ferrymq/commands";
import type { Selector } from "@ferrymq/selector";
import type { Edge } from "./edge.ts";
import type { Search, Topology } from "./topology.ts";

/** Consumers of a channel on one broker. */
export interface Taker {
  readonly brokerId: string;
  readonly selector: Selector | undefined;
  /** The same for takers that want the same messages. */
  readonly identity?: string;
  readonly count: number;
  readonly priority: number;
}

/** Staying here, or leaving by one link, and for whom. */
export interface Option {
  readonly edge: Edge | undefined;
  readonly takers: Taker[];
  distance: number;
}

/**
 * Where a message may go, best first. It goes by any option of the first tier in which someone wants it:
 * here or on towards a consumer that it is already heading for; else on to any other; else back the way it came.
 */
export type Plan = readonly (readonly Option[])[];

export interface Journey {
  readonly here: string;
  readonly hops: readonly string[];
  /** Without one it may cross any link, in either direction: a reply, or a client's state. */
  readonly destination: Destination | undefined;
  /** Links that include the destination statically take it even if there is no consumer. */
  readonly heedsStaticLinks: boolean;
}

export function planFor(topology: Topology, takers: readonly Taker[], journey: Journey): Plan {
  const { here, destination } = journey;
  const hops = hopsStillLinked(topology, journey);
  const rules = { live: true, destination, ignores: destination ? undefined : "ttl-and-direction" } as const;
  const ways = topology.reach({ ...rules, from: here, hops });
  const fromOrigin = hops.length > 0 ? topology.reach({ ...rules, from: hops[0] }) : ways;
  const [direct, detours]: Option[][] = [[], []];

  for (const taker of takers) {
    const way = ways.get(taker.brokerId);
    if (taker.brokerId === here) addOption(direct, undefined, taker, 0);
    if (way === undefined) continue;
    const isOnTheWay = hops.length + way.distance <= (fromOrigin.get(taker.brokerId)?.distance ?? Infinity);
    addOption(isOnTheWay ? direct : detours, way.first, taker, way.distance);
  }
  const isStatic = (edge: Edge): boolean =>
    journey.heedsStaticLinks && destination !== undefined && edge.alwaysForwards(destination);
  for (const edge of topology.from(here)) {
    if (!edge.up || !isStatic(edge) || hops.includes(edge.to) || hops.length >= edge.messageTtl) continue;
    // Consumers that are reached by this link already keep it busy, but their selectors must not hold anything back.
    const isServed = direct.some((option) => option.edge === edge);
    addOption(direct, edge, { brokerId: edge.to, selector: undefined, count: isServed ? 0 : 1, priority: 0 }, 1);
  }
  // What was sent here whatever the demand would only be sent here again.
  const wasPushed =
    hops.length > 0 && topology.from(hops[hops.length - 1]).some((edge) => edge.to === here && isStatic(edge));
  return [direct, detours, wasPushed ? [] : wayBack(topology, takers, here, hops, rules)];
}

export function goesBy(plan: Plan, edgeKey: string, message: Message, failures: number): boolean {
  for (const tier of plan) {
    let isWanted = false;
    for (const { edge, takers } of tier) {
      if (!takers.some(({ selector }) => selector === undefined || selector(message, failures))) continue;
      if (edge?.key === edgeKey) return true;
      isWanted = true;
    }
    if (isWanted) return false;
  }
  return false;
}

/** All that `goesBy` depends on for one link, so that two plans can be compared. */
export function termsFor(plan: Plan, edgeKey: string): string {
  const last = plan.findLastIndex((tier) =>
    tier.some(({ edge, takers }) => edge?.key === edgeKey && takers.length > 0),
  );
  const tiers = plan
    .slice(0, last + 1)
    .map((tier, index) => tier.filter(({ edge }) => index < last || edge?.key === edgeKey));
  const describe = ({ edge, takers }: Option): string[] =>
    takers.map(({ identity }) => `${edge?.key === edgeKey} ${identity}`);
  return JSON.stringify(tiers.map((tier) => [...new Set(tier.flatMap(describe))].sort()));
}

function addOption(tier: Option[], edge: Edge | undefined, taker: Taker, distance: number): void {
  let option = tier.find((candidate) => candidate.edge === edge);
  if (option === undefined) {
    option = { edge, takers: [], distance };
    tier.push(option);
  }
  option.takers.push(taker);
  option.distance = Math.min(option.distance, distance);
}

/** The consumers that the message could reach from some earlier point of its path, if it can get back there. */
function wayBack(
  topology: Topology,
  takers: readonly Taker[],
  here: string,
  hops: readonly string[],
  rules: Omit<Search, "from">,
): Option[] {
  const reached = new Set<string>();
  let first: Edge | undefined;
  for (let index = hops.length - 1; index >= 0; index--) {
    const edge = topology.from(hops[index + 1] ?? here).find(({ to, up }) => up && to === hops[index]);
    if (edge === undefined) break;
    first ??= edge;
    reached.add(hops[index]);
    for (const brokerId of topology.reach({ ...rules, from: hops[index], hops: hops.slice(0, index) }).keys()) {
      reached.add(brokerId);
    }
  }
  const others = takers.filter(({ brokerId }) => brokerId !== here && reached.has(brokerId));
  return first === undefined ? [] : [{ edge: first, takers: others, distance: 1 }];
}

/** A message cannot go back over a link that has been removed, so its journey counts as starting after that. */
function hopsStillLinked(topology: Topology, { here, hops }: Journey): readonly string[] {
  const lastBreak = hops.findLastIndex(
    (hop, index) => !topology.from(hops[index + 1] ?? here).some(({ to }) => to === hop),
  );
  return hops.slice(lastBreak + 1);
}
