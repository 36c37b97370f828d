import type { Destination, Message } from "@ferrymq/commands";
import type { Selector } from "@ferrymq/selector";
import type { Edge } from "../link-state/edge.ts";
import type { Search, Topology } from "../link-state/topology.ts";

/** Consumers of a backlog on one broker. */
export interface Recipient {
  readonly brokerId: string;
  readonly selector: Selector | undefined;
  /** The same for recipients that want the same messages. */
  readonly identity?: string;
  readonly count: number;
  readonly priority: number;
}

/** Staying here, or leaving by one link, and for whom. */
export interface Option {
  readonly edge: Edge | undefined;
  readonly recipients: Recipient[];
  distance: number;
}

/**
 * Where a message may go, best first. It goes by any option of the first tier in which someone wants it:
 * here or on towards a consumer that it is already heading for; else on to any other; else back the way it came.
 */
export type Plan = readonly (readonly Option[])[];

export interface Position {
  readonly here: string;
  readonly hops: readonly string[];
  /** Without one it may cross any link, in either direction: a reply, or a client's state. */
  readonly destination: Destination | undefined;
  /** Links that include the destination statically take it even if there is no consumer. */
  readonly heedsStaticLinks: boolean;
}

export function planFor(topology: Topology, recipients: readonly Recipient[], position: Position): Plan {
  const { here, destination } = position;
  const hops = hopsStillLinked(topology, position);
  const rules = { live: true, destination, ignores: destination ? undefined : "ttl-and-direction" } as const;
  const ways = topology.reach({ ...rules, from: here, hops });
  const fromOrigin = hops.length > 0 ? topology.reach({ ...rules, from: hops[0] }) : ways;
  const [direct, detours]: Option[][] = [[], []];

  for (const recipient of recipients) {
    const way = ways.get(recipient.brokerId);
    if (recipient.brokerId === here) addOption(direct, undefined, recipient, 0);
    if (way === undefined) continue;
    const isOnTheWay = hops.length + way.distance <= (fromOrigin.get(recipient.brokerId)?.distance ?? Infinity);
    addOption(isOnTheWay ? direct : detours, way.first, recipient, way.distance);
  }
  const isStatic = (edge: Edge): boolean =>
    position.heedsStaticLinks && destination !== undefined && edge.alwaysForwards(destination);
  for (const edge of topology.from(here)) {
    if (!edge.up || !isStatic(edge) || hops.includes(edge.to) || hops.length >= edge.messageTtl) continue;
    // Consumers that are reached by this link already keep it busy, but their selectors must not hold anything back.
    const isServed = direct.some((option) => option.edge === edge);
    addOption(direct, edge, { brokerId: edge.to, selector: undefined, count: isServed ? 0 : 1, priority: 0 }, 1);
  }
  // What was sent here whatever the demand would only be sent here again.
  const wasPushed =
    hops.length > 0 && topology.from(hops[hops.length - 1]).some((edge) => edge.to === here && isStatic(edge));
  return [direct, detours, wasPushed ? [] : wayBack(topology, recipients, here, hops, rules)];
}

export function goesBy(plan: Plan, edgeKey: string, message: Message, failures: number): boolean {
  for (const tier of plan) {
    let isWanted = false;
    for (const { edge, recipients } of tier) {
      if (!recipients.some(({ selector }) => selector === undefined || selector(message, failures))) continue;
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
    tier.some(({ edge, recipients }) => edge?.key === edgeKey && recipients.length > 0),
  );
  const tiers = plan
    .slice(0, last + 1)
    .map((tier, index) => tier.filter(({ edge }) => index < last || edge?.key === edgeKey));
  const describe = ({ edge, recipients }: Option): string[] =>
    recipients.map(({ identity }) => `${edge?.key === edgeKey} ${identity}`);
  return JSON.stringify(tiers.map((tier) => [...new Set(tier.flatMap(describe))].sort()));
}

function addOption(tier: Option[], edge: Edge | undefined, recipient: Recipient, distance: number): void {
  let option = tier.find((candidate) => candidate.edge === edge);
  if (option === undefined) {
    option = { edge, recipients: [], distance };
    tier.push(option);
  }
  option.recipients.push(recipient);
  option.distance = Math.min(option.distance, distance);
}

/** The consumers that the message could reach from some earlier point of its path, if it can get back there. */
function wayBack(
  topology: Topology,
  recipients: readonly Recipient[],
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
  const others = recipients.filter(({ brokerId }) => brokerId !== here && reached.has(brokerId));
  return first === undefined ? [] : [{ edge: first, recipients: others, distance: 1 }];
}

/** A message cannot go back over a link that has been removed, so its path counts as starting after that. */
function hopsStillLinked(topology: Topology, { here, hops }: Position): readonly string[] {
  const lastBreak = hops.findLastIndex(
    (hop, index) => !topology.from(hops[index + 1] ?? here).some(({ to }) => to === hop),
  );
  return hops.slice(lastBreak + 1);
}
