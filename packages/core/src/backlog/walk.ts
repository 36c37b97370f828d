import type { Backlog } from "./backlog.ts";
import { bySequence, type Entry } from "./entry.ts";
import type { Lane } from "./lane.ts";

/** The sequences above `after`, up to and including `last`. */
export interface Span {
  readonly after: number;
  readonly last: number;
}

export interface Walker {
  /** It picks nothing outside these sequences. */
  readonly span?: Span;
  picks(entry: Entry): boolean;
  /** Gets each picked entry, in order, and answers for it. */
  take(entry: Entry): void;
  /** Asked before each page. */
  goesOn(): boolean;
  /** Called once all that was done is durable. */
  onDone(): void;
}

/**
 * Takes chosen entries out of all that waits in a backlog now, a page at a time.
 * Each page waits for the last one's writes, so a walk over millions neither fills memory nor stalls the broker.
 */
export function walk(backlog: Backlog, walker: Walker): void {
  const { sequencer, store, turns } = backlog.broker;
  const start = walker.span?.after ?? 0;
  const last = Math.min(sequencer.last, walker.span?.last ?? Infinity);
  const lanes = [...backlog.lanes];

  const takeStretch = (lane: Lane, after: number, onDisk: readonly Entry[], reached: number): void => {
    const upTo = Math.min(reached, last);
    const isPicked = (entry: Entry): boolean =>
      entry.message.sequence > after && entry.message.sequence <= upTo && walker.picks(entry);
    const entries = [
      ...lane.removeWhere(isPicked),
      ...onDisk.filter(isPicked).map((entry) => lane.overflow.take(entry)),
    ];
    for (const entry of entries.sort(bySequence)) walker.take(backlog.take(entry));
    if (upTo === last) lanes.shift();
    // In a task of its own, so as to wait also for what `take` has left for later in this turn.
    turns.run(() =>
      store.whenDurable(store.lastWritten, { run: () => turnPage(upTo === last ? start : Math.max(after, upTo)) }),
    );
  };

  const turnPage = (after: number): void => {
    const [lane] = lanes;
    if (lane === undefined || backlog.destroyed || !walker.goesOn()) walker.onDone();
    else if (lane.paged === undefined || after >= lane.paged.last) takeStretch(lane, after, [], Infinity);
    else lane.paged.read(after, (onDisk, reached) => takeStretch(lane, after, onDisk, reached));
  };
  turnPage(start);
}
