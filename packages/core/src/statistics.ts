import type { DropReason } from "@ferrymq/commands";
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

/** Since the start, counting a message once for each backlog. `enqueued` is the sum of the other figures. */
export interface MessageCounts {
  readonly enqueued: number;
  readonly waiting: number;
  readonly inFlight: number;
  readonly consumed: number;
  readonly deadLettered: number;
  readonly dropped: Partial<Record<DropReason, number>>;
}

export interface BacklogStatistics extends MessageCounts {
  readonly id: number;
  readonly kind: BacklogOwner["kind"];
  readonly paused: boolean;
  /** A queue's is its destination's key. */
  readonly label: string;
  readonly consumers: number;
  readonly bytes: number;
  readonly memoryBytes: number;
  readonly storeBytes: number;
  readonly tempBytes: number;
}

export interface Statistics {
  readonly uptimeMs: number;
  readonly connections: number;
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
  readonly delivered: number;
  readonly deliveredBytes: number;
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
