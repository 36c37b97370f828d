import { type BacklogKey, Destination, splitBacklogKey } from "@ferrymq/commands";
import type { Known } from "./adverts/known.ts";
import type { Node } from "./node.ts";

/** Brings the core and the carriers into line with the facts that have changed. */
export class Reactions {
  readonly #node: Node;
  readonly #facts: Known[] = [];
  readonly #channels = new Set<BacklogKey>();
  /** Channels whose backlog has come or gone. */
  readonly #replaced = new Set<BacklogKey>();
  #everyChannel = false;
  #isRunning = false;

  constructor(node: Node) {
    this.#node = node;
  }

  noteFacts(facts: readonly Known[]): void {
    for (const known of facts) this.#facts.push(known);
  }

  noteTopology(): void {
    this.#everyChannel = true;
  }

  noteChannel(channel: BacklogKey): void {
    if (this.#replaced.size === 0) this.#node.clock.defer(() => this.run());
    this.#replaced.add(channel);
  }

  /** What it does to the core may lead to more changes, which it takes up before it returns. */
  run(): void {
    if (this.#isRunning || this.#node.isStopped) return;
    this.#isRunning = true;
    try {
      while (this.#facts.length + this.#channels.size + this.#replaced.size > 0 || this.#everyChannel) this.#step();
    } finally {
      this.#isRunning = false;
    }
  }

  #step(): void {
    const { atlas, carriers, federation } = this.#node;
    for (const known of this.#facts.splice(0)) this.#react(known);
    if (this.#everyChannel) {
      this.#everyChannel = false;
      for (const advert of atlas.adverts.values()) {
        for (const known of advert.facts.values()) this.#openWantedQueue(known);
      }
      for (const channel of federation.backlogKeys()) this.#channels.add(channel);
    }
    for (const channel of takeAll(this.#replaced)) {
      carriers.drop(channel);
      const [kind, key] = splitBacklogKey(channel);
      const wants = kind === "queue" && key.startsWith("queue:") ? atlas.wanting("queue", Destination.parse(key)) : [];
      for (const known of wants) this.#openWantedQueue(known);
      this.#channels.add(channel);
    }
    for (const channel of takeAll(this.#channels)) carriers.refresh(channel);
  }

  #react(known: Known): void {
    const { atlas, claims, federation, id, topology } = this.#node;
    const { brokerId, count, fact } = known;
    const destination = known.destination as Destination;
    const isRemote = (other: Known): boolean => other.brokerId !== id;
    switch (fact.kind) {
      case "queue":
        this.#openWantedQueue(known);
        if (destination.isPattern) this.#everyChannel = true;
        else this.#channels.add(`queue:${destination.key}`);
        break;
      case "topic":
        if (topology.edges.some(({ settings }) => settings.dynamicOnly)) this.#channels.add(`outbox:${brokerId}`);
        break;
      case "temporary":
        federation.setRemoteTemporary(destination, atlas.find("temporary", fact.destination).some(isRemote));
        this.#channels.add(`queue:${destination.key}`);
        break;
      case "group": {
        const plans = atlas.find("group", fact.key).filter(isRemote);
        if (plans.length === 0) federation.setRemoteGroup(fact.key, undefined);
        for (const other of plans) federation.setRemoteGroup(fact.key, other.fact.plan);
        break;
      }
      case "group-ended":
        if (count > 0 && brokerId !== id) federation.endGroup(fact.key, fact.at);
        break;
      case "group-member":
        this.#channels.add(`group:${fact.key}`);
        break;
      case "broker":
        this.#node.flushes.answer(known as Known<"broker">);
        break;
      case "client":
        claims.review(fact.clientId);
        break;
      case "leaving":
        if (count === 0 && fact.to === id) federation.forgetArrival(fact.handover);
        claims.review(fact.clientId);
        break;
      case "arrived":
        if (count > 0 && fact.from === id) federation.confirmDeparture(fact.handover, fact.move);
        break;
    }
  }

  /** A virtual topic copies only to queues that exist, so a remote consumer's queue has to exist here too. */
  #openWantedQueue({ brokerId, count, destination, fact }: Known): void {
    const { federation, id, topology } = this.#node;
    if (fact.kind !== "queue" || count === 0 || destination === undefined || destination.isPattern) return;
    const isMissing = !federation.hasBacklog(`queue:${destination.key}`);
    if (isMissing && topology.reach({ from: id, live: true, destination }).has(brokerId)) {
      federation.openQueue(destination);
    }
  }
}

function takeAll<Item>(items: Set<Item>): Item[] {
  const all = [...items];
  items.clear();
  return all;
}
