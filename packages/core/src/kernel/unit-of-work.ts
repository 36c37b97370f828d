import type { Message } from "@ferrymq/commands";
import { assert } from "./assert.ts";

/** The store's batches are numbered from 1, so 0 is always durable. */
export type BatchNumber = number;

/** Something that no client may see until a batch is durable. */
export interface Held {
  readyAt: BatchNumber;
}

/**
 * All that one command, or one task, does. If it stores anything, nothing that it has put in a backlog is delivered,
 * and it is not confirmed, until the store has that, in whatever order the writes and the deliveries came.
 */
export class UnitOfWork {
  /** What this unit's deliveries and its confirmation wait for. */
  batch: BatchNumber = 0;
  /** A message that stands alone and cannot be stored is being published, so it may be delivered on the spot. */
  isTransient = false;
  /** A message is being published to so many backlogs that their deliveries are spread over several slices. */
  isBulk = false;
  /** A failure from now on would leave half of a change behind. */
  hasChangedState = false;
  #hasWritten = false;
  /** What was held before the first write, and so does not know its batch yet. The array is reused. */
  readonly #early: (Held | undefined)[] = [];
  #earlyCount = 0;

  /** Declares that nothing else stands or falls with the message that is published next. */
  expectOnly(message: Message): void {
    this.isTransient = this.batch === 0 && !message.persistent && !message.retain;
  }

  hold(held: Held): void {
    this.hasChangedState = true;
    if (this.isTransient) return;
    if (held.readyAt < this.batch) held.readyAt = this.batch;
    if (!this.#hasWritten) this.#early[this.#earlyCount++] = held;
  }

  /** The unit shows, or vouches for, something that was written in that batch. */
  dependOn(batch: BatchNumber): void {
    if (batch > this.batch) this.batch = batch;
  }

  /** For work that may no longer be refused. Whatever it throws, even a refusal, is a failure half way. */
  irrevocably(work: () => void): void {
    this.hasChangedState = true;
    try {
      work();
    } catch (cause) {
      throw new Error(`A change failed half way: ${(cause as Error).message}`, { cause });
    }
  }

  noteWrite(batch: BatchNumber): void {
    this.batch = batch;
    this.#hasWritten = true;
    this.hasChangedState = true;
  }

  noteMessageStored(): void {
    assert(!this.isTransient, "a message that may have been delivered on the spot is not stored");
  }

  /** The next unit starts at once. */
  end(): void {
    while (this.#earlyCount > 0) {
      const held = this.#early[--this.#earlyCount] as Held;
      if (held.readyAt < this.batch) held.readyAt = this.batch;
      this.#early[this.#earlyCount] = undefined;
    }
    this.batch = 0;
    this.isTransient = false;
    this.isBulk = false;
    this.hasChangedState = false;
    this.#hasWritten = false;
  }
}
