import type { Node } from "../node.ts";
import type { Fact } from "../wire/facts.ts";

/** Keeps this broker's own advert up to date, gathering the changes of one turn of the event loop into one update. */
export class Announcer {
  readonly #node: Node;
  /** The network's own facts, as JSON, each in a slot that the next replaces. The core's demand is counted beside them. */
  readonly #slots = new Map<string, string>();
  readonly #changes = new Map<string, number>();
  #versionToBeat = 0;
  #isDue = false;

  constructor(node: Node) {
    this.#node = node;
  }

  set(slot: string, fact: Fact | undefined): void {
    const [before, after] = [this.#slots.get(slot), fact && JSON.stringify(fact)];
    if (before === after) return;
    if (before !== undefined) this.#count(before, -1);
    if (after !== undefined) this.#count(after, 1);
    if (after === undefined) this.#slots.delete(slot);
    else this.#slots.set(slot, after);
    this.publishSoon();
  }

  /** Others have an advert of this broker with that version, which is higher than ours if the store is from a backup. */
  outbid(version: number): void {
    if (version <= this.#node.atlas.advertOf(this.#node.id).version) return;
    this.#versionToBeat = version;
    this.publishSoon();
  }

  publishSoon(): void {
    if (this.#isDue) return;
    this.#isDue = true;
    this.#node.clock.defer(() => this.publish());
  }

  publish(): void {
    const node = this.#node;
    if (!this.#isDue || !node.hasJoined || node.isStopped) return;
    this.#isDue = false;
    for (let isComplete = false; !isComplete; ) {
      const demand = node.federation.takeDemandChanges();
      for (const [json, change] of demand.changes) this.#count(json, change);
      isComplete = demand.isComplete;
    }
    const advert = node.atlas.advertOf(node.id);
    const facts = [...this.#changes].map(
      ([json, change]) => [json, (advert.facts.get(json)?.count ?? 0) + change] as const,
    );
    this.#changes.clear();
    if (facts.length === 0 && this.#versionToBeat < advert.version) return;
    const to = Math.max(node.federation.nextSequence(), advert.version + 1, this.#versionToBeat + 1);
    node.atlas.apply({ brokerId: node.id, from: advert.version, to, facts });
    node.spreadChanges();
  }

  #count(json: string, change: number): void {
    const sum = (this.#changes.get(json) ?? 0) + change;
    if (sum === 0) this.#changes.delete(json);
    else this.#changes.set(json, sum);
  }
}
