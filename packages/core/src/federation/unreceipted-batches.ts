import type { Federation } from "@ferrymq/commands";
import type { BacklogId } from "@ferrymq/store/contract";
import { z } from "zod";
import type { Backlogs } from "../backlog/backlogs.ts";
import type { Entry, EntryBacklog } from "../backlog/entry.ts";
import { type EntryAddress, takePromisedEntries } from "../backlog/promised-entries.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Job } from "../kernel/jobs.ts";
import { type Recovered, recordKey, recordType } from "../kernel/records.ts";
import type { BatchNumber } from "../kernel/unit-of-work.ts";

const BATCH_RECORD = recordType(
  "shipment",
  z.object({
    linkId: z.string(),
    peerId: z.string(),
    /** Sequences, by lane. */
    entries: z.array(z.tuple([z.number(), z.array(z.number())])),
  }),
);

type BatchRecord = z.infer<typeof BATCH_RECORD.schema>;

/** Entries that have left for a peer, or are about to, and stay in their backlogs until it is known that it has them. */
export interface OutgoingBatch {
  readonly number: number;
  readonly linkId: string;
  readonly peerId: string;
  readonly entries: readonly Entry[];
  /** It holds a stored entry, so the store knows of it too. */
  readonly isRecorded: boolean;
}

/**
 * The sender's half of handing messages over exactly once. A batch is written down before it leaves, so whatever
 * happens to the link or to either broker, its messages go nowhere else until the peer has said whether it has them.
 */
export class UnreceiptedBatches {
  readonly #store: GroupCommit;
  /** By link id, oldest first. */
  readonly #inDoubt = new Map<string, OutgoingBatch[]>();

  constructor(store: GroupCommit) {
    this.#store = store;
  }

  *restore(recovered: Recovered, backlogs: Backlogs): Job {
    const records = [...recovered.all(BATCH_RECORD)]
      .map(([number, record]) => ({ number: Number(number), ...record }))
      .sort((first, second) => first.number - second.number);
    const find = yield* takePromisedEntries(backlogs, records.flatMap(addressesOf));
    for (const record of records) {
      const entries = addressesOf(record).flatMap((address) => find(address) ?? []);
      this.putInDoubt({ ...record, entries, isRecorded: true });
    }
  }

  /** Returns the store's batch that must be durable before this one leaves. */
  record({ number, linkId, peerId, entries }: OutgoingBatch): BatchNumber {
    const byLane = new Map<BacklogId, number[]>();
    for (const { laneId, message, stored } of entries) {
      if (!stored) continue;
      if (!byLane.has(laneId)) byLane.set(laneId, []);
      byLane.get(laneId)?.push(message.sequence);
    }
    const record: BatchRecord = { linkId, peerId, entries: [...byLane] };
    return this.#store.setRecord(recordKey(BATCH_RECORD, number), JSON.stringify(record));
  }

  complete(batch: OutgoingBatch): void {
    for (const entry of batch.entries) entry.backlog.consume(entry, "link");
    this.#erase(batch);
  }

  takeBack(batch: OutgoingBatch, dropsUnstored = false): void {
    for (const entry of batch.entries.toReversed()) {
      if (dropsUnstored && !entry.stored) entry.backlog.drop(entry, "undeliverable");
      else entry.backlog.putBack(entry);
    }
    this.#erase(batch);
  }

  putInDoubt(batch: OutgoingBatch): void {
    for (const entry of batch.entries) entry.unpin();
    if (!this.#inDoubt.has(batch.linkId)) this.#inDoubt.set(batch.linkId, []);
    this.#inDoubt.get(batch.linkId)?.push(batch);
  }

  inDoubt(): ReturnType<Federation["inDoubt"]> {
    return [...this.#inDoubt].map(([linkId, batches]) => ({
      linkId,
      peerId: batches[0].peerId,
      messageCount: batches.reduce((count, { entries }) => count + entries.length, 0),
    }));
  }

  inDoubtByBacklog(): Map<EntryBacklog, number> {
    const counts = new Map<EntryBacklog, number>();
    for (const { entries } of [...this.#inDoubt.values()].flat()) {
      for (const { backlog } of entries) counts.set(backlog, (counts.get(backlog) ?? 0) + 1);
    }
    return counts;
  }

  resolve(linkId: string, receivedUpTo: number, peerHasRestarted: boolean): void {
    for (const batch of this.#inDoubt.get(linkId)?.toReversed() ?? []) {
      if (batch.number <= receivedUpTo) this.complete(batch);
      else this.takeBack(batch, peerHasRestarted);
    }
    this.#inDoubt.delete(linkId);
  }

  #erase({ isRecorded, number }: OutgoingBatch): void {
    if (isRecorded) this.#store.setRecord(recordKey(BATCH_RECORD, number), undefined);
  }
}

function addressesOf({ entries }: BatchRecord): EntryAddress[] {
  return entries.flatMap(([lane, sequences]) => sequences.map((sequence) => ({ lane, sequence })));
}
