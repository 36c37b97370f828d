import type { DeliveryId } from "@ferrymq/commands";
import type { Entry } from "../backlog/entry.ts";
import type { MemoryBudget } from "../kernel/memory-budget.ts";
import { DEFAULT_REDELIVERY_POLICY, type RedeliveryPolicy } from "../settings.ts";

const FAILURES_BEFORE_ISOLATION = 2;
const REJECTED_AGAIN_DELAY_MS = 1000;
/** A client that releases a message each time that it fails would otherwise get it thousands of times a second. */
const RELEASES_WITHOUT_DELAY = 10;
const FIRST_RELEASE_DELAY_MS = 10;
const MAX_RELEASE_DELAY_MS = 1000;

/**
 * How a consumer has left. If its connection has `broken`, its oldest message counts as a failed delivery, since it
 * was busy with that one. A client that leaves in good order may say which delivery its application saw last.
 */
export type Exit = "broken" | "orderly" | { readonly lastSeen: DeliveryId };

interface Unsettled {
  readonly deliveryId: DeliveryId;
  readonly entry: Entry | undefined;
}

/** What becomes of a message that a consumer had and did not consume. */
export class Redelivery {
  readonly #memory: MemoryBudget;
  #backingOffBytes = 0;

  constructor(memory: MemoryBudget) {
    this.#memory = memory;
  }

  /** Takes back deliveries, given oldest first, from a consumer that has gone. */
  takeBack(deliveries: readonly Unsettled[], exit: Exit): void {
    // Newest first, so that each goes in at the front of its window.
    for (let index = deliveries.length - 1; index >= 0; index--) {
      const { entry, deliveryId } = deliveries[index];
      if (entry === undefined) continue;
      const { backlog } = entry;
      if (backlog.isDestroyed || (typeof exit === "object" && deliveryId > exit.lastSeen)) {
        backlog.putBack(entry);
      } else if (exit === "broken" && index === 0) {
        entry.mayBePoison = entry.failures + 1 >= FAILURES_BEFORE_ISOLATION;
        this.retry(entry, "Its consumer went away without acknowledging it");
      } else if (typeof exit === "object") {
        this.returnSeen(entry);
      } else {
        backlog.flag(entry);
        backlog.putBack(entry);
      }
    }
  }

  /** The application saw the message. That raises its delivery count, and is no failure. */
  returnSeen(entry: Entry): void {
    entry.returns++;
    entry.backlog.flag(entry);
    entry.backlog.putBack(entry);
  }

  /** It goes back as it was, but more and more slowly if that keeps happening. */
  release(entry: Entry): void {
    const excess = ++entry.releases - RELEASES_WITHOUT_DELAY;
    const delayMs = excess > 0 ? Math.min(FIRST_RELEASE_DELAY_MS * 2 ** (excess - 1), MAX_RELEASE_DELAY_MS) : 0;
    this.#putBack(entry, delayMs, policyOf(entry)?.keepOrder ?? false);
  }

  retry(entry: Entry, cause: string | undefined): void {
    const policy = policyOf(entry) ?? DEFAULT_REDELIVERY_POLICY;
    entry.failures++;
    const isExhausted = policy.maximumRedeliveries >= 0 && entry.failures > policy.maximumRedeliveries;
    if (isExhausted && !isDeadLetter(entry)) {
      const summary = `Delivery failed ${entry.failures} times, and the limit is ${policy.maximumRedeliveries} redeliveries`;
      entry.backlog.deadLetter(entry, cause === undefined ? summary : `${summary}: ${cause}`);
      return;
    }
    entry.backlog.flag(entry);
    this.#putBack(entry, delayBefore(entry.failures, policy), policy.keepOrder);
  }

  /** It is retried if its destination has a policy for that, and else given up. */
  reject(entry: Entry, cause: string | undefined): void {
    if (policyOf(entry) !== undefined) this.retry(entry, cause);
    else this.giveUp(entry, cause ?? "The consumer rejected the message");
  }

  giveUp(entry: Entry, cause: string): void {
    if (!isDeadLetter(entry)) {
      entry.backlog.deadLetter(entry, cause);
      return;
    }
    // It has nowhere worse to go, and at once back to the same consumer it would only spin.
    entry.backlog.flag(entry);
    this.#putBack(entry, REJECTED_AGAIN_DELAY_MS, false);
  }

  #putBack(entry: Entry, delayMs: number, keepOrder: boolean): void {
    if (delayMs === 0) {
      entry.backlog.putBack(entry);
      return;
    }
    const { size } = entry.message;
    // A message waits out its delay in memory, so when everything is failing the backlog has to wait as well.
    const isCrowded = this.#backingOffBytes > this.#memory.limitBytes / 2;
    this.#backingOffBytes += size;
    entry.backlog.putBackAfter(entry, delayMs, keepOrder || isCrowded, () => {
      this.#backingOffBytes -= size;
    });
  }
}

/** How long a failed message has waited under its destination's own policy, if that has one. */
export function retryDelayOf(entry: Entry): number | undefined {
  const policy = entry.failures > 0 ? policyOf(entry) : undefined;
  return policy && delayBefore(entry.failures, policy);
}

function policyOf({ backlog, message }: Entry): RedeliveryPolicy | undefined {
  return backlog.owner.policyFor(message).redelivery;
}

function isDeadLetter({ message }: Entry): boolean {
  return message.details.deadLetterCause !== undefined && !message.details.isParked;
}

function delayBefore(
  redelivery: number,
  { initialDelayMs, backOffMultiplier, maximumDelayMs }: RedeliveryPolicy,
): number {
  return initialDelayMs === 0 ? 0 : Math.min(initialDelayMs * backOffMultiplier ** (redelivery - 1), maximumDelayMs);
}
