import {
  type BacklogId,
  type BacklogSummary,
  Catalog,
  type EntryState,
  MESSAGE_OVERHEAD_BYTES,
  type Operation,
  type PageRequest,
} from "@ferrymq/store";
import { Changes } from "./changes.ts";
import type { PausableWork } from "./slices.ts";

/** About what a message's or a record's rows take beside their content. */
const ROW_BYTES = 128;
/** The catalog knows where a message lies by two 32-bit numbers. Here they are the halves of its id. */
const LOW_IDS = 2 ** 32;
/** Long work offers a pause each time that it has handled this many entries or records. */
const ENTRIES_PER_STEP = 512;

export interface IndexEntry {
  readonly id: number;
  readonly sequence: number;
  readonly state: EntryState;
}

/** A placement as it is stored. */
export interface PlacementRow extends IndexEntry {
  readonly backlog: BacklogId;
  readonly contentBytes: number;
}

/**
 * An index of the tables, without the messages' bytes. Only the master writes, so it can keep this in memory. A batch
 * then needs no query, not even to learn whether it removes a message's last placement. It does no I/O.
 */
export class TableIndex {
  /** As of the last batch that was committed. */
  usedBytes = 0;
  readonly #catalog = new Catalog();
  readonly #records = new Map<string, { readonly id: number; readonly bytes: number }>();
  #recordBytes = 0;
  #lastRecordId = 0;
  #lastMessageId = 0;
  #lastMessageSlot = 0;
  #lastCommittedId = 0;
  #entriesHandled = 0;

  /** In order of id. */
  restorePlacement({ id, backlog, sequence, state, contentBytes }: PlacementRow): void {
    if (id !== this.#lastMessageId) this.#addMessage(id, sequence, contentBytes);
    this.#catalog.place(backlog, this.#lastMessageSlot, state);
  }

  /** In order of id. */
  restoreRecord(id: number, key: string, value: string): void {
    const bytes = ROW_BYTES + key.length + value.length;
    this.#records.set(key, { id, bytes });
    this.#recordBytes += bytes;
    this.#lastRecordId = id;
  }

  *summarize(): PausableWork<Map<BacklogId, BacklogSummary>> {
    const summaries = new Map<BacklogId, BacklogSummary>();
    for (const [id, { count, contentBytes, lastSequence }] of this.#catalog.backlogs) {
      summaries.set(id, { count, bytes: contentBytes + count * MESSAGE_OVERHEAD_BYTES, lastSequence });
      if (this.#endsStep()) yield;
    }
    return summaries;
  }

  /** How many entries and records a batch touches, and how many bytes it adds. */
  sizeOf(operations: readonly Operation[]): { entries: number; bytes: number } {
    let entries = operations.length;
    let bytes = 0;
    for (const operation of operations) {
      if (operation.kind === "drop") entries += this.#catalog.backlogs.get(operation.backlog)?.count ?? 0;
      if (operation.kind !== "add") continue;
      entries += operation.placements.length;
      bytes += operation.message.size;
    }
    return { entries, bytes };
  }

  /** Returns what the database must do to match. A read in a pause sees none of the new messages. */
  *apply(operations: readonly Operation[]): PausableWork<Changes> {
    const changes = new Changes();
    for (const operation of operations) {
      switch (operation.kind) {
        case "add":
          yield* this.#add(operation, changes);
          break;
        case "remove":
          this.#remove(operation.backlog, operation.sequence, changes);
          break;
        case "update":
          this.#update(operation, changes);
          break;
        case "drop":
          yield* this.#drop(operation.backlog, changes);
          break;
        case "record":
          this.#setRecord(operation, changes);
          break;
      }
      if (this.#endsStep()) yield;
    }
    return changes;
  }

  /** The database now matches. */
  noteCommitted(): void {
    this.#lastCommittedId = this.#lastMessageId;
    this.usedBytes = this.#catalog.usedBytes + this.#recordBytes;
  }

  /** The entries of a page, among those that the database has. */
  list({ backlog, after, maxCount, maxBytes }: PageRequest): { entries: IndexEntry[]; more: boolean } {
    const { messages, backlogs } = this.#catalog;
    const entries: IndexEntry[] = [];
    let bytes = 0;
    let more = false;
    backlogs.get(backlog)?.visit(after, (slot, state) => {
      const id = this.#idOf(slot);
      if (id > this.#lastCommittedId) return false;
      more = entries.length > 0 && (entries.length >= maxCount || bytes >= maxBytes);
      if (more) return false;
      entries.push({ id, sequence: messages.sequence(slot), state });
      bytes += MESSAGE_OVERHEAD_BYTES + messages.contentBytes(slot);
      return true;
    });
    return { entries, more };
  }

  holds(backlog: BacklogId, sequence: number): boolean {
    return this.#slotOf(backlog, sequence) !== undefined;
  }

  *#add({ message, placements }: Operation & { kind: "add" }, changes: Changes): PausableWork {
    if (placements.length === 0) return;
    this.#addMessage(this.#lastMessageId + 1, message.sequence, message.head.length + message.body.length);
    const states = new Map<BacklogId, EntryState>();
    for (const { backlog, state } of placements) {
      this.#catalog.place(backlog, this.#lastMessageSlot, state);
      states.set(backlog, state);
      if (this.#endsStep()) yield;
    }
    changes.newMessages.set(this.#lastMessageId, { message, states });
  }

  #addMessage(id: number, sequence: number, contentBytes: number): void {
    const [high, low] = [Math.floor(id / LOW_IDS), id % LOW_IDS];
    this.#lastMessageSlot = this.#catalog.messages.add(sequence, high, low, ROW_BYTES + contentBytes, contentBytes);
    this.#lastMessageId = id;
  }

  #remove(backlog: BacklogId, sequence: number, changes: Changes): void {
    const slot = this.#slotOf(backlog, sequence);
    if (slot === undefined) return;
    if (this.#catalog.messages.isShared(slot)) changes.changePlacement(this.#idOf(slot), backlog, null);
    else changes.deleteMessage(this.#idOf(slot));
    this.#catalog.remove(backlog, sequence);
  }

  #update({ backlog, sequence, state }: Operation & { kind: "update" }, changes: Changes): void {
    const slot = this.#slotOf(backlog, sequence);
    if (slot === undefined) return;
    changes.changePlacement(this.#idOf(slot), backlog, state);
    this.#catalog.update(backlog, sequence, state);
  }

  *#drop(backlog: BacklogId, changes: Changes): PausableWork {
    while (this.#catalog.backlogs.has(backlog)) {
      const sequences: number[] = [];
      const collect = (slot: number): boolean =>
        sequences.push(this.#catalog.messages.sequence(slot)) < ENTRIES_PER_STEP;
      this.#catalog.backlogs.get(backlog)?.visit(-1, collect);
      for (const sequence of sequences) this.#remove(backlog, sequence, changes);
      yield;
    }
  }

  #setRecord({ key, value }: Operation & { kind: "record" }, changes: Changes): void {
    const previous = this.#records.get(key);
    if (previous !== undefined) {
      changes.deleteRecord(previous.id);
      this.#recordBytes -= previous.bytes;
    }
    if (value === undefined) {
      this.#records.delete(key);
    } else {
      this.restoreRecord(this.#lastRecordId + 1, key, value);
      changes.newRecords.set(this.#lastRecordId, [key, value]);
    }
  }

  #slotOf(backlog: BacklogId, sequence: number): number | undefined {
    let found: number | undefined;
    this.#catalog.backlogs.get(backlog)?.visit(sequence - 1, (slot) => {
      if (this.#catalog.messages.sequence(slot) === sequence) found = slot;
      return false;
    });
    return found;
  }

  #endsStep(): boolean {
    return ++this.#entriesHandled % ENTRIES_PER_STEP === 0;
  }

  #idOf(slot: number): number {
    const { messages } = this.#catalog;
    return messages.segment(slot) * LOW_IDS + messages.offset(slot);
  }
}
