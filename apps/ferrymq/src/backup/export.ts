import { randomUUID } from "node:crypto";
import { type BacklogId, type Placement, type Store, type StoreContents, StoredMessageCodec } from "@ferrymq/store";
import TinyQueue from "tinyqueue";
import type { ShowProgress } from "../terminal/output.ts";
import { encodeArchive, type Item } from "./archive.ts";
import { publishFile } from "./publish-file.ts";

/** For the messages that have been read ahead, of all backlogs together. */
const READ_AHEAD_BYTES = 64 * 1024 * 1024;
const MAX_PAGE_BYTES = 4 * 1024 * 1024;
const PAGE_COUNT = 4096;

export interface Totals {
  /** A message counts once for each queue or subscription that holds it. */
  readonly messages: number;
  readonly records: number;
}

type Readable = Pick<Store, "read">;

export async function exportStore(
  store: Readable,
  contents: StoreContents,
  file: string,
  show: ShowProgress,
): Promise<Totals> {
  await publishFile(file, encodeArchive(itemsOf(store, contents, show)));
  return totalsOf(contents);
}

export function totalsOf({ backlogs, records }: StoreContents): Totals {
  return { messages: [...backlogs.values()].reduce((sum, { count }) => sum + count, 0), records: records.size };
}

/** All that a store holds. It goes through the `Store` contract alone, so any kind of store will do. */
export async function* itemsOf(store: Readable, contents: StoreContents, show?: ShowProgress): AsyncGenerator<Item> {
  const entries = totalsOf(contents).messages;
  yield { kind: "header", archiveId: randomUUID(), storeId: contents.id, entries };
  for (const [key, value] of contents.records) yield { kind: "record", key, value };
  let done = 0;
  for await (const message of messagesInOrder(store, contents)) {
    done += message.placements.length;
    show?.(done, entries);
    yield { kind: "message", ...message };
  }
  if (done !== entries) throw new Error(`The store said that it held ${entries} messages, and gave ${done}`);
}

/** Merges the backlogs, so that a message that many of them hold is written, and later stored, only once. */
async function* messagesInOrder(
  store: Readable,
  { id, backlogs }: StoreContents,
): AsyncGenerator<{ placements: Placement[]; bytes: Buffer }> {
  const codec = new StoredMessageCodec(id);
  const pageBytes = Math.min(MAX_PAGE_BYTES, Math.ceil(READ_AHEAD_BYTES / backlogs.size));
  const waiting = new TinyQueue<Cursor>([], (first, second) => first.sequence - second.sequence);
  for (const backlog of backlogs.keys()) {
    const cursor = new Cursor(store, codec, backlog, pageBytes);
    if (await cursor.advance()) waiting.push(cursor);
  }
  for (let lowest = waiting.peek(); lowest !== undefined; lowest = waiting.peek()) {
    const { sequence } = lowest;
    // Copies with one sequence may still differ, as a retained message does from what its subscribers hold.
    const variants: { placements: Placement[]; bytes: Buffer }[] = [];
    while (waiting.peek()?.sequence === sequence) {
      const cursor = waiting.pop() as Cursor;
      const { placement, bytes } = await cursor.current();
      const same = variants.find((variant) => variant.bytes.equals(bytes));
      if (same === undefined) variants.push({ placements: [placement], bytes });
      else same.placements.push(placement);
      if (await cursor.advance()) waiting.push(cursor);
    }
    yield* variants;
  }
}

/** Reads one backlog, a page at a time. */
class Cursor {
  sequence = 0;
  readonly #store: Readable;
  readonly #codec: StoredMessageCodec;
  readonly #backlog: BacklogId;
  readonly #pageBytes: number;
  /** The current entry is the last. One that is too large to keep waiting has no bytes, and is read again. */
  #page: { sequence: number; state: number; bytes: Buffer | undefined }[] = [];
  #hasMore = true;

  constructor(store: Readable, codec: StoredMessageCodec, backlog: BacklogId, pageBytes: number) {
    this.#store = store;
    this.#codec = codec;
    this.#backlog = backlog;
    this.#pageBytes = pageBytes;
  }

  /** Resolves with false at the end. */
  async advance(): Promise<boolean> {
    this.#page.pop();
    if (this.#page.length === 0 && this.#hasMore) {
      const request = { backlog: this.#backlog, after: this.sequence, maxCount: PAGE_COUNT, maxBytes: this.#pageBytes };
      const { entries, more } = await this.#store.read(request);
      this.#hasMore = more;
      this.#page = entries.toReversed().map(({ message, state }) => {
        const bytes = message.size > this.#pageBytes ? undefined : this.#codec.encode(message);
        return { sequence: message.sequence, state, bytes };
      });
    }
    this.sequence = this.#page.at(-1)?.sequence ?? this.sequence;
    return this.#page.length > 0;
  }

  async current(): Promise<{ placement: Placement; bytes: Buffer }> {
    const backlog = this.#backlog;
    const { state, bytes } = this.#page[this.#page.length - 1];
    if (bytes !== undefined) return { placement: { backlog, state }, bytes };
    const { entries } = await this.#store.read({ backlog, after: this.sequence - 1, maxCount: 1, maxBytes: 1 });
    return { placement: { backlog, state }, bytes: this.#codec.encode(entries[0].message) };
  }
}
