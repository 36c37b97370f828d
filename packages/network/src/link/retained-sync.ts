import type { Message } from "@ferrymq/commands";
import type { Node } from "../node.ts";
import type { Link } from "./link.ts";

const CHUNK_BYTES = 1024 * 1024;

export function cursorKey(edgeKey: string): string {
  return `retained/${edgeKey}`;
}

/**
 * Keeps the peer's retained messages up with this broker's. Only each topic's latest change is sent, and the peer
 * stores how far it has got, so a link that comes back carries just what changed meanwhile.
 */
export class RetainedSync {
  readonly #node: Node;
  readonly #link: Link;
  /** By topic, in order of sequence. Undefined until sending starts. */
  #unsent: Map<string, Message> | undefined;
  #isAwaitingPeer = false;

  constructor(node: Node, link: Link) {
    this.#node = node;
    this.#link = link;
  }

  /** How far this broker has got with the peer's changes. */
  get receivedUpTo(): number {
    const [terms, upTo] = JSON.parse(this.#node.records.get(cursorKey(this.#link.edge.key)) ?? "[]");
    return terms === this.#terms ? upTo : 0;
  }

  /** A peer with a new store counts from the start again, and other settings may let through what these kept out. */
  get #terms(): string {
    return JSON.stringify([this.#link.peerId, this.#link.edge.settings]);
  }

  start(peerHasUpTo: number): void {
    if (!this.#link.edge.forwards) return;
    this.#unsent = new Map();
    for (const message of this.#node.federation.retainedChanges()) {
      if (message.sequence > peerHasUpTo) this.onChanged(message);
    }
  }

  onChanged(message: Message): void {
    if (this.#unsent === undefined) return;
    this.#unsent.delete(message.destination.key);
    this.#unsent.set(message.destination.key, message);
    if (this.#isAwaitingPeer) return;
    this.#isAwaitingPeer = true;
    this.#node.clock.defer(() => this.#sendChunk());
  }

  onStored(): void {
    this.#sendChunk();
  }

  receive(messages: readonly Message[], upTo: number): void {
    const { federation, records } = this.#node;
    const { edge, hops } = this.#link;
    for (const message of messages) federation.receiveRetained(hops.record(message));
    records.set(cursorKey(edge.key), JSON.stringify([this.#terms, upTo]));
    federation.afterDurable(() => this.#link.send({ type: "retained-stored" }));
  }

  #sendChunk(): void {
    const messages: Message[] = [];
    let bytes = 0;
    let upTo = 0;
    for (const [key, message] of this.#unsent ?? []) {
      if (bytes >= CHUNK_BYTES) break;
      this.#unsent?.delete(key);
      upTo = message.sequence;
      if (!this.#mayCross(message)) continue;
      messages.push(message);
      bytes += message.size;
    }
    this.#isAwaitingPeer = messages.length > 0;
    if (this.#isAwaitingPeer) {
      this.#node.federation.afterDurable(() => this.#link.send({ type: "retained", upTo, messages }));
    }
  }

  #mayCross({ destination, details: { hops = [] } }: Message): boolean {
    const { edge, peerId } = this.#link;
    return !hops.includes(peerId) && hops.length < edge.messageTtl && edge.allows(destination);
  }
}
