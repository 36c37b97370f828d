import { type Message, RefusalError } from "@ferrymq/commands";
import { z } from "zod";
import type { Configuration } from "../kernel/configuration.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { HEAP_BYTES, type HeapBudget, heapBytesOfText } from "../kernel/heap-budget.ts";
import type { Job } from "../kernel/jobs.ts";
import { SystemBacklog } from "../kernel/layout.ts";
import type { MemoryBudget } from "../kernel/memory-budget.ts";
import { type Recovered, recordKey, recordType } from "../kernel/records.ts";
import type { Turns } from "../kernel/turns.ts";

const SCHEDULED_RECORD = recordType(
  "job",
  z.object({
    id: z.string(),
    sequence: z.number(),
    size: z.number(),
    /** Keys. */
    destinations: z.array(z.string()).readonly(),
    dueAt: z.number(),
    repeatsLeft: z.number(),
    /** If it recurs. The message has it too, but only on disk. */
    schedule: z
      .object({ delay: z.number(), period: z.number(), repeat: z.number(), cron: z.string() })
      .partial()
      .optional(),
  }),
);

export const MAX_READ_AT_ONCE = 512;

/** A scheduled message's next occurrence. The message itself stays in the store. */
export type Scheduled = Readonly<z.infer<typeof SCHEDULED_RECORD.schema>>;

/** The first of the messages that were asked for. Those that have been removed meanwhile are left out. */
export interface ScheduledPage {
  readonly found: readonly (readonly [Scheduled, Message])[];
  /** How many of those that were asked for it covers. */
  readonly count: number;
  /** Gives back its memory. */
  release(): void;
}

interface Parts {
  readonly config: Configuration;
  readonly heap: HeapBudget;
  readonly memory: MemoryBudget;
  readonly store: GroupCommit;
  readonly turns: Turns;
}

/** Keeps scheduled messages, persistent or not, in the store, and their times in memory. */
export class ScheduledMessages {
  readonly bySequence = new Map<number, Scheduled>();
  readonly #parts: Parts;
  readonly #byId = new Map<string, Scheduled>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  *restore(recovered: Recovered): Job {
    for (const [, scheduled] of recovered.all(SCHEDULED_RECORD)) {
      this.#enter(scheduled);
      yield;
    }
  }

  find(id: string): Scheduled | undefined {
    return this.#byId.get(id);
  }

  /** Whether it has been neither removed nor replaced by its next occurrence. */
  isCurrent(scheduled: Scheduled): boolean {
    return this.bySequence.get(scheduled.sequence) === scheduled;
  }

  checkRoom(): void {
    const limit = this.#parts.config.settings.limits.scheduledMessages;
    if (this.bySequence.size >= limit) {
      throw new RefusalError("limit-exceeded", `The broker holds its limit of ${limit} scheduled messages`);
    }
    this.#parts.heap.checkRoomFor("scheduled message");
  }

  add(scheduled: Scheduled, message: Message): void {
    this.#parts.store.place(message, SystemBacklog.scheduled, 0);
    this.save(scheduled);
  }

  save(scheduled: Scheduled): void {
    this.#enter(scheduled);
    this.#parts.store.setRecord(recordKey(SCHEDULED_RECORD, scheduled.sequence), JSON.stringify(scheduled));
  }

  remove(scheduled: Scheduled): void {
    const { heap, store } = this.#parts;
    const { id, sequence } = scheduled;
    const current = this.bySequence.get(sequence);
    if (current === undefined) return;
    this.bySequence.delete(sequence);
    if (this.#byId.get(id)?.sequence === sequence) this.#byId.delete(id);
    heap.add(-heapBytesOf(current));
    store.write({ kind: "remove", backlog: SystemBacklog.scheduled, sequence });
    store.setRecord(recordKey(SCHEDULED_RECORD, sequence), undefined);
  }

  /** Reads as many of their messages as the memory budget allows at once, and at least one. */
  *read(wanted: readonly Scheduled[]): Job<ScheduledPage> {
    const { memory, store, turns } = this.#parts;
    let page: ScheduledPage | undefined;
    yield (resume) => {
      const onGranted = (pageBytes: number, release: () => void): void => {
        const chosen = firstThatFit(wanted, pageBytes);
        turns.resume(Promise.all(chosen.map((scheduled) => this.#readOne(scheduled))), (pairs) => {
          const found = pairs.flat().filter(([{ sequence }]) => this.bySequence.has(sequence));
          page = { found, count: chosen.length, release };
          resume();
        });
      };
      store.afterWrites(() => memory.reserve({ maxBytes: Infinity, largestMessageBytes: wanted[0].size, onGranted }));
    };
    return page as ScheduledPage;
  }

  async #readOne(scheduled: Scheduled): Promise<(readonly [Scheduled, Message])[]> {
    const request = { backlog: SystemBacklog.scheduled, after: scheduled.sequence - 1, maxCount: 1, maxBytes: 1 };
    const [entry] = (await this.#parts.store.medium.read(request)).entries;
    return entry?.message.sequence === scheduled.sequence ? [[scheduled, entry.message]] : [];
  }

  #enter(scheduled: Scheduled): void {
    const earlier = this.bySequence.get(scheduled.sequence);
    this.#parts.heap.add(heapBytesOf(scheduled) - (earlier === undefined ? 0 : heapBytesOf(earlier)));
    this.bySequence.set(scheduled.sequence, scheduled);
    this.#byId.set(scheduled.id, scheduled);
  }
}

/** Those that are due at the same time keep the order in which they were sent. */
export function soonestFirst(first: Scheduled, second: Scheduled): number {
  return first.dueAt - second.dueAt || first.sequence - second.sequence;
}

function firstThatFit(wanted: readonly Scheduled[], maxBytes: number): readonly Scheduled[] {
  let bytes = 0;
  const end = wanted.findIndex(({ size }, index) => {
    bytes += size;
    return index > 0 && (bytes > maxBytes || index === MAX_READ_AT_ONCE);
  });
  return end < 0 ? wanted : wanted.slice(0, end);
}

function heapBytesOf({ destinations, schedule }: Scheduled): number {
  const bytes = HEAP_BYTES.scheduled + heapBytesOfText(schedule?.cron);
  return destinations.reduce((sum, key) => sum + heapBytesOfText(key), bytes);
}
