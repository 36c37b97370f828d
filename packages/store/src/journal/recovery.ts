import { Catalog } from "../catalog/catalog.ts";
import type { Directory } from "../disk/directory.ts";
import { BatchKind, batchLength } from "../format/batch-header.ts";
import { FILE_HEADER_BYTES, type FileHeader, LOG_START, type LogPoint } from "../format/file-header.ts";
import { OperationApplier } from "../format/operations.ts";
import { SegmentSet } from "../segments/segment-set.ts";
import { newStoreId } from "../store-id.ts";
import { BatchScanner } from "./batch-scanner.ts";
import { CHECKPOINT_NAME } from "./checkpoint.ts";
import { type DamageHandler, type FileScan, isUninitialized, scanFiles } from "./file-scan.ts";
import { LogReplay, type LogTail, type ReadableLog } from "./log-replay.ts";

export interface Recovered {
  readonly catalog: Catalog;
  readonly segments: SegmentSet;
  /** Where the checkpoint's replay begins. Undefined in a journal that is yet to be made. */
  readonly checkpointed: LogPoint | undefined;
  readonly end: LogPoint;
  readonly tail: LogTail | undefined;
  readonly replayedBytes: number;
  readonly replayedChanges: number;
  /** These two matter only where `onDamage` returns. */
  readonly lostBatches: number;
  readonly isCheckpointLost: boolean;
}

/** Rebuilds the catalog from the checkpoint and the log after it. It changes nothing on disk. */
export async function recover(directory: Directory, onDamage: DamageHandler): Promise<Recovered> {
  const scan = await scanFiles(directory, onDamage);
  const checkpoint = scan.checkpoint?.header;
  const found = scan.segments.map(({ segment }) => segment);
  const nextNumber = Math.max(checkpoint?.number ?? 1, (found.at(-1)?.number ?? 0) + 1);
  const segments = new SegmentSet(directory, scan.storeId ?? newStoreId(), found, nextNumber);
  const logs = scan.segments.filter((file): file is ReadableLog => file.segment.kind === "log" && !!file.header);

  let catalog = new Catalog();
  let syncedPosition = checkpoint && (await loadCheckpoint(directory, checkpoint, catalog, onDamage));
  const isCheckpointLost = syncedPosition === undefined && !isUninitialized(scan);
  let from = checkpoint?.follows;
  if (isCheckpointLost) {
    if (scan.checkpoint === undefined) {
      onDamage({ file: directory.pathOf(CHECKPOINT_NAME), offset: 0, length: 0, problem: "the file is missing" });
    }
    catalog = await salvageCatalog(directory, scan, logs);
    from ??= logs.length > 0 ? startOf(logs[logs.length - 1]) : undefined;
  }
  syncedPosition ??= 0;

  const replay = new LogReplay(directory, catalog, from ?? LOG_START, syncedPosition, onDamage);
  if (from !== undefined) await replay.run(logs.filter((log) => log.segment.number >= from.segment));
  // A dead segment may go without a new checkpoint, so only now is it clear which ones must be there.
  for (const number of catalog.messages.segmentsInUse()) {
    if (segments.get(number) !== undefined) continue;
    const file = segments.pathOf(number).replace(/log$/, "*");
    onDamage({ file, offset: 0, length: 0, problem: "the file is missing, and held live messages" });
  }
  return {
    catalog,
    segments,
    checkpointed: from,
    end: replay.point,
    tail: replay.tail,
    replayedBytes: replay.bytes,
    replayedChanges: replay.changes,
    lostBatches: replay.lostBatches,
    isCheckpointLost,
  };
}

/** Resolves to the position that the log had reached when it was finished; or to undefined, if a part is lost. */
function loadCheckpoint(
  directory: Directory,
  { salt }: FileHeader,
  catalog: Catalog,
  onDamage: DamageHandler,
): Promise<number | undefined> {
  return directory.withFile(CHECKPOINT_NAME, "read", async (file) => {
    const size = await file.size();
    const scanner = new BatchScanner(file, salt, size);
    const applier = new OperationApplier(catalog);
    let isWhole = true;
    for (let offset = FILE_HEADER_BYTES; ; ) {
      const { batch, flaw } = await scanner.batchAt(offset);
      if (flaw !== undefined) onDamage({ file: directory.pathOf(CHECKPOINT_NAME), ...flaw });
      if (batch === undefined) {
        const next = await scanner.findHeader(offset + 1);
        if (next === undefined) return undefined;
        isWhole = false;
        offset = next.offset;
      } else if (batch.header.kind === BatchKind.closing) {
        return isWhole ? batch.header.syncedPosition : undefined;
      } else {
        await applier.apply(batch.operations, 0, 0);
        offset += batchLength(batch.header);
      }
    }
  });
}

/**
 * The best that can be made of a lost checkpoint: what the older logs that happen to remain say, overlaid with
 * whatever of it can be read. A message comes back if its removal was in a log that has been deleted.
 */
async function salvageCatalog(directory: Directory, scan: FileScan, logs: readonly ReadableLog[]): Promise<Catalog> {
  const catalog = new Catalog();
  const checkpoint = scan.checkpoint?.header;
  const ignore = (): void => {};
  const older = checkpoint ? logs.filter((log) => log.segment.number <= checkpoint.follows.segment) : logs;
  if (older.length > 0) await new LogReplay(directory, catalog, startOf(older[0]), 0, ignore).run(older);
  if (checkpoint !== undefined) await loadCheckpoint(directory, checkpoint, catalog, ignore);
  return catalog;
}

function startOf({ segment, header }: ReadableLog): LogPoint {
  return { ...header.follows, segment: segment.number, offset: FILE_HEADER_BYTES };
}
