import { type Clock, type Log, RefusalError, type Timer } from "@ferrymq/commands";
import type { ActionOptions, ActionResult, StayReason } from "@ferrymq/core";
import type { Job } from "./api/models.ts";
import { found } from "./errors.ts";

const MAX_RUNNING_JOBS = 16;
const MAX_KEPT_JOBS = 100;

const STAY_REASONS: Readonly<Record<StayReason, string>> = {
  held: "held by a client",
  "not-dead-letter": "with no origin to go back to",
  "origin-gone": "whose subscription or temporary queue is gone",
  "no-reader": "that no subscriber there would take",
};

export interface JobResult extends ActionResult {
  /** What it could not do, beside the messages that it `left`. */
  readonly warning?: string;
}

interface Tracked {
  readonly job: Job;
  readonly canceller: AbortController;
  /** Resolves at its end; with the error, if it failed. */
  readonly ended: Promise<Error | undefined>;
}

/** Work on many messages. It outlives the request that began it, and anyone may ask how far it is. */
export class Jobs {
  readonly #clock: Clock;
  readonly #audit: Log;
  readonly #tracked = new Map<number, Tracked>();
  #lastId = 0;

  constructor(clock: Clock, audit: Log) {
    this.#clock = clock;
    this.#audit = audit;
  }

  get all(): Job[] {
    return [...this.#tracked.values()].map(({ job }) => job);
  }

  /** Resolves when the work is over or `waitMs` have passed. It rejects if the work has failed by then. */
  async start(
    { chosenCount, ...about }: Pick<Job, "operation" | "target" | "user" | "total"> & { chosenCount?: number },
    waitMs: number,
    work: (options: ActionOptions) => Promise<JobResult>,
  ): Promise<Job> {
    if (this.all.filter(isRunning).length >= MAX_RUNNING_JOBS) {
      throw new RefusalError("limit-exceeded", `At most ${MAX_RUNNING_JOBS} jobs may run at once`);
    }
    const job: Job = { id: ++this.#lastId, ...about, startedAt: this.#clock.now(), state: "running", count: 0 };
    const canceller = new AbortController();
    const tracked = { job, canceller, ended: this.#run(job, canceller.signal, work, chosenCount) };
    this.#tracked.set(job.id, tracked);
    const oldest = this.all.find((each) => !isRunning(each));
    if (this.#tracked.size > MAX_KEPT_JOBS && oldest !== undefined) this.#tracked.delete(oldest.id);

    const failure = await this.#wait(tracked, waitMs);
    if (failure !== undefined) throw failure;
    return job;
  }

  async get(id: number, waitMs: number): Promise<Job> {
    const tracked = found(this.#tracked.get(id), "That job");
    await this.#wait(tracked, waitMs);
    return tracked.job;
  }

  async cancel(id: number): Promise<Job> {
    const { job, canceller, ended } = found(this.#tracked.get(id), "That job");
    canceller.abort();
    await ended;
    return job;
  }

  async #run(
    job: Job,
    signal: AbortSignal,
    work: (options: ActionOptions) => Promise<JobResult>,
    chosenCount: number | undefined,
  ): Promise<Error | undefined> {
    const onProgress = (count: number): void => {
      job.count = count;
    };
    try {
      const { count, left, warning } = await work({ signal, onProgress });
      job.count = count;
      job.warning = signal.aborted ? undefined : (warning ?? warningAbout({ count, left }, chosenCount));
      job.state = signal.aborted ? "cancelled" : "done";
      return undefined;
    } catch (error) {
      job.state = "failed";
      job.error = (error as Error).message;
      return error as Error;
    } finally {
      const { id, operation, target, user, state, count } = job;
      this.#audit.info({ event: "admin-job", job: id, operation, target, user, state, count }, "A job has ended");
    }
  }

  async #wait({ ended }: Tracked, waitMs: number): Promise<Error | undefined> {
    let timer: Timer | undefined;
    const outOfTime = new Promise<undefined>((resolve) => {
      timer = this.#clock.after(waitMs, () => resolve(undefined));
    });
    const failure = await Promise.race([ended, outOfTime]);
    timer?.cancel();
    return failure;
  }
}

/** Says why it did less than was asked. `chosenCount` is how many messages were named one by one. */
function warningAbout({ count, left }: ActionResult, chosenCount = 0): string | undefined {
  const stayed = Object.entries(left) as [StayReason, number][];
  const goneCount = stayed.reduce((rest, [, each]) => rest - each, chosenCount - count);
  const reasons = stayed.map(([reason, each]) => `${each.toLocaleString("en")} ${STAY_REASONS[reason]}`);
  const sentences = [
    reasons.length > 0 && `Left where they were: ${reasons.join("; ")}`,
    goneCount > 0 && `${goneCount.toLocaleString("en")} of the chosen had gone already`,
  ];
  return sentences.filter(Boolean).join(". ") || (count === 0 ? "There was none to take" : undefined);
}

function isRunning({ state }: Job): boolean {
  return state === "running";
}
