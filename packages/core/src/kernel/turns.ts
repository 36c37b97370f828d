import { type Clock, Fifo, type Timer } from "@ferrymq/commands";
import type { UnitOfWork } from "./unit-of-work.ts";

export interface Task {
  run(): void;
}

/**
 * The core does one thing at a time. A command, a timer or a finished write starts a turn, and the tasks that are
 * scheduled meanwhile run later in that turn, each as a unit of work. So no module is re-entered half way through a change.
 */
export class Turns {
  /** No timer fires and no read resumes any more. */
  isStopped = false;
  /** Halts the broker. */
  readonly fail: (error: unknown) => void;
  #isBusy = false;
  readonly #tasks = new Fifo<Task>();
  readonly #timers = new Set<Timer>();
  readonly #clock: Clock;
  readonly #work: UnitOfWork;

  constructor(clock: Clock, work: UnitOfWork, onFault: (error: unknown) => void) {
    this.#clock = clock;
    this.#work = work;
    this.fail = onFault;
  }

  /** Starts a turn, unless one is under way. The caller then does its work and calls `finish`. */
  tryBegin(): boolean {
    if (this.#isBusy) return false;
    this.#isBusy = true;
    return true;
  }

  finish(): void {
    try {
      this.#work.end();
      for (let task = this.#tasks.shift(); task !== undefined; task = this.#tasks.shift()) {
        task.run();
        this.#work.end();
      }
    } catch (error) {
      this.fail(error);
    } finally {
      this.#isBusy = false;
    }
  }

  /** Runs the task later in this turn, or at once in a new one. */
  schedule(task: Task): void {
    this.#tasks.push(task);
    if (this.tryBegin()) this.finish();
  }

  run(action: () => void): void {
    this.schedule({ run: action });
  }

  /** Uses the result of a read in a turn of its own. A read that fails is a fault. */
  resume<Result>(work: Promise<Result>, use: (result: Result) => void): void {
    work.then(
      (result) => this.isStopped || this.run(() => use(result)),
      (error) => this.isStopped || this.fail(error),
    );
  }

  /** Runs the action once the input that is ready now has been handled. */
  defer(action: () => void): void {
    this.#clock.defer(() => this.isStopped || this.run(action));
  }

  after(delayMs: number, action: () => void): Timer {
    if (this.isStopped) return { cancel: () => {} };
    const timer = this.#clock.after(delayMs, () => {
      this.#timers.delete(timer);
      this.run(action);
    });
    this.#timers.add(timer);
    return {
      cancel: () => {
        this.#timers.delete(timer);
        timer.cancel();
      },
    };
  }

  stop(): void {
    this.isStopped = true;
    for (const timer of this.#timers) timer.cancel();
    this.#timers.clear();
  }
}
