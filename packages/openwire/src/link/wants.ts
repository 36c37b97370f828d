import type { Destination, Want } from "@ferrymq/commands";
import type { Lists } from "./lists.ts";

export type OnWanted = (want: Want, isWanted: boolean) => void;

export function keyOf({ destination, selector, convertStrings, durable }: Want): string {
  return JSON.stringify([destination.key, selector, convertStrings, durable || undefined]);
}

/** Counts equal wants, and reports the first and the last of each. */
export class Tally {
  readonly #counts = new Map<string, { readonly want: Want; count: number }>();
  readonly #report: OnWanted;

  constructor(report: OnWanted) {
    this.#report = report;
  }

  has(want: Want): boolean {
    return this.#counts.has(keyOf(want));
  }

  all(): Want[] {
    return [...this.#counts.values()].map(({ want }) => want);
  }

  count(want: Want, change: 1 | -1): void {
    const key = keyOf(want);
    const counted = this.#counts.get(key) ?? { want, count: 0 };
    counted.count += change;
    if (counted.count > 0) this.#counts.set(key, counted);
    else this.#counts.delete(key);
    if (counted.count === (change === 1 ? 1 : 0)) this.#report(counted.want, change === 1);
  }
}

/** What the clients on one side want, cut down to what the link carries. */
export class Wants {
  readonly carried: Tally;
  readonly #lists: Lists;
  readonly #knowsQueues: boolean;
  /** A wildcard consumer takes whatever it matches, so one that matches an excluded queue is served queue by queue. */
  readonly #wildcards = new Tally((want, isWanted) => {
    for (const queue of this.#queues.values()) this.#countFor(queue, want, isWanted);
  });
  readonly #queues = new Map<string, Destination>();

  /** `knowsQueues` says that `onQueue` will be told of the queues of the side that is to be consumed from. */
  constructor(lists: Lists, knowsQueues: boolean, report: OnWanted) {
    this.carried = new Tally(report);
    this.#lists = lists;
    this.#knowsQueues = knowsQueues;
  }

  count(want: Want, change: 1 | -1): void {
    for (const destination of this.#lists.partsOf(want.destination)) {
      const isPartial = destination.isQueue && this.#knowsQueues && this.#lists.excludesPartOf(destination);
      (isPartial ? this.#wildcards : this.carried).count({ ...want, destination }, change);
    }
  }

  onQueue(queue: Destination, exists: boolean): void {
    const isKept = this.#lists.excludesQueues && !queue.isPattern && this.#lists.carries(queue);
    if (!isKept || this.#queues.has(queue.key) === exists) return;
    if (exists) this.#queues.set(queue.key, queue);
    else this.#queues.delete(queue.key);
    for (const want of this.#wildcards.all()) this.#countFor(queue, want, exists);
  }

  #countFor(queue: Destination, want: Want, isWanted: boolean): void {
    if (want.destination.covers(queue)) this.carried.count({ ...want, destination: queue }, isWanted ? 1 : -1);
  }
}
