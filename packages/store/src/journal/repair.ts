import { basename } from "node:path";
import type { Log } from "@ferrymq/commands";
import { Directory, durableSync } from "../disk/directory.ts";
import type { Disk } from "../disk/disk.ts";
import { nodeDisk } from "../disk/node-disk.ts";
import type { Damage } from "../errors.ts";
import { FILE_HEADER_BYTES } from "../format/file-header.ts";
import { DEFAULT_SEGMENT_BYTES } from "../options.ts";
import { Compactor } from "../segments/compaction.ts";
import { segmentName } from "../segments/segment-set.ts";
import { CHECKPOINT_NAME, writeCheckpoint } from "./checkpoint.ts";
import { inspect, type JournalReport, withJournalLocked } from "./inspection.ts";
import { rebuildStripe } from "./parity.ts";
import type { Recovered } from "./recovery.ts";
import { trimAndSyncTail } from "./tail.ts";

export interface VerifyOptions {
  readonly directory: string;
  readonly disk?: Disk;
}

export interface RepairOptions extends VerifyOptions {
  readonly log: Log;
}

export interface RepairReport extends JournalReport {
  /** The paths of the damaged files as they were found, each now under a name of its own. */
  readonly keptFiles: readonly string[];
}

/** Checks every live byte of a journal that no broker has open, and changes nothing. */
export function verifyJournal(options: VerifyOptions): Promise<JournalReport> {
  const directory = new Directory(options.disk ?? nodeDisk, options.directory);
  return withJournalLocked(directory, async () => (await inspect(directory)).report);
}

/** Makes a damaged journal sound, with all that could be saved. A sound one is left alone. It is safe to interrupt. */
export function repairJournal(options: RepairOptions): Promise<RepairReport> {
  const directory = new Directory(options.disk ?? nodeDisk, options.directory);
  return withJournalLocked(directory, async () => {
    const found = await inspect(directory);
    const { damage } = found.report;
    if (damage.length === 0) return { ...found.report, keptFiles: [] };

    const damagedNames = await namesOf(directory, damage);
    const keptFiles = await keepCopies(directory, damagedNames);
    const isRebuilt = found.report.isCheckpointLost && (await rebuildCheckpoint(directory));
    const { recovered, report } = isRebuilt ? await inspect(directory) : found;
    const hidden = report.damage.filter(({ file }) => !damage.some((known) => known.file === file));
    // Only the checkpoint says which backlogs hold a pack's messages. Without it, the next start would delete the packs.
    const packs = recovered.segments.all().filter(({ kind }) => kind === "pack" && report.isCheckpointLost);
    const alsoKept = new Set([...(await namesOf(directory, hidden)), ...packs.map(segmentName)]);
    for (const name of damagedNames) alsoKept.delete(name);
    keptFiles.push(...(await keepCopies(directory, alsoKept)));

    if (report.damage.length > 0) await rebuild(recovered, report.damage, options.log);
    return { ...report, damage: [...damage, ...hidden], keptFiles };
  });
}

async function namesOf(directory: Directory, damage: readonly Damage[]): Promise<string[]> {
  const damaged = new Set(damage.map(({ file }) => basename(file)));
  return (await directory.list()).filter((name) => damaged.has(name));
}

async function keepCopies(directory: Directory, names: Iterable<string>): Promise<string[]> {
  const taken = new Set(await directory.list());
  const copies: string[] = [];
  for (const name of names) {
    let copy = `${name}.damaged`;
    for (let count = 2; taken.has(copy); count++) copy = `${name}.${count}.damaged`;
    await directory.copy(name, 0, await directory.withFile(name, "read", (file) => file.size()), copy);
    copies.push(directory.pathOf(copy));
  }
  return copies;
}

async function rebuildCheckpoint(directory: Directory): Promise<boolean> {
  if (!(await directory.list()).includes(CHECKPOINT_NAME)) return false;
  return directory.withFile(CHECKPOINT_NAME, "update", async (file) => {
    const stripe = await rebuildStripe(file);
    if (stripe === undefined) return false;
    await file.write(stripe.bytes, stripe.offset);
    await durableSync(file.sync());
    return true;
  });
}

/** Copies the sound messages out of the damaged files, then writes a checkpoint so that no start replays them. */
async function rebuild(
  { catalog, segments, end, tail }: Recovered,
  damage: readonly Damage[],
  log: Log,
): Promise<void> {
  const { directory } = segments;
  const names = await namesOf(directory, damage);
  const damaged = segments.all().filter((segment) => names.includes(segmentName(segment)));
  await trimAndSyncTail(directory, tail, log);
  const segmentBytes = DEFAULT_SEGMENT_BYTES;
  const compactor = new Compactor({
    messages: catalog.messages,
    segments,
    segmentBytes,
    kind: "pack",
    log,
    isStopping: () => false,
  });
  try {
    await compactor.empty(damaged);
  } finally {
    await segments.closeReaders();
  }

  const { segment, file } = await segments.create("log", end);
  await file.close();
  const from = { ...end, segment: segment.number, offset: FILE_HEADER_BYTES };
  await writeCheckpoint({
    catalog,
    segments,
    segmentBytes,
    from,
    syncedPosition: () => end.position,
    proceed: () => {},
  });
  for (const source of damaged) await segments.remove(source);
  await durableSync(directory.sync());
}
