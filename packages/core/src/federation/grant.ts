import type { Principal, SubscriptionPlan } from "@ferrymq/commands";

/** All that a broker keeps for a client, less the backlogs. */
export interface Grant {
  readonly from: string;
  readonly clientId: string;
  readonly session?: {
    readonly owner: Principal;
    readonly keepForMs: number | null;
    readonly records: [string, string][];
  };
  readonly subscriptions: readonly SubscriptionPlan[];
  /** Of each subscription, by its key. A broker that sends them also sends a last `done`. */
  readonly lineages?: Readonly<Record<string, readonly string[]>>;
}
