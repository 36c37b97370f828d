import type { DropReason } from "@ferrymq/commands";

/** Each message that enters a backlog is in exactly one of the other figures. The broker's totals are counted alike. */
export class Counters {
  waiting = 0;
  /** With a consumer, in a transaction, or backing off before a retry. */
  inFlight = 0;
  deadLettered = 0;
  /** By an operator. */
  moved = 0;
  /** Of the consumed ones, those that another broker took. */
  forwarded = 0;
  /** Whether they were dropped or dead-lettered. */
  expired = 0;
  /** Deliveries of entries. The totals do without it. */
  offered = 0;
  #admitted = 0;
  #settled = 0;
  /** Delivered and consumed as they arrived. They are counted apart, because that is a topic's hot path. */
  #passedOn = 0;
  readonly #totals: Counters | undefined;
  #dropped: Map<DropReason, number> | undefined;

  constructor(totals?: Counters) {
    this.#totals = totals;
  }

  get enqueued(): number {
    return this.#admitted + this.#passedOn;
  }

  get consumed(): number {
    return this.#settled + this.#passedOn;
  }

  /** A redelivery counts again. */
  get dispatched(): number {
    return this.offered + this.#passedOn;
  }

  get dropped(): Partial<Record<DropReason, number>> {
    return Object.fromEntries(this.#dropped ?? []);
  }

  get droppedCount(): number {
    let count = 0;
    for (const each of this.#dropped?.values() ?? []) count += each;
    return count;
  }

  droppedFor(reason: DropReason): number {
    return this.#dropped?.get(reason) ?? 0;
  }

  get addsUp(): boolean {
    const gone = this.consumed + this.deadLettered + this.moved + this.droppedCount;
    return this.enqueued === this.waiting + this.inFlight + gone;
  }

  // Those on every message's path write to the totals themselves, because V8 does not inline a method into itself.

  countArrivals(count: number): void {
    const totals = this.#totals;
    this.#admitted += count;
    this.waiting += count;
    if (totals === undefined) return;
    totals.#admitted += count;
    totals.waiting += count;
  }

  countPassedOn(): void {
    this.#passedOn++;
    (this.#totals as Counters).#passedOn++;
  }

  /** Negative for those that are put back. */
  countTaken(count: number): void {
    const totals = this.#totals;
    this.waiting -= count;
    this.inFlight += count;
    if (totals === undefined) return;
    totals.waiting -= count;
    totals.inFlight += count;
  }

  countConsumed(): void {
    const totals = this.#totals;
    this.inFlight--;
    this.#settled++;
    if (totals === undefined) return;
    totals.inFlight--;
    totals.#settled++;
  }

  /** One was counted as consumed, and turns out not to have reached its client. It is then counted anew. */
  retractConsumed(): void {
    if (this.#settled === 0) return;
    this.#admitted--;
    this.#settled--;
    this.#totals?.retractConsumed();
  }

  countForwarded(): void {
    this.forwarded++;
    this.#totals?.countForwarded();
  }

  countExpired(): void {
    this.expired++;
    this.#totals?.countExpired();
  }

  countMoved(): void {
    this.inFlight--;
    this.moved++;
    this.#totals?.countMoved();
  }

  countDeadLettered(): void {
    this.inFlight--;
    this.deadLettered++;
    this.#totals?.countDeadLettered();
  }

  countDropped(reason: DropReason, count: number): void {
    if (count === 0) return;
    this.inFlight -= count;
    this.#dropped ??= new Map();
    this.#dropped.set(reason, (this.#dropped.get(reason) ?? 0) + count);
    this.#totals?.countDropped(reason, count);
  }

  /** It was dropped as it arrived. */
  countTurnedAway(reason: DropReason): void {
    this.countArrivals(1);
    this.countTaken(1);
    this.countDropped(reason, 1);
  }
}
