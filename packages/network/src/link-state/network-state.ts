import type { Moves } from "@ferrymq/commands";
import type { EdgeEntry } from "../wire/entries.ts";
import { Edge } from "./edge.ts";
import type { LinkStateTable } from "./table.ts";
import { Topology } from "./topology.ts";

/** What this broker knows of the network: the link-state table, and what is worked out from it. */
export class NetworkState {
  readonly ownId: string;
  readonly table: LinkStateTable;
  topology = new Topology([]);
  /** How many clients each other broker has taken in. */
  moves: Moves = {};
  /** They count from the moment they change. The table has them only once the advertisement has been published. */
  ownEdges: readonly EdgeEntry[] = [];
  readonly #onTopologyChanged: () => void;
  #shape = "";

  constructor(table: LinkStateTable, onTopologyChanged: () => void) {
    this.ownId = table.ownId;
    this.table = table;
    this.#onTopologyChanged = onTopologyChanged;
  }

  /** Whether it is this broker, or links that are up lead to it. */
  isReachable(brokerId: string): boolean {
    return brokerId === this.ownId || this.topology.connectedTo(this.ownId).has(brokerId);
  }

  setOwnEdges(edges: readonly EdgeEntry[]): void {
    this.ownEdges = edges;
    this.refreshTopology();
  }

  refreshTopology(): void {
    const own = this.ownEdges.flatMap((edge) => (edge.to === undefined ? [] : new Edge(this.ownId, edge)));
    const others = this.table.find("edge").flatMap(({ brokerId, edge }) => (brokerId !== this.ownId && edge) || []);
    const edges = [...own, ...others];
    // A link that keeps failing reports new errors, which are no reason to look at every queue again.
    const shape = String(
      edges
        .map(({ from, to, key, up, forwards, settings }) => JSON.stringify([from, to, key, up, forwards, settings]))
        .sort(),
    );
    if (shape === this.#shape) return;
    this.#shape = shape;
    this.topology = new Topology(edges);
    this.#onTopologyChanged();
  }

  refreshMoves(): void {
    const others = this.table.find("moves").filter(({ brokerId }) => brokerId !== this.ownId);
    this.moves = Object.fromEntries(others.map(({ brokerId, value }) => [brokerId, value.count]));
  }
}
