import type { StoreRow } from "./schema.ts";

/** What a master that stops cleanly writes to `lease_until`. */
export const RELEASED = 0;

/**
 * Tells a standby when another broker's lease has run out. The database's clock gives only the length of each renewal.
 * The wait is counted on this process's monotonic clock, so setting a wall clock does not depose a live master.
 */
export class LeaseObserver {
  /** The lease has been renewed while we watched. Until then it may be one that this broker held before a crash. */
  hasSeenRenewal = false;
  readonly #ownLeaseMs: number;
  #last: StoreRow | undefined;
  #lengthMs = 0;
  #endsAt = 0;

  constructor(ownLeaseMs: number) {
    this.#ownLeaseMs = ownLeaseMs;
  }

  /** Takes the row as it was just read, and returns the milliseconds until the lease may be claimed. */
  observe(row: StoreRow): number {
    if (row.leaseUntil === RELEASED) return 0;
    if (row.leaseUntil !== this.#last?.leaseUntil) {
      this.hasSeenRenewal = this.#last !== undefined;
      // If the database's clock jumped forward since the renewal, the lease looks shorter than the one before it did.
      const atLeastMs = Math.min(this.#lengthMs, this.#ownLeaseMs);
      this.#lengthMs = Math.max(row.leaseUntil - row.now, atLeastMs);
      this.#endsAt = performance.now() + this.#lengthMs;
      this.#last = row;
    }
    return this.#endsAt - performance.now();
  }
}
