import { type Destination, Fifo, type Message } from "@ferrymq/commands";
import { z } from "zod";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { historyRunId } from "../kernel/layout.ts";
import { recordKey, recordType } from "../kernel/records.ts";
import type { BatchNumber } from "../kernel/unit-of-work.ts";
import type { HistoryPolicy } from "../settings.ts";
import { type Place, TRIM_MARK, TrimMarks } from "./trim-marks.ts";

/** JSON writes `Infinity` as null. */
const LIMIT = z
  .number()
  .nullable()
  .transform((limit) => limit ?? Infinity);

/** By the key of its topic or pattern. It has the limits, which go on holding if its policy is removed. */
export const HISTORY_RECORD = recordType(
  "history",
  z.object({
    policy: z.object({ maxAgeMs: LIMIT, maxBytes: LIMIT, maxMessages: LIMIT, perTopic: z.boolean() }),
    marks: z.array(TRIM_MARK),
  }),
);

/** By the sequence of its first message. */
export const RUN_RECORD = recordType(
  "history-run",
  z.object({ history: z.string(), ordinal: z.number(), startedAt: z.number(), endsBy: LIMIT }),
);

/** A history is kept in runs of a sixteenth of each limit, within these bounds. */
const RUNS_PER_LIMIT = 16;
/** Each run takes heap, and a fleet has one such history for each device. */
const RUNS_PER_LIMIT_PER_TOPIC = 4;
const RUN_COUNT = { min: 64, max: 4096 };
const RUN_BYTES = { min: 64 * 1024, max: 4 * 1024 * 1024 };
const MIN_RUN_MS = 1000;
const MAX_RUN_SHARE_OF_STORE = 1 / 64;

/** Consecutive messages of a history. They are one backlog in the store, which is dropped whole, without being read. */
export interface Run {
  readonly history: History;
  /** The sequences of its first and last message. */
  readonly first: number;
  last: number;
  /** How many messages, and how many bytes, the history had had before it. */
  readonly ordinal: number;
  readonly bytesBefore: number;
  count: number;
  bytes: number;
  /** After a restart only the average is known. */
  largestBytes: number;
  readonly startedAt: number;
  /** None of its messages is newer. */
  lastAt: number;
  /** Once this batch is durable, so is all of it. */
  batch: BatchNumber;
}

/** The time by which a message is found in history, and trimmed from it. */
export function timeOf({ details, timestamp }: Message): number {
  return details.arrivedAt ?? timestamp;
}

/**
 * The past messages of a topic, or of a pattern's topics, in order of sequence. The oldest run stays in the store
 * until all of it is past a limit, but readers ask `keeps` about each message, so they find the limits exact.
 */
export class History {
  readonly name: Destination;
  readonly runs = new Fifo<Run>();
  readonly trimmed: TrimMarks;
  policy: HistoryPolicy;
  /** How many messages it has had, also those that are trimmed or found no room, and the bytes of those it stored. */
  total: number;
  totalBytes = 0;
  /** What it has in the store. */
  count = 0;
  bytes = 0;
  readonly #store: GroupCommit;
  /** The run that takes new messages, and how far it may grow. */
  #open:
    | { readonly run: Run; readonly maxCount: number; readonly maxBytes: number; readonly endsBy: number }
    | undefined;

  constructor(store: GroupCommit, name: Destination, policy: HistoryPolicy, trimmed = new TrimMarks()) {
    this.#store = store;
    this.name = name;
    this.policy = policy;
    this.trimmed = trimmed;
    this.total = trimmed.newest[2];
  }

  get oldest(): Run | undefined {
    return this.runs.at(0);
  }

  get newest(): Run | undefined {
    return this.runs.length === 0 ? undefined : this.runs.at(this.runs.length - 1);
  }

  /** Runs are restored in order. */
  restore(stored: Omit<Run, "history" | "bytesBefore" | "largestBytes" | "batch">): Run {
    const largestBytes = Math.ceil(stored.bytes / Math.max(stored.count, 1));
    const run = { ...stored, history: this, bytesBefore: this.totalBytes, largestBytes, batch: 0 };
    const previous = this.newest;
    if (previous !== undefined) previous.lastAt = Math.min(previous.lastAt, run.startedAt);
    this.runs.push(run);
    this.total = run.ordinal;
    this.#count(run.count, run.bytes);
    return run;
  }

  /** Whether the message needs a new run. */
  isRunOver(time: number): boolean {
    if (this.#open === undefined) return true;
    const { endsBy, maxBytes, maxCount, run } = this.#open;
    return run.count >= maxCount || run.bytes >= maxBytes || time > endsBy;
  }

  /** `roomBytes` is the size of the store, of which one run may take only a small part. */
  startRun(first: number, time: number, roomBytes: number): Run {
    const { maxAgeMs, maxBytes, maxMessages, perTopic } = this.policy;
    const runCount = perTopic ? RUNS_PER_LIMIT_PER_TOPIC : RUNS_PER_LIMIT;
    // Times only rise from run to run, so that runs can be searched by time even if the clock was put back.
    const startedAt = Math.max(time, this.newest?.lastAt ?? 0);
    const endsBy = startedAt + Math.max(maxAgeMs / runCount, MIN_RUN_MS);
    const ordinal = this.total;
    if (this.runs.length === 0) this.save();
    const run = this.restore({ first, last: first, ordinal, count: 0, bytes: 0, startedAt, lastAt: startedAt });
    this.#open = {
      run,
      endsBy,
      maxCount: within(maxMessages / runCount, RUN_COUNT),
      maxBytes: within(Math.min(maxBytes / runCount, roomBytes * MAX_RUN_SHARE_OF_STORE), RUN_BYTES),
    };
    const record = { history: this.name.key, ordinal, startedAt, endsBy };
    this.#store.setRecord(recordKey(RUN_RECORD, first), JSON.stringify(record));
    return run;
  }

  /** Into the run that is open. */
  append(message: Message, time: number): void {
    const run = this.#open?.run as Run;
    const id = historyRunId(run.first);
    run.batch = message.persistent ? this.#store.place(message, id, 0) : this.#store.placeInPassing(message, id);
    run.last = message.sequence;
    run.count++;
    run.bytes += message.size;
    if (message.size > run.largestBytes) run.largestBytes = message.size;
    if (time > run.lastAt) run.lastAt = time;
    this.#count(1, message.size);
  }

  /** Counts a message that there was no room for, so that readers are told of the gap. */
  skip(): void {
    this.total++;
    this.#open = undefined;
  }

  dropOldest(): Run {
    const run = this.runs.shift() as Run;
    if (run === this.#open?.run) this.#open = undefined;
    this.count -= run.count;
    this.bytes -= run.bytes;
    this.trimmed.add([run.last, run.lastAt, run.ordinal + run.count]);
    this.#store.write({ kind: "drop", backlog: historyRunId(run.first) });
    this.#store.setRecord(recordKey(RUN_RECORD, run.first), undefined);
    this.save();
    return run;
  }

  /** Whether the message with so many messages and bytes before it is within the limits. */
  keeps(ordinal: number, bytesBefore: number, ageMs: number): boolean {
    const { maxAgeMs, maxBytes, maxMessages } = this.policy;
    return this.total - ordinal <= maxMessages && this.totalBytes - bytesBefore <= maxBytes && ageMs <= maxAgeMs;
  }

  keepsAnyOf({ bytes, bytesBefore, count, lastAt, ordinal }: Run, now: number): boolean {
    return this.keeps(ordinal + count - 1, bytesBefore + bytes - 1, now - lastAt);
  }

  /** For a message that it was given. Where in its run that lies is not known, so it assumes the earliest place. */
  surelyKeeps(message: Message, now: number): boolean {
    const { sequence, size } = message;
    const run = this.runAfter({ after: sequence - 1 });
    if (run === undefined || run.first > sequence) return false;
    const countAfter = Math.min(run.last - sequence, run.count - 1);
    const bytesBefore = run.bytesBefore + (countAfter === 0 ? run.bytes - size : 0);
    return this.keeps(run.ordinal + run.count - 1 - countAfter, bytesBefore, now - timeOf(message));
  }

  has(run: Run): boolean {
    return run.first >= (this.oldest?.first ?? Infinity);
  }

  /** The first run that may have a message after this place. */
  runAfter({ after, notBefore = 0 }: Place): Run | undefined {
    const bySequence = this.runs.indexAfter(after, ({ last }) => last);
    return this.runs.at(Math.max(bySequence, notBefore && this.runs.indexAfter(notBefore - 1, ({ lastAt }) => lastAt)));
  }

  /** At most how many messages it has had up to this sequence. It is exact if there is none after it. */
  countUpTo(sequence: number): number {
    const run = this.runAfter({ after: sequence });
    const kept = run === undefined ? this.total : run.ordinal + (run.first > sequence ? 0 : run.count);
    return Math.min(kept, sequence < this.trimmed.newest[0] ? (this.trimmed.countUpTo(sequence) ?? kept) : kept);
  }

  save(): void {
    const value = (): string => JSON.stringify({ policy: this.policy, marks: this.trimmed.marks });
    this.#store.setRecord(recordKey(HISTORY_RECORD, this.name.key), value);
  }

  #count(count: number, bytes: number): void {
    this.total += count;
    this.totalBytes += bytes;
    this.count += count;
    this.bytes += bytes;
  }
}

function within(value: number, { min, max }: { readonly min: number; readonly max: number }): number {
  return Math.min(Math.max(value, min), max);
}
