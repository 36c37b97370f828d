import { type Backlog, ColdPage } from "../catalog/backlog.ts";
import type { Catalog } from "../catalog/catalog.ts";
import type { StoredPage } from "../catalog/deferred-changes.ts";
import { ColdCounts, HotCounts } from "../catalog/holder-counts.ts";
import type { PageSummary } from "../catalog/page-codec.ts";
import { ByteReader } from "./bytes.ts";
import { Code as OperationCode } from "./operations.ts";

// What a checkpoint holds: hot pages, where the cold ones are, and the records.
// docs/contributing/stored-formats.md has the layout.

/** These numbers are stored. */
export const Code = {
  record: OperationCode.setRecord,
  backlog: 8,
  dropped: 9,
  counts: 10,
  segment: 11,
  label: 12,
} as const;
/** In place of an index file's number: the page itself follows. */
export const INLINE = 0;
/** A dropped backlog has this id for a moment while it is restored. */
const NO_ID = -1;

/** Adds one slice of a manifest to a catalog. It reads no index file. */
export function loadManifestSlice(catalog: Catalog, slice: Buffer): void {
  const reader = new ByteReader(slice);
  while (reader.remaining > 0) {
    const code = reader.byte();
    switch (code) {
      case Code.record:
        catalog.records.setFrom(reader);
        break;
      case Code.backlog:
        loadBacklog(catalog, catalog.create(reader.varint()), reader);
        break;
      case Code.dropped:
        loadBacklog(catalog, catalog.create(NO_ID), reader);
        catalog.drop(NO_ID);
        break;
      case Code.counts:
        loadCounts(catalog, reader);
        break;
      case Code.segment:
        catalog.use.add(reader.varint(), reader.varint());
        break;
      case Code.label:
        catalog.holders.nextLabel = reader.varint();
        break;
      default:
        throw new RangeError(`Unknown part ${code} of a checkpoint`);
    }
  }
}

function loadBacklog(catalog: Catalog, backlog: Backlog, reader: ByteReader): void {
  backlog.contentBytes = reader.varint();
  for (let pagesLeft = reader.varint(); pagesLeft > 0; pagesLeft--) {
    const count = reader.varint();
    const file = reader.varint();
    backlog.count += count;
    catalog.entryCount += count;
    if (file === INLINE) {
      backlog.append(catalog.decode(backlog, count, reader.bytes(reader.varint())));
    } else {
      const page = new ColdPage(backlog, readSummary(reader, count));
      loadStored(catalog, page, file, reader);
      backlog.append(page);
    }
  }
}

function readSummary(reader: ByteReader, count: number): PageSummary {
  const firstSequence = reader.varint();
  const lastSequence = firstSequence + reader.varint();
  const lowSegment = reader.varint();
  return { count, firstSequence, lastSequence, lowSegment, highSegment: lowSegment + reader.varint() };
}

function loadCounts(catalog: Catalog, reader: ByteReader): void {
  const number = reader.varint();
  const file = reader.varint();
  const page = file === INLINE ? HotCounts.decode(number, reader.bytes(reader.varint())) : new ColdCounts(number);
  if (page instanceof ColdCounts) loadStored(catalog, page, file, reader);
  catalog.holders.restore(page);
}

function loadStored({ files, deferred }: Catalog, page: StoredPage, file: number, reader: ByteReader): void {
  page.file = file;
  page.offset = reader.varint();
  page.length = reader.varint();
  page.checksum = reader.varint() | 0;
  files.restore(page);
  for (let changesLeft = reader.varint(); changesLeft > 0; changesLeft--) {
    deferred.add(page, reader.varint(), reader.varint());
  }
}
