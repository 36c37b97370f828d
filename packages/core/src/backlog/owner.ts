import type { DropReason, Message } from "@ferrymq/commands";
import { z } from "zod";
import type { DestinationPolicy } from "../settings.ts";
import type { QueueMeter } from "./queue-meter.ts";

/** The queue, subscription or outbox that a backlog serves. */
export interface BacklogOwner {
  readonly kind: "queue" | "subscription" | "outbox";
  /** For logs and reports. */
  readonly label: string;
  /** For what concerns the backlog as a whole, such as prefetch and limits. */
  readonly policy: DestinationPolicy;
  /** Its messages are about to be taken out, so they stay in memory as if it had a consumer. */
  readonly isBrief?: boolean;
  readonly meter?: QueueMeter;
  /** For what concerns one message: its priority and its redelivery. */
  policyFor(message: Message): DestinationPolicy;
  /** The message as this backlog's consumers should see it. */
  localize(message: Message): Message;
  /** Why a waiting message should not be delivered after all, if there is a reason. */
  screen(message: Message, redelivered: boolean): DropReason | undefined;
  /** Writes its record, with `Backlog.record` in it, if the backlog is durable. */
  save(): void;
}

/** A backlog's part of its owner's record. */
export const BACKLOG_FIELDS = z.object({
  /** It may hold a stored message with an expiration. */
  mayExpire: z.boolean(),
  /** None of those expires before this. Without it, any of them may be due. */
  expiresFrom: z.number().optional(),
  /** By an operator. */
  paused: z.literal(true).optional(),
  /** Only if an older message was waiting. */
  highestConsumed: z.number().optional(),
});

export type BacklogRecord = z.infer<typeof BACKLOG_FIELDS>;
