import type { Clock, SendLimit } from "@ferrymq/commands";
import { TokenBucket } from "./token-bucket.ts";

/** A fast client is let through in batches, rather than with a timer for each message. */
const SHORTEST_WAIT_MS = 20;

/** How fast one client may send. A rate of 0 is no limit. */
export class SendRate implements SendLimit {
  readonly description: string;
  readonly #clock: Clock;
  readonly #messages: TokenBucket | undefined;
  readonly #bytes: TokenBucket | undefined;

  constructor(clock: Clock, messagesPerSecond: number, bytesPerSecond: number) {
    const now = clock.monotonic();
    this.#clock = clock;
    this.#messages = messagesPerSecond > 0 ? new TokenBucket(messagesPerSecond, now) : undefined;
    this.#bytes = bytesPerSecond > 0 ? new TokenBucket(bytesPerSecond, now) : undefined;
    const rates = [...describe(messagesPerSecond, "message"), ...describe(bytesPerSecond, "byte")];
    this.description = `${rates.join(" and ")} a second`;
  }

  /** A new one would do as well. */
  get isRested(): boolean {
    const now = this.#clock.monotonic();
    return [this.#messages, this.#bytes].every((bucket) => bucket?.isFull(now) ?? true);
  }

  take(bytes: number, force = false): number {
    const now = this.#clock.monotonic();
    const waitMs = Math.max(this.#messages?.waitMs(now) ?? 0, this.#bytes?.waitMs(now) ?? 0);
    if (waitMs > 0 && !force) return Math.max(waitMs, SHORTEST_WAIT_MS);
    this.#messages?.take(1);
    this.#bytes?.take(bytes);
    return 0;
  }
}

function describe(rate: number, noun: string): string[] {
  return rate > 0 ? [`${rate} ${noun}${rate === 1 ? "" : "s"}`] : [];
}
