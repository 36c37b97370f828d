import { join } from "node:path";
import { FormatError, type Problems } from "../problems.ts";
import type { JobStore, StoredJob } from "../stored.ts";
import { CommandType } from "./commands.ts";
import { type Job, type JobIndex, MESSAGE_SCHEDULER, readJobIndex } from "./job-index.ts";
import { compareLocations, type Journal, type JournalRecord } from "./journal.ts";
import { Fields } from "./protobuf.ts";
import { type Reading, recover } from "./recovery.ts";

export const SCHEDULER_INDEX = "scheduleDB";
const PAYLOAD_FIELD = 8;
const ANY_TIME = -1;

export function openScheduler(directory: string, reading: Reading): JobStore {
  const files = { directory, indexPath: join(directory, SCHEDULER_INDEX) };
  return recover(files, reading, (journal, pages) => {
    return new SchedulerStore(journal, pages && readJobIndex(pages), reading.problems);
  });
}

class SchedulerStore implements JobStore {
  readonly #journal: Journal;
  readonly #problems: Problems;
  readonly #isLegacy: boolean;
  /** By id. */
  readonly #jobs: Map<string, Job>;

  constructor(journal: Journal, index: JobIndex | undefined, problems: Problems) {
    this.#journal = journal;
    this.#problems = problems;
    this.#isLegacy = index?.isLegacy ?? false;
    this.#jobs = new Map(index?.jobs.map((job) => [job.id, job]));
    for (const record of this.#isLegacy ? [] : journal.records(index?.lastApplied)) {
      this.#unlessMalformed(record, () => this.#apply(record));
    }
    for (const { id, location } of this.#jobs.values()) if (!journal.holdsMessage(location)) this.#jobs.delete(id);
  }

  get jobCount(): number {
    return this.#jobs.size;
  }

  /** In the order in which they were sent, which decides among those that are due together. */
  *jobs(): Generator<StoredJob> {
    const jobs = [...this.#jobs.values()].sort((first, second) => compareLocations(first.location, second.location));
    for (const { location, ...job } of jobs) {
      const bytes = this.#unlessMalformed({ location }, () => {
        const data = this.#journal.read(location);
        return this.#isLegacy ? data : Fields.framed(data, 1).bytes(PAYLOAD_FIELD);
      });
      if (bytes === undefined) this.#problems.lostMessages++;
      else yield { ...job, where: this.#journal.describe(location), bytes };
    }
    this.#journal.close();
  }

  #unlessMalformed<Result>({ location }: Pick<JournalRecord, "location">, read: () => Result): Result | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      this.#problems.report(this.#journal.describe(location), error.message);
      return undefined;
    }
  }

  /** The index may already hold a record's effect, so each applies only to a job that has not moved past it. */
  #apply({ location, data }: JournalRecord): void {
    const fields = Fields.framed(data, 1);
    if (data[0] === CommandType.trace || fields.text(1) !== MESSAGE_SCHEDULER) return;
    const job = this.#jobs.get(fields.optionalBytes(2)?.toString() ?? "");
    switch (data[0]) {
      case CommandType.addJob: {
        const [id, cron, repeat] = [fields.text(2), fields.text(4), fields.number(7) | 0];
        const times = { delay: fields.number(5), period: fields.number(6), nextTime: fields.number(9) };
        if (job === undefined) this.#jobs.set(id, { id, cron, repeat, ...times, location });
        break;
      }
      case CommandType.rescheduleJob: {
        if (job === undefined || job.nextTime > fields.number(3)) break;
        const repeat = job.cron === "" && job.repeat > 0 ? job.repeat - 1 : job.repeat;
        this.#jobs.set(job.id, { ...job, repeat, nextTime: fields.number(4) });
        break;
      }
      case CommandType.removeJob: {
        const time = fields.number(3);
        if (job !== undefined && (time === ANY_TIME || job.nextTime <= time)) this.#jobs.delete(job.id);
        break;
      }
      case CommandType.removeJobs:
        for (const { id, nextTime } of this.#jobs.values()) {
          if (fields.number(2) <= nextTime && nextTime <= fields.number(3)) this.#jobs.delete(id);
        }
        break;
      case CommandType.destroyScheduler:
        this.#jobs.clear();
        break;
      default:
        throw new FormatError(`a record has the unknown type ${data[0]}`);
    }
  }
}
