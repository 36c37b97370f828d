import type { Job } from "../jobs.ts";
import { isLasting, type TableEntry } from "./entry.ts";

/**
 * - `current`: its broker is reachable, or was until a short while ago.
 * - `stale`: its broker has been away for long, so only its durable demand still counts.
 * - `forgotten`: nothing of it counts, unless its broker is heard from again.
 */
export type Status = "current" | "stale" | "forgotten";

/** Entries, and at the same index the new count of each. */
export interface Counts {
  readonly entries: TableEntry[];
  readonly counts: number[];
}

/** A change to one broker's advertisement. */
export interface Update extends Counts {
  readonly brokerId: string;
  /** The version that it applies to; 0 if it replaces everything. */
  readonly from: number;
  readonly to: number;
}

export function emptyUpdate(brokerId: string, from: number, to: number): Update {
  return { brokerId, from, to, entries: [], counts: [] };
}

export function addTo(update: Counts, entry: TableEntry, count: number): void {
  update.entries.push(entry);
  update.counts.push(count);
}

/** All that one broker says of itself, as far as this one has heard. */
export class Advertisement {
  readonly brokerId: string;
  /** By JSON. */
  readonly entries = new Map<string, TableEntry>();
  version = 0;
  status: Status = "current";
  /** What led from the version before to this one, if that is known. */
  lastUpdate: Update | undefined;

  constructor(brokerId: string) {
    this.brokerId = brokerId;
  }

  /** All of it, as an update that replaces everything. It must not change meanwhile. */
  *copy(): Job<Update> {
    const update = emptyUpdate(this.brokerId, 0, this.version);
    for (const entry of this.entries.values()) {
      addTo(update, entry, entry.count);
      yield 0.1;
    }
    return update;
  }

  /** Whether look-ups should find the entry, were this its count. */
  shows(entry: TableEntry, count: number): boolean {
    return count > 0 && (this.status === "current" || (this.status === "stale" && isLasting(entry)));
  }
}
