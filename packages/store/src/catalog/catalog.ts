import { Destination, Message, NO_BYTES, Persistence } from "@ferrymq/commands";
import type { BacklogId, BacklogSummary, EntryState, StoreContents } from "../contract.ts";
import { mapInSlices } from "../slicing.ts";
import { BacklogIndex } from "./backlog-index.ts";
import { EntryBlocks } from "./entry-blocks.ts";
import { MessageTable, type Slot } from "./message-table.ts";

/** What `Message.size` adds to the head and the body. It is not stored, so that it is free to change. */
export const MESSAGE_OVERHEAD_BYTES: number = new Message({
  destination: Destination.named("queue", "empty"),
  persistence: Persistence.none,
  timestamp: 0,
  body: NO_BYTES,
}).size;

/** About what a checkpoint spends on an entry, and on a record beside its text. */
const ENTRY_BYTES = 24;
const RECORD_BYTES = 4;

/** A store's index in memory: its records, and where each backlog's messages are on disk. It does no I/O. */
export class Catalog {
  readonly messages = new MessageTable();
  readonly #entries = new EntryBlocks();
  readonly #backlogs = new Map<BacklogId, BacklogIndex>();
  readonly #records = new Map<string, string>();
  readonly #dropped: BacklogIndex[] = [];
  #entryCount = 0;
  #recordBytes = 0;

  /** None is empty. */
  get backlogs(): ReadonlyMap<BacklogId, BacklogIndex> {
    return this.#backlogs;
  }

  get records(): ReadonlyMap<string, string> {
    return this.#records;
  }

  get entryCount(): number {
    return this.#entryCount;
  }

  /** About the size of a checkpoint. */
  get checkpointBytes(): number {
    return this.#entryCount * ENTRY_BYTES + this.#recordBytes;
  }

  get usedBytes(): number {
    return this.messages.liveBytes + this.checkpointBytes;
  }

  summarize(): Map<BacklogId, BacklogSummary> {
    const summaries = new Map<BacklogId, BacklogSummary>();
    for (const [id, backlog] of this.#backlogs) summaries.set(id, summaryOf(backlog));
    return summaries;
  }

  /** A copy, made in slices. The catalog must not change until it resolves. */
  async contents(): Promise<Omit<StoreContents, "id">> {
    const records = await mapInSlices(this.#records, (value) => value);
    return { records, backlogs: await mapInSlices(this.#backlogs, summaryOf) };
  }

  place(id: BacklogId, slot: Slot, state: EntryState): void {
    let backlog = this.#backlogs.get(id);
    if (backlog === undefined) {
      backlog = new BacklogIndex(this.messages, this.#entries);
      this.#backlogs.set(id, backlog);
    }
    const countBefore = backlog.count;
    backlog.add(slot, state);
    this.#entryCount += backlog.count - countBefore;
  }

  remove(id: BacklogId, sequence: number): void {
    const backlog = this.#backlogs.get(id);
    if (backlog === undefined) return;
    const countBefore = backlog.count;
    backlog.remove(sequence);
    this.#entryCount += backlog.count - countBefore;
    if (backlog.count === 0) this.#backlogs.delete(id);
  }

  update(id: BacklogId, sequence: number, state: EntryState): void {
    this.#backlogs.get(id)?.update(sequence, state);
  }

  /** The backlog is gone at once, but its messages count as live until `releaseDropped` reaches them. */
  drop(id: BacklogId): void {
    const backlog = this.#backlogs.get(id);
    if (backlog === undefined) return;
    this.#backlogs.delete(id);
    this.#dropped.push(backlog);
  }

  /** Returns whether any are left. */
  releaseDropped(maxEntries: number): boolean {
    for (let released = 0; released < maxEntries && this.#dropped.length > 0; released++) {
      const backlog = this.#dropped[this.#dropped.length - 1];
      backlog.removeFirst();
      this.#entryCount--;
      if (backlog.count === 0) this.#dropped.pop();
    }
    return this.#dropped.length > 0;
  }

  setRecord(key: string, value: string | undefined): void {
    this.#recordBytes += recordBytes(key, value) - recordBytes(key, this.#records.get(key));
    if (value === undefined) this.#records.delete(key);
    else this.#records.set(key, value);
  }
}

function summaryOf({ count, contentBytes, lastSequence }: BacklogIndex): BacklogSummary {
  return { count, bytes: contentBytes + count * MESSAGE_OVERHEAD_BYTES, lastSequence };
}

function recordBytes(key: string, value: string | undefined): number {
  return value === undefined ? 0 : RECORD_BYTES + Buffer.byteLength(key) + Buffer.byteLength(value);
}
