import type { Clock } from "@ferrymq/commands";
import type { Records } from "../records.ts";
import type { EdgeEntry } from "../wire/entries.ts";
import type { Advertiser } from "./advertiser.ts";
import type { NetworkState } from "./network-state.ts";

const PREFIX = "edge/";

/** Of the record that says how far the retained messages of the peer on that edge have been received. */
export function retainedCursorKey(edgeKey: string): string {
  return `retained/${edgeKey}`;
}

/** This broker's links, up or down: in its advertisement, in the topology, and in the store. */
export class OwnEdges {
  /** The edge is gone, or no longer leads to an ActiveMQ. */
  onActiveMqGone: (edge: EdgeEntry) => void = () => {};
  readonly #advertiser: Advertiser;
  readonly #state: NetworkState;
  readonly #records: Records;
  readonly #clock: Clock;
  readonly #edges = new Map<string, EdgeEntry>();

  constructor(advertiser: Advertiser, state: NetworkState, records: Records, clock: Clock) {
    this.#advertiser = advertiser;
    this.#state = state;
    this.#records = records;
    this.#clock = clock;
  }

  restore(connectorNames: readonly string[]): void {
    for (const [key, json] of this.#records.under(PREFIX)) {
      const edge: EdgeEntry = JSON.parse(json);
      this.set(edge);
      if (edge.url !== undefined && !connectorNames.includes(edge.name)) this.delete(key);
    }
  }

  all(): EdgeEntry[] {
    return [...this.#edges.values()];
  }

  get(key: string): EdgeEntry | undefined {
    return this.#edges.get(key);
  }

  set(edge: EdgeEntry): void {
    const earlier = this.#edges.get(edge.key);
    const dated = { ...edge, since: earlier?.up === edge.up ? earlier.since : this.#clock.now() };
    this.#edges.set(edge.key, dated);
    this.#records.set(
      PREFIX + edge.key,
      JSON.stringify({ ...edge, up: false, since: undefined, lastError: undefined }),
    );
    this.#announce(edge.key, dated);
    if (earlier?.activemq !== undefined && edge.activemq === undefined) this.onActiveMqGone(earlier);
  }

  setUp(edge: EdgeEntry): void {
    this.set({ ...edge, up: true, lastError: this.#edges.get(edge.key)?.lastError });
  }

  setDown(key: string, lastError: string): void {
    const edge = this.#edges.get(key);
    if (edge !== undefined) this.set({ ...edge, up: false, lastError });
  }

  delete(key: string): void {
    const earlier = this.#edges.get(key);
    this.#edges.delete(key);
    this.#records.set(PREFIX + key, undefined);
    this.#records.set(retainedCursorKey(key), undefined);
    this.#announce(key, undefined);
    if (earlier?.activemq !== undefined) this.onActiveMqGone(earlier);
  }

  /** The end that accepts a link learns that its connector is gone only from the dialler's advertisement. */
  dropThoseThatTheDiallerDropped(isOpen: (key: string) => boolean): void {
    for (const { key, to, url } of this.all()) {
      if (url !== undefined || to === undefined || !this.#state.isReachable(to) || isOpen(key)) continue;
      if (!this.#state.table.find("edge", to).some(({ value }) => value.key === key)) this.delete(key);
    }
  }

  #announce(key: string, edge: EdgeEntry | undefined): void {
    this.#advertiser.set(PREFIX + key, edge);
    this.#state.setOwnEdges(this.all());
    this.#advertiser.publish();
  }
}
