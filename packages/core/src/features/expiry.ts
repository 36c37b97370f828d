import type { Backlog } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import type { Overflow } from "../backlog/overflow.ts";
import type { Span } from "../backlog/walk.ts";
import type { Broker } from "../broker.ts";

/** Expires messages that no consumer is coming for. Only backlogs that hold an expiring message are swept. */
export class Expiry {
  readonly #broker: Broker;
  readonly #watched = new Set<Backlog>();

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  /** At the start, and when policies have changed. */
  watchAll(): void {
    for (const backlog of this.#broker.backlogs.values()) {
      if (backlog.mayExpire) this.watch(backlog);
    }
  }

  watch(backlog: Backlog): void {
    const periodMs = backlog.owner.policy.expireMessagesPeriodMs;
    if (periodMs === 0 || this.#watched.has(backlog)) return;
    this.#watched.add(backlog);
    this.#broker.turns.after(periodMs, () => {
      this.#watched.delete(backlog);
      if (!backlog.destroyed) this.#sweep(backlog);
    });
  }

  #sweep(backlog: Backlog): void {
    const now = this.#broker.clock.now();
    for (const lane of backlog.lanes) {
      for (const entry of lane.removeWhere(isExpired)) this.#expire(entry);
      const { paged } = lane;
      if (paged !== undefined) this.#sweepDisk(backlog, paged, paged.expiries.takeDue(now).reverse());
    }
    if (backlog.waitingCount + backlog.takenCount > 0) this.watch(backlog);
    backlog.wake();
  }

  /** Reads the stretches one page at a time, last in the list first. */
  #sweepDisk(backlog: Backlog, paged: Overflow, stretches: Span[]): void {
    const stretch = stretches.pop();
    if (stretch === undefined) return;
    paged.read(stretch.after, (entries, reached) => {
      const remaining: Entry[] = [];
      for (const entry of entries) {
        if (isExpired(entry)) this.#expire(paged.take(entry));
        else if (entry.message.sequence <= stretch.last) remaining.push(entry);
      }
      paged.expiries.addRemainder(remaining.map(({ message }) => message));
      if (reached < Math.min(stretch.last, paged.last)) stretches.push({ after: reached, last: stretch.last });
      if (paged.count > 0) this.#sweepDisk(backlog, paged, stretches);
    });
  }

  #expire(entry: Entry): void {
    this.#broker.deadLetters.dispose(entry.lane.backlog.take(entry), "expired");
  }
}

function isExpired(entry: Entry): boolean {
  return entry.message.expiration !== 0 && entry.lane.backlog.owner.screen(entry) === "expired";
}
