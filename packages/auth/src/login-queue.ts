import { RefusalError } from "@ferrymq/commands";

export const TOO_MANY_LOGINS = "Too many logins are waiting; try again shortly";

interface Job {
  run(): Promise<void>;
  refuse(error: RefusalError): void;
}

/** Runs a few costly checks at a time. Addresses take turns, so that one noisy host cannot keep the others out. */
export class LoginQueue {
  readonly #byAddress = new Map<string, Job[]>();
  readonly #capacity: number;
  #idleSlots: number;
  #waiting = 0;

  constructor(concurrency: number, capacity: number) {
    this.#idleSlots = concurrency;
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
    if (this.#idleSlots === 0) return;
    const next = this.#byAddress.entries().next();
    if (next.done) return;
    const [address, jobs] = next.value;
    const job = jobs.shift();
    this.#byAddress.delete(address);
    if (jobs.length > 0) this.#byAddress.set(address, jobs);
    this.#waiting--;
    this.#idleSlots--;
    void job?.run().then(() => {
      this.#idleSlots++;
      this.#runNext();
    });
  }

  #shed(newcomer: string, itsJobs: Job[]): void {
    let [address, longest] = [newcomer, itsJobs];
    const someoneHasSeveral = this.#waiting > this.#byAddress.size;
    for (const entry of someoneHasSeveral ? this.#byAddress : []) {
      if (entry[1].length > longest.length) [address, longest] = entry;
    }
    longest.pop()?.refuse(new RefusalError("unavailable", TOO_MANY_LOGINS));
    if (longest.length === 0) this.#byAddress.delete(address);
    this.#waiting--;
  }
}
