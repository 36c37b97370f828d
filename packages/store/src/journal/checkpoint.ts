import { setImmediate as nextTurn } from "node:timers/promises";
import type { Catalog } from "../catalog/catalog.ts";
import type { Slot } from "../catalog/message-table.ts";
import { BatchKind, encodeBareBatch } from "../format/batch-header.ts";
import { ByteWriter } from "../format/bytes.ts";
import { encodeFileHeader, type LogPoint, newSalt } from "../format/file-header.ts";
import { writeChange, writeRestore } from "../format/operations.ts";
import type { SegmentSet } from "../segments/segment-set.ts";
import { ENTRIES_PER_SLICE } from "../slicing.ts";
import { ParityWriter } from "./parity.ts";

export const CHECKPOINT_NAME = "checkpoint";

/** A slice is this share of a segment, and at most a few milliseconds' work. */
const SLICES_PER_SEGMENT = 16;
const MAX_SLICE_BYTES = 256 * 1024;

export interface CheckpointSource {
  readonly catalog: Catalog;
  readonly segments: SegmentSet;
  readonly segmentBytes: number;
  /** The catalog holds everything before this point. */
  readonly from: LogPoint;
  /** The last position on disk. The catalog holds nothing later. */
  syncedPosition(): number;
  /** Called between slices. It may throw to abandon the checkpoint. */
  proceed(): void;
}

/**
 * Writes the catalog in slices, while commits go on. What they change meanwhile may or may not be caught, which does
 * no harm: recovery replays the log from the point where this began, and a removal, an update or a record can be
 * applied twice. Messages added since are left to the replay. Compaction must not run at the same time.
 */
export function writeCheckpoint(source: CheckpointSource): Promise<void> {
  const { segments, from } = source;
  return segments.directory.publish(CHECKPOINT_NAME, async (file) => {
    const output = new ParityWriter(file);
    const salt = newSalt();
    let position = 0;
    const appendBatch = (kind: BatchKind, operations: Buffer): Promise<void> => {
      const stamp = { kind, epoch: from.epoch, position, syncedPosition: source.syncedPosition() };
      return output.append(encodeBareBatch(salt, stamp, operations));
    };

    const { storeId, nextNumber } = segments;
    await output.append(encodeFileHeader({ storeId, number: nextNumber, salt, follows: from }));
    for (const operations of slices(source)) {
      position++;
      await appendBatch(BatchKind.operations, operations);
      await nextTurn();
      source.proceed();
    }
    await appendBatch(BatchKind.closing, Buffer.alloc(0));
    await output.finish();
  });
}

function* slices({ catalog, segments, segmentBytes, from }: CheckpointSource): Generator<Buffer> {
  const { messages } = catalog;
  const writer = new ByteWriter();
  const sliceBytes = Math.min(MAX_SLICE_BYTES, segmentBytes / SLICES_PER_SEGMENT);
  let visited = 0;
  const isSliceFull = (): boolean => writer.length >= sliceBytes || visited >= ENTRIES_PER_SLICE;
  const takeSlice = (): Buffer => {
    const slice = writer.written;
    writer.length = 0;
    visited = 0;
    return slice;
  };
  const isReplayed = (slot: Slot): boolean => {
    const segment = messages.segment(slot);
    if (segment === from.segment) return messages.offset(slot) >= from.offset;
    return segment > from.segment && segments.get(segment)?.kind === "log";
  };

  // Maps keep the order of insertion, so whatever was there at the start is among this many first keys.
  let backlogsLeft = catalog.backlogs.size;
  for (const [id, { lastSequence }] of catalog.backlogs) {
    if (backlogsLeft-- === 0) break;
    let after = -1;
    const restore = (slot: Slot, state: number): boolean => {
      if (isSliceFull()) return false;
      visited++;
      after = messages.sequence(slot);
      if (!isReplayed(slot)) writeRestore(writer, id, state, messages, slot);
      return true;
    };
    while (after < lastSequence && catalog.backlogs.get(id)?.visit(after, restore) === false) yield takeSlice();
  }

  let recordsLeft = catalog.records.size;
  for (const [key, value] of catalog.records) {
    if (recordsLeft-- === 0) break;
    writeChange(writer, { kind: "record", key, value });
    if (isSliceFull()) yield takeSlice();
  }
  if (writer.length > 0) yield takeSlice();
}
