export type FindingCode =
  | "unknown-destination"
  | "nothing-waiting"
  | "flowing"
  | "paused"
  | "no-consumer"
  | "no-subscriber"
  | "subscriber-offline"
  | "prefetch-full"
  | "no-credit"
  | "not-reading"
  | "no-selector-matches"
  | "held-by-group"
  | "held-by-exclusive-consumer"
  | "held-by-transaction-or-retry"
  | "scheduled"
  | "misspelt-subscription"
  | "producers-held"
  | "offline-limit"
  | "owner-removed"
  | "memory-full"
  | "store-filling";

/** One reason, in plain words, why messages wait or do not arrive. */
export interface Finding {
  readonly code: FindingCode;
  readonly text: string;
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
