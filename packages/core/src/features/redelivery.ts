import type { DeliveryId } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import type { Broker } from "../broker.ts";
import type { Delivery } from "../clients/consumer.ts";
import { DEFAULT_REDELIVERY_POLICY, type RedeliveryPolicy } from "../settings.ts";

const FAILURES_BEFORE_ISOLATION = 2;

/** Who pays for a consumer's going: nobody if it left in good order. One that died was busy with its oldest message. */
export type Blame = "charge-oldest" | "charge-none" | { readonly lastSeen: DeliveryId };

/** What becomes of a message that a consumer had and did not consume. */
export class Redelivery {
  readonly #broker: Broker;
  #backingOffBytes = 0;

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  /** Takes back deliveries, oldest first, from a consumer that has gone. */
  takeBack(deliveries: readonly Delivery[], blame: Blame): void {
    // Newest first, so that each goes in at the front of its window.
    for (let index = deliveries.length - 1; index >= 0; index--) {
      const { entry, deliveryId } = deliveries[index];
      if (entry === undefined) continue;
      if (entry.lane.backlog.destroyed || (typeof blame === "object" && deliveryId > blame.lastSeen)) {
        entry.lane.backlog.putBack(entry);
      } else if (blame === "charge-oldest" && index === 0) {
        entry.suspect = entry.failures + 1 >= FAILURES_BEFORE_ISOLATION;
        this.retry(entry, "Its consumer went away without acknowledging it");
      } else if (typeof blame === "object") {
        this.returnSeen(entry);
      } else {
        this.#flag(entry);
        entry.lane.backlog.putBack(entry);
      }
    }
  }

  /** The application saw the message. That counts, but giving up on it is left to the client. */
  returnSeen(entry: Entry): void {
    entry.failures++;
    this.#flag(entry);
    entry.lane.backlog.putBack(entry);
  }

  retry(entry: Entry, cause: string | undefined): void {
    const { backlog } = entry.lane;
    const policy = backlog.owner.policy.redelivery ?? DEFAULT_REDELIVERY_POLICY;
    entry.failures++;
    const isExhausted = policy.maximumRedeliveries >= 0 && entry.failures > policy.maximumRedeliveries;
    // A dead letter has nowhere worse to go.
    if (isExhausted && entry.message.details.deadLetterCause === undefined) {
      const summary = `Delivery failed ${entry.failures} times, and the limit is ${policy.maximumRedeliveries} redeliveries`;
      this.#broker.deadLetters.bury(entry, cause === undefined ? summary : `${summary}: ${cause}`);
      return;
    }
    this.#flag(entry);
    const delayMs = delayBefore(entry.failures, policy);
    if (delayMs > 0) this.#backOff(entry, backlog, delayMs, policy.keepOrder);
    else backlog.putBack(entry);
  }

  postpone(entry: Entry, delayMs: number): void {
    this.#flag(entry);
    this.#backOff(entry, entry.lane.backlog, delayMs, false);
  }

  #flag(entry: Entry): void {
    entry.redelivered = true;
    entry.lane.backlog.save(entry);
  }

  #backOff(entry: Entry, backlog: Backlog, delayMs: number, keepOrder: boolean): void {
    const { settings, turns } = this.#broker;
    const { size } = entry.message;
    // A message waits out its delay in memory, so when everything is failing the backlog has to wait as well.
    const isCrowded = this.#backingOffBytes > settings.memoryLimit / 2;
    const resume = keepOrder || isCrowded ? backlog.dispatcher.pause() : undefined;
    this.#backingOffBytes += size;
    entry.message.unpin();
    backlog.backingOff ??= new Set();
    backlog.backingOff.add(entry);
    turns.after(delayMs, () => {
      this.#backingOffBytes -= size;
      backlog.backingOff?.delete(entry);
      backlog.putBack(entry);
      resume?.();
    });
  }
}

function delayBefore(
  redelivery: number,
  { initialDelayMs, backOffMultiplier, maximumDelayMs }: RedeliveryPolicy,
): number {
  return initialDelayMs === 0 ? 0 : Math.min(initialDelayMs * backOffMultiplier ** (redelivery - 1), maximumDelayMs);
}
