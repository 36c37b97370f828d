import { cursorKey } from "../link/retained-sync.ts";
import type { Node } from "../node.ts";
import { recordsUnder } from "../records.ts";
import type { EdgeFact } from "../wire/facts.ts";

const PREFIX = "edge/";

/** This broker's links, up or down: in its advert, and in the store. */
export class OwnEdges {
  readonly #node: Node;
  readonly #edges = new Map<string, EdgeFact>();

  constructor(node: Node) {
    this.#node = node;
  }

  restore(connectorNames: readonly string[]): void {
    for (const [key, json] of recordsUnder(this.#node.federation, PREFIX)) {
      const fact: EdgeFact = JSON.parse(json);
      if (fact.url === undefined || connectorNames.includes(fact.name)) this.set(fact);
      else this.delete(key);
    }
  }

  all(): EdgeFact[] {
    return [...this.#edges.values()];
  }

  get(key: string): EdgeFact | undefined {
    return this.#edges.get(key);
  }

  set(fact: EdgeFact): void {
    const { announcer, clock, records } = this.#node;
    const earlier = this.#edges.get(fact.key);
    const dated = { ...fact, since: earlier?.up === fact.up ? earlier.since : clock.now() };
    this.#edges.set(fact.key, dated);
    records.set(PREFIX + fact.key, JSON.stringify({ ...fact, up: false, since: undefined, lastError: undefined }));
    announcer.set(PREFIX + fact.key, dated);
    announcer.publish();
  }

  setUp(fact: EdgeFact): void {
    this.set({ ...fact, up: true, lastError: this.#edges.get(fact.key)?.lastError });
  }

  setDown(key: string, lastError: string): void {
    const fact = this.#edges.get(key);
    if (fact !== undefined) this.set({ ...fact, up: false, lastError });
  }

  delete(key: string): void {
    const { announcer, records } = this.#node;
    this.#edges.delete(key);
    records.set(PREFIX + key, undefined);
    records.set(cursorKey(key), undefined);
    announcer.set(PREFIX + key, undefined);
    announcer.publish();
  }
}
