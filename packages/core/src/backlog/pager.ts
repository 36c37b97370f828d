import type { BacklogId, Page } from "@ferrymq/store/contract";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Jobs } from "../kernel/jobs.ts";
import type { MemoryBudget, ReadRequest } from "../kernel/memory-budget.ts";
import type { Turns } from "../kernel/turns.ts";
import type { BatchNumber } from "../kernel/unit-of-work.ts";

const NO_PAGE: Page = { entries: [], more: false };
/** Above the id of every lane. */
const FIRST_EXTRA_RUN = 2 ** 47;
/**
 * Until V8 has compiled the code that reads and delivers, a full page holds up every client for 20 ms. So pages start
 * at a share of what is asked for, and reach all of it once so many messages have been read.
 */
const WARM_UP = { firstShare: 1 / 16, readCount: 60_000, minPageCount: 64 };

/** Gets a page of the store, and one of each run that was asked for. */
type PagesUser = (stored: Page, spilled: readonly Page[]) => void;

export interface PageRead {
  readonly reader?: ReadRequest["reader"];
  readonly lane: BacklogId;
  readonly after: number;
  readonly maxCount: number;
  readonly maxBytes: number;
  readonly largestMessageBytes: number;
  /** Other backlogs may hold the very same messages under the same sequences. */
  readonly isShareable: boolean;
  /** Where on disk the lane has anything. */
  readonly inStore: boolean;
  readonly spillRuns: readonly BacklogId[];
  /** The batches that must be durable first. */
  readonly storeBatch: BatchNumber;
  readonly spillBatch: BatchNumber;
}

interface Parts {
  readonly store: GroupCommit;
  readonly spill: GroupCommit;
  readonly memory: MemoryBudget;
  readonly turns: Turns;
  readonly jobs: Jobs;
}

/** Reads pages from the store and the spill area, once they are written and the memory for them is reserved. */
export class Pager {
  readonly #parts: Parts;
  #nextRun = FIRST_EXTRA_RUN;
  #readCount = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get spill(): GroupCommit {
    return this.#parts.spill;
  }

  newSpillRun(): BacklogId {
    return this.#nextRun++;
  }

  /** `use` must hold, in the memory budget, whatever it keeps of the pages. */
  read(read: PageRead, use: PagesUser): void {
    const { memory, spill, store } = this.#parts;
    const reserve = (): void =>
      memory.reserve({
        reader: read.reader,
        maxBytes: read.maxBytes,
        largestMessageBytes: read.largestMessageBytes,
        onGranted: (pageBytes, release) => this.#fetch(read, pageBytes, use, release),
      });
    store.whenDurable(read.storeBatch, {
      run: () => spill.whenDurable(read.spillBatch, { run: reserve }),
    });
  }

  /** For a backlog that is only in the store. */
  readStored(read: Omit<PageRead, "inStore" | "spillRuns" | "spillBatch">, use: (page: Page) => void): void {
    this.read({ ...read, inStore: true, spillRuns: [], spillBatch: 0 }, use);
  }

  #fetch(read: PageRead, pageBytes: number, use: PagesUser, release: () => void): void {
    const { jobs, memory, spill, store, turns } = this.#parts;
    if (turns.isStopped) return;
    const { inStore, spillRuns } = read;
    const request = {
      backlog: read.lane,
      after: read.after,
      maxCount: this.#pageCountFor(read),
      maxBytes: Math.ceil(pageBytes / Math.max(Number(inStore) + spillRuns.length, 1)),
      known: read.isShareable ? memory.findShared : undefined,
    };
    const pages = Promise.all([
      inStore ? store.medium.read(request) : NO_PAGE,
      ...spillRuns.map((backlog) => spill.medium.read({ ...request, backlog })),
    ]);
    turns.resume(pages, ([stored, ...spilled]) => {
      const count = spilled.reduce((sum, { entries }) => sum + entries.length, stored.entries.length);
      this.#readCount += count;
      jobs.charge(16 + count);
      use(stored, spilled);
      release();
    });
  }

  #pageCountFor({ maxCount }: PageRead): number {
    const share = WARM_UP.firstShare + this.#readCount / WARM_UP.readCount;
    return Math.min(maxCount, Math.max(WARM_UP.minPageCount, Math.floor(maxCount * share)));
  }
}
