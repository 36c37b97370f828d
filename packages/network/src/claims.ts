import type { Refusal, SessionClaim, Timer } from "@ferrymq/commands";
import type { Node } from "./node.ts";

/** How long a client waits for the broker that has its session before it is told to try again. */
const CLAIM_DEADLINE_MS = 5000;
const ASK_AGAIN_MS = 250;

interface Waiting {
  readonly claim: SessionClaim;
  readonly deadline: number;
  readonly done: (refusal: Refusal | undefined) => void;
}

/** Fetches a client's state from the broker that owns it, and merges state that two brokers made while apart. */
export class Claims {
  readonly #node: Node;
  /** By client id. */
  readonly #waiting = new Map<string, Waiting[]>();
  /** Client ids that this broker and another both own. */
  readonly #contested = new Set<string>();
  #timer: Timer | undefined;

  constructor(node: Node) {
    this.#node = node;
  }

  claim(claim: SessionClaim, done: Waiting["done"]): boolean {
    const owners = this.#ownersOf(claim.clientId);
    if (this.#needsNothing(claim, owners)) return false;
    const waiting = { claim, done, deadline: this.#node.clock.now() + CLAIM_DEADLINE_MS };
    this.#waiting.set(claim.clientId, [...(this.#waiting.get(claim.clientId) ?? []), waiting]);
    this.#ask(claim, owners);
    this.#setTimer();
    return true;
  }

  /** Who owns the client id has changed. */
  review(clientId: string): void {
    const { atlas, federation, id } = this.#node;
    const owners = atlas.find("client", clientId);
    if (owners.length > 1 && owners.some(({ brokerId }) => brokerId === id)) this.#contested.add(clientId);
    else this.#contested.delete(clientId);
    if (this.#waiting.has(clientId)) {
      const others = this.#ownersOf(clientId);
      this.#conclude(
        clientId,
        undefined,
        ({ claim }) => federation.ownsClient(clientId) !== undefined || this.#needsNothing(claim, others),
      );
    }
  }

  onClaim(from: string, claim: SessionClaim): void {
    const { announcer, federation, post } = this.#node;
    const { clientId } = claim;
    federation.handOver(claim, from, (refusal) => post.send(from, { kind: "claim-refused", clientId, refusal }));
    // Were the departure not in the atlas at once, the client could come back meanwhile and be given a new session.
    announcer.publish();
  }

  onRefused(clientId: string, refusal: Refusal): void {
    this.#conclude(clientId, refusal, () => true);
  }

  /** The broker that has the client connected fetches the other's state. Otherwise the one with the higher id does. */
  mergeContested(): void {
    const { federation, id } = this.#node;
    for (const clientId of this.#contested) {
      const own = federation.ownsClient(clientId);
      if (own === undefined) continue;
      for (const other of this.#ownersOf(clientId)) {
        if (!own.isConnected && id < other) continue;
        const takeOver = own.isConnected && id > other;
        this.#ask({ clientId, principal: own.principal, takeOver, discardSession: false }, [other]);
      }
    }
  }

  stop(): void {
    this.#timer?.cancel();
  }

  /** A clean start can do without an owner that is away. What that broker has is merged when it is back. */
  #needsNothing({ discardSession }: SessionClaim, owners: readonly string[]): boolean {
    return (
      owners.length === 0 ||
      (discardSession && !owners.some((owner) => owner === this.#node.id || this.#isLinkedBothWays(owner, true)))
    );
  }

  /** The other brokers within reach that own the client id, or any broker that its state is on its way to. */
  #ownersOf(clientId: string): string[] {
    const { atlas, id } = this.#node;
    const holders = atlas.find("client", clientId).flatMap(({ brokerId }) => (brokerId === id ? [] : brokerId));
    const heirs = atlas
      .find("leaving", clientId)
      .flatMap(({ fact }) => (atlas.find("arrived", fact.handover).length > 0 ? [] : fact.to));
    return [...new Set([...holders, ...heirs])].filter((owner) => owner === id || this.#isLinkedBothWays(owner, false));
  }

  #isLinkedBothWays(other: string, live: boolean): boolean {
    const { id, topology } = this.#node;
    return topology.reach({ from: id, live }).has(other) && topology.reach({ from: other, live }).has(id);
  }

  #ask(claim: SessionClaim, owners: readonly string[]): void {
    for (const owner of owners) {
      if (owner !== this.#node.id && this.#isLinkedBothWays(owner, true)) {
        this.#node.post.send(owner, { kind: "claim", claim });
      }
    }
  }

  #conclude(clientId: string, refusal: Refusal | undefined, isOver: (waiting: Waiting) => boolean): void {
    const all = this.#waiting.get(clientId) ?? [];
    const over = all.filter(isOver);
    if (over.length === all.length) {
      this.#waiting.delete(clientId);
    } else {
      this.#waiting.set(
        clientId,
        all.filter((waiting) => !over.includes(waiting)),
      );
    }
    for (const { done } of over) done(refusal);
  }

  #setTimer(): void {
    this.#timer ??= this.#node.clock.after(ASK_AGAIN_MS, () => {
      const { atlas, clock } = this.#node;
      this.#timer = undefined;
      for (const clientId of [...this.#waiting.keys()]) {
        const owners = this.#ownersOf(clientId);
        const message = `The state of client id ${clientId} is on broker ${owners.map((owner) => atlas.nameOf(owner))}, and cannot be fetched now`;
        this.review(clientId);
        this.#conclude(clientId, { reason: "unavailable", message }, ({ deadline }) => clock.now() >= deadline);
        const newest = this.#waiting.get(clientId)?.at(-1);
        if (newest !== undefined) this.#ask(newest.claim, owners);
      }
      if (this.#waiting.size > 0) this.#setTimer();
    });
  }
}
