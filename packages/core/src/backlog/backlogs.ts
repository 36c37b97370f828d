import type { Message } from "@ferrymq/commands";
import { assert } from "../kernel/assert.ts";
import type { Job } from "../kernel/jobs.ts";
import { Backlog, type BacklogEvents, type BacklogParts } from "./backlog.ts";
import { Counters } from "./counters.ts";
import { EventsOf } from "./events.ts";
import type { BacklogOwner } from "./owner.ts";
import { Residents } from "./residents.ts";

/** Every backlog, by number, and their totals. */
export class Backlogs {
  readonly events: BacklogEvents = new EventsOf();
  readonly totals = new Counters();
  readonly #byNumber = new Map<number, Backlog>();
  readonly #parts: BacklogParts;
  readonly #residents: Residents;
  #lastNumber = 0;

  constructor(parts: Omit<BacklogParts, "events" | "registry">) {
    this.#parts = { ...parts, events: this.events, registry: this };
    this.#residents = new Residents(parts);
  }

  /** Give a number only for one that is being restored. */
  create(owner: BacklogOwner, durable: boolean, number = this.#lastNumber + 1): Backlog {
    const backlog = new Backlog(this.#parts, owner, number, durable);
    assert(!this.#byNumber.has(number), "no two backlogs have one number");
    this.#lastNumber = Math.max(this.#lastNumber, number);
    this.#byNumber.set(number, backlog);
    return backlog;
  }

  find(number: number): Backlog | undefined {
    return this.#byNumber.get(number);
  }

  all(): Iterable<Backlog> {
    return this.#byNumber.values();
  }

  noteResident(backlog: Backlog): void {
    this.#residents.note(backlog);
  }

  remove(backlog: Backlog): void {
    this.#byNumber.delete(backlog.number);
    this.#residents.forget(backlog);
  }

  /** For a message that was accepted, and then had nowhere to go. */
  countUndeliverable(message: Message): void {
    this.totals.countTurnedAway("undeliverable");
    this.events.dropped.emit(message, "undeliverable", undefined);
  }

  *findLargestHolder(): Job<Backlog | undefined> {
    let largest: Backlog | undefined;
    for (const backlog of this.all()) {
      if (backlog.storedBytes > (largest?.storedBytes ?? 0)) largest = backlog;
      yield;
    }
    return largest;
  }

  /** After a reload. */
  *applyPolicies(): Job {
    for (const { dispatcher, owner } of this.all()) {
      dispatcher.ring.reset(owner.policy);
      dispatcher.reconsider();
      yield;
    }
  }

  /** Counts everything again. It is too slow for use outside simulations. Returns how many entries are in memory. */
  checkInvariants(): number {
    let [waiting, inWindows] = [0, 0];
    for (const { counters, dispatcher, lanes, windowBytes } of this.all()) {
      const entries = lanes.flatMap(({ window }) => window.toArray());
      const onDisk = lanes.reduce((count, { paged }) => count + (paged?.count ?? 0), 0);
      const inLine = dispatcher.ring.members.filter(({ isInLine }) => isInLine);
      assert(counters.addsUp, "a backlog's counters add up");
      assert(counters.waiting === entries.length + onDisk, "what waits is in a window or on disk");
      assert(windowBytes === entries.reduce((bytes, { message }) => bytes + message.size, 0), "windows are counted");
      assert(!entries.some(({ status }) => status !== "waiting"), "an entry in a window is waiting");
      assert(dispatcher.inLineCount === inLine.length, "attachments that wait in line are counted");
      waiting += counters.waiting;
      inWindows += entries.length;
    }
    assert(this.totals.addsUp && this.totals.waiting === waiting, "the totals add up");
    return inWindows + this.totals.inFlight;
  }
}
