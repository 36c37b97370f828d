import { setImmediate as nextTurn } from "node:timers/promises";
import type { Catalog } from "../catalog/catalog.ts";
import type { DiskFile } from "../disk/disk.ts";
import { BatchKind, encodeBareBatch } from "../format/batch-header.ts";
import { encodeFileHeader, type LogPoint, newSalt } from "../format/file-header.ts";
import { ManifestWriter } from "../format/manifest-writer.ts";
import { ParityWriter } from "../format/parity.ts";
import type { SegmentSet } from "../segments/segment-set.ts";

export const CHECKPOINT_NAME = "checkpoint";

/** A slice is this share of a segment, and at most a few milliseconds' work. */
const SLICES_PER_SEGMENT = 16;
const MAX_SLICE_BYTES = 256 * 1024;

export interface CheckpointSource {
  readonly catalog: Catalog;
  readonly segments: SegmentSet;
  readonly segmentBytes: number;
  /** The catalog holds everything before this point, and nothing after it. */
  readonly from: LogPoint;
  /** The last position on disk. The catalog holds nothing later. */
  syncedPosition(): number;
  /** Called between slices. It may throw to abandon the checkpoint. */
  proceed(): void;
}

/** Saves the catalog as it is at the call, while commits go on. Compaction must not run at the same time. */
export async function writeCheckpoint(source: CheckpointSource): Promise<void> {
  const manifest = new ManifestWriter(source.catalog);
  let isPublished = false;
  try {
    await source.segments.directory.publish(CHECKPOINT_NAME, async (file) => {
      await writeManifest(file, manifest, source);
      await source.catalog.files.writeForCheckpoint();
    });
    isPublished = true;
  } finally {
    manifest.end(isPublished);
  }
}

async function writeManifest(file: DiskFile, manifest: ManifestWriter, source: CheckpointSource): Promise<void> {
  const { segments, segmentBytes, from } = source;
  const output = new ParityWriter(file);
  const salt = newSalt();
  let position = 0;
  const appendBatch = (kind: BatchKind, operations: Buffer): Promise<void> => {
    const stamp = { kind, epoch: from.epoch, position, syncedPosition: source.syncedPosition() };
    return output.append(encodeBareBatch(salt, stamp, operations));
  };

  const { storeId, nextNumber } = segments;
  await output.append(encodeFileHeader({ storeId, number: nextNumber, salt, follows: from }));
  for (const slice of manifest.slices(Math.min(MAX_SLICE_BYTES, segmentBytes / SLICES_PER_SEGMENT))) {
    if (slice.length > 0) {
      position++;
      await appendBatch(BatchKind.operations, slice);
    }
    await nextTurn();
    source.proceed();
  }
  await appendBatch(BatchKind.closing, Buffer.alloc(0));
  await output.finish();
}
