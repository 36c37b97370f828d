import {
  type BrokerOnMap,
  type Destination,
  type LinkOnMap,
  type LinkTraffic,
  type NetworkFinding,
  type NetworkInsight,
  type NetworkMap,
  RefusalError,
  type TraceEvent,
} from "@ferrymq/commands";
import { Edge } from "../link-state/edge.ts";
import type { NetworkState } from "../link-state/network-state.ts";
import type { OwnEdges } from "../link-state/own-edges.ts";
import type { ActiveMqLinks } from "./activemq-links.ts";
import { isOfActiveMq } from "./network-demand.ts";
import { type ActiveMqEdge, activeMqEdges, sendsToActiveMq } from "./rivals.ts";

interface Parts {
  /** Of the FerryMQ brokers alone. */
  readonly members: NetworkInsight;
  readonly edges: OwnEdges;
  readonly links: ActiveMqLinks;
  readonly state: NetworkState;
}

/** Adds the ActiveMQs at the edge of the network to what an operator sees of it. */
export class InsightWithActiveMqs implements NetworkInsight {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  map(): NetworkMap {
    const { members, state } = this.#parts;
    const map = members.map();
    const brokers = new Map<string, BrokerOnMap>();
    let links = map.links;
    for (const edge of activeMqEdges(state)) {
      const link = this.#linkOf(edge);
      const id = idOf(edge);
      const isReachable = link.state === "up" || brokers.get(id)?.isReachable === true;
      brokers.set(id, {
        id,
        name: `${edge.entry.activemq.name} (ActiveMQ)`,
        isSelf: false,
        isReachable,
        url: undefined,
      });
      links = [...links.filter((other) => !isSameLink(other, link)), link];
    }
    return { brokers: [...map.brokers, ...brokers.values()], links };
  }

  why(destination: Destination): NetworkFinding[] {
    const { members, state } = this.#parts;
    return [...members.why(destination), ...activeMqEdges(state).flatMap((edge) => this.#explain(edge, destination))];
  }

  trace(pattern: Destination, report: (event: TraceEvent) => void): () => void {
    return this.#parts.members.trace(pattern, report);
  }

  trafficOver(link: LinkOnMap): LinkTraffic | undefined {
    const { links, members, state } = this.#parts;
    const edge = activeMqEdges(state).find((each) => each.entry.up && isSameLink(this.#linkOf(each), link));
    return edge === undefined ? members.trafficOver(link) : links.trafficOver(edge.entry.key);
  }

  handBack(clientId: string): ReturnType<ActiveMqLinks["handBack"]> {
    return this.#parts.links.handBack(clientId);
  }

  forget(brokerId: string): void {
    const { edges, links, members, state } = this.#parts;
    const named = activeMqEdges(state).filter((edge) => idOf(edge) === brokerId);
    if (named.length === 0) {
      members.forget(brokerId);
      return;
    }
    const own = named.filter((edge) => edge.brokerId === state.ownId).map(({ entry }) => entry);
    const peer = `ActiveMQ ${named[0].entry.activemq.name}`;
    if (own.length === 0) {
      const message = `${peer} is linked to broker ${state.table.nameOf(named[0].brokerId)}, so forget it there`;
      throw new RefusalError("not-found", message);
    }
    if (own.some(({ key }) => links.isRunning(key))) {
      throw new RefusalError("in-use", `${peer} is reachable, so it cannot be forgotten`);
    }
    for (const entry of own) {
      if (entry.url === undefined) edges.delete(entry.key);
      else edges.set({ ...entry, activemq: undefined });
    }
  }

  #linkOf(edge: ActiveMqEdge): LinkOnMap {
    const { activemq, lastError, name, settings, since = 0, up, url } = edge.entry;
    const ends = url === undefined ? { from: idOf(edge), to: edge.brokerId } : { from: edge.brokerId, to: idOf(edge) };
    const lastHeard = this.#parts.state.isReachable(edge.brokerId) ? "up" : "unknown";
    return {
      ...ends,
      name,
      url: url ?? this.#parts.state.table.find("broker", edge.brokerId)[0]?.value.url ?? "",
      duplex: settings.duplex,
      state: up ? lastHeard : "down",
      since,
      lastError,
      warning: up ? (activemq.loop ?? activemq.refusal) : undefined,
    };
  }

  #explain({ brokerId, entry }: ActiveMqEdge, destination: Destination): NetworkFinding[] {
    const { activemq, lastError, settings } = entry;
    const link = `link "${entry.name}" with ActiveMQ ${activemq.name}`;
    if (!entry.up) {
      const text = `The ${link} is down${lastError ? ` (${lastError})` : ""}, so nothing crosses it.`;
      // A link that a FerryMQ dials is among the members' findings already.
      return entry.url === undefined ? [{ code: "link-down", text }] : [];
    }
    const findings: NetworkFinding[] = [];
    if (activemq.loop !== undefined) findings.push({ code: "link-loop", text: `${activemq.loop}.` });
    if (activemq.refusal !== undefined) findings.push({ code: "link-refuses", text: `${activemq.refusal}.` });
    if (!new Edge(brokerId, entry).allows(destination)) {
      findings.push({
        code: "link-excludes",
        text: `The ${link} excludes ${destination.key}, or does not include it.`,
      });
    } else if (!sendsToActiveMq(entry) || (settings.drain && destination.isQueue)) {
      const why = settings.drain ? "it drains ActiveMQ's queues" : "it is not duplex";
      findings.push({ code: "link-one-way", text: `The ${link} takes no messages to ActiveMQ, because ${why}.` });
    } else if (this.#isWantedThrough(brokerId, destination)) {
      const text = `ActiveMQ ${activemq.name} has a consumer of ${destination.key}, and what it wants is forwarded over the link "${entry.name}".`;
      findings.push({ code: "remote-consumer", text });
    }
    return findings;
  }

  #isWantedThrough(brokerId: string, destination: Destination): boolean {
    const { links, state } = this.#parts;
    if (brokerId === state.ownId) return links.isWanted(destination);
    const wants = state.table.wanting(destination.isQueue ? "queue" : "topic", destination);
    return wants.some((entry) => entry.brokerId === brokerId && isOfActiveMq(entry));
  }
}

function isSameLink(first: LinkOnMap, second: LinkOnMap): boolean {
  return first.from === second.from && first.name === second.name && first.url === second.url;
}

/** It stays the same when the ActiveMQ restarts, which its own id does not. */
function idOf({ brokerId, entry }: ActiveMqEdge): string {
  return `activemq-${entry.activemq.name.replace(/[^\w-]/g, "_")}-${brokerId.slice(0, 8)}`;
}
