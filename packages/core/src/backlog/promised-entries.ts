import type { BacklogId } from "@ferrymq/store/contract";
import type { Job } from "../kernel/jobs.ts";
import { backlogNumberOf } from "../kernel/layout.ts";
import type { Backlogs } from "./backlogs.ts";
import type { Entry } from "./entry.ts";

/** Where a stored entry is. */
export interface EntryAddress {
  readonly lane: BacklogId;
  readonly sequence: number;
}

/**
 * At the start, takes out of their lanes the entries that are promised to a prepared transaction or to another broker.
 * Returns a look-up, which does not find an entry whose backlog has been deleted since.
 */
export function* takePromisedEntries(
  backlogs: Backlogs,
  addresses: readonly EntryAddress[],
): Job<(address: EntryAddress) => Entry | undefined> {
  const nameOf = ({ lane, sequence }: EntryAddress): string => `${lane}/${sequence}`;
  const wanted = new Set(addresses.map(nameOf));
  const taken = new Map<string, Entry>();
  for (const address of addresses) {
    const backlog = backlogs.find(backlogNumberOf(address.lane));
    const lane = backlog?.lanes.find(({ id }) => id === address.lane);
    const paged = lane?.paged;
    if (backlog === undefined || lane === undefined || paged === undefined || taken.has(nameOf(address))) continue;
    yield (resume) =>
      paged.read(address.sequence - 1, (entries) => {
        for (const entry of entries) {
          const name = nameOf({ lane: lane.id, sequence: entry.message.sequence });
          if (wanted.has(name)) taken.set(name, backlog.take(lane, paged.take(entry)));
        }
        resume();
      });
  }
  return (address) => taken.get(nameOf(address));
}
