import { availableParallelism } from "node:os";
import { RefusalError } from "@ferrymq/commands";

/** At the default cost, the last in line is still served before a client gives up on its login. */
export const MAX_WAITING_HASHES = 512;

/** Node's pool has four threads, which also sync the journal, and the event loop needs a core of its own. */
const HASHING_THREADS = availableParallelism() > 2 ? 2 : 1;

interface Job {
  run(): Promise<void>;
  refuse(error: RefusalError): void;
}

/** Runs a few hashes at a time. Addresses take turns, so that one noisy host cannot keep the others out. */
export class HashQueue {
  readonly #byAddress = new Map<string, Job[]>();
  readonly #capacity: number;
  #idleThreads: number;
  #waiting = 0;

  constructor(threads = HASHING_THREADS, capacity = MAX_WAITING_HASHES) {
    this.#idleThreads = threads;
    this.#capacity = capacity;
  }

  /** Rejects with `unavailable` if the queue is full and this address has the most in it. */
  add<Result>(address: string, work: () => Promise<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      const jobs = this.#byAddress.get(address) ?? [];
      jobs.push({ run: () => work().then(resolve, reject), refuse: reject });
      this.#byAddress.set(address, jobs);
      this.#waiting++;
      this.#runNext();
      if (this.#waiting > this.#capacity) this.#shed(address, jobs);
    });
  }

  refuseWaiting(error: RefusalError): void {
    for (const job of [...this.#byAddress.values()].flat()) job.refuse(error);
    this.#byAddress.clear();
    this.#waiting = 0;
  }

  #runNext(): void {
    const next = this.#byAddress.entries().next();
    if (this.#idleThreads === 0 || next.done) return;
    const [address, jobs] = next.value;
    const job = jobs.shift();
    this.#byAddress.delete(address);
    if (jobs.length > 0) this.#byAddress.set(address, jobs);
    this.#waiting--;
    this.#idleThreads--;
    void job?.run().then(() => {
      this.#idleThreads++;
      this.#runNext();
    });
  }

  #shed(newcomer: string, itsJobs: Job[]): void {
    let [address, longest] = [newcomer, itsJobs];
    for (const entry of this.#byAddress) {
      if (entry[1].length > longest.length) [address, longest] = entry;
    }
    longest.pop()?.refuse(new RefusalError("unavailable", "Too many logins are waiting; try again shortly"));
    if (longest.length === 0) this.#byAddress.delete(address);
    this.#waiting--;
  }
}
