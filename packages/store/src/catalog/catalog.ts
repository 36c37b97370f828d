import type { BacklogId, BacklogSummary, EntryState } from "../contract.ts";
import { RecordTable } from "../records/record-table.ts";
import { Backlog, ColdPage, type IndexPage, REMOVED } from "./backlog.ts";
import { DeferredChanges } from "./deferred-changes.ts";
import { Entry, MESSAGE_OVERHEAD_BYTES } from "./entry.ts";
import { HolderCounts } from "./holder-counts.ts";
import { HotPage, PageArena } from "./hot-page.ts";
import type { IndexFiles } from "./index-files.ts";
import type { IndexLimits } from "./limits.ts";
import { PageEncoder, visitEncoded } from "./page-codec.ts";
import { SegmentUse } from "./segment-use.ts";

/** What an entry counts against a usage limit. It covers its share of index files, at their sparsest. */
const ENTRY_BYTES = 24;
/** About what a checkpoint spends on a backlog or a cold page, and on an entry of a hot page. */
const DESCRIPTION_BYTES = 24;
const ENCODED_ENTRY_BYTES = 8;

/** A checkpoint that is being written. It must see things as they were at its start. */
export interface CatalogSaver {
  /** Called once for each backlog of that time, before its first change. */
  saveBacklog(backlog: Backlog): void;
  /** Called before each change to a page, and before a page is replaced. */
  savePage(page: IndexPage): void;
}

/**
 * A store's index: its records, and where each backlog's messages are on disk. This part does no I/O, and never waits.
 * A page of entries is either *hot*, in memory, or *cold*, in an index file. `IndexPager` moves them between the two.
 */
export class Catalog {
  readonly records = new RecordTable();
  readonly use = new SegmentUse();
  readonly deferred = new DeferredChanges();
  readonly files: IndexFiles;
  readonly holders: HolderCounts;
  readonly arena: PageArena<Backlog>;
  /** These are gone, but their messages count as live until `releaseDropped` reaches them. */
  readonly dropped: Backlog[] = [];
  /** With those of dropped backlogs, and those whose removal is deferred. */
  entryCount = 0;
  readonly pageEntries: number;
  readonly #backlogs = new Map<BacklogId, Backlog>();
  readonly #encoder = new PageEncoder();
  readonly #removed = new Entry();
  #checkpoint = 0;
  #saver: CatalogSaver | undefined;

  constructor(files: IndexFiles, { pageEntries }: IndexLimits) {
    this.files = files;
    this.holders = new HolderCounts(this.use, files, this.deferred, pageEntries);
    this.arena = new PageArena(pageEntries);
    this.pageEntries = pageEntries;
  }

  /** Each has a page. */
  get backlogs(): ReadonlyMap<BacklogId, Backlog> {
    return this.#backlogs;
  }

  /** About what a checkpoint must write. */
  get checkpointBytes(): number {
    const { files, records } = this;
    const descriptions = this.#backlogs.size + files.pageCount;
    const hotEntries = Math.min(this.entryCount, this.arena.rows);
    return descriptions * DESCRIPTION_BYTES + hotEntries * ENCODED_ENTRY_BYTES + files.unwrittenBytes + records.bytes;
  }

  get usedBytes(): number {
    return this.use.liveBytes + this.entryCount * ENTRY_BYTES + this.records.bytes;
  }

  /** The entry's frame already counts it as a holder. Returns false, having done nothing, if it is out of order. */
  append(id: BacklogId, entry: Entry): boolean {
    const backlog = this.#backlogs.get(id) ?? this.create(id);
    if (entry.sequence <= backlog.lastSequence) return false;
    if (backlog.lastPage !== undefined) this.#beforeChange(backlog.lastPage);
    this.#roomAtEnd(backlog).push(entry);
    this.#countAdded(backlog, entry);
    return true;
  }

  /** Puts an entry among those of the first page that reaches it, in the place of any with the same sequence. */
  insert(page: HotPage<Backlog>, entry: Entry): void {
    const backlog = page.owner;
    this.#beforeChange(page);
    const entries = [entry];
    page.visit(-1, (other) => {
      if (other.sequence === entry.sequence) this.#countRemoved(backlog, other);
      else entries.push(other.copy());
      return true;
    });
    entries.sort((one, other) => one.sequence - other.sequence);
    const parts = entries.length > this.pageEntries ? [entries.splice(0, entries.length >>> 1), entries] : [entries];
    const pages = parts.map((part) => {
      const filled = this.arena.allocate(backlog, part.length);
      for (const each of part) filled.push(each);
      return filled;
    });
    backlog.replace(page, 1, ...pages);
    this.arena.free(page);
    this.#countAdded(backlog, entry);
  }

  remove(id: BacklogId, sequence: number): void {
    this.#change(id, sequence, REMOVED);
  }

  update(id: BacklogId, sequence: number, state: EntryState): void {
    this.#change(id, sequence, state);
  }

  drop(id: BacklogId): void {
    const backlog = this.#backlogs.get(id);
    if (backlog === undefined) return;
    this.ensureSaved(backlog);
    this.#backlogs.delete(id);
    backlog.isDropped = true;
    this.dropped.push(backlog);
  }

  /** Goes from the end of `dropped`, until it comes to a cold page. */
  releaseDropped(maxEntries: number): void {
    const { dropped } = this;
    for (let released = 0; released < maxEntries && dropped.length > 0; ) {
      const backlog = dropped[dropped.length - 1];
      const page = backlog.lastPage;
      if (page instanceof ColdPage) return;
      if (page === undefined) {
        dropped.pop();
        released++;
        continue;
      }
      this.#beforeChange(page);
      released += page.count;
      page.visit(-1, (entry) => {
        this.#countRemoved(backlog, entry);
        return true;
      });
      this.#discard(page);
    }
  }

  /** The caller goes on to give it a page. */
  create(id: BacklogId): Backlog {
    const backlog = new Backlog(id, this.#checkpoint);
    this.#backlogs.set(id, backlog);
    return backlog;
  }

  /** A hot page with these entries. The caller gives it its place in the backlog. */
  decode(backlog: Backlog, count: number, bytes: Buffer): HotPage<Backlog> {
    const page = this.arena.allocate(backlog, count);
    visitEncoded(bytes, -1, (entry) => {
      page.push(entry);
      return true;
    });
    return page;
  }

  /** Makes a page hot, and makes its deferred changes. They may leave nothing of it. */
  load(cold: ColdPage, bytes: Buffer): HotPage<Backlog> | undefined {
    const backlog = cold.owner;
    this.#beforeChange(cold);
    const page = this.decode(backlog, cold.count, bytes);
    backlog.replace(cold, 1, page);
    this.files.release(cold);
    this.deferred.take(cold, (sequence, change) => this.#changeHot(page, sequence, change));
    if (page.count > 0) return page;
    this.#discard(page);
    return undefined;
  }

  /** Turns neighbouring pages into one cold page. `bytes` has those of the ones that are cold already. */
  evict(run: readonly IndexPage[], bytes?: ReadonlyMap<ColdPage, Buffer>): void {
    for (const page of run) this.#saver?.savePage(page);
    const encoder = this.#encoder;
    encoder.begin();
    for (const page of run) page.visit(-1, encoder.add, bytes?.get(page as ColdPage) as Buffer);
    const backlog = run[0].owner;
    const cold = new ColdPage(backlog, encoder);
    this.files.store(cold, encoder.finish());
    backlog.replace(run[0], run.length, cold);
    for (const page of run) {
      if (page instanceof ColdPage) this.files.release(page);
      else this.arena.free(page);
    }
  }

  beginCheckpoint(saver: CatalogSaver): void {
    this.#checkpoint++;
    this.#saver = saver;
  }

  endCheckpoint(): void {
    this.#saver = undefined;
  }

  /** Hands the backlog to the checkpoint that is being written, unless that has it or has no need of it. */
  ensureSaved(backlog: Backlog): void {
    if (backlog.savedIn === this.#checkpoint) return;
    backlog.savedIn = this.#checkpoint;
    this.#saver?.saveBacklog(backlog);
  }

  #beforeChange(page: IndexPage): void {
    if (this.#saver === undefined) return;
    this.ensureSaved(page.owner);
    this.#saver.savePage(page);
  }

  #roomAtEnd(backlog: Backlog): HotPage<Backlog> {
    const last = backlog.lastPage;
    if (last instanceof HotPage && !last.isFull) return last;
    if (last instanceof HotPage && last.count <= this.pageEntries / 2) {
      const larger = this.arena.allocate(backlog, 2 * last.count);
      larger.pushAll(last);
      backlog.replace(last, 1, larger);
      this.arena.free(last);
      return larger;
    }
    // A page starts small, unless its backlog has just filled one without any help from the disk.
    const page = this.arena.allocate(backlog, last instanceof HotPage ? this.pageEntries : 1);
    backlog.append(page);
    return page;
  }

  #change(id: BacklogId, sequence: number, change: number): void {
    const page = this.#backlogs.get(id)?.pageReaching(sequence);
    if (page === undefined) return;
    this.#beforeChange(page);
    if (page instanceof HotPage) {
      this.#changeHot(page, sequence, change);
      if (page.count === 0) this.#discard(page);
    } else if (sequence >= page.firstSequence) {
      this.deferred.add(page, sequence, change);
    }
  }

  #changeHot(page: HotPage<Backlog>, sequence: number, change: number): void {
    if (change !== REMOVED) page.update(sequence, change);
    else if (page.remove(sequence, this.#removed)) this.#countRemoved(page.owner, this.#removed);
  }

  #discard(page: HotPage<Backlog>): void {
    const backlog = page.owner;
    backlog.replace(page, 1);
    this.arena.free(page);
    if (backlog.pages.length === 0 && !backlog.isDropped) this.#backlogs.delete(backlog.id);
  }

  #countAdded(backlog: Backlog, entry: Entry): void {
    backlog.count++;
    backlog.contentBytes += entry.contentBytes;
    this.entryCount++;
  }

  #countRemoved(backlog: Backlog, entry: Entry): void {
    backlog.count--;
    backlog.contentBytes -= entry.contentBytes;
    this.entryCount--;
    this.holders.release(entry);
  }
}

export function summaryOf({ count, contentBytes, lastSequence }: Backlog): BacklogSummary {
  return { count, bytes: contentBytes + count * MESSAGE_OVERHEAD_BYTES, lastSequence };
}
