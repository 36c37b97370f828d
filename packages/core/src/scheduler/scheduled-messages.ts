import { type Message, RefusalError, type Schedule } from "@ferrymq/commands";
import { z } from "zod";
import type { Configuration } from "../kernel/configuration.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { HEAP_BYTES, type HeapBudget } from "../kernel/heap-budget.ts";
import { forEach, type Job } from "../kernel/jobs.ts";
import { SystemBacklog } from "../kernel/layout.ts";
import type { Lookups } from "../kernel/lookups.ts";
import { type Recovered, recordKey, recordType } from "../kernel/records.ts";
import { DueQueue } from "./due-queue.ts";
import { type Scheduled, type ScheduledRow, ScheduleTable } from "./schedule-table.ts";
import type { Occurrence } from "./timetable.ts";

const SCHEDULED_RECORD = recordType(
  "job",
  z.object({
    id: z.string(),
    sequence: z.number(),
    size: z.number(),
    destinations: z.array(z.string()).readonly(),
    dueAt: z.number(),
    repeatsLeft: z.number(),
    schedule: z
      .object({ delay: z.number(), period: z.number(), repeat: z.number(), cron: z.string() })
      .partial()
      .optional(),
  }),
);

/** The first of the messages that were asked for. Those that have been removed meanwhile are left out. */
export interface ScheduledPage {
  readonly found: readonly (readonly [ScheduledRow, Message])[];
  /** How many of those that were asked for it covers. */
  readonly count: number;
  /** Gives back its memory. */
  release(): void;
}

interface Parts {
  readonly config: Configuration;
  readonly heap: HeapBudget;
  readonly lookups: Lookups;
  readonly store: GroupCommit;
}

/** Keeps scheduled messages, persistent or not, in the store, and their times in memory, in the order in which they are due. */
export class ScheduledMessages {
  readonly #parts: Parts;
  readonly #table = new ScheduleTable();
  /** All but those that have been taken, or put into a line. */
  readonly queue = new DueQueue(this.#table);
  /** The rows that are in no queue. */
  readonly #taken = new Set<number>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  get size(): number {
    return this.#table.size;
  }

  restore(recovered: Recovered): Job {
    return forEach(recovered.all(SCHEDULED_RECORD), ([, scheduled]) => this.#enter(scheduled));
  }

  find(id: string): ScheduledRow | undefined {
    return this.#table.find(id);
  }

  all(): Iterable<ScheduledRow> {
    return this.#table.all();
  }

  has({ row, sequence }: ScheduledRow): boolean {
    return this.#table.sequenceOf(row) === sequence;
  }

  checkRoom(): void {
    const limit = this.#parts.config.settings.limits.scheduledMessages;
    if (this.size >= limit) {
      throw new RefusalError("limit-exceeded", `The broker holds its limit of ${limit} scheduled messages`);
    }
    this.#parts.heap.checkRoomFor("scheduled message");
  }

  add(scheduled: Scheduled, message: Message): void {
    this.#parts.store.place(message, SystemBacklog.scheduled, 0);
    this.#save(scheduled);
    this.#enter(scheduled);
  }

  /** A queue for messages that are due and cannot go yet. */
  newLine(): DueQueue {
    return new DueQueue(this.#table);
  }

  /** The queue's next, unless that has been removed. The caller must put it into a queue, reschedule it or remove it. */
  takeNext(queue: DueQueue): ScheduledRow | undefined {
    const row = queue.take();
    if (row === undefined) return undefined;
    this.#taken.add(row);
    return this.#table.get(row);
  }

  putInto(queue: DueQueue, scheduled: ScheduledRow): void {
    if (this.has(scheduled) && this.#taken.delete(scheduled.row)) queue.add(scheduled.row);
  }

  reschedule(scheduled: ScheduledRow, next: Occurrence, schedule: Schedule): void {
    const following = { ...scheduled, ...next, schedule };
    this.#parts.heap.add(heapBytesOf(following) - heapBytesOf(scheduled));
    this.#table.setTimes(scheduled.row, following);
    this.#save(following);
    this.putInto(this.queue, following);
  }

  remove(scheduled: ScheduledRow): void {
    const { heap, store } = this.#parts;
    const { row, sequence } = scheduled;
    if (!this.has(scheduled)) return;
    heap.add(-heapBytesOf(this.#table.get(row)));
    this.#table.remove(scheduled);
    if (this.#taken.delete(row)) this.#table.free(row);
    store.write({ kind: "remove", backlog: SystemBacklog.scheduled, sequence });
    store.setRecord(recordKey(SCHEDULED_RECORD, sequence), undefined);
  }

  /** Reads as many of their messages as the memory budget allows at once, and at least one. */
  *read(wanted: readonly ScheduledRow[]): Job<ScheduledPage> {
    const { count, messages, release } = yield* this.#parts.lookups.read(SystemBacklog.scheduled, wanted);
    const found = wanted.slice(0, count).flatMap((scheduled): ScheduledPage["found"] => {
      const message = messages.get(scheduled.sequence);
      return message !== undefined && this.has(scheduled) ? [[scheduled, message]] : [];
    });
    return { found, count, release };
  }

  #enter(scheduled: Scheduled): void {
    this.#parts.heap.add(heapBytesOf(scheduled));
    this.queue.add(this.#table.add(scheduled));
  }

  #save({ destinations, dueAt, id, repeatsLeft, schedule, sequence, size }: Scheduled): void {
    const record = { dueAt, repeatsLeft, id, sequence, size, destinations, schedule };
    this.#parts.store.setRecord(recordKey(SCHEDULED_RECORD, sequence), JSON.stringify(record));
  }
}

/** As if it shared neither its id's start nor its destinations with another. */
function heapBytesOf({ destinations, id, schedule }: Scheduled): number {
  const characters = destinations.reduce((sum, key) => sum + key.length, id.length + (schedule?.cron?.length ?? 0));
  return HEAP_BYTES.scheduled + 2 * characters;
}
