import { type Destination, type Message, Persistence, RefusalError, type StartPoint } from "@ferrymq/commands";
import { compileSelector } from "@ferrymq/selector";
import type { Job, Wait } from "../kernel/jobs.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Addressing } from "../routing/addressing.ts";
import type { Destinations } from "../routing/destinations.ts";
import type { Pipeline } from "../routing/pipeline.ts";
import type { Pressure } from "../routing/pressure.ts";
import { checkSendable } from "../routing/reserved-names.ts";
import { CLOCK_TOLERANCE_MS } from "./histories.ts";
import { timeOf } from "./history.ts";
import { reaches } from "./reader.ts";
import { Scan, type ScanParts, startOf } from "./scan.ts";

const MAX_PAGE_BYTES = 16 * 1024 * 1024;
/** A page ends after so many messages have been looked at, even if none was wanted. */
const MAX_EXAMINED = 1_000_000;

/** The messages of a topic or pattern that history has now, from one point to another. */
export interface HistoryRange {
  readonly pattern: Destination;
  readonly from: StartPoint;
  /** The last offset, and the last time in milliseconds since 1970, that belong to it. */
  readonly lastOffset?: number;
  readonly lastTime?: number;
  readonly selector?: string;
  readonly signal?: AbortSignal;
  /** Is told how many a copy has sent so far. */
  readonly onProgress?: (count: number) => void;
}

export interface HistoryPage {
  readonly messages: readonly { readonly message: Message; readonly offset: number; readonly time: number }[];
  /** The offset to go on from, if the range may have more. The page may be empty all the same. */
  readonly next: number | undefined;
  /** See `Deliver.missed`. */
  readonly missed: number;
}

export interface HistoryCopy {
  readonly count: number;
  /** If the queue had no room for the rest, or the copy was cancelled: the offset to go on from. */
  readonly next: number | undefined;
  /** See `Deliver.missed`. */
  readonly missed: number;
}

interface Parts {
  readonly addressing: Addressing;
  readonly destinations: Destinations;
  readonly forEachScan: ScanParts;
  readonly pipeline: Pipeline;
  readonly pressure: Pressure;
  readonly sequencer: Sequencer;
}

interface OpenRange {
  readonly scan: Scan;
  readonly steps: Iterable<Message | Wait | undefined>;
  picks(message: Message): boolean;
}

/** Shows an operator a range of history, or copies it into a queue. Each method may refuse, and else returns a job. */
export class Ranges {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  read(range: HistoryRange, limit: number): Job<HistoryPage> {
    return readPage(this.#open(range), limit, range.signal);
  }

  copy(range: HistoryRange, to: Destination): Job<HistoryCopy> {
    const { destinations } = this.#parts;
    checkSendable(to);
    if (to.kind !== "queue") throw new RefusalError("invalid-destination", "History can be sent only to a queue");
    const open = this.#open(range);
    if (destinations.find(to) === undefined) destinations.checkRoomFor(to);
    return this.#copy(open, to, range);
  }

  #open({ from, lastOffset = Infinity, lastTime = Infinity, pattern, selector }: HistoryRange): OpenRange {
    const { forEachScan, sequencer } = this.#parts;
    const matches = selector?.trim() ? compileSelector(selector, { convertStrings: true }) : undefined;
    const historyCount = forEachScan.histories.checkRoomForReader([pattern]);
    const scan = new Scan(forEachScan, startOf(from, forEachScan.clock.now(), sequencer.last));
    const last = Math.min(lastOffset, sequencer.last);
    function* steps(): Generator<Message | Wait | undefined> {
      scan.reserveCursors(historyCount);
      try {
        for (const step of scan.upTo(last, [pattern])) {
          // Senders' clocks differ a little, so a message within the range may follow one that is just past it.
          if (typeof step === "object" && timeOf(step) > lastTime + 2 * CLOCK_TOLERANCE_MS) return;
          yield step;
        }
      } finally {
        scan.close();
      }
    }
    const picks = (message: Message): boolean =>
      timeOf(message) <= lastTime && reaches(pattern, message.destination) && (matches?.(message, 0) ?? true);
    return { scan, steps: steps(), picks };
  }

  *#copy({ picks, scan, steps }: OpenRange, to: Destination, { onProgress, signal }: HistoryRange): Job<HistoryCopy> {
    const { addressing, forEachScan, pipeline, pressure } = this.#parts;
    let count = 0;
    for (const step of steps) {
      if (typeof step !== "object") {
        yield step;
        continue;
      }
      if (signal?.aborted) return { count, next: step.sequence, missed: scan.missed };
      if (picks(step)) {
        const copy = copyFor(to, step, forEachScan.clock.now());
        const resistance = (): unknown => pressure.on(copy, addressing.routeForAccepted([to]));
        while (resistance() === "busy") yield (resume) => pressure.whenLessBusy(resume);
        if (resistance() !== undefined) return { count, next: step.sequence, missed: scan.missed };
        pipeline.release(copy, [to]);
        count++;
        onProgress?.(count);
      }
      yield;
    }
    return { count, next: undefined, missed: scan.missed };
  }
}

function* readPage(range: OpenRange, limit: number, signal: AbortSignal | undefined): Job<HistoryPage> {
  const messages: HistoryPage["messages"][number][] = [];
  let [bytes, examined] = [0, 0];
  for (const step of range.steps) {
    if (typeof step !== "object") {
      yield step;
      continue;
    }
    const isPicked = range.picks(step);
    const isFull = isPicked && (messages.length >= limit || bytes >= MAX_PAGE_BYTES);
    if (isFull || ++examined > MAX_EXAMINED || signal?.aborted) {
      return { messages, next: step.sequence, missed: range.scan.missed };
    }
    if (isPicked) {
      step.unpin();
      messages.push({ message: step, offset: step.sequence, time: timeOf(step) });
      bytes += step.size;
    }
    yield;
  }
  return { messages, next: undefined, missed: range.scan.missed };
}

/** It starts afresh: stored, with no expiration, and with a new id, or a client that has had it would drop it as a duplicate. */
function copyFor(queue: Destination, message: Message, arrivedAt: number): Message {
  const { groupId, groupSequence, sender, user } = message.details;
  const details = { arrivedAt, groupId, groupSequence, sender, user, originalDestinations: [message.destination] };
  const storing = message.persistent ? {} : { persistence: Persistence.requested, qos: 1 as const };
  const copy = message.with({ ...storing, destination: queue, retain: false, expiration: 0, details });
  copy.originSequence = 0;
  return copy;
}
