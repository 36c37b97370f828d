import { Fifo, type Message } from "@ferrymq/commands";
import type {
  BacklogId,
  BacklogSummary,
  EntryState,
  Operation,
  Page,
  PageRequest,
  Placement,
  Store,
  StoreContents,
  StoredEntry,
} from "./contract.ts";
import { newStoreId } from "./store-id.ts";

interface Held {
  readonly message: Message;
  holders: number;
}

interface Entry {
  readonly held: Held;
  state: EntryState;
}

/** Keeps everything on the heap. It may be opened again after `close`, which to a broker looks like a restart. */
export class MemoryStore implements Store {
  readonly isFull = false;
  readonly #id = newStoreId();
  readonly #backlogs = new Map<BacklogId, Fifo<Entry>>();
  readonly #records = new Map<string, string>();
  #usedBytes = 0;

  get usedBytes(): number {
    return this.#usedBytes;
  }

  async open(): Promise<StoreContents> {
    const backlogs = new Map<BacklogId, BacklogSummary>();
    for (const [id, entries] of this.#backlogs) {
      const messages = entries.toArray().map((entry) => entry.held.message);
      backlogs.set(id, {
        count: messages.length,
        bytes: messages.reduce((sum, message) => sum + message.size, 0),
        lastSequence: messages[messages.length - 1].sequence,
      });
    }
    return { id: this.#id, records: new Map(this.#records), backlogs };
  }

  async commit(operations: readonly Operation[]): Promise<void> {
    for (const operation of operations) this.#apply(operation);
  }

  async read({ backlog, after, maxCount, maxBytes }: PageRequest): Promise<Page> {
    const held = this.#backlogs.get(backlog);
    if (held === undefined) return { entries: [], more: false };
    const entries: StoredEntry[] = [];
    let bytes = 0;
    for (let index = firstAbove(held, after); ; index++) {
      const entry = held.at(index);
      if (entry === undefined) return { entries, more: false };
      if (entries.length > 0 && (entries.length >= maxCount || bytes >= maxBytes)) return { entries, more: true };
      entries.push({ message: entry.held.message, state: entry.state });
      bytes += entry.held.message.size;
    }
  }

  async close(): Promise<void> {}

  #apply(operation: Operation): void {
    switch (operation.kind) {
      case "add":
        this.#add(operation.message, operation.placements);
        break;
      case "remove":
        this.#remove(operation.backlog, operation.sequence);
        break;
      case "update":
        this.#update(operation.backlog, operation.sequence, operation.state);
        break;
      case "drop":
        for (const entry of this.#backlogs.get(operation.backlog)?.drain() ?? []) this.#release(entry.held);
        this.#backlogs.delete(operation.backlog);
        break;
      case "record":
        this.#setRecord(operation.key, operation.value);
        break;
    }
  }

  #add(message: Message, placements: readonly Placement[]): void {
    if (placements.length === 0) return;
    message.unpin();
    const held = { message, holders: placements.length };
    this.#usedBytes += message.size;
    for (const { backlog, state } of placements) {
      let entries = this.#backlogs.get(backlog);
      if (entries === undefined) {
        entries = new Fifo();
        this.#backlogs.set(backlog, entries);
      }
      entries.push({ held, state });
    }
  }

  #remove(backlog: BacklogId, sequence: number): void {
    const entries = this.#backlogs.get(backlog);
    if (entries === undefined) return;
    const index = firstAbove(entries, sequence - 1);
    const entry = entries.at(index);
    if (entry?.held.message.sequence !== sequence) return;
    entries.removeAt(index);
    this.#release(entry.held);
    if (entries.length === 0) this.#backlogs.delete(backlog);
  }

  #update(backlog: BacklogId, sequence: number, state: EntryState): void {
    const entries = this.#backlogs.get(backlog);
    const entry = entries?.at(firstAbove(entries, sequence - 1));
    if (entry?.held.message.sequence === sequence) entry.state = state;
  }

  #release(held: Held): void {
    if (--held.holders === 0) this.#usedBytes -= held.message.size;
  }

  #setRecord(key: string, value: string | undefined): void {
    const previous = this.#records.get(key);
    if (previous !== undefined) this.#usedBytes -= key.length + previous.length;
    if (value === undefined) {
      this.#records.delete(key);
    } else {
      this.#records.set(key, value);
      this.#usedBytes += key.length + value.length;
    }
  }
}

function firstAbove(entries: Fifo<Entry>, sequence: number): number {
  return entries.indexAfter(sequence, ({ held }) => held.message.sequence);
}
