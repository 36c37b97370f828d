import {
  type Destination,
  type Federation,
  type LinkOnMap,
  type LinkTraffic,
  type NetworkFinding,
  type NetworkInsight,
  type NetworkMap,
  RefusalError,
  type TraceEvent,
} from "@ferrymq/commands";
import type { OpenLinks } from "../link/open-links.ts";
import type { Advertiser } from "../link-state/advertiser.ts";
import type { NetworkState } from "../link-state/network-state.ts";
import type { Traces } from "./traces.ts";

export interface InsightParts {
  readonly federation: Federation;
  readonly state: NetworkState;
  readonly advertiser: Advertiser;
  readonly links: OpenLinks;
  readonly traces: Traces;
  /** On every broker that can be reached. */
  forget(brokerId: string): void;
}

/** The network as an operator sees it. */
export class Insight implements NetworkInsight {
  readonly #parts: InsightParts;
  readonly #state: NetworkState;

  constructor(parts: InsightParts) {
    this.#parts = parts;
    this.#state = parts.state;
  }

  map(): NetworkMap {
    const { ownEdges, ownId: id, table } = this.#state;
    const { self } = this.#parts.advertiser;
    const isReachable = (brokerId: string): boolean => this.#state.isReachable(brokerId);
    const edges = [
      ...ownEdges.map((value) => ({ brokerId: id, value })),
      ...table.find("edge").filter(({ brokerId }) => brokerId !== id),
    ];
    const others = table.find("broker").filter(({ brokerId }) => brokerId !== id);
    const brokers = [{ brokerId: id, value: self }, ...others].map(({ brokerId, value: { name, url } }) => {
      return { id: brokerId, name, url, isSelf: brokerId === id, isReachable: isReachable(brokerId) };
    });
    const links = edges.flatMap(({ brokerId: from, value }): LinkOnMap[] => {
      const { to, name, url, settings, up, since = 0, lastError } = value;
      if (url === undefined) return [];
      // A broker that has died cannot say that its links are down, but the other ends can.
      const otherEnd =
        isReachable(from) || to === undefined
          ? undefined
          : edges.find((end) => end.brokerId === to && end.value.key === value.key);
      const latest = otherEnd?.value.up === false ? otherEnd.value : { up, since, lastError };
      const isHeard = isReachable(from) || (to !== undefined && isReachable(to));
      const stateIfUp = isHeard ? "up" : "unknown";
      return [
        {
          from,
          to,
          name,
          url,
          duplex: settings.duplex,
          state: latest.up ? stateIfUp : "down",
          since: latest.since ?? 0,
          lastError: latest.lastError,
        },
      ];
    });
    return { brokers, links };
  }

  trafficOver({ from, to, name, url }: LinkOnMap): LinkTraffic | undefined {
    const { ownEdges, ownId } = this.#state;
    const edge = ownEdges.find((own) =>
      from === ownId
        ? own.name === name && own.url === url
        : to === ownId && own.name === name && own.to === from && own.url === undefined && own.up,
    );
    return edge && this.#parts.links.on(edge.key)?.traffic;
  }

  why(destination: Destination): NetworkFinding[] {
    const { ownId: id, table } = this.#state;
    const wants = table.wanting(destination.isQueue ? "queue" : "topic", destination);
    const brokerIds = new Set(wants.map(({ brokerId }) => brokerId).filter((brokerId) => brokerId !== id));
    const findings = destination.isTemporary
      ? []
      : [...brokerIds].map((brokerId) => this.#explain(brokerId, destination));
    if (findings.length === 0) {
      for (const link of this.#linksDown()) {
        findings.push({ code: "link-down", text: `${this.#describe(link)}, so consumers beyond it are not known.` });
      }
    }
    for (const { peerId, messageCount } of this.#parts.federation.inDoubt()) {
      const text = `Broker ${table.nameOf(peerId)} has yet to say whether it received ${messageCount} of this broker's messages.`;
      findings.push({ code: "in-doubt", text });
    }
    return findings;
  }

  trace(pattern: Destination, report: (event: TraceEvent) => void): () => void {
    return this.#parts.traces.start(pattern, report);
  }

  forget(brokerId: string): void {
    const { table } = this.#state;
    if (this.#state.isReachable(brokerId)) {
      throw new RefusalError("in-use", `Broker ${table.nameOf(brokerId)} is reachable, so it cannot be forgotten`);
    }
    if (table.find("broker", brokerId).length === 0) {
      throw new RefusalError("not-found", `There is no broker with the id ${brokerId}`);
    }
    this.#parts.forget(brokerId);
  }

  /** Lifts one restriction after another, until there is a way. */
  #explain(brokerId: string, destination: Destination): NetworkFinding {
    const { ownId: from, table, topology } = this.#state;
    const consumer = `Broker ${table.nameOf(brokerId)} has a consumer of ${destination.key}`;
    const way = topology.reach({ from, live: true, destination }).get(brokerId);
    if (way !== undefined) {
      const isFull = this.#parts.links
        .on(way.first.key)
        ?.fullBacklogs.has(destination.isQueue ? `queue:${destination.key}` : `outbox:${brokerId}`);
      if (isFull) {
        return {
          code: "remote-full",
          text: `${consumer}, but broker ${table.nameOf(way.first.to)} has no room for more.`,
        };
      }
      return { code: "remote-consumer", text: `${consumer}, and what it wants is forwarded to it.` };
    }
    if (topology.reach({ from, live: false, destination }).has(brokerId)) {
      const causes = this.#linksDown().map((link) => ` ${this.#describe(link)}.`);
      return { code: "link-down", text: `${consumer}, but a link on the way there is down.${causes.join("")}` };
    }
    if (topology.reach({ from, live: false }).has(brokerId)) {
      return {
        code: "link-excludes",
        text: `${consumer}, but a connector on the way there excludes it, or does not include it.`,
      };
    }
    const distance = topology.reach({ from, live: false, ignores: "ttl" }).get(brokerId)?.distance;
    if (distance !== undefined) {
      return { code: "beyond-ttl", text: `${consumer}, but it is ${distance} links away, which is beyond networkTTL.` };
    }
    return {
      code: "link-one-way",
      text: `${consumer}, but no connector leads there from here. A link is one-way unless it is duplex.`,
    };
  }

  #linksDown(): LinkOnMap[] {
    return this.map().links.filter(({ state }) => state === "down");
  }

  #describe({ from, name, url, lastError }: LinkOnMap): string {
    return `The link "${name}" from ${this.#state.table.nameOf(from)} to ${url} is down${lastError ? ` (${lastError})` : ""}`;
  }
}
