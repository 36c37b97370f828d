import type { Clock, DropReason, Export, Message, Moves, Qos } from "@ferrymq/commands";
import type { EntryState } from "@ferrymq/store/contract";
import { z } from "zod";
import type { Backlog } from "../backlog/backlog.ts";
import type { Backlogs } from "../backlog/backlogs.ts";
import { BACKLOG_FIELDS, type BacklogOwner } from "../backlog/owner.ts";
import { walk } from "../backlog/walk.ts";
import type { DiskSpace } from "../kernel/disk-space.ts";
import type { Job, Jobs } from "../kernel/jobs.ts";
import { type Recovered, recordKey, recordType } from "../kernel/records.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import { DEFAULT_POLICY, type DestinationPolicy } from "../settings.ts";
import type { Membership } from "./membership.ts";

export const OUTBOX_RECORD = recordType("outbox", BACKLOG_FIELDS.extend({ brokerId: z.string() }));

/** How much that is not stored may wait for one broker. More is dropped, and counted. */
const QUOTA_BYTES = 1024 * 1024 * 1024;

/** With the number of a subscription's backlog, in place of a broker's id: what is held back for that subscription. */
export const HOLD_PREFIX = "hold/";

interface Parts {
  readonly backlogs: Backlogs;
  readonly clock: Clock;
  readonly jobs: Jobs;
  readonly membership: Membership;
  readonly sequencer: Sequencer;
  readonly space: DiskSpace;
}

/** What waits here to go to one other broker, however many links away: topic messages, and clients that move. */
export class Outbox implements BacklogOwner {
  readonly kind = "outbox";
  readonly policy = DEFAULT_POLICY;
  readonly brokerId: string;
  readonly backlog: Backlog;
  /** How many messages had entered it at the last look for a stall. */
  enqueuedAtLastLook = 0;
  readonly #parts: Parts;

  constructor(parts: Parts, brokerId: string, number?: number) {
    this.#parts = parts;
    this.brokerId = brokerId;
    this.backlog = parts.backlogs.create(this, true, number);
  }

  get isBrief(): boolean {
    return this.brokerId.startsWith(HOLD_PREFIX);
  }

  get label(): string {
    if (this.isBrief) return "what is held back for a subscription that has just moved here";
    return `the outbox for broker ${this.#parts.membership.network?.nameOf(this.brokerId) ?? this.brokerId}`;
  }

  policyFor(): DestinationPolicy {
    return this.policy;
  }

  localize(message: Message): Message {
    return message;
  }

  /** A moving subscription's messages are left for that subscription to judge. */
  screen(message: Message): DropReason | undefined {
    const mayExpire = message.expiration !== 0 && message.details.handover === undefined;
    return mayExpire && message.hasExpired(this.#parts.clock.now()) ? "expired" : undefined;
  }

  save(): void {
    const { backlog, brokerId } = this;
    const value = backlog.isDestroyed ? undefined : JSON.stringify({ brokerId, ...backlog.record });
    this.#parts.space.store.setRecord(recordKey(OUTBOX_RECORD, backlog.number), value);
  }

  /** For a message that has its sequence. */
  add(message: Message, qos: Qos, history: EntryState = 0): void {
    const { backlog } = this;
    const { spilledBytes } = backlog;
    const isOutOfSpace = spilledBytes >= QUOTA_BYTES || (spilledBytes > 0 && this.#parts.space.isTempFull);
    if (isOutOfSpace && !backlog.stores(message, qos)) backlog.turnAway(message, "no-space");
    else backlog.add(message, qos, history);
  }

  /** For one that comes from another backlog, or from nowhere. */
  append(message: Message, qos: Qos, history: EntryState = 0): void {
    this.add(this.#parts.sequencer.stamp(message), qos, history);
  }

  destroy(): void {
    this.backlog.destroy();
    this.save();
  }
}

export class Outboxes {
  readonly byBrokerId = new Map<string, Outbox>();
  /** For `Holds` to take up. */
  readonly restoredHolds: Outbox[] = [];
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  *restore(recovered: Recovered): Job {
    for (const [number, record] of recovered.all(OUTBOX_RECORD)) {
      const outbox = new Outbox(this.#parts, record.brokerId, Number(number));
      outbox.backlog.restore(recovered, record);
      if (outbox.isBrief) this.restoredHolds.push(outbox);
      else this.byBrokerId.set(record.brokerId, outbox);
      yield;
    }
  }

  open(brokerId: string): Outbox {
    let outbox = this.byBrokerId.get(brokerId);
    if (outbox === undefined) {
      outbox = this.create(brokerId);
      this.byBrokerId.set(brokerId, outbox);
      this.#parts.membership.network?.onBacklogChanged(`outbox:${brokerId}`);
    }
    return outbox;
  }

  /** One that no link takes from. */
  create(name: string): Outbox {
    const outbox = new Outbox(this.#parts, name);
    outbox.save();
    return outbox;
  }

  /** Gives a message that was published here to each broker that wants it. Returns whether any does. */
  export(message: Message, exports: readonly Export[], moves: Moves | undefined): boolean {
    const copy = moves === undefined ? message : message.with({ details: { ...message.details, moves } });
    let isWanted = false;
    for (const target of exports) {
      const manner = target.wants(message);
      if (manner === undefined) continue;
      this.open(target.brokerId).add(copy, manner === "store" ? message.qos : 0);
      isWanted = true;
    }
    return isWanted;
  }

  /** See `Federation.pruneOutbox`. */
  prune(brokerId: string, keeps: ((message: Message) => boolean) | undefined): void {
    const { jobs, membership, sequencer } = this.#parts;
    const outbox = this.byBrokerId.get(brokerId);
    if (outbox === undefined) return;
    if (keeps === undefined) {
      outbox.destroy();
      this.byBrokerId.delete(brokerId);
      membership.network?.onBacklogChanged(`outbox:${brokerId}`);
      return;
    }
    const { backlog } = outbox;
    const pruning = walk(backlog, {
      range: { after: 0, last: sequencer.last },
      picks: ({ message, stored }) => !stored && message.details.handover === undefined && !keeps(message),
      take: (entry) => backlog.drop(entry, "undeliverable"),
      goesOn: () => backlog.bytes > backlog.storedBytes,
    });
    jobs.start(pruning);
  }

  /** See `Federation.stalledOutboxes`. */
  stalled(): string[] {
    const stalled: string[] = [];
    for (const outbox of this.byBrokerId.values()) {
      const { enqueued, inFlight, waiting } = outbox.backlog.counters;
      if (enqueued - waiting - inFlight < outbox.enqueuedAtLastLook) stalled.push(outbox.brokerId);
      outbox.enqueuedAtLastLook = enqueued;
    }
    return stalled;
  }
}
