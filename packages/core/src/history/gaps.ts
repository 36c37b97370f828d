import type { Message } from "@ferrymq/commands";
import { z } from "zod";
import type { Backlog, BacklogEvents } from "../backlog/backlog.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { forEach, type Job } from "../kernel/jobs.ts";
import { type Recovered, recordKey, recordType } from "../kernel/records.ts";
import type { Warnings } from "../kernel/warnings.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";

/** By backlog number: what a subscription has missed, and no replayed message tells it of. */
const GAP_RECORD = recordType(
  "history-gap",
  z.object({
    count: z.number(),
    /** What is left of the replay comes before it. */
    followsReplay: z.boolean(),
  }),
);

interface Gap extends z.infer<typeof GAP_RECORD.schema> {
  /** The sequence of the message that tells of it, once one has been sent. */
  toldWith?: number;
}

interface Parts {
  readonly events: BacklogEvents;
  readonly store: GroupCommit;
  readonly subscriptions: Subscriptions;
  readonly warnings: Warnings;
}

/**
 * What readers have missed. Usually the next replayed message carries the count. Where there is none, or it does not get
 * through, the count is kept here until a message that tells of it has been consumed.
 */
export class Gaps {
  /** Since the start, over all readers. */
  missedCount = 0;
  readonly #parts: Parts;
  readonly #untold = new Map<Backlog, Gap>();
  #stopListening: (() => void) | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.subscriptions.changed.listen(({ backlog }) => backlog.isDestroyed && this.forget(backlog));
    parts.events.expired.listen((message, backlog) => this.#onExpired(message, backlog));
    parts.events.replayedOrphan.listen(({ details }, backlog) => {
      if (details.offset === undefined) return;
      this.note(backlog, 1);
      this.tellNext(backlog, 1 + (details.missed ?? 0));
    });
  }

  restore(recovered: Recovered): Job {
    const { store, subscriptions } = this.#parts;
    return forEach(recovered.all(GAP_RECORD), ([number, gap]) => {
      const subscription = subscriptions.numbered(Number(number));
      if (subscription === undefined) store.setRecord(recordKey(GAP_RECORD, number), undefined);
      else this.#keep(subscription.backlog, gap);
    });
  }

  note({ owner }: Backlog, count: number): void {
    this.missedCount += count;
    const fields = { subscription: owner.label, missed: count };
    this.#parts.warnings.warn("history-missed", fields, "A reader of history has missed messages");
  }

  tellAfterReplay({ backlog }: Subscription, count: number): void {
    this.#add(backlog, { count, followsReplay: true });
  }

  tellNext(backlog: Backlog, count: number): void {
    this.#add(backlog, { count, followsReplay: false });
  }

  /** What a delivery of this message must say that its subscription has missed. */
  before({ details, sequence }: Message, backlog: Backlog): number | undefined {
    const gap = this.#untold.size === 0 ? undefined : this.#untold.get(backlog);
    if (gap === undefined || (gap.followsReplay && details.offset !== undefined)) return details.missed;
    gap.toldWith ??= sequence;
    if (gap.toldWith !== sequence) return details.missed;
    return gap.count + (details.missed ?? 0);
  }

  /** The same, for a message that cannot come back. */
  takeBefore(message: Message, backlog: Backlog): number | undefined {
    const missed = this.before(message, backlog);
    if (missed !== message.details.missed) this.forget(backlog);
    return missed;
  }

  takeRest(backlog: Backlog): number | undefined {
    const count = this.#untold.get(backlog)?.count;
    this.forget(backlog);
    return count;
  }

  forget(backlog: Backlog): void {
    if (!this.#untold.delete(backlog)) return;
    if (backlog.durable) this.#parts.store.setRecord(recordKey(GAP_RECORD, backlog.number), undefined);
    if (this.#untold.size > 0) return;
    this.#stopListening?.();
    this.#stopListening = undefined;
  }

  #onExpired({ details }: Message, backlog: Backlog): void {
    if (details.missed === undefined || backlog.owner.kind !== "subscription") return;
    this.tellNext(backlog, details.missed);
  }

  #add(backlog: Backlog, { count, followsReplay }: Gap): void {
    const earlier = this.#untold.get(backlog);
    // One that is on its way to the client is not told again.
    const untold = earlier?.toldWith === undefined ? earlier : undefined;
    const gap = {
      count: count + (untold?.count ?? 0),
      followsReplay: followsReplay && untold?.followsReplay !== false,
    };
    this.#keep(backlog, gap);
    if (backlog.durable) this.#parts.store.setRecord(recordKey(GAP_RECORD, backlog.number), JSON.stringify(gap));
  }

  #keep(backlog: Backlog, gap: Gap): void {
    this.#untold.set(backlog, gap);
    this.#stopListening ??= this.#parts.events.finished.listen(({ sequence }, from, isConsumed) => {
      const told = this.#untold.get(from);
      if (told?.toldWith !== sequence) return;
      if (isConsumed) this.forget(from);
      else told.toldWith = undefined;
    });
  }
}
