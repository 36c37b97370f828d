import { type Clock, Fifo, type Log } from "@ferrymq/commands";

/** About one table entry's worth of work each, so that a slice takes a few milliseconds. */
export const STEPS_PER_SLICE = 500;

/** Starts something, and calls `resume` when that is done. */
export type Wait = (resume: () => void) => void;

/** Work that grows with the broker's size. It yields after each step, or the number of steps that it took, or a `Wait`. */
export type Job<Result = void> = Generator<undefined | number | Wait, Result, void>;

/** Shares one slice of each turn of the event loop among the network's jobs. It counts steps, so a simulation repeats. */
export class Scheduler {
  readonly stepsPerSlice: number;
  isStopped = false;
  readonly #clock: Clock;
  readonly #log: Log;
  readonly #waiting = new Fifo<() => void>();
  #spent = 0;
  #isNextSliceDue = false;

  constructor(clock: Clock, log: Log, stepsPerSlice: number) {
    this.#clock = clock;
    this.#log = log;
    this.stepsPerSlice = stepsPerSlice;
  }

  get hasRoom(): boolean {
    return this.#spent < this.stepsPerSlice && !this.isStopped;
  }

  spend(steps: number): void {
    this.#spent += steps;
    this.#planNextSlice();
  }

  /** Runs the action in a later slice, after those that wait already. */
  later(action: () => void): void {
    this.#waiting.push(action);
    this.#planNextSlice();
  }

  onFailure(error: unknown): void {
    this.#log.error({ err: error }, "Some work for the network of brokers failed");
  }

  #planNextSlice(): void {
    if (this.#isNextSliceDue || this.isStopped) return;
    this.#isNextSliceDue = true;
    this.#clock.defer(() => {
      this.#isNextSliceDue = false;
      this.#spent = 0;
      for (let left = this.#waiting.length; left > 0 && this.hasRoom; left--) this.#waiting.shift()?.();
      if (this.#waiting.length > 0) this.#planNextSlice();
    });
  }
}

/** Runs jobs one after another. A job starts at once if the slice has room, so a small one is over when `add` returns. */
export class JobQueue {
  readonly #scheduler: Scheduler;
  readonly #jobs = new Fifo<Job>();
  #isBusy = false;

  constructor(scheduler: Scheduler) {
    this.#scheduler = scheduler;
  }

  get isIdle(): boolean {
    return this.#jobs.length === 0;
  }

  add(job: Job): void {
    this.#jobs.push(job);
    if (!this.#isBusy) this.#run();
  }

  #run(): void {
    this.#isBusy = true;
    while (!this.isIdle) {
      if (!this.#scheduler.hasRoom) {
        this.#scheduler.later(() => this.#run());
        return;
      }
      const step = this.#takeStep();
      if (typeof step !== "function") this.#scheduler.spend(step);
      else if (!this.#isOverAtOnce(step)) return;
    }
    this.#isBusy = false;
  }

  #takeStep(): number | Wait {
    try {
      const { done, value } = (this.#jobs.at(0) as Job).next();
      if (!done) return value ?? 1;
    } catch (error) {
      this.#scheduler.onFailure(error);
    }
    this.#jobs.shift();
    return 0;
  }

  #isOverAtOnce(wait: Wait): boolean {
    let state: "starting" | "waiting" | "over" = "starting";
    wait(() => {
      if (state === "waiting") this.#scheduler.later(() => this.#run());
      state = "over";
    });
    if (state !== "starting") return true;
    state = "waiting";
    return false;
  }
}
