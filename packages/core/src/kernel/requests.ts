import { RefusalError } from "@ferrymq/commands";
import type { GroupCommit } from "./group-commit.ts";
import type { Job, Jobs } from "./jobs.ts";
import type { Turns } from "./turns.ts";

/** The way in for callers that want a promise, such as the management API. A refusal rejects; any other error halts. */
export class Requests {
  readonly #turns: Turns;
  readonly #jobs: Jobs;
  readonly #store: GroupCommit;

  constructor(turns: Turns, jobs: Jobs, store: GroupCommit) {
    this.#jobs = jobs;
    this.#turns = turns;
    this.#store = store;
  }

  run<Result>(work: (resolve: (result: Result) => void) => void): Promise<Result> {
    if (this.#turns.isStopped) return Promise.reject(new RefusalError("unavailable", "The broker is stopping"));
    return new Promise((resolve, reject) => {
      this.#turns.run(() => {
        try {
          work(resolve);
        } catch (error) {
          reject(error);
          if (!(error instanceof RefusalError)) throw error;
        }
      });
    });
  }

  /** Resolves once what the work has changed is durable. */
  change(work: () => void): Promise<void> {
    return this.run((resolve) => {
      work();
      this.#store.afterWrites(resolve);
    });
  }

  /** `begin` may refuse, but the job that it returns may not. */
  runJob<Result>(begin: () => Job<Result>): Promise<Result> {
    return this.run((resolve) => this.#jobs.start(begin(), resolve));
  }

  changeInJob<Result>(begin: () => Job<Result>): Promise<Result> {
    return this.run((resolve) => this.#jobs.start(begin(), (result) => this.#store.afterWrites(() => resolve(result))));
  }
}

export function found<Thing>(thing: Thing | undefined, name: string): Thing {
  if (thing === undefined) throw new RefusalError("not-found", `${name} does not exist`);
  return thing;
}
