import type { Draft } from "./wire/schema.ts";
import type { Wire } from "./wire/structures.ts";

export interface ClusterPolicy {
  /** Clients are also told when a broker leaves, and not only when one joins. */
  readonly updatesOnRemove: boolean;
  /** Clients are asked to reconnect, each to the first broker of its own list. */
  readonly rebalances: boolean;
}

type Tell = (control: Draft<Wire<"connectionControl">>) => void;

/** Keeps one listener's `failover:` clients informed of the brokers that they could use. */
export class ClusterClients {
  readonly #policy: ClusterPolicy;
  readonly #clients = new Set<Tell>();
  #urls: readonly string[] = [];
  #turn = 0;

  constructor(policy: ClusterPolicy) {
    this.#policy = policy;
  }

  /** This broker's own address comes first. */
  setBrokers(urls: readonly string[]): void {
    const hasGrown = urls.some((url) => !this.#urls.includes(url));
    const hasShrunk = this.#urls.some((url) => !urls.includes(url));
    this.#urls = urls;
    if (!hasGrown && !(hasShrunk && this.#policy.updatesOnRemove)) return;
    for (const tell of this.#clients) tell(this.#control(this.#policy.rebalances));
  }

  /** A client that has just reconnected is not asked to move again. Returns a function that ends the updates. */
  add(tell: Tell, hasReconnected: boolean): () => void {
    this.#clients.add(tell);
    if (this.#urls.length > 0) tell(this.#control(this.#policy.rebalances && !hasReconnected));
    return () => this.#clients.delete(tell);
  }

  #control(rebalance: boolean): Draft<Wire<"connectionControl">> {
    const first = rebalance ? this.#turn++ % this.#urls.length : 0;
    const urls = [...this.#urls.slice(first), ...this.#urls.slice(0, first)];
    return { kind: "connectionControl", connectedBrokers: urls.join(","), rebalance };
  }
}
