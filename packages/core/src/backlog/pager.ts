import type { BacklogId, Page } from "@ferrymq/store/contract";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Jobs } from "../kernel/jobs.ts";
import type { MemoryBudget } from "../kernel/memory-budget.ts";
import type { Turns } from "../kernel/turns.ts";
import type { BatchNumber } from "../kernel/unit-of-work.ts";

const NO_PAGE: Page = { entries: [], more: false };

export interface PageRead {
  readonly lane: BacklogId;
  readonly after: number;
  readonly maxCount: number;
  readonly maxBytes: number;
  readonly largestMessageBytes: number;
  /** Other backlogs may hold the very same messages under the same sequences. */
  readonly isShareable: boolean;
  /** Which disks have some of the lane. */
  readonly inStore: boolean;
  readonly inSpill: boolean;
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

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get spill(): GroupCommit {
    return this.#parts.spill;
  }

  /** `use` must hold, in the memory budget, whatever it keeps of the pages. */
  read(read: PageRead, use: (stored: Page, spilled: Page) => void): void {
    const { memory, spill, store } = this.#parts;
    const reserve = (): void =>
      memory.reserve({
        maxBytes: read.maxBytes,
        largestMessageBytes: read.largestMessageBytes,
        onGranted: (pageBytes, release) => this.#fetch(read, pageBytes, use, release),
      });
    store.whenDurable(read.storeBatch, {
      run: () => spill.whenDurable(read.spillBatch, { run: reserve }),
    });
  }

  #fetch(read: PageRead, pageBytes: number, use: (stored: Page, spilled: Page) => void, release: () => void): void {
    const { jobs, memory, spill, store, turns } = this.#parts;
    if (turns.isStopped) return;
    const { inStore, inSpill } = read;
    const request = {
      backlog: read.lane,
      after: read.after,
      maxCount: read.maxCount,
      maxBytes: inStore && inSpill ? Math.ceil(pageBytes / 2) : pageBytes,
      known: read.isShareable ? memory.findShared : undefined,
    };
    const pages = Promise.all([
      inStore ? store.medium.read(request) : NO_PAGE,
      inSpill ? spill.medium.read(request) : NO_PAGE,
    ]);
    turns.resume(pages, ([stored, spilled]) => {
      jobs.charge(16 + stored.entries.length + spilled.entries.length);
      use(stored, spilled);
      release();
    });
  }
}
