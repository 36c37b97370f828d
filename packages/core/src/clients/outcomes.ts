import {
  type Confirmed,
  type Event,
  Fifo,
  NO_REF,
  type Ref,
  type Refusal,
  type Refused,
  type Result,
} from "@ferrymq/commands";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Task } from "../kernel/turns.ts";
import type { BatchNumber } from "../kernel/unit-of-work.ts";

/** The place of a command's outcome in the order. */
export interface Slot {
  isDecided: boolean;
  event: Confirmed | Refused | undefined;
  batch: BatchNumber;
}

/** Releases a connection's outcomes in order, each once all that the connection wrote before it is durable. */
export class Outcomes implements Task {
  /** A command that is decided late keeps its place, and later outcomes wait for it. */
  isOrdered = false;
  readonly #connection: { emit(event: Event): void };
  readonly #store: GroupCommit;
  readonly #slots = new Fifo<Slot>();
  #lastBatch: BatchNumber = 0;
  #awaitedBatch: BatchNumber = 0;

  constructor(connection: { emit(event: Event): void }, store: GroupCommit) {
    this.#connection = connection;
    this.#store = store;
  }

  /** Later outcomes wait for this batch. */
  waitFor(batch: BatchNumber): void {
    if (batch > this.#lastBatch) this.#lastBatch = batch;
  }

  /** For a command that cannot be decided yet. */
  reserve(): Slot | undefined {
    return this.isOrdered ? this.#addUndecided() : undefined;
  }

  /** For a command whose work goes on in a job. No later outcome is released until the returned function is called. */
  holdBack(): () => void {
    const slot = this.#addUndecided();
    return () => {
      this.waitFor(this.#store.lastWritten);
      this.#decide(undefined, slot);
    };
  }

  #addUndecided(): Slot {
    const slot: Slot = { isDecided: false, event: undefined, batch: 0 };
    this.#slots.push(slot);
    return slot;
  }

  confirm(ref: Ref, result: Result | undefined, slot: Slot | undefined): void {
    if (ref !== NO_REF) this.#decide({ kind: "confirmed", ref, result }, slot);
    else if (slot !== undefined) this.#decide(undefined, slot);
  }

  refuse(ref: Ref, { reason, message, loginSource }: Refusal, slot: Slot | undefined): void {
    const refusal = loginSource === undefined ? { reason, message } : { reason, message, loginSource };
    this.#decide({ kind: "refused", ref, refusal }, slot);
  }

  run(): void {
    const store = this.#store;
    for (let slot = this.#slots.at(0); slot?.isDecided; slot = this.#slots.at(0)) {
      if (slot.batch > store.durable) {
        if (this.#awaitedBatch !== slot.batch) store.whenDurable(slot.batch, this);
        this.#awaitedBatch = slot.batch;
        return;
      }
      this.#slots.shift();
      if (slot.event !== undefined) this.#connection.emit(slot.event);
    }
  }

  #decide(event: Confirmed | Refused | undefined, slot: Slot | undefined): void {
    if (slot === undefined) {
      this.#slots.push({ isDecided: true, event, batch: this.#lastBatch });
      // The first in line waits for a batch, and this runs again when that is durable.
      if (this.#awaitedBatch > this.#store.durable) return;
    } else {
      slot.isDecided = true;
      slot.event = event;
      slot.batch = this.#lastBatch;
    }
    this.run();
  }
}
