import type { Job } from "./kernel/jobs.ts";
import type { Recovered } from "./kernel/records.ts";

/** Work that modules do at set moments. The steps of a phase run in the order in which they were added. */
export class Phase<Input = void> {
  hasRun = false;
  readonly #steps: ((input: Input) => Job | undefined)[] = [];

  add(step: (input: Input) => Job): void {
    this.#steps.push(step);
  }

  /** For a step that is over at once. */
  addAction(action: (input: Input) => void): void {
    this.#steps.push((input) => void action(input));
  }

  *run(input: Input): Job {
    this.hasRun = true;
    for (const step of this.#steps) yield* step(input) ?? [];
  }

  *runOnce(input: Input): Job {
    if (!this.hasRun) yield* this.run(input);
  }
}

export class Lifecycle {
  /** Gives all that was stored its place again. Nothing is sent or expired yet. */
  readonly restore = new Phase<Recovered>();
  /** At the start, and after each reload. */
  readonly applySettings = new Phase();
  /** Takes up the work that a stop cut short. */
  readonly resume = new Phase<Recovered>();
  /** Starts to publish what has fallen due, such as wills. In a network this waits until other brokers' demand is known. */
  readonly publishDue = new Phase();
}
