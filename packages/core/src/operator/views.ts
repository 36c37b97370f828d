import type { Message } from "@ferrymq/commands";
import type { ReceiverView } from "../backlog/receiver.ts";
import type { BacklogStatistics } from "../statistics.ts";

// Plain data for an operator to look at. Every `destination` is a `Destination.key`.

export interface QueueView extends BacklogStatistics {
  readonly destination: string;
  readonly name: string;
  readonly temporary: boolean;
  readonly producers: number;
}

export interface TopicView {
  readonly destination: string;
  readonly name: string;
  readonly temporary: boolean;
  readonly enqueued: number;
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
  readonly filters: readonly { readonly destination: string; readonly selector?: string }[];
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
}

export interface MessageView {
  readonly message: Message;
  readonly inFlight: boolean;
  readonly redelivered: boolean;
  readonly failures: number;
}
