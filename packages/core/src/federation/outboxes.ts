import type { Export, Message, Moves, Qos } from "@ferrymq/commands";
import { Backlog, type BacklogOwner, type BacklogRecord } from "../backlog/backlog.ts";
import type { Entry } from "../backlog/entry.ts";
import { walk } from "../backlog/walk.ts";
import type { Broker } from "../broker.ts";
import type { DropReason } from "../counters.ts";
import { DEFAULT_POLICY } from "../settings.ts";
import type { BatchNumber } from "../storage/batch-writer.ts";
import { type Recovered, recordKey } from "../storage/layout.ts";

/** How much that is not stored may wait for one broker. More is dropped, and counted. */
const QUOTA_BYTES = 1024 * 1024 * 1024;

/** With the number of a subscription's backlog, in place of a broker's id: what is held back for that subscription. */
export const HOLD_PREFIX = "hold/";

interface OutboxRecord extends BacklogRecord {
  readonly brokerId: string;
}

/** What waits here to go to one other broker, however many links away: topic messages, and clients that move. */
export class Outbox implements BacklogOwner {
  readonly kind = "outbox";
  readonly policy = DEFAULT_POLICY;
  readonly brokerId: string;
  readonly backlog: Backlog;
  /** How many messages had entered it at the last look for a stall. */
  enqueuedAtLastLook = 0;

  constructor(broker: Broker, brokerId: string, number: number) {
    this.brokerId = brokerId;
    this.backlog = new Backlog(broker, this, number, true);
  }

  get isBrief(): boolean {
    return this.brokerId.startsWith(HOLD_PREFIX);
  }

  get label(): string {
    if (this.isBrief) return "what is held back for a subscription that has just moved here";
    return `the outbox for broker ${this.brokerId}`;
  }

  localize(message: Message): Message {
    return message;
  }

  /** A moving subscription's messages are left for that subscription to judge. */
  screen({ message }: Entry): DropReason | undefined {
    const mayExpire = message.expiration !== 0 && message.details.handover === undefined;
    return mayExpire && message.hasExpired(this.backlog.broker.clock.now()) ? "expired" : undefined;
  }

  onLeftWaiting(): void {}

  save(): void {
    const { backlog, brokerId } = this;
    const record: OutboxRecord = { brokerId, ...backlog.record };
    backlog.broker.store.setRecord(
      recordKey("outbox", backlog.number),
      backlog.destroyed ? undefined : JSON.stringify(record),
    );
  }

  add(message: Message, qos: Qos, readyAt: BatchNumber, history = 0): BatchNumber {
    const { backlog } = this;
    const isOutOfSpace =
      backlog.spilledBytes >= QUOTA_BYTES || (backlog.spilledBytes > 0 && backlog.broker.usage.isTempFull);
    if (!isOutOfSpace || backlog.stores(message, qos)) return backlog.add(message, qos, readyAt, history);
    backlog.turnAway(message, "no-space");
    return readyAt;
  }
}

export class Outboxes {
  readonly byBrokerId = new Map<string, Outbox>();
  readonly restoredHolds: Outbox[] = [];
  readonly #broker: Broker;

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  restore(recovered: Recovered): void {
    for (const [number, json] of recovered.records("outbox")) {
      const record: OutboxRecord = JSON.parse(json);
      const outbox = new Outbox(this.#broker, record.brokerId, Number(number));
      outbox.backlog.restore(recovered, record);
      if (outbox.isBrief) this.restoredHolds.push(outbox);
      else this.byBrokerId.set(record.brokerId, outbox);
    }
  }

  open(brokerId: string): Outbox {
    let outbox = this.byBrokerId.get(brokerId);
    if (outbox === undefined) {
      outbox = new Outbox(this.#broker, brokerId, this.#broker.sequencer.nextBacklogNumber());
      outbox.save();
      this.byBrokerId.set(brokerId, outbox);
      this.#broker.network?.onBacklogChanged(`outbox:${brokerId}`);
    }
    return outbox;
  }

  /** Gives a message that was published here to each broker that wants it. Returns undefined if none does. */
  export(
    message: Message,
    exports: readonly Export[],
    moves: Moves | undefined,
    readyAt: BatchNumber,
  ): BatchNumber | undefined {
    const stamped = moves === undefined ? message : message.with({ details: { ...message.details, moves } });
    let taken: BatchNumber | undefined;
    for (const target of exports) {
      const manner = target.wants(message);
      if (manner !== undefined) {
        taken = this.open(target.brokerId).add(stamped, manner === "store" ? message.qos : 0, taken ?? readyAt);
      }
    }
    return taken;
  }

  prune(brokerId: string, keeps: ((message: Message) => boolean) | undefined): void {
    const outbox = this.byBrokerId.get(brokerId);
    if (outbox === undefined) return;
    const { backlog } = outbox;
    if (keeps === undefined) {
      backlog.destroy();
      outbox.save();
      this.byBrokerId.delete(brokerId);
      this.#broker.network?.onBacklogChanged(`outbox:${brokerId}`);
      return;
    }
    walk(backlog, {
      picks: ({ message, stored }) => !stored && message.details.handover === undefined && !keeps(message),
      take: (entry) => backlog.drop(entry, "undeliverable"),
      goesOn: () => backlog.bytes > backlog.storedBytes,
      onDone: () => {},
    });
  }

  stalled(): string[] {
    const stalled: string[] = [];
    for (const outbox of this.byBrokerId.values()) {
      const { counters, takenCount, waitingCount } = outbox.backlog;
      if (counters.enqueued - waitingCount - takenCount < outbox.enqueuedAtLastLook) stalled.push(outbox.brokerId);
      outbox.enqueuedAtLastLook = counters.enqueued;
    }
    return stalled;
  }
}
