import type { Destination } from "@ferrymq/commands";
import type { Edge } from "./edge.ts";

const MAX_CACHED_SEARCHES = 4096;

/** Which ways count. */
export interface Search {
  readonly from: string;
  /** Only links that are up. */
  readonly live: boolean;
  /** The brokers that the message has been through. They count against the TTL, and are not visited again. */
  readonly hops?: readonly string[];
  /** Without one, the links' filters are ignored. */
  readonly destination?: Destination;
  readonly ignores?: "ttl" | "ttl-and-direction";
}

export interface Way {
  readonly first: Edge;
  readonly distance: number;
}

/** How far a path has come, and how long it may get before some link on it is too far from the consumer. */
interface Step extends Way {
  readonly at: string;
  readonly maxDistance: number;
}

/** The graph of links at one moment. Every broker that has the same link-state table finds the same ways through it. */
export class Topology {
  readonly edges: readonly Edge[];
  readonly hasDynamicOnly: boolean;
  readonly #outgoing = new Map<string, Edge[]>();
  readonly #filtered: readonly Edge[];
  readonly #searches = new Map<string, ReadonlyMap<string, Way>>();

  constructor(edges: readonly Edge[]) {
    this.edges = edges.toSorted((first, second) => (first.key < second.key ? -1 : 1));
    this.hasDynamicOnly = edges.some(({ settings }) => settings.dynamicOnly);
    this.#filtered = this.edges.filter(({ hasFilters }) => hasFilters);
    for (const edge of this.edges) this.#outgoing.set(edge.from, [...this.from(edge.from), edge]);
  }

  get hasFilters(): boolean {
    return this.#filtered.length > 0;
  }

  from(brokerId: string): readonly Edge[] {
    return this.#outgoing.get(brokerId) ?? [];
  }

  /** Everyone that links which are up lead to, in whatever direction. */
  connectedTo(from: string): ReadonlyMap<string, Way> {
    return this.reach({ from, live: true, ignores: "ttl-and-direction" });
  }

  /** The shortest permitted way to each broker that has one. */
  reach(search: Search): ReadonlyMap<string, Way> {
    const { from, live, hops = [], destination, ignores } = search;
    const barred = destination === undefined ? [] : this.#filtered.filter((edge) => !edge.allows(destination));
    const key = [from, live, hops, ignores, barred.map((edge) => this.#filtered.indexOf(edge))].join("|");
    let ways = this.#searches.get(key);
    if (ways === undefined) {
      ways = this.#search(search, new Set(barred));
      if (this.#searches.size >= MAX_CACHED_SEARCHES) this.#searches.clear();
      this.#searches.set(key, ways);
    }
    return ways;
  }

  /** Breadth first. A broker is visited again only by a longer path that is allowed to go further. */
  #search({ from, live, hops = [], ignores }: Search, barred: ReadonlySet<Edge>): Map<string, Way> {
    const ways = new Map<string, Way>();
    const furthest = new Map([from, ...hops].map((brokerId) => [brokerId, Infinity]));
    const steps: Step[] = [];
    const extend = (at: string, before: Step | undefined): void => {
      const distance = (before?.distance ?? 0) + 1;
      for (const edge of this.from(at)) {
        if ((live && !edge.up) || barred.has(edge) || (!edge.forwards && ignores !== "ttl-and-direction")) continue;
        const maxDistance = ignores
          ? Infinity
          : Math.min(before?.maxDistance ?? Infinity, distance - 1 + edge.consumerTtl);
        if (distance > maxDistance || (!ignores && hops.length + distance > edge.messageTtl)) continue;
        if (maxDistance <= (furthest.get(edge.to) ?? 0)) continue;
        const step = { at: edge.to, first: before?.first ?? edge, distance, maxDistance };
        furthest.set(edge.to, maxDistance);
        steps.push(step);
        if (!ways.has(edge.to)) ways.set(edge.to, step);
      }
    };
    extend(from, undefined);
    for (const step of steps) extend(step.at, step);
    return ways;
  }
}
