export type DropReason =
  | "expired"
  /** It made way, under `pendingMessageLimit`. */
  | "pending-limit"
  /** The oldest made way, under `offlineMessageLimit` or `offlineSizeLimit`. */
  | "offline-limit"
  /** Not persistent, for a subscription, with temporary space full. */
  | "no-space"
  /** Its subscription or queue came to an end. */
  | "deleted"
  | "purged"
  /** Its subscription was resumed with filters that do not want it. */
  | "filter-changed"
  /** The consumer could not take it, or the dead-letter policy discards. */
  | "discarded"
  /** It was accepted in a transaction, held, scheduled or replayed, and by the time it could go on there was nowhere for it. */
  | "undeliverable";
