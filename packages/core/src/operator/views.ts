import type { Message } from "@ferrymq/commands";
import type { ReceiverView } from "../backlog/receiver.ts";
import type { Spread } from "../kernel/spread.ts";
import type { BacklogStatistics } from "../statistics.ts";

// Plain data for an operator to look at. Every `destination` is a `Destination.key`.

export interface QueueView extends BacklogStatistics {
  readonly destination: string;
  readonly name: string;
  readonly temporary: boolean;
  readonly producers: number;
  /** Of the messages that have arrived since the start. */
  readonly sizes: Spread;
  /** From arrival to dispatch. After the first thousand deliveries, one in 16 is timed. */
  readonly waitsMs: Spread;
  /** Sends that found no room, and how long they waited in all. */
  readonly blockedSends: number;
  readonly blockedMs: number;
}

export interface TopicView {
  readonly destination: string;
  readonly name: string;
  readonly temporary: boolean;
  readonly enqueued: number;
  readonly enqueuedBytes: number;
  /** How many copies of those went to subscriptions. */
  readonly dispatched: number;
  /** Those that name it outright, not through a wildcard. */
  readonly consumers: number;
  readonly producers: number;
  readonly hasRetained: boolean;
}

export interface SubscriptionView extends BacklogStatistics {
  readonly name: string | undefined;
  readonly clientId: string | undefined;
  readonly user: string;
  /** Its user has been removed, and nobody can use it until an operator restores or deletes it. */
  readonly orphaned: boolean;
  readonly lifetime: "consumers" | "session" | "durable";
  readonly shared: boolean;
  readonly stored: boolean;
  readonly offlineSince: number | undefined;
  readonly filterCount: number;
  /** The first few. */
  readonly filters: readonly { readonly destination: string; readonly selector?: string; readonly noLocal?: boolean }[];
}

export type ConsumerView = ReceiverView;

export interface ConnectionView {
  readonly id: string;
  readonly protocol: string;
  readonly address: string;
  readonly user: string | undefined;
  readonly clientId: string | undefined;
  readonly connectedAt: number;
  readonly consumers: number;
  readonly unsettled: number;
  /** It is not reading what the broker writes. */
  readonly congested: boolean;
  /** Its sends that wait for room. */
  readonly heldBytes: number;
  /** A send of its waits for its rate limit. */
  readonly rateLimited: boolean;
}

export interface MessageView {
  readonly message: Message;
  /** A consumer has it, so no action can take it. */
  readonly inFlight: boolean;
  readonly redelivered: boolean;
  readonly failures: number;
  /** The date of its next delivery, if it waits for a retry. */
  readonly retryAt?: number;
  /** The client id of the offline member that it belongs to. It can be deleted, and not moved. */
  readonly heldFor?: string;
  /** The subscription that a dead letter failed in. */
  readonly refusedBy?: string;
}
