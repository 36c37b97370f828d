import type { Slot } from "../catalog/message-table.ts";
import type { BacklogId } from "../contract.ts";
import type { Directory } from "../disk/directory.ts";
import { type Damage, ignoreMissing, NoJournalError, StoreLockedError } from "../errors.ts";
import { frameDamage } from "../segments/frame-reader.ts";
import { parseSegmentName } from "../segments/segment-set.ts";
import { CHECKPOINT_NAME } from "./checkpoint.ts";
import { unreadableFrames } from "./message-check.ts";
import { type Recovered, recover } from "./recovery.ts";

export interface LostMessage {
  readonly backlog: BacklogId;
  readonly sequence: number;
}

export interface JournalReport {
  /** Empty if the journal is sound. */
  readonly damage: readonly Damage[];
  /** What is sound. A message counts once for each backlog that holds it. */
  readonly messages: number;
  readonly records: number;
  /** Messages whose own bytes are damaged or missing. */
  readonly lostMessages: readonly LostMessage[];
  /** Batches that could not be read: what they added is gone, and what they removed is back. */
  readonly lostBatches: number;
  /** Older messages and records may then be gone, and removed ones back. */
  readonly isCheckpointLost: boolean;
  /** A half-written batch at the end, which is no damage: the next start trims it. */
  readonly tornBytes: number;
}

export interface Inspection {
  /** Without the lost messages. */
  readonly recovered: Recovered;
  readonly report: JournalReport;
}

export async function withJournalLocked<Result>(directory: Directory, use: () => Promise<Result>): Promise<Result> {
  const names = (await directory.list().catch(ignoreMissing)) ?? [];
  if (!names.some((name) => name === CHECKPOINT_NAME || parseSegmentName(name) !== undefined)) {
    throw new NoJournalError(directory.path);
  }
  const lock = await directory.tryLock();
  if (lock === undefined) throw new StoreLockedError(directory.path);
  try {
    return await use();
  } finally {
    await lock.release();
  }
}

/** Reads all that a start would, past any damage, and then every live message. It changes nothing on disk. */
export async function inspect(directory: Directory): Promise<Inspection> {
  const found = new Map<string, Damage>();
  const note = (damage: Damage): void => void found.set(`${damage.offset} ${damage.file}`, damage);
  const recovered = await recover(directory, note);
  const lostMessages = removeMessages(recovered, await unreadableSlots(recovered, note));
  const { catalog, lostBatches, isCheckpointLost, tail } = recovered;
  return {
    recovered,
    report: {
      damage: [...found.values()],
      messages: catalog.entryCount,
      records: catalog.records.size,
      lostMessages,
      lostBatches,
      isCheckpointLost,
      tornBytes: tail?.tornBytes ?? 0,
    },
  };
}

async function unreadableSlots({ catalog, segments }: Recovered, note: (damage: Damage) => void): Promise<Set<Slot>> {
  const unreadable = new Set<Slot>();
  try {
    for await (const locations of unreadableFrames(catalog.messages, segments)) {
      for (const location of locations) {
        unreadable.add(location.slot);
        // Recovery has already reported a missing file.
        if (segments.get(location.segment) !== undefined) note(frameDamage(segments, location));
      }
    }
  } finally {
    await segments.closeReaders();
  }
  return unreadable;
}

function removeMessages({ catalog }: Recovered, slots: ReadonlySet<Slot>): LostMessage[] {
  const lost: LostMessage[] = [];
  for (const [backlog, entries] of catalog.backlogs) {
    entries.visit(-1, (slot) => {
      if (slots.has(slot)) lost.push({ backlog, sequence: catalog.messages.sequence(slot) });
      return true;
    });
  }
  for (const { backlog, sequence } of lost) catalog.remove(backlog, sequence);
  return lost;
}
