import type { Clock, Federation, Refusal, SessionClaim, Timer } from "@ferrymq/commands";
import { type Job, JobQueue, type Scheduler } from "../jobs.ts";
import type { ControlRelay } from "../link/control-relay.ts";
import type { SessionOwners } from "./session-owners.ts";

/** How long a client waits for the broker that has its session before it is told to try again. */
const DEADLINE_MS = 5000;
const ASK_AGAIN_MS = 250;
const STEPS_PER_CLIENT = 4;

interface Waiting {
  readonly request: SessionClaim;
  readonly deadline: number;
  readonly done: (refusal: Refusal | undefined) => void;
}

/** Fetches a client's state from the broker that owns it, and merges state that two brokers made while apart. */
export class SessionRequests {
  readonly #federation: Federation;
  readonly #owners: SessionOwners;
  readonly #relay: ControlRelay;
  readonly #clock: Clock;
  readonly #retries: JobQueue;
  readonly #merges: JobQueue;
  /** By client id. */
  readonly #waiting = new Map<string, Waiting[]>();
  /** Client ids that this broker and another both own. */
  readonly #contested = new Set<string>();
  #timer: Timer | undefined;

  constructor(federation: Federation, owners: SessionOwners, relay: ControlRelay, clock: Clock, scheduler: Scheduler) {
    this.#federation = federation;
    this.#owners = owners;
    this.#relay = relay;
    this.#clock = clock;
    this.#retries = new JobQueue(scheduler);
    this.#merges = new JobQueue(scheduler);
  }

  /** Returns false if there is nothing to fetch. Else calls `done`, later. */
  fetch(request: SessionClaim, done: Waiting["done"]): boolean {
    if (this.#needsNothing(request)) return false;
    const waiting = { request, done, deadline: this.#clock.monotonic() + DEADLINE_MS };
    this.#waiting.set(request.clientId, [...(this.#waiting.get(request.clientId) ?? []), waiting]);
    this.#ask(request, this.#owners.of(request.clientId));
    this.#retryLater();
    return true;
  }

  /** Who owns the client id may have changed. */
  review(clientId: string): void {
    if (this.#owners.isContested(clientId)) this.#contested.add(clientId);
    else this.#contested.delete(clientId);
    if (!this.#waiting.has(clientId)) return;
    const isHere = this.#federation.ownsClient(clientId) !== undefined;
    this.#conclude(clientId, undefined, ({ request }) => isHere || this.#needsNothing(request));
  }

  onRequest(from: string, request: SessionClaim): void {
    const { clientId } = request;
    const mayLeave = this.#federation.ownsClient(clientId) !== undefined;
    this.#federation.handOver(request, from, (refusal) =>
      this.#relay.send(from, { kind: "claim-refused", clientId, refusal }),
    );
    if (mayLeave) this.#owners.onHandedOver(clientId);
  }

  onRefused(clientId: string, refusal: Refusal): void {
    this.#conclude(clientId, refusal, () => true);
  }

  mergeContested(): void {
    if (this.#merges.isIdle && this.#contested.size > 0) this.#merges.add(this.#merge());
  }

  stop(): void {
    this.#timer?.cancel();
  }

  /** The broker that has the client connected fetches the other's state. Otherwise the one with the higher id does. */
  *#merge(): Job {
    const ownId = this.#federation.brokerId;
    for (const clientId of this.#contested) {
      const own = this.#federation.ownsClient(clientId);
      for (const other of this.#owners.of(clientId)) {
        if (own === undefined || (!own.isConnected && ownId < other)) continue;
        const takeOver = own.isConnected && ownId > other;
        this.#ask({ clientId, principal: own.principal, takeOver, discardSession: false }, [other]);
      }
      yield STEPS_PER_CLIENT;
    }
  }

  /** A clean start can do without an owner that is away. What that broker has is merged when it is back. */
  #needsNothing({ clientId, discardSession }: SessionClaim): boolean {
    const owners = this.#owners.of(clientId);
    const isAway = (owner: string): boolean => owner !== this.#federation.brokerId && !this.#owners.canAsk(owner);
    return owners.length === 0 || (discardSession && owners.every(isAway));
  }

  #ask(request: SessionClaim, owners: readonly string[]): void {
    for (const owner of owners) {
      if (this.#owners.canAsk(owner)) this.#relay.send(owner, { kind: "claim", claim: request });
    }
  }

  #conclude(clientId: string, refusal: Refusal | undefined, isOver: (waiting: Waiting) => boolean): void {
    const all = this.#waiting.get(clientId) ?? [];
    const over = all.filter(isOver);
    const rest = all.filter((waiting) => !over.includes(waiting));
    if (rest.length === 0) this.#waiting.delete(clientId);
    else this.#waiting.set(clientId, rest);
    for (const { done } of over) done(refusal);
  }

  #retryLater(): void {
    this.#timer ??= this.#clock.after(ASK_AGAIN_MS, () => this.#retries.add(this.#retry()));
  }

  *#retry(): Job {
    for (const clientId of [...this.#waiting.keys()]) {
      const message = `The state of client id ${clientId} is on broker ${this.#owners.namesOf(clientId)}, and cannot be fetched now`;
      const now = this.#clock.monotonic();
      this.review(clientId);
      this.#conclude(clientId, { reason: "unavailable", message }, ({ deadline }) => now >= deadline);
      const newest = this.#waiting.get(clientId)?.at(-1);
      if (newest !== undefined) this.#ask(newest.request, this.#owners.of(clientId));
      yield STEPS_PER_CLIENT;
    }
    this.#timer = undefined;
    if (this.#waiting.size > 0) this.#retryLater();
  }
}
