import type { DropReason } from "@ferrymq/commands";
import type { Spread } from "./kernel/spread.ts";
// What the core reports of itself, as plain data.

import type { BacklogOwner } from "./backlog/owner.ts";

export interface Drop {
  readonly at: number;
  readonly reason: DropReason;
  readonly messageId: string;
  readonly destination: string;
  /** The queue or subscription that lost it. */
  readonly backlog: string | undefined;
}

/** Since the start, counting a message once for each backlog. `enqueued` is the sum of the next six figures. */
export interface MessageCounts {
  readonly enqueued: number;
  readonly waiting: number;
  readonly inFlight: number;
  readonly consumed: number;
  readonly deadLettered: number;
  /** By an operator. */
  readonly moved: number;
  readonly dropped: Partial<Record<DropReason, number>>;
  /** Of the consumed ones, those that another broker took. */
  readonly forwarded: number;
  /** Whether they were then dropped or dead-lettered. */
  readonly expired: number;
}

export interface BacklogStatistics extends MessageCounts {
  readonly id: number;
  readonly kind: BacklogOwner["kind"];
  readonly paused: boolean;
  /** A queue's is its destination's key. */
  readonly label: string;
  readonly consumers: number;
  /** Deliveries, to links too. A redelivery counts again. */
  readonly dispatched: number;
  readonly bytes: number;
  readonly memoryBytes: number;
  readonly storeBytes: number;
  readonly tempBytes: number;
}

export interface Statistics {
  readonly uptimeMs: number;
  readonly connections: number;
  /** Since the start. */
  readonly totalConnections: number;
  readonly connectionsByProtocol: Readonly<Record<string, number>>;
  readonly queues: number;
  readonly topics: number;
  readonly subscriptions: number;
  readonly offlineSessions: number;
  readonly filters: number;
  readonly retainedMessages: number;
  readonly scheduledMessages: number;
  readonly received: number;
  readonly receivedBytes: number;
  /** Of the bodies that were received. */
  readonly sizes: Spread;
  readonly delivered: number;
  readonly deliveredBytes: number;
  /** Those that have a send waiting for their rate limit now, and how many sends have had to. */
  readonly rateLimitedConnections: number;
  readonly rateLimitedSends: number;
  readonly messages: MessageCounts;
  /** All that counts against `memoryLimit`: messages, pages that are being read, and batches that are being written. */
  readonly memoryBytes: number;
  readonly storeBytes: number;
  readonly tempBytes: number;
  readonly memoryLimit: number;
  readonly storeLimit: number;
  readonly tempLimit: number;
  readonly recentDrops: readonly Drop[];
}
