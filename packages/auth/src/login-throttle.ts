import { type Clock, RefusalError, type Timer } from "@ferrymq/commands";
import { RecentMap } from "./recent-map.ts";

const FREE_FAILURES_PER_USER = 3;
const FREE_FAILURES_PER_ADDRESS = 100;
const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 5000;
const LONGEST_WAIT_MS = 10_000;
const FORGET_AFTER_MS = 600_000;
const MAX_RECORDS = 100_000;
/** Bounds a record's size, whatever name a client sends. */
const NAME_CHARACTERS_KEPT = 128;

interface FailureRecord {
  failures: number;
  lastFailureAt: number;
  nextAttemptAt: number;
}

/**
 * Slows guessing. After a few failed logins of one user from one address, further attempts from there are delayed and
 * spaced out, even with the right password, so that opening many connections gains nothing. Other addresses are not slowed.
 */
export class LoginThrottle {
  readonly #clock: Clock;
  readonly #records = new RecentMap<FailureRecord>(MAX_RECORDS);
  readonly #waits = new Map<Timer, (error: RefusalError) => void>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Undefined if the attempt may be judged now. Throws `unavailable` if it would wait too long. */
  delayFor(address: string, userName: string): Promise<void> | undefined {
    const record = this.#recent(keyOf(address, userName));
    if (record === undefined || record.failures < FREE_FAILURES_PER_USER) return undefined;
    const now = this.#clock.monotonic();
    const attemptAt = Math.max(now, record.nextAttemptAt) + delayAfter(record.failures - FREE_FAILURES_PER_USER);
    if (attemptAt - now > LONGEST_WAIT_MS) {
      throw new RefusalError(
        "unavailable",
        "Too many failed logins for this user from this address; try again shortly",
      );
    }
    record.nextAttemptAt = attemptAt;
    return this.#wait(attemptAt - now);
  }

  succeeded(address: string, userName: string): void {
    this.#records.delete(keyOf(address, userName));
  }

  /** Resolves when the refusal may be sent. That is delayed for an address that keeps failing under many names. */
  async failed(address: string, userName: string): Promise<void> {
    this.#count(keyOf(address, userName));
    const excess = this.#count(address) - FREE_FAILURES_PER_ADDRESS;
    if (excess > 0) await this.#wait(delayAfter(excess - 1));
  }

  refuseWaiting(error: RefusalError): void {
    for (const [timer, refuse] of this.#waits) {
      timer.cancel();
      refuse(error);
    }
    this.#waits.clear();
  }

  #recent(key: string): FailureRecord | undefined {
    const record = this.#records.get(key);
    return record && this.#clock.monotonic() - record.lastFailureAt < FORGET_AFTER_MS ? record : undefined;
  }

  #count(key: string): number {
    const record = this.#recent(key) ?? { failures: 0, lastFailureAt: 0, nextAttemptAt: 0 };
    record.failures++;
    record.lastFailureAt = this.#clock.monotonic();
    this.#records.set(key, record);
    return record.failures;
  }

  #wait(delayMs: number): Promise<void> {
    return new Promise((resolve, reject) => {
      const timer = this.#clock.after(delayMs, () => {
        this.#waits.delete(timer);
        resolve();
      });
      this.#waits.set(timer, reject);
    });
  }
}

function keyOf(address: string, userName: string): string {
  return JSON.stringify([address, userName.slice(0, NAME_CHARACTERS_KEPT)]);
}

function delayAfter(excessFailures: number): number {
  return Math.min(LONGEST_DELAY_MS, FIRST_DELAY_MS * 2 ** excessFailures);
}
