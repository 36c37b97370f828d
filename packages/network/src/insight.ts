import {
  type Destination,
  type LinkOnMap,
  type NetworkFinding,
  type NetworkInsight,
  type NetworkMap,
  RefusalError,
  type TraceEvent,
} from "@ferrymq/commands";
import type { Node } from "./node.ts";

/** The network as an operator sees it. */
export class Insight implements NetworkInsight {
  readonly #node: Node;

  constructor(node: Node) {
    this.#node = node;
  }

  map(): NetworkMap {
    const { atlas, id, self, topology } = this.#node;
    const connected = topology.connectedTo(id);
    const isReachable = (brokerId: string): boolean => brokerId === id || connected.has(brokerId);
    const others = atlas.find("broker").filter(({ brokerId }) => brokerId !== id);
    const brokers = [{ brokerId: id, fact: self }, ...others].map(({ brokerId, fact: { name, url } }) => {
      return { id: brokerId, name, url, isSelf: brokerId === id, isReachable: isReachable(brokerId) };
    });
    const links = atlas.find("edge").flatMap(({ brokerId: from, fact }): LinkOnMap[] => {
      const { to, name, url, settings, up, since = 0, lastError } = fact;
      if (url === undefined) return [];
      // A broker that has died cannot say that its links are down, but the other ends can.
      const otherEnd =
        isReachable(from) || to === undefined
          ? undefined
          : atlas.find("edge", to).find((end) => end.fact.key === fact.key);
      const latest = otherEnd?.fact.up === false ? otherEnd.fact : { up, since, lastError };
      return [
        {
          from,
          to,
          name,
          url,
          duplex: settings.duplex,
          state: latest.up ? "up" : "down",
          since: latest.since ?? 0,
          lastError: latest.lastError,
        },
      ];
    });
    return { brokers, links };
  }

  why(destination: Destination): NetworkFinding[] {
    const { atlas, federation, id } = this.#node;
    const wants = atlas.wanting(destination.isQueue ? "queue" : "topic", destination);
    const brokerIds = new Set(wants.map(({ brokerId }) => brokerId).filter((brokerId) => brokerId !== id));
    const findings = destination.isTemporary
      ? []
      : [...brokerIds].map((brokerId) => this.#explain(brokerId, destination));
    if (findings.length === 0) {
      for (const link of this.#linksDown()) {
        findings.push({ code: "link-down", text: `${this.#describe(link)}, so consumers beyond it are not known.` });
      }
    }
    for (const { peerId, messageCount } of federation.inDoubt()) {
      const text = `Broker ${atlas.nameOf(peerId)} has yet to say whether it received ${messageCount} of this broker's messages.`;
      findings.push({ code: "in-doubt", text });
    }
    return findings;
  }

  trace(pattern: Destination, report: (event: TraceEvent) => void): () => void {
    return this.#node.traces.start(pattern, report);
  }

  forget(brokerId: string): void {
    const { absences, atlas, id, post, topology } = this.#node;
    if (brokerId === id || topology.connectedTo(id).has(brokerId)) {
      throw new RefusalError("in-use", `Broker ${atlas.nameOf(brokerId)} is reachable, so it cannot be forgotten`);
    }
    if (atlas.find("broker", brokerId).length === 0) {
      throw new RefusalError("not-found", `There is no broker with the id ${brokerId}`);
    }
    absences.forgetIfUnreachable(brokerId);
    post.sendToAll({ kind: "forget", brokerId });
  }

  /** Lifts one restriction after another, until there is a way. */
  #explain(brokerId: string, destination: Destination): NetworkFinding {
    const { atlas, id: from, links, topology } = this.#node;
    const consumer = `Broker ${atlas.nameOf(brokerId)} has a consumer of ${destination.key}`;
    const way = topology.reach({ from, live: true, destination }).get(brokerId);
    if (way !== undefined) {
      const isFull = links
        .on(way.first.key)
        ?.fullChannels.has(destination.isQueue ? `queue:${destination.key}` : `outbox:${brokerId}`);
      if (isFull) {
        return {
          code: "remote-full",
          text: `${consumer}, but broker ${atlas.nameOf(way.first.to)} has no room for more.`,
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
    return `The link "${name}" from ${this.#node.atlas.nameOf(from)} to ${url} is down${lastError ? ` (${lastError})` : ""}`;
  }
}
