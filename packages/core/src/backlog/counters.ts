import type { DropReason } from "@ferrymq/commands";

/** Each message that enters a backlog is in exactly one of the other figures. The broker's totals are counted alike. */
export class Counters {
  enqueued = 0;
  waiting = 0;
  /** With a consumer, in a transaction, or backing off before a retry. */
  inFlight = 0;
  consumed = 0;
  deadLettered = 0;
  readonly #totals: Counters | undefined;
  #dropped: Map<DropReason, number> | undefined;

  constructor(totals?: Counters) {
    this.#totals = totals;
  }

  get dropped(): Partial<Record<DropReason, number>> {
    return Object.fromEntries(this.#dropped ?? []);
  }

  get droppedCount(): number {
    let count = 0;
    for (const each of this.#dropped?.values() ?? []) count += each;
    return count;
  }

  get addsUp(): boolean {
    return this.enqueued === this.waiting + this.inFlight + this.consumed + this.deadLettered + this.droppedCount;
  }

  // Those on every message's path write to the totals themselves, because V8 does not inline a method into itself.

  countArrivals(count: number): void {
    const totals = this.#totals;
    this.enqueued += count;
    this.waiting += count;
    if (totals === undefined) return;
    totals.enqueued += count;
    totals.waiting += count;
  }

  /** It was consumed as it arrived. */
  countPassedOn(): void {
    this.enqueued++;
    this.consumed++;
    const totals = this.#totals as Counters;
    totals.enqueued++;
    totals.consumed++;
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
    this.consumed++;
    if (totals === undefined) return;
    totals.inFlight--;
    totals.consumed++;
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
