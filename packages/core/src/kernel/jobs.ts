import { type Clock, Fifo, type Timer } from "@ferrymq/commands";
import type { Task, Turns } from "./turns.ts";

/** Makes a job wait, for a read say, until it calls `resume`. */
export type Wait = (resume: () => void) => void;

/**
 * Work that grows with the size of the broker. It yields after each small step, and may be put off there, so all that
 * it has changed must be consistent at each `yield`.
 */
export type Job<Result = void> = Generator<Wait | undefined, Result, void>;

// A step is about a microsecond. Slices end by count as well as by time, so that they also end under a fake clock.
const SLICE_MS = 4;
const SLICE_STEPS = 10_000;
const OVERLOAD_MS = 50;
const OVERLOAD_STEPS = 250_000;
/** A job runs this many steps at a time, so a small one finishes within the call that starts it. */
const STEPS_AT_ONCE = 64;

/** Runs jobs in slices of a few milliseconds, and lets the event loop serve clients between slices. */
export class Jobs {
  readonly #turns: Turns;
  readonly #clock: Clock;
  readonly #queue = new Fifo<Task>();
  readonly #runner: Task = { run: () => this.#runNext() };
  /** The work that has been done since the event loop last came round. */
  #steps = 0;
  #elapsedMs = 0;
  #startedAt = 0;
  #stepsAtLastLook = 0;

  constructor(turns: Turns, clock: Clock) {
    this.#turns = turns;
    this.#clock = clock;
  }

  get isSliceOver(): boolean {
    return this.#steps >= SLICE_STEPS || this.#elapsedMs >= SLICE_MS;
  }

  /** So much has been done without a break that ordinary sends to many subscribers should wait as well. */
  get isOverloaded(): boolean {
    return this.#steps >= OVERLOAD_STEPS || this.#elapsedMs >= OVERLOAD_MS;
  }

  /** Counts work that a job's own steps do not show, or that was done outside a job. */
  charge(steps: number): void {
    if (this.#steps === 0) this.#beginSlice();
    this.#steps += Math.max(steps, 1);
    if (this.#steps - this.#stepsAtLastLook >= 4 * STEPS_AT_ONCE) this.#lookAtClock();
  }

  /** Takes the job's first steps at once. Call it within a turn. */
  start<Result>(job: Job<Result>, onDone?: (result: Result) => void): void {
    const task: Task = {
      run: () => {
        const stepsBefore = this.#steps;
        for (let steps = 1; steps + this.#steps - stepsBefore <= STEPS_AT_ONCE; steps++) {
          const step = job.next();
          if (step.done) return onDone?.(step.value);
          if (step.value !== undefined) return step.value(() => this.soon(task));
        }
        this.charge(STEPS_AT_ONCE);
        this.#lookAtClock();
        this.soon(task);
      },
    };
    task.run();
  }

  /** For use outside a turn. Never settles if the broker stops first. */
  finish<Result>(job: Job<Result>): Promise<Result> {
    return new Promise((resolve) => this.#turns.run(() => this.start(job, resolve)));
  }

  /** Runs the task later in this turn if the slice has room, and else in a later slice. */
  soon(task: Task): void {
    if (this.isSliceOver) this.later(task);
    else this.#turns.schedule(task);
  }

  /** Runs the task in a later slice, after those that wait already. */
  later(task: Task): void {
    this.#queue.push(task);
    if (this.#steps === 0) this.charge(1);
  }

  /** A timer for things of which thousands may fall due together. */
  after(delayMs: number, action: () => void): Timer {
    let isCancelled = false;
    const task: Task = {
      run: () => {
        this.charge(8);
        if (!isCancelled) action();
      },
    };
    const timer = this.#turns.after(delayMs, () => (this.isSliceOver ? this.later(task) : task.run()));
    return {
      cancel: () => {
        isCancelled = true;
        timer.cancel();
      },
    };
  }

  /** Runs a job again and again, with a pause after each run. The pause is asked for each time: a reload may change it. */
  every(pauseMs: () => number, makeJob: () => Job): void {
    this.#turns.after(pauseMs(), () => this.start(makeJob(), () => this.every(pauseMs, makeJob)));
  }

  #beginSlice(): void {
    this.#startedAt = this.#clock.monotonic();
    this.#turns.defer(() => {
      this.#steps = 0;
      this.#stepsAtLastLook = 0;
      this.#elapsedMs = 0;
      this.#runNext();
    });
  }

  #lookAtClock(): void {
    this.#stepsAtLastLook = this.#steps;
    this.#elapsedMs = this.#clock.monotonic() - this.#startedAt;
  }

  /** One task at a time, so that the slice also pays for the tasks which that one schedules. */
  #runNext(): void {
    if (this.#steps > 0) this.#lookAtClock();
    const task = this.isSliceOver ? undefined : this.#queue.shift();
    if (task === undefined) return;
    this.charge(1);
    task.run();
    this.#turns.schedule(this.#runner);
  }
}

/** A job that does one small thing to each item. A `Map` or `Set` may change while it runs. */
export function* forEach<Item>(items: Iterable<Item>, action: (item: Item) => void): Job {
  for (const item of items) {
    action(item);
    yield;
  }
}
