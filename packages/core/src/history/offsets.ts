import type { Deliver, Message } from "@ferrymq/commands";
import type { Traffic } from "../clients/traffic.ts";
import type { Pipeline } from "../routing/pipeline.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { Gaps } from "./gaps.ts";
import type { HistoryPolicies } from "./policies.ts";

/** In `details.offset`: this broker's history does not have the message under any sequence that is known. */
const NO_OFFSET = 0;

interface Parts {
  readonly gaps: Gaps;
  readonly pipeline: Pipeline;
  readonly policies: HistoryPolicies;
  readonly traffic: Traffic;
}

/** Adds to a delivery its place in history, and what its subscription has missed just before it. */
export class Offsets {
  readonly #parts: Parts;
  #isStarted = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  applySettings(): void {
    if (this.#parts.policies.patterns.length > 0) this.start();
  }

  /** Until there is a history, or a subscription that may have read another broker's, this costs a delivery nothing. */
  start(): void {
    if (this.#isStarted) return;
    this.#isStarted = true;
    const { pipeline, traffic } = this.#parts;
    pipeline.renumbering.listen((message, { owner }, publishedAs) => {
      if (owner.kind === "subscription") this.#keepOffset(message, publishedAs);
    });
    traffic.delivering.listen((_message, { subscription }, delivery) => this.#addTo(delivery, subscription));
  }

  /** A reader that went on from another broker's offset, or from a new sequence, would skip messages. */
  #keepOffset(message: Message, publishedAs = NO_OFFSET): void {
    const { destination, details } = message;
    if (details.offset === undefined && !this.#parts.policies.isKept(destination)) return;
    message.details = { ...details, offset: publishedAs };
  }

  #addTo(delivery: { -readonly [Key in keyof Deliver]: Deliver[Key] }, subscription: Subscription | undefined): void {
    const { gaps, policies } = this.#parts;
    const { message, presettled } = delivery;
    const { destination, details, sequence } = message;
    // A retained message is a copy, and out of its order.
    if (subscription === undefined || destination.isQueue || delivery.retained) return;
    const offset = details.offset ?? (policies.isKept(destination) ? sequence : NO_OFFSET);
    if (offset !== NO_OFFSET) delivery.offset = offset;
    const { backlog } = subscription;
    const missed = presettled ? gaps.takeBefore(message, backlog) : gaps.before(message, backlog);
    if (missed !== undefined) delivery.missed = missed;
  }
}
