import { RefusalError, type Schedule } from "@ferrymq/commands";
import { Cron } from "croner";

const MAX_CRON_LENGTH = 1024;
/** A century: far beyond any real use, and far below where dates stop working. */
const MAX_DELAY_MS = 100 * 365 * 24 * 3_600_000;

/** When a job is next due, and how many repeats of the present round follow; -1 is no end. */
export interface Occurrence {
  readonly dueAt: number;
  readonly repeatsLeft: number;
}

export function checkSchedule(schedule: Schedule, now: number): void {
  const { delay = 0, period = 0, repeat = 0, cron } = schedule;
  for (const [name, value] of Object.entries({ delay, period })) {
    if (!Number.isSafeInteger(value) || value < 0 || value > MAX_DELAY_MS) {
      throw badSchedule(
        `The scheduled ${name} must be a whole number of milliseconds from 0 to ${MAX_DELAY_MS}, not ${value}`,
      );
    }
  }
  if (!Number.isSafeInteger(repeat) || repeat < -1) {
    throw badSchedule(`The scheduled repeat must be -1, 0 or more, not ${repeat}`);
  }
  if (repeat === -1 && period === 0) throw badSchedule("A scheduled repeat without end needs a period");
  if (cron !== undefined && repeat === -1) throw badSchedule("A cron schedule cannot also repeat without end");
  if (firstOccurrence(schedule, now) === undefined) throw badSchedule(`The cron schedule "${cron}" never falls due`);
}

/** As in ActiveMQ: each cron time starts a round, which waits out the delay (or else one period) and then repeats. */
export function firstOccurrence(
  { delay = 0, period = 0, repeat = 0, cron }: Schedule,
  now: number,
): Occurrence | undefined {
  const start = cron === undefined ? now : nextCronTime(cron, now);
  const repeatsLeft = recurs({ delay, period, repeat, cron }) ? repeat : 0;
  return start === undefined ? undefined : { dueAt: start + (delay > 0 ? delay : period), repeatsLeft };
}

/** As in ActiveMQ, a repeat with no time of any kind beside it counts for nothing. */
export function recurs({ delay = 0, period = 0, repeat = 0, cron }: Schedule): boolean {
  return cron !== undefined || (repeat !== 0 && delay + period > 0);
}

/** Times that were missed while the broker was down are not made up in a burst. */
export function nextOccurrence(
  schedule: Schedule,
  { dueAt, repeatsLeft }: Occurrence,
  now: number,
): Occurrence | undefined {
  if (repeatsLeft === 0) return schedule.cron === undefined ? undefined : firstOccurrence(schedule, now);
  const period = schedule.period ?? 0;
  return {
    dueAt: dueAt + period > now ? dueAt + period : now + period,
    repeatsLeft: repeatsLeft < 0 ? -1 : repeatsLeft - 1,
  };
}

function nextCronTime(cron: string, now: number): number | undefined {
  if (cron.length > MAX_CRON_LENGTH) {
    throw badSchedule(`A cron schedule may have at most ${MAX_CRON_LENGTH} characters`);
  }
  if (cron.trim().split(/\s+/).length !== 5) {
    throw badSchedule("A cron schedule has five fields: minute, hour, day of the month, month and day of the week");
  }
  try {
    return new Cron(cron.trim()).nextRun(new Date(now))?.getTime();
  } catch (error) {
    throw badSchedule(`The cron schedule "${cron}" is not valid: ${(error as Error).message}`);
  }
}

function badSchedule(message: string): RefusalError {
  return new RefusalError("invalid-message", message);
}
