import type { Federation } from "@ferrymq/commands";
import type { Job } from "../jobs.ts";
import { ENTRY_PREFIX, type Records } from "../records.ts";
import { type Advertisement, addTo, emptyUpdate, type Update } from "./advertisement.ts";
import { isOfKind, type TableEntry, toTableEntry } from "./entry.ts";
import type { LinkStateTable } from "./table.ts";

const HEADING_PREFIX = "advert/";
/** A change that is too large to store in one batch, in numbered parts. */
const PENDING_PREFIX = "pending/";
/** The number of those parts. It is there from when all are stored until the whole change is. */
const PENDING_COUNT = "pending";
const ENTRIES_PER_PART = 200;
/** Then it waits for the disk, so that a slow one makes no huge batch. */
const ENTRIES_PER_SYNC = 4000;

type Part = [brokerId: string, from: number, to: number, entries: [json: string, count: number][]];

/**
 * Stores the other brokers' advertisements, so that a broker which starts alone goes on keeping messages for their
 * subscribers. This broker's own is made afresh at each start.
 */
export class TableStore {
  readonly #table: LinkStateTable;
  readonly #federation: Federation;
  readonly #records: Records;
  /** The keys of the stored entries that are still to be loaded. */
  readonly #unloaded = { clients: [] as string[], others: [] as string[] };
  readonly #loadedAtOnce: TableEntry[] = [];
  #entriesSinceSync = 0;

  /** Loads what routing cannot do without: all but the entries of which there may be very many. */
  constructor(table: LinkStateTable, federation: Federation, records: Records) {
    this.#table = table;
    this.#federation = federation;
    this.#records = records;
    for (const [brokerId, json] of records.under(HEADING_PREFIX)) {
      const advertisement = table.advertisementOf(brokerId);
      [advertisement.version, advertisement.status] = JSON.parse(json);
    }
    for (const key of records.entryKeys.splice(0)) this.#loadOrPutOff(key);
    table.isLoadingClients = this.#unloaded.clients.length > 0;
  }

  /** Loads the rest. Returns every stored entry. */
  *load(): Job<TableEntry[]> {
    const entries = this.#loadedAtOnce.splice(0);
    for (const keys of [this.#unloaded.clients, this.#unloaded.others]) {
      for (const key of keys.splice(0)) {
        entries.push(this.#load(key));
        yield;
      }
      this.#table.isLoadingClients = false;
    }
    this.#table.loadingTopicsOf.clear();
    return entries;
  }

  /** The large change that a crash interrupted, if there is one. It is to be made again. */
  *loadPending(): Job<Update[]> {
    const updates = new Map<string, Update>();
    for (let index = 0; index < Number(this.#records.get(PENDING_COUNT) ?? 0); index++) {
      const [brokerId, from, to, entries]: Part = JSON.parse(this.#records.get(PENDING_PREFIX + index) as string);
      const update = updates.get(brokerId) ?? emptyUpdate(brokerId, from, to);
      updates.set(brokerId, update);
      for (const [json, count] of entries) addTo(update, toTableEntry(brokerId, json), count);
      yield entries.length;
    }
    return [...updates.values()];
  }

  /** Writes a large change down before it is made, so that a crash leaves no half of it in force for good. */
  *savePending(updates: readonly Update[]): Job {
    if (this.#records.get(PENDING_COUNT) !== undefined) return;
    let partCount = 0;
    for (const { brokerId, from, to, entries, counts } of updates) {
      // An update with no entries needs a part too, for its version.
      for (let start = 0; start === 0 || start < entries.length; start += ENTRIES_PER_PART) {
        const some = entries.slice(start, start + ENTRIES_PER_PART);
        const part: Part = [brokerId, from, to, some.map(({ json }, index) => [json, counts[start + index]])];
        this.#records.set(PENDING_PREFIX + partCount++, JSON.stringify(part));
        this.#entriesSinceSync += some.length;
        yield some.length / 4;
        yield* this.keepPace();
      }
    }
    this.#records.set(PENDING_COUNT, String(partCount));
  }

  *clearPending(): Job {
    this.#records.set(PENDING_COUNT, undefined);
    for (const [name] of this.#records.under(PENDING_PREFIX)) {
      this.#records.set(PENDING_PREFIX + name, undefined);
      yield;
    }
  }

  saveEntry({ brokerId, json }: TableEntry, count: number): void {
    if (brokerId === this.#table.ownId) return;
    this.#federation.setRecord(`${ENTRY_PREFIX}${brokerId}/${json}`, count === 0 ? undefined : String(count));
    this.#entriesSinceSync++;
  }

  saveHeading({ brokerId, version, status }: Advertisement): void {
    if (brokerId !== this.#table.ownId) this.#records.set(HEADING_PREFIX + brokerId, JSON.stringify([version, status]));
  }

  eraseHeading({ brokerId }: Advertisement): void {
    this.#records.set(HEADING_PREFIX + brokerId, undefined);
  }

  get isAheadOfDisk(): boolean {
    return this.#entriesSinceSync >= ENTRIES_PER_SYNC;
  }

  *keepPace(): Job {
    if (!this.isAheadOfDisk) return;
    this.#entriesSinceSync = 0;
    yield (resume) => this.#federation.afterDurable(resume);
  }

  #loadOrPutOff(key: string): void {
    const start = key.indexOf("/", ENTRY_PREFIX.length) + 1;
    if (isOfKind(key, start, "topic")) {
      this.#table.loadingTopicsOf.add(key.slice(ENTRY_PREFIX.length, start - 1));
      this.#unloaded.others.push(key);
    } else if (isOfKind(key, start, "client")) {
      this.#unloaded.clients.push(key);
    } else if (isOfKind(key, start, "queue") && !/[*>]/.test(key)) {
      // A queue's messages can wait for its consumers. But a wildcard decides which queues a virtual topic fills.
      this.#unloaded.others.push(key);
    } else {
      this.#loadedAtOnce.push(this.#load(key));
    }
  }

  #load(key: string): TableEntry {
    const slash = key.indexOf("/", ENTRY_PREFIX.length);
    const advertisement = this.#table.advertisementOf(key.slice(ENTRY_PREFIX.length, slash));
    const entry = toTableEntry(advertisement.brokerId, key.slice(slash + 1));
    this.#table.setCount(advertisement, entry, Number(this.#federation.records.get(key)));
    return entry;
  }
}
