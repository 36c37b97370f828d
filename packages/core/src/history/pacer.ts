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
 * Reading makes garbage, and live messages wait for each collection. So the readers rest once for every few live
 * messages. The more of them take turns, the more a collection must copy, and the longer they rest.
 */
const SENDS_PER_REST = 10;
/** A rest takes a millisecond for each of these numbers that the waiting readers reach. */
const CROWD_SIZES = [1, 16, 64, 150, 250, 400, 600, 800];
/** However fast history grows, its readers together go this much faster, or they would never reach the present. */
const SPEED_OVER_GROWTH = 1.5;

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
  /** Of readers that still look for their start. They get every other turn and no rest, since each may need dozens. */
  readonly #seeking = new Fifo<Read>();
  #isSeekersTurn = false;
  #running = 0;
  #receivedCount = 0;
  #receivedAt = -Infinity;
  #restsAtCount = SENDS_PER_REST;
  #keptBytes = 0;
  /** What the readers must still read to stay ahead of history's growth. */
  #owedBytes = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  add(read: Read, isSeeking: boolean): void {
    (isSeeking ? this.#seeking : this.#waiting).push(read);
    this.#startReads();
  }

  #startReads(): void {
    const pace = this.#isLive() ? BESIDE_LIVE : ALONE;
    while (this.#running < pace.readsAtOnce) {
      const line = this.#nextLine();
      const read = line.shift();
      if (read === undefined) return;
      const pageBytes = this.#takePageBytes(pace.pageBytes);
      this.#running++;
      read(pageBytes, line === this.#seeking || this.#owedBytes > 0 ? this.#onDone : this.#restIfDue);
    }
  }

  #nextLine(): Fifo<Read> {
    this.#isSeekersTurn = !this.#isSeekersTurn;
    const [first, second] = this.#isSeekersTurn ? [this.#seeking, this.#waiting] : [this.#waiting, this.#seeking];
    return first.length > 0 ? first : second;
  }

  /** The size of the next page, which counts against what is owed. */
  #takePageBytes(usualBytes: number): number {
    const { keptBytes } = this.#parts.histories;
    const grownBytes = keptBytes - this.#keptBytes;
    const owedBytes = Math.min(this.#owedBytes + Math.ceil(SPEED_OVER_GROWTH * grownBytes), ALONE.pageBytes);
    const shareBytes = Math.max(Math.floor(ALL_PAGES_BYTES / this.readerCount), MIN_PAGE_BYTES);
    const pageBytes = Math.min(usualBytes + owedBytes, ALONE.pageBytes, shareBytes);
    this.#keptBytes = keptBytes;
    this.#owedBytes = Math.max(owedBytes - pageBytes, 0);
    return pageBytes;
  }

  readonly #restIfDue = (): void => {
    const { traffic, turns } = this.#parts;
    const restMs = CROWD_SIZES.findLastIndex((size) => this.#waiting.length >= size) + 1;
    if (restMs > 0 && traffic.received.count >= this.#restsAtCount) {
      this.#restsAtCount = traffic.received.count + SENDS_PER_REST;
      turns.after(restMs, this.#onDone);
    } else {
      this.#onDone();
    }
  };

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
