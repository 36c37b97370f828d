import { type Clock, Fifo } from "@ferrymq/commands";
import type { BacklogEvents } from "../backlog/backlog.ts";
import type { Warnings } from "../kernel/warnings.ts";
import type { Drop } from "../statistics.ts";

const MAX_RECENT_DROPS = 100;

/** Keeps the last few drops to look at, and logs those that nobody asked for. */
export class RecentDrops {
  readonly drops = new Fifo<Drop>();

  constructor(events: BacklogEvents, clock: Clock, warnings: Warnings) {
    events.dropped.listen((message, reason, backlog) => {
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
