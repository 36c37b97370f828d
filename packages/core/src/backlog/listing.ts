import type { Backlog } from "./backlog.ts";
import { bySequence, type Entry } from "./entry.ts";
import type { Lane } from "./lane.ts";
import type { PageUser } from "./overflow.ts";

/** Shows the next page of a lane wherever its entries are: on disk, in the window, with a consumer or backing off. */
export function listLane(backlog: Backlog, lane: Lane, after: number, use: PageUser): void {
  const show = (onDisk: readonly Entry[], reached: number): void => {
    const endOfWindow = onDisk.length > 0 ? Infinity : lane.endOfStep(after);
    const upTo = Math.max(after, Math.min(reached, endOfWindow));
    const isInPage = ({ message }: Entry): boolean => message.sequence > after && message.sequence <= upTo;
    const taken = takenFrom(backlog).filter((entry) => entry.lane === lane.number && isInPage(entry));
    const entries = [...taken, ...lane.between(after, upTo), ...onDisk];
    backlog.parts.jobs.charge(entries.length);
    use(entries.sort(bySequence), upTo);
  };
  const { paged } = lane;
  if (paged === undefined || after >= paged.last) show([], Infinity);
  else paged.read(after, show);
}

/** The backlog's entries that are with its consumers or backing off. */
function takenFrom(backlog: Backlog): Entry[] {
  const entries = [...(backlog.backingOff?.keys() ?? [])];
  if (entries.length === backlog.counters.inFlight) return entries;
  for (const receiver of backlog.dispatcher.receivers) {
    for (const entry of receiver.heldEntries()) if (entry.backlog === backlog) entries.push(entry);
  }
  backlog.parts.jobs.charge(entries.length / 8);
  return entries;
}
