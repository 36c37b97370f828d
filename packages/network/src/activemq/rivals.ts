import { Destination } from "@ferrymq/commands";
import { Edge } from "../link-state/edge.ts";
import type { NetworkState } from "../link-state/network-state.ts";
import type { EdgeEntry } from "../wire/entries.ts";

const EVERY_TOPIC = "topic://>";

/** A link to an ActiveMQ, and the FerryMQ broker that has it. */
export interface ActiveMqEdge {
  readonly brokerId: string;
  readonly entry: EdgeEntry & Required<Pick<EdgeEntry, "activemq">>;
}

export function activeMqEdges({ ownEdges, ownId, table }: NetworkState): ActiveMqEdge[] {
  const others = table.find("edge").filter(({ brokerId }) => brokerId !== ownId);
  return [
    ...ownEdges.map((entry) => ({ brokerId: ownId, entry })),
    ...others.map(({ brokerId, value }) => ({ brokerId, entry: value })),
  ].filter((edge): edge is ActiveMqEdge => edge.entry.activemq !== undefined);
}

export function sendsToActiveMq({ url, settings }: EdgeEntry): boolean {
  return url !== undefined || settings.duplex;
}

function takesFromActiveMq({ url, settings }: EdgeEntry): boolean {
  return url === undefined || settings.duplex;
}

/** Why this broker may not have the link: one that came up before it would make messages arrive twice. */
export function rivalryOf(state: NetworkState, own: ActiveMqEdge["entry"]): string | undefined {
  for (const { brokerId, entry } of activeMqEdges(state)) {
    const isSamePeer = entry.activemq.id === own.activemq.id && entry.key !== own.key;
    if (!isSamePeer || !entry.up || !state.isReachable(brokerId) || (own.up && isOlder(own, entry))) continue;
    const rival = `ActiveMQ ${own.activemq.name} already has the link "${entry.name}"`;
    if (brokerId !== state.ownId) {
      return `${rival} with broker ${state.table.nameOf(brokerId)} of this network, and one with a second broker would close a loop`;
    }
    if (carrySameTopics(own, entry)) return `${rival}, and a second that carries the same topics would double them`;
  }
  return undefined;
}

function isOlder(first: EdgeEntry, second: EdgeEntry): boolean {
  return first.since === second.since ? first.key < second.key : (first.since ?? 0) < (second.since ?? 0);
}

function carrySameTopics(...pair: [EdgeEntry, EdgeEntry]): boolean {
  if (!pair.every(sendsToActiveMq) && !pair.every(takesFromActiveMq)) return false;
  const listed = pair.flatMap(({ settings }) => [
    ...settings.dynamicallyIncludedDestinations,
    ...settings.staticallyIncludedDestinations,
  ]);
  const edges = pair.map((entry) => new Edge("", entry));
  return [EVERY_TOPIC, ...listed]
    .map((key) => Destination.parse(key))
    .some((topic) => !topic.isQueue && edges.every((edge) => edge.allows(topic)));
}
