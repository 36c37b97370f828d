import { type Backlog, ColdPage, type IndexPage } from "../catalog/backlog.ts";
import type { Catalog, CatalogSaver } from "../catalog/catalog.ts";
import type { StoredPage } from "../catalog/deferred-changes.ts";
import { ColdCounts } from "../catalog/holder-counts.ts";
import { PageEncoder } from "../catalog/page-codec.ts";
import { ENTRIES_PER_SLICE } from "../slicing.ts";
import { ByteWriter } from "./bytes.ts";
import { Code, INLINE } from "./manifest.ts";

/** A step writes a record, or a backlog. While V8 marks a large heap, what each allocates costs it much more. */
const STEPS_PER_SLICE = ENTRIES_PER_SLICE / 8;
/** Describing a cold page takes about as long as encoding this many entries of a hot one. */
const COLD_PAGE_COST = 4;

type Step = "slice-is-over" | undefined;

/** A backlog of more than a page's worth, which takes several slices to describe. */
interface DeepBacklog {
  /** It has its own, since a description must reach the manifest in one piece. */
  readonly writer: ByteWriter;
  /** As they were at the start. */
  readonly pages: readonly IndexPage[];
  /** The descriptions of those that have changed since. */
  readonly saved: Map<IndexPage, Buffer>;
}

/**
 * Describes the index as it was when this was made, in slices, while commits go on: what is about to change is written
 * first. Records may show later changes, which does no harm, since a replay can set one twice.
 */
export class ManifestWriter implements CatalogSaver {
  readonly #catalog: Catalog;
  readonly #writer = new ByteWriter();
  readonly #encoder = new PageEncoder();
  readonly #dropped: readonly Backlog[];
  readonly #backlogCount: number;
  readonly #deep = new Map<Backlog, DeepBacklog>();

  /** No batch may be half applied. */
  constructor(catalog: Catalog) {
    this.#catalog = catalog;
    this.#dropped = [...catalog.dropped];
    this.#backlogCount = catalog.backlogs.size;
    this.#writeHolders();
    catalog.beginCheckpoint(this);
  }

  /** Each must be copied at once. Some are empty. */
  *slices(sliceBytes: number): Generator<Buffer> {
    const writer = this.#writer;
    let steps = 0;
    for (const step of this.#writeRest()) {
      if (step !== "slice-is-over" && writer.length < sliceBytes && ++steps < STEPS_PER_SLICE) continue;
      steps = 0;
      yield this.#takeSlice();
    }
    yield this.#takeSlice();
  }

  end(isPublished: boolean): void {
    this.#catalog.endCheckpoint();
    this.#catalog.files.endCheckpoint(isPublished);
  }

  saveBacklog(backlog: Backlog): void {
    const { id, isDropped, contentBytes, pages } = backlog;
    const isDeep = backlog.count > this.#catalog.pageEntries;
    const writer = isDeep ? new ByteWriter() : this.#writer;
    writer.byte(isDropped ? Code.dropped : Code.backlog);
    if (!isDropped) writer.varint(id);
    writer.varint(contentBytes);
    writer.varint(pages.length);
    if (isDeep) this.#deep.set(backlog, { writer, pages: pages.slice(), saved: new Map() });
    else for (const page of pages) this.#writePage(writer, page);
  }

  savePage(page: IndexPage): void {
    const saved = this.#deep.get(page.owner)?.saved;
    if (saved === undefined || saved.has(page)) return;
    const writer = new ByteWriter();
    this.#writePage(writer, page);
    saved.set(page, writer.written);
  }

  #takeSlice(): Buffer {
    const slice = this.#writer.written;
    this.#writer.length = 0;
    return slice;
  }

  *#writeRest(): Generator<Step> {
    const catalog = this.#catalog;
    yield;
    for (const backlog of this.#backlogsAtStart()) {
      catalog.ensureSaved(backlog);
      if (this.#deep.size > 0) yield* this.#finishDeepBacklogs();
      yield;
    }
    // Commits may have emptied or dropped a backlog before its turn came.
    yield* this.#finishDeepBacklogs();
    for (const record of catalog.records.encoded()) {
      this.#writer.byte(Code.record);
      this.#writer.bytes(record);
      yield;
    }
  }

  *#backlogsAtStart(): Generator<Backlog> {
    // A map keeps the order of insertion, so whatever was there at the start is among this many first keys.
    let backlogsLeft = this.#backlogCount;
    for (const backlog of this.#catalog.backlogs.values()) {
      if (backlogsLeft-- === 0) break;
      yield backlog;
    }
    yield* this.#dropped;
  }

  *#finishDeepBacklogs(): Generator<Step> {
    for (const [backlog, { writer, pages, saved }] of this.#deep) {
      let work = 0;
      for (const page of pages) {
        const description = saved.get(page);
        if (description === undefined) this.#writePage(writer, page);
        else writer.bytes(description);
        work += page instanceof ColdPage ? COLD_PAGE_COST : page.count;
        if (work < this.#catalog.pageEntries) continue;
        work = 0;
        yield "slice-is-over";
      }
      this.#deep.delete(backlog);
      this.#writer.bytes(writer.written);
      yield;
    }
  }

  #writeHolders(): void {
    const { holders, use } = this.#catalog;
    const writer = this.#writer;
    writer.byte(Code.label);
    writer.varint(holders.nextLabel);
    for (const segment of use.segmentsInUse()) {
      writer.byte(Code.segment);
      writer.varint(segment);
      writer.varint(use.liveBytesIn(segment));
    }
    for (const page of holders.pages.values()) {
      writer.byte(Code.counts);
      writer.varint(page.number);
      if (page instanceof ColdCounts) {
        writer.varint(page.file);
        this.#writeStored(writer, page);
      } else {
        writeInline(writer, page.encode());
      }
    }
  }

  #writePage(writer: ByteWriter, page: IndexPage): void {
    writer.varint(page.count);
    if (page instanceof ColdPage) {
      writer.varint(page.file);
      writer.varint(page.firstSequence);
      writer.varint(page.lastSequence - page.firstSequence);
      writer.varint(page.lowSegment);
      writer.varint(page.highSegment - page.lowSegment);
      this.#writeStored(writer, page);
    } else {
      this.#encoder.begin();
      page.visit(-1, this.#encoder.add);
      writeInline(writer, this.#encoder.finish());
    }
  }

  #writeStored(writer: ByteWriter, page: StoredPage): void {
    const { offset, length, checksum, changes = [] } = page;
    this.#catalog.files.keepForCheckpoint(page);
    writer.varint(offset);
    writer.varint(length);
    writer.varint(checksum >>> 0);
    writer.varint(changes.length / 2);
    for (const number of changes) writer.varint(number);
  }
}

function writeInline(writer: ByteWriter, bytes: Buffer): void {
  writer.varint(INLINE);
  writer.varint(bytes.length);
  writer.bytes(bytes);
}
