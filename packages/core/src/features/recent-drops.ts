import { Fifo } from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import type { DropReason } from "../counters.ts";

const MAX_RECENT_DROPS = 100;

export interface Drop {
  readonly at: number;
  readonly reason: DropReason;
  readonly messageId: string;
  readonly destination: string;
  /** The queue or subscription that lost it. */
  readonly backlog: string | undefined;
}

/** Keeps the last few drops to look at, and logs those that nobody asked for. */
export class RecentDrops {
  readonly drops = new Fifo<Drop>();

  constructor({ clock, hooks, warnings }: Broker) {
    hooks.dropped.listen((message, reason, backlog) => {
      if (reason === "deleted") return;
      const drop = {
        at: clock.now(),
        reason,
        messageId: message.id,
        destination: message.destination.key,
        backlog: backlog?.owner.label,
      };
      this.drops.push(drop);
      if (this.drops.length > MAX_RECENT_DROPS) this.drops.shift();
      if (reason !== "expired" && reason !== "purged") {
        warnings.warn(`dropped-${reason}`, drop, "A message was dropped");
      }
    });
  }
}
