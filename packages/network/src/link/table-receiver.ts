import { LinkError } from "@ferrymq/broker-wire";
import type { Job } from "../jobs.ts";
import { addTo, emptyUpdate, type Update } from "../link-state/advertisement.ts";
import { toTableEntry } from "../link-state/entry.ts";
import type { LinkStateTable } from "../link-state/table.ts";
import type { TableWriter } from "../link-state/table-writer.ts";
import { read } from "../wire/fields.ts";
import { countedEntry, type WireUpdate } from "../wire/frames.ts";

/** Of JSON in one change, whether it comes in one frame or in many. */
const MAX_CHARACTERS = 2 ** 31 - 1;

/** Gathers and checks the parts of a peer's change to the link-state table. Nothing of it counts until all has come. */
export class TableReceiver {
  readonly #table: LinkStateTable;
  readonly #writer: TableWriter;
  /** By broker id. */
  readonly #updates = new Map<string, Update>();
  /** The brokers whose update another link has brought already. */
  readonly #skipped = new Set<string>();
  #characters = 0;

  constructor(table: LinkStateTable, writer: TableWriter) {
    this.#table = table;
    this.#writer = writer;
  }

  /** Throws if an entry cannot be used, or the change does not fit the table. */
  *receive(parts: readonly WireUpdate[], isLast: boolean): Job {
    for (const part of parts) yield* this.#add(part);
    if (!isLast) return;
    const updates = [...this.#updates.values()];
    this.#updates.clear();
    this.#skipped.clear();
    this.#characters = 0;
    const outcome: { error?: LinkError } = {};
    yield (resume) =>
      this.#writer.apply(updates, (error) => {
        outcome.error = error;
        resume();
      });
    if (outcome.error !== undefined) throw outcome.error;
  }

  *#add({ brokerId, from, to, facts }: WireUpdate): Job {
    const advertisement = this.#table.advertisements.get(brokerId);
    if (brokerId === this.#table.ownId || this.#skipped.has(brokerId)) return;
    if (to <= (advertisement?.version ?? 0)) {
      this.#skipped.add(brokerId);
      this.#updates.delete(brokerId);
      return;
    }
    const update = this.#updates.get(brokerId) ?? emptyUpdate(advertisement?.brokerId ?? brokerId, from, to);
    if (update.from !== from || update.to !== to) throw new LinkError("A change has two updates of one broker");
    this.#updates.set(brokerId, update);
    for (const item of facts) {
      const [json, count] = read(countedEntry, item, "An update");
      this.#characters += json.length;
      if (this.#characters > MAX_CHARACTERS) throw new LinkError(`A change is over ${MAX_CHARACTERS} characters long`);
      addTo(update, advertisement?.entries.get(json) ?? toTableEntry(update.brokerId, json), count);
      yield;
    }
  }
}
