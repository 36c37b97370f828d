import type { Job } from "../kernel/jobs.ts";
import type { Backlog } from "./backlog.ts";
import { bySequence, type Entry } from "./entry.ts";
import type { SequenceRange } from "./expiry-index.ts";
import type { Lane } from "./lane.ts";
import type { PageLimits } from "./overflow.ts";

export interface Walker {
  /** It picks nothing outside these sequences. */
  readonly range: SequenceRange;
  /** By default, all of them in the order in which they are served. */
  readonly lanes?: readonly Lane[];
  /** Asked about each entry, in order. */
  picks(entry: Entry): boolean;
  /** Gets each picked entry, in order, and answers for it. */
  take(entry: Entry): void;
  /** Asked before each page. */
  goesOn(): boolean;
  /** For a walker that knows how little it needs. */
  pageLimits?(): PageLimits;
}

const PAGE_LIMITS: PageLimits = { maxCount: 1024 };

/**
 * Takes chosen entries out of all that waits in a backlog, a page at a time.
 * A page from the disk waits for the last one's writes, so a walk over millions does not fill memory.
 */
export function* walk(backlog: Backlog, walker: Walker): Job {
  const { jobs, store, turns, work } = backlog.parts;
  const { range } = walker;

  const takeUpTo = (lane: Lane, after: number, onDisk: readonly Entry[], reached: number): number => {
    const upTo = Math.max(after, Math.min(reached, range.last, lane.endOfStep(after)));
    const inWindow = new Set(lane.between(after, upTo));
    const candidates = [...inWindow, ...onDisk.filter(({ message }) => message.sequence <= upTo)].sort(bySequence);
    const picked = new Set(candidates.filter((entry) => walker.picks(entry)));
    lane.removeBetween(after, upTo, (entry) => picked.has(entry));
    for (const entry of picked) backlog.take(lane, inWindow.has(entry) ? entry : lane.overflow.take(entry));
    for (const entry of picked) {
      // Wherever it goes, it is seen no sooner than it could have been here.
      work.dependOn(entry.readyAt);
      walker.take(entry);
    }
    jobs.charge(candidates.length + 4 * picked.size);
    return upTo;
  };

  for (const lane of walker.lanes ?? backlog.lanes) {
    for (let after = range.after; after < range.last; ) {
      if (backlog.isDestroyed || !walker.goesOn()) return;
      const { paged } = lane;
      if (paged === undefined || after >= paged.last) {
        after = takeUpTo(lane, after, [], Infinity);
      } else {
        yield (resume) => {
          const use = (onDisk: readonly Entry[], reached: number): void => {
            after = takeUpTo(lane, after, onDisk, reached);
            resume();
          };
          paged.read(after, use, walker.pageLimits?.() ?? PAGE_LIMITS);
        };
      }
      // In a task of its own, so as to count also what `take` has left for later in this turn.
      yield (resume) => turns.run(() => (store.isBusy ? store.afterWrites(resume) : resume()));
    }
  }
}
