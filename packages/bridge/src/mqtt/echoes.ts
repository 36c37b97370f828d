import { createHash } from "node:crypto";
import type { Clock, Destination } from "@ferrymq/commands";

/** An echo that has not come by then is taken to be lost, so that it cannot hide a later message that looks the same. */
const EXPECTED_FOR_MS = 60_000;
const MAX_EXPECTED = 200_000;

export function fingerprintOf(destination: Destination, body: Buffer): string {
  return createHash("sha256").update(`${destination.key.length}:${destination.key}`).update(body).digest("base64");
}

/** What was sent to a broker that sends a client's own messages back to it. Each send accounts for one echo. */
export class Echoes {
  readonly #clock: Clock;
  /** By fingerprint, the one that was sent longest ago first. */
  readonly #expected = new Map<string, { count: number; readonly sentAt: number }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get isEmpty(): boolean {
    return this.#expected.size === 0;
  }

  expect(fingerprint: string): void {
    const count = (this.#find(fingerprint)?.count ?? 0) + 1;
    this.#expected.delete(fingerprint);
    if (this.#expected.size >= MAX_EXPECTED) this.#forgetOlderHalf();
    this.#expected.set(fingerprint, { count, sentAt: this.#clock.monotonic() });
  }

  /** Whether such an echo was expected. It no longer is. */
  take(fingerprint: string): boolean {
    const entry = this.#find(fingerprint);
    if (entry === undefined || --entry.count === 0) this.#expected.delete(fingerprint);
    return entry !== undefined;
  }

  clear(): void {
    this.#expected.clear();
  }

  #find(fingerprint: string): { count: number } | undefined {
    const entry = this.#expected.get(fingerprint);
    return entry !== undefined && this.#clock.monotonic() - entry.sentAt <= EXPECTED_FOR_MS ? entry : undefined;
  }

  #forgetOlderHalf(): void {
    for (const fingerprint of this.#expected.keys()) {
      if (this.#expected.size <= MAX_EXPECTED / 2) return;
      this.#expected.delete(fingerprint);
    }
  }
}
