import { type Clock, Fifo } from "@ferrymq/commands";
import type { Traffic } from "../clients/traffic.ts";
import type { Turns } from "../kernel/turns.ts";
import type { Histories } from "./histories.ts";

/** There is live traffic if a client has sent a message within this time. */
const LIVE_FOR_MS = 100;
/** Beside it, a page is a fraction of a millisecond's work, and the disk's threads stay free for its syncs. */
const BESIDE_LIVE = { readsAtOnce: 1, pageBytes: 48 * 1024 };
const ALONE = { readsAtOnce: 4, pageBytes: 1024 * 1024 };
/** What all readers' pages may take together, since a reader keeps its page until its client has taken it all. */
const ALL_PAGES_BYTES = 32 * 1024 * 1024;
const MIN_PAGE_BYTES = 16 * 1024;
/**
 * So many readers keep the thread busy, and their unacknowledged deliveries make each collection slow. So a read during
 * which a client has sent something is followed by a rest, unless history grows too fast for that.
 */
const CROWD = 32;
const REST_MS = 2;

type Read = (pageBytes: number, onDone: () => void) => void;

interface Parts {
  readonly clock: Clock;
  readonly histories: Histories;
  readonly traffic: Traffic;
  readonly turns: Turns;
}

/** Gives history's readers their reads in turn, and in such amounts that the present comes before the past. */
export class Pacer {
  /** How many scans are under way. */
  readerCount = 0;
  readonly #parts: Parts;
  readonly #waiting = new Fifo<Read>();
  /** Of readers that still look for their start. They get every other turn, since each may need dozens. */
  readonly #seeking = new Fifo<Read>();
  #isSeekersTurn = false;
  #running = 0;
  #receivedCount = 0;
  #receivedAt = -Infinity;
  #keptBytes = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  add(read: Read, isSeeking: boolean): void {
    (isSeeking ? this.#seeking : this.#waiting).push(read);
    this.#startReads();
  }

  #startReads(): void {
    const { histories, traffic, turns } = this.#parts;
    const pace = this.#isLive() ? BESIDE_LIVE : ALONE;
    while (this.#running < pace.readsAtOnce) {
      const read = this.#takeNext();
      if (read === undefined) return;
      // However fast history grows, its readers together go faster.
      const grownBytes = histories.keptBytes - this.#keptBytes;
      const shareBytes = Math.max(Math.floor(ALL_PAGES_BYTES / this.readerCount), MIN_PAGE_BYTES);
      const pageBytes = Math.min(pace.pageBytes + 2 * grownBytes, ALONE.pageBytes, shareBytes);
      const mayRest = this.readerCount >= CROWD && 2 * grownBytes < pageBytes;
      const receivedCount = traffic.received.count;
      this.#keptBytes += grownBytes;
      this.#running++;
      read(pageBytes, () => {
        if (mayRest && traffic.received.count !== receivedCount) turns.after(REST_MS, this.#onDone);
        else this.#onDone();
      });
    }
  }

  #takeNext(): Read | undefined {
    this.#isSeekersTurn = !this.#isSeekersTurn;
    const [first, second] = this.#isSeekersTurn ? [this.#seeking, this.#waiting] : [this.#waiting, this.#seeking];
    return first.shift() ?? second.shift();
  }

  readonly #onDone = (): void => {
    this.#running--;
    this.#startReads();
  };

  #isLive(): boolean {
    const { clock, traffic } = this.#parts;
    const now = clock.monotonic();
    if (traffic.received.count !== this.#receivedCount) this.#receivedAt = now;
    this.#receivedCount = traffic.received.count;
    return now - this.#receivedAt < LIVE_FOR_MS;
  }
}
