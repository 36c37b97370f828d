import type { Message, Timer } from "@ferrymq/commands";
import type { Grants, Owner } from "../routing/access.ts";
import type { Member, Subscription } from "../routing/subscription.ts";

export interface Will {
  readonly message: Message;
  readonly delayMs: number;
  readonly timeToLiveMs?: number;
  /** Its client was connected when the broker stopped, and may have been anywhere since. */
  readonly isLate?: boolean;
}

/** What the broker keeps under a client id between its connections. */
export class Session implements Member {
  readonly clientId: string;
  /** It survives a restart. Of any other session, only the will does. */
  readonly isStored: boolean;
  principal: Owner;
  grants: Grants | undefined;
  /** As its client asked. The broker's own limit may be shorter. */
  keepForMs: number;
  connection: { readonly id: string } | undefined;
  /** When its client left, as a date. */
  offlineSince: number | undefined;
  /** The same in monotonic time, once the countdown to its will and its end has begun. */
  offlineAt: number | undefined;
  will: Will | undefined;
  records: Map<string, string> | undefined;
  subscriptions: readonly Subscription[] = [];
  /** The store has a record of it. */
  isRecorded = false;
  willTimer: Timer | undefined;
  expiryTimer: Timer | undefined;

  constructor(clientId: string, principal: Owner, keepForMs: number, isStored: boolean) {
    this.clientId = clientId;
    this.principal = principal;
    this.keepForMs = keepForMs;
    this.isStored = isStored;
  }

  cancelTimers(): void {
    this.willTimer?.cancel();
    this.expiryTimer?.cancel();
    this.willTimer = undefined;
    this.expiryTimer = undefined;
  }
}
