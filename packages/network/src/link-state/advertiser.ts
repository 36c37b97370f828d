import { type Federation, Fifo } from "@ferrymq/commands";
import { type Job, JobQueue, type Scheduler } from "../jobs.ts";
import { type BrokerEntry, type Entry, REVISION } from "../wire/entries.ts";
import { addTo, emptyUpdate } from "./advertisement.ts";
import { toOwnTableEntry } from "./entry.ts";
import type { LinkStateTable } from "./table.ts";
import type { TableWriter } from "./table-writer.ts";

/**
 * Keeps this broker's own advertisement up to date. An update holds all that had changed at one moment, however long
 * that takes to gather, so no peer sees a subscription withdrawn only because it has not been counted yet.
 */
export class Advertiser {
  self: BrokerEntry;
  readonly #federation: Federation;
  readonly #table: LinkStateTable;
  readonly #writer: TableWriter;
  readonly #scheduler: Scheduler;
  readonly #jobs: JobQueue;
  /** The network's own entries, as JSON, each in a slot that the next replaces. The core's demand is counted beside them. */
  readonly #slots = new Map<string, string>();
  /** Each action with the number of the update that it waits for. */
  readonly #waiting = new Fifo<{ readonly update: number; readonly action: () => void }>();
  #changes = new Map<string, number>();
  #versionToBeat = 0;
  #gatheredCount = 0;
  #publishedCount = 0;
  #state: "unstarted" | "current" | "changed" | "gathering" = "unstarted";

  constructor(
    federation: Federation,
    table: LinkStateTable,
    writer: TableWriter,
    scheduler: Scheduler,
    isEphemeral: boolean,
  ) {
    this.#federation = federation;
    this.#table = table;
    this.#writer = writer;
    this.#scheduler = scheduler;
    this.#jobs = new JobQueue(scheduler);
    this.self = { kind: "broker", name: federation.brokerName, url: undefined, isEphemeral, revision: REVISION };
    this.set("broker", this.self);
  }

  start(): void {
    this.#state = "changed";
    this.publish();
  }

  describeSelf(changes: Pick<BrokerEntry, "url" | "flush">): void {
    this.self = { ...this.self, ...changes };
    this.set("broker", this.self);
  }

  set(slot: string, entry: Entry | undefined): void {
    const [before, after] = [this.#slots.get(slot), entry && JSON.stringify(entry)];
    if (before === after) return;
    if (before !== undefined) this.#count(before, -1);
    if (after !== undefined) this.#count(after, 1);
    if (after === undefined) this.#slots.delete(slot);
    else this.#slots.set(slot, after);
    this.publishSoon();
  }

  /** Others have this version of the advertisement. It is higher than ours if the store is from a backup. */
  outbid(version: number): void {
    if (version <= this.#table.advertisementOf(this.#table.ownId).version) return;
    this.#versionToBeat = Math.max(version, this.#versionToBeat);
    this.publishSoon();
  }

  publishSoon(): void {
    if (this.#state !== "current") return;
    this.#state = "changed";
    this.#scheduler.later(() => this.publish());
  }

  publish(): void {
    if (this.#state !== "changed") return;
    this.#state = "gathering";
    this.#jobs.add(this.#publish());
  }

  /** Runs the action once all that has changed so far is in the table and on its way to the peers. Order is kept. */
  afterPublished(action: () => void): void {
    this.#waiting.push({ update: this.#gatheredCount + (this.#state === "current" ? 0 : 1), action });
    this.publish();
    this.#runWaiting();
  }

  *#publish(): Job {
    const changes = yield* this.#gather();
    const { brokerId, entries, version } = this.#table.advertisementOf(this.#table.ownId);
    if (changes.size > 0 || this.#versionToBeat >= version) {
      const to = Math.max(this.#federation.nextSequence(), version + 1, this.#versionToBeat + 1);
      const update = emptyUpdate(brokerId, version, to);
      for (const [json, change] of changes) {
        const entry = entries.get(json) ?? toOwnTableEntry(brokerId, json);
        addTo(update, entry, entry.count + change);
        yield entry.value.kind === "topic" ? 0.2 : 1;
      }
      changes.clear();
      yield (resume) => this.#writer.apply([update], resume);
    }
    this.#publishedCount++;
    this.#runWaiting();
  }

  *#gather(): Job<Map<string, number>> {
    for (;;) {
      const { changes, isComplete } = this.#federation.takeDemandChanges();
      for (const [json, change] of changes) this.#count(json, change);
      if (isComplete) break;
      yield changes.size + 1;
    }
    const gathered = this.#changes;
    this.#changes = new Map();
    this.#gatheredCount++;
    this.#state = "current";
    return gathered;
  }

  #runWaiting(): void {
    while ((this.#waiting.at(0)?.update ?? Infinity) <= this.#publishedCount) this.#waiting.shift()?.action();
  }

  #count(json: string, change: number): void {
    const sum = (this.#changes.get(json) ?? 0) + change;
    if (sum === 0) this.#changes.delete(json);
    else this.#changes.set(json, sum);
  }
}
