import { Destination } from "@ferrymq/commands";
import type { ConsumerView, MessageCounts, Operator, SubscriptionView } from "@ferrymq/core";

// What ActiveMQ means by its figures, for Jolokia and the XML pages alike.

/** ActiveMQ's connection id for a subscriber that is offline. */
export const NO_CONNECTION = "NOTSET";

export function sizeOf({ waiting, inFlight }: MessageCounts): number {
  return waiting + inFlight;
}

/** ActiveMQ counts every way out of a queue as a dequeue. */
export function dequeuesOf(counts: MessageCounts): number {
  return counts.enqueued - sizeOf(counts);
}

/** A shared subscription may have several. A link takes its messages too, but is no subscriber. */
export function firstConsumerOf(operator: Operator, { id, consumers }: SubscriptionView): ConsumerView | undefined {
  // It may have ended since it was listed.
  if (consumers === 0 || operator.subscription(id) === undefined) return undefined;
  for (const consumer of operator.consumersOf(id)) {
    if (consumer.protocol !== "link") return consumer;
  }
  return undefined;
}

export function nameInKey(destinationKey: string): string {
  return Destination.parse(destinationKey).name;
}
