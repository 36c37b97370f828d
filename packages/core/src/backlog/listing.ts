import type { Backlog } from "./backlog.ts";
import { bySequence, type Entry } from "./entry.ts";
import type { Lane } from "./lane.ts";
import type { PageUser } from "./overflow.ts";

/** Shows a stretch of a lane wherever its entries are: on disk, in the window, with a consumer or backing off. */
export function listLane(lane: Lane, after: number, use: PageUser): void {
  const { paged } = lane;
  if (paged === undefined || after >= paged.last) {
    use(inMemory(lane, after, Infinity), Infinity);
    return;
  }
  paged.read(after, (onDisk, reached) => {
    const upTo = Math.max(after, reached);
    use([...inMemory(lane, after, upTo), ...onDisk].sort(bySequence), upTo);
  });
}

/** The backlog's entries that are with its consumers or backing off. */
function takenFrom(backlog: Backlog): Entry[] {
  const entries = [...(backlog.backingOff ?? [])];
  for (const { consumer } of backlog.dispatcher.rota.members) {
    for (const { entry } of consumer.unsettled.toArray()) if (entry?.lane.backlog === backlog) entries.push(entry);
  }
  return entries;
}

function inMemory(lane: Lane, after: number, upTo: number): Entry[] {
  return [...takenFrom(lane.backlog), ...lane.window.toArray()]
    .filter((entry) => entry.lane === lane && entry.message.sequence > after && entry.message.sequence <= upTo)
    .sort(bySequence);
}
