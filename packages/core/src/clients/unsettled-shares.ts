import type { Receiver } from "../backlog/receiver.ts";
import { forEach, type Jobs } from "../kernel/jobs.ts";
import type { MemoryBudget } from "../kernel/memory-budget.ts";

/** A consumer's share is never more than this. Few clients that acknowledge in batches need more to make one. */
const MAX_SHARE_BYTES = 4 * 1024 * 1024;

/** When memory is tight, each consumer may hold only its share of the headroom unsettled, and always one message. */
export class UnsettledShares {
  /** How many consumers hold anything. */
  holderCount = 0;
  readonly #memory: MemoryBudget;
  #heldBack = new Set<Receiver>();

  constructor(memory: MemoryBudget, jobs: Jobs) {
    this.#memory = memory;
    memory.eased.listen(() => {
      const heldBack = this.#heldBack;
      this.#heldBack = new Set();
      jobs.soon({ run: () => jobs.start(forEach(heldBack, (consumer) => consumer.wake())) });
    });
  }

  /** Whether a consumer that holds this much may take more. If not, it is woken when it may. */
  admits(consumer: Receiver, unsettledBytes: number): boolean {
    if (unsettledBytes === 0 || !this.#memory.isTight) return true;
    const shareBytes = Math.min(this.#memory.headroomBytes / 2 / this.holderCount, MAX_SHARE_BYTES);
    if (unsettledBytes < shareBytes && !this.#memory.isCritical) return true;
    if (this.#heldBack.size === 0) this.#memory.awaitEasing();
    this.#heldBack.add(consumer);
    return false;
  }

  isHeldBack(consumer: Receiver): boolean {
    return this.#heldBack.has(consumer);
  }

  forget(consumer: Receiver): void {
    this.#heldBack.delete(consumer);
  }
}
