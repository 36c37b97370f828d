import type { Backlogs } from "../backlog/backlogs.ts";
import { type DiskSpace, STORE_WARNING_SHARE } from "../kernel/disk-space.ts";
import type { Job, Jobs } from "../kernel/jobs.ts";
import type { Warnings } from "../kernel/warnings.ts";

const PERIOD_MS = 10_000;

interface Parts {
  readonly backlogs: Backlogs;
  readonly jobs: Jobs;
  readonly space: DiskSpace;
  readonly warnings: Warnings;
}

/** Logs who holds the most, while the store is filling up. */
export function warnOfFillingStore(parts: Parts): void {
  parts.jobs.every(
    () => PERIOD_MS,
    () => warn(parts),
  );
}

function* warn({ backlogs, space, warnings }: Parts): Job {
  const largest = space.storeShare >= STORE_WARNING_SHARE ? yield* backlogs.findLargestHolder() : undefined;
  if (largest === undefined) return;
  const fields = { largestHolder: largest.owner.label, bytes: largest.storedBytes, messages: largest.counters.waiting };
  warnings.warn("store-filling", fields, `The store is ${Math.floor(space.storeShare * 100)}% full`);
}
