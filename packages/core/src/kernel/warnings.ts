import type { Clock, Log, LogFields } from "@ferrymq/commands";

const QUIET_MS = 60_000;

/** Logs each kind of warning at most once a minute, with a count of those left out. */
export class Warnings {
  readonly #log: Log;
  readonly #clock: Clock;
  readonly #kinds = new Map<string, { loggedAt: number; skipped: number }>();

  constructor(log: Log, clock: Clock) {
    this.#log = log;
    this.#clock = clock;
  }

  /** `kind` is one of a fixed few. */
  warn(kind: string, fields: LogFields, message: string): void {
    const now = this.#clock.monotonic();
    const last = this.#kinds.get(kind);
    if (last !== undefined && now - last.loggedAt < QUIET_MS) {
      last.skipped++;
      return;
    }
    this.#kinds.set(kind, { loggedAt: now, skipped: 0 });
    this.#log.warn(last?.skipped ? { ...fields, similarSinceLast: last.skipped } : fields, message);
  }
}
