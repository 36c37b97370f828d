import type { Clock, Federation, ForwardedMessage } from "@ferrymq/commands";
import { type Job, JobQueue, type Scheduler } from "../jobs.ts";
import type { Advertiser } from "../link-state/advertiser.ts";
import type { TableEntry } from "../link-state/entry.ts";
import type { NetworkState } from "../link-state/network-state.ts";
import { flushMarker, isFlushMarker, readFlushMarker } from "../wire/flush-marker.ts";

/** How long the order of a moved session's messages waits for a broker that cannot be reached. */
export const WAIT_FOR_ABSENT_MS = 5000;
/** And for one that can, but whose messages are held up, as by a full store. */
const WAIT_FOR_SLOW_MS = 30_000;

interface Round {
  readonly request: number;
  readonly startedAt: number;
  readonly actions: readonly (() => void)[];
}

/**
 * Finds out when the topic messages that other brokers have sent to this one so far have arrived. It asks in its
 * advertisement, and each of them answers with a marker, which travels behind those messages in the same outbox.
 */
export class Flushes {
  readonly #federation: Federation;
  readonly #state: NetworkState;
  readonly #advertiser: Advertiser;
  readonly #clock: Clock;
  readonly #jobs: JobQueue;
  /** Oldest first. */
  readonly #rounds: Round[] = [];
  /** For the next round. */
  readonly #actions: (() => void)[] = [];
  /** By broker id: the latest request that it has answered. */
  readonly #answered = new Map<string, number>();
  /** By broker id: since when it has had no working way to this broker. */
  #cutOffSince = new Map<string, number>();

  constructor(federation: Federation, state: NetworkState, advertiser: Advertiser, clock: Clock, scheduler: Scheduler) {
    this.#federation = federation;
    this.#state = state;
    this.#advertiser = advertiser;
    this.#clock = clock;
    this.#jobs = new JobQueue(scheduler);
  }

  flush(action: () => void): void {
    if (this.#actions.push(action) > 1) return;
    this.#clock.defer(() => {
      this.#rounds.push({ request: this.#ask(), startedAt: this.#clock.monotonic(), actions: this.#actions.splice(0) });
      this.review();
    });
  }

  /** A marker is not stored, so a link that broke may have lost one. */
  onTopologyChanged(): void {
    if (this.#rounds.length > 0) this.#ask();
    this.review();
  }

  answer({ brokerId, count, value: { flush } }: TableEntry<"broker">): void {
    const { ownId, topology } = this.#state;
    if (count === 0 || flush === undefined || !topology.reach({ from: ownId, live: true }).has(brokerId)) return;
    const message = flushMarker(ownId, flush, this.#clock.now());
    this.#federation.receive([{ backlog: `outbox:${brokerId}`, message, qos: 0, redelivered: false, failures: 0 }]);
  }

  /** Returns whether it was a marker for this broker. */
  takeMarker({ backlog, message }: ForwardedMessage): boolean {
    if (!isFlushMarker(message) || backlog !== `outbox:${this.#state.ownId}`) return false;
    const { brokerId, request } = readFlushMarker(message);
    this.#answered.set(brokerId, Math.max(request, this.#answered.get(brokerId) ?? 0));
    // The messages before it in its batch have yet to be given to the core.
    this.#clock.defer(() => this.review());
    return true;
  }

  review(): void {
    const now = this.#clock.monotonic();
    const awaited = this.#awaitedBrokers(now);
    const isOver = ({ request, startedAt }: Round): boolean =>
      now - startedAt >= WAIT_FOR_SLOW_MS || awaited.every((sender) => (this.#answered.get(sender) ?? 0) >= request);
    while (this.#rounds.length > 0 && isOver(this.#rounds[0])) this.#jobs.add(conclude(this.#rounds.shift() as Round));
  }

  /** Those that may send topic messages to this one and can answer, unless they have been cut off for too long. */
  #awaitedBrokers(now: number): string[] {
    const { ownId, table, topology } = this.#state;
    const canSendHere = (from: string, live: boolean): boolean => topology.reach({ from, live }).has(ownId);
    const senders = table
      .find("broker")
      .flatMap(({ brokerId, value }) => (value.revision !== undefined && canSendHere(brokerId, false) ? brokerId : []));
    const cutOff = senders.filter((sender) => !canSendHere(sender, true) || !this.#state.isReachable(sender));
    this.#cutOffSince = new Map(cutOff.map((sender) => [sender, this.#cutOffSince.get(sender) ?? now]));
    return senders.filter((sender) => now - (this.#cutOffSince.get(sender) ?? now) < WAIT_FOR_ABSENT_MS);
  }

  #ask(): number {
    const request = this.#federation.nextSequence();
    this.#advertiser.describeSelf({ flush: request });
    return request;
  }
}

function* conclude({ actions }: Round): Job {
  for (const action of actions) {
    action();
    yield 4;
  }
}
