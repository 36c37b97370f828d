import type { TailEvent, TraceEvent } from "@ferrymq/admin/api";

// What a tab and the worker that holds the shared stream say to each other. Each feed has a port of its own.

export const MAX_EVENTS_KEPT = 200;

export type FeedName = "tail" | "trace";
export type FeedEvent = TailEvent | TraceEvent;

export type Order =
  | { readonly kind: "open"; readonly name: FeedName; readonly input: object }
  /** The last report has been shown, so the next may come. */
  | { readonly kind: "next" }
  | { readonly kind: "close" };

export interface Feed<Event> {
  readonly state: "connecting" | "live" | "stopped";
  /** Why it stopped, if nobody asked it to. */
  readonly problem?: string;
  /** The newest comes first. A report has only those that are new. */
  readonly events: readonly { readonly number: number; readonly event: Event }[];
  readonly seen: number;
  /** Those that the broker left out because the browser was too slow. */
  readonly skipped: number;
}
