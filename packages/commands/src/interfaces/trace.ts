export type TraceStage =
  "accepted" | "stored" | "forwarded" | "delivered" | "acknowledged" | "expired" | "dead-lettered" | "dropped";

/** One step of one message, on one broker. */
export interface TraceEvent {
  readonly at: number;
  readonly broker: string;
  readonly stage: TraceStage;
  readonly messageId: string;
  /** A `Destination.key`. */
  readonly destination: string;
  readonly detail: string | undefined;
}
