import type { Clock } from "@ferrymq/commands";
import { FencedError } from "@ferrymq/store";
import { Condition } from "../condition.ts";
import type { Description } from "../link/messages.ts";
import type { InStepSet } from "../replication/master.ts";
import { type Coordinator, type Group, ignoreNoAnswer, type Leader } from "./coordinator.ts";

const RETRY_MS = 100;
const RENEWALS_PER_LEASE = 4;

export interface EtcdInStepSetOptions {
  readonly coordinator: Coordinator;
  readonly group: Group;
  readonly leader: Leader;
  readonly lease: string;
  readonly leaseMs: number;
  readonly minCopies: number | undefined;
  readonly clock: Clock;
}

/**
 * Keeps a master's lease alive and its in-step set recorded. Safety does not rest on the lease, which only tells the
 * slaves when to act: a successor is a member, and a member that takes over has stopped answering this master. So a
 * master that cannot reach etcd serves on, for as long as it loses no slave.
 */
export class EtcdInStepSet implements InStepSet {
  readonly maxSlaves = 8;
  /** Resolves if another broker has taken the next epoch. */
  readonly deposed: Promise<FencedError | undefined>;
  readonly #options: EtcdInStepSetOptions;
  readonly #changes: Condition;
  readonly #members: Set<string>;
  #mostInStep: number;
  #lease: string;
  #hasLease = true;
  /** Counts the changes of the set, and those that are known to be recorded. */
  #wanted = 0;
  #recorded = 0;
  #isOver = false;

  constructor(options: EtcdInStepSetOptions) {
    this.#options = options;
    this.#changes = new Condition(options.clock);
    this.#members = new Set(options.group.inStep);
    this.#mostInStep = options.group.mostInStep ?? 1;
    this.#lease = options.lease;
    this.deposed = this.#keep();
  }

  /** A group of two must be able to serve on one broker. A larger one can afford to wait for a second. */
  get minCopies(): number {
    return this.#options.minCopies ?? (this.#mostInStep >= 3 ? 2 : 1);
  }

  add(slave: Description): Promise<void> {
    this.#members.add(slave.id);
    this.#mostInStep = Math.max(this.#mostInStep, this.#members.size);
    return this.#record();
  }

  remove(slave: Description): Promise<void> {
    this.#members.delete(slave.id);
    return this.#record(this.#options.leaseMs);
  }

  async resign(): Promise<void> {
    this.#isOver = true;
    this.#changes.notify();
    await this.deposed;
    await this.#options.coordinator.revokeLease(this.#lease).catch(ignoreNoAnswer);
  }

  async #record(timeoutMs?: number): Promise<void> {
    const change = ++this.#wanted;
    this.#changes.notify();
    await this.#changes.until(() => this.#recorded >= change || this.#isOver, timeoutMs);
    if (this.#recorded < change) throw new FencedError("A slave is lost, and etcd has not recorded that it is behind");
  }

  async #keep(): Promise<FencedError | undefined> {
    const { coordinator, leaseMs } = this.#options;
    const isWriteDue = (): boolean => this.#recorded < this.#wanted || !this.#hasLease;
    while (!this.#isOver) {
      const isAlive = await coordinator.renewLease(this.#lease).catch(ignoreNoAnswer);
      if (isAlive === false) this.#hasLease = false;
      const outcome = isWriteDue() ? await this.#write().catch(ignoreNoAnswer) : "done";
      if (outcome === "deposed") return new FencedError("Another broker has taken the next epoch in etcd");
      if (outcome === "done" && isAlive !== undefined) {
        await this.#changes.until(() => this.#isOver || isWriteDue(), leaseMs / RENEWALS_PER_LEASE);
      } else {
        await this.#changes.until(() => this.#isOver, RETRY_MS);
      }
    }
    return undefined;
  }

  /** Each write is conditional on the one before, so that one which was given up for lost cannot land later. */
  async #write(): Promise<"done" | "deposed" | undefined> {
    const { coordinator, group, leader, leaseMs } = this.#options;
    const { group: found, revision } = await coordinator.read();
    if (found?.epoch !== group.epoch || !found.inStep.includes(leader.id)) return "deposed";
    if (!this.#hasLease) this.#lease = await coordinator.grantLease(leaseMs);
    const change = this.#wanted;
    const changed = { ...group, inStep: [...this.#members], mostInStep: this.#mostInStep };
    if (!(await coordinator.write(revision, changed, leader, this.#lease))) return undefined;
    this.#hasLease = true;
    this.#recorded = change;
    this.#changes.notify();
    return "done";
  }
}
