import type { Message } from "@ferrymq/commands";
import { z } from "zod";
import type { GroupCommit } from "./group-commit.ts";
import { type Recovered, recordKey, recordType } from "./records.ts";

/** The broker's own counters, by name. */
export const COUNTER_RECORD = recordType("broker", z.int().nonnegative());

/** Sequences are reserved on disk far ahead of use, so that even those of unstored messages never repeat after a crash. */
const RESERVED_SEQUENCES = 100_000_000;

/** Numbers messages and connections. */
export class Sequencer {
  readonly storeId: string;
  /** The newest sequence handed out. */
  last = 0;
  readonly #store: GroupCommit;
  #run = 0;
  #reserveAgainAt = 0;
  #lastConnection = 0;

  constructor(storeId: string, store: GroupCommit) {
    this.storeId = storeId;
    this.#store = store;
  }

  restore(recovered: Recovered): void {
    this.last = recovered.find(COUNTER_RECORD, "sequence") ?? 0;
    this.#run = (recovered.find(COUNTER_RECORD, "run") ?? 0) + 1;
    this.#store.setRecord(recordKey(COUNTER_RECORD, "run"), String(this.#run));
    this.#reserve();
  }

  next(): number {
    if (++this.last >= this.#reserveAgainAt) this.#reserve();
    return this.last;
  }

  /** Gives the message the next place in the order. The first time, that also gives it its id. */
  stamp(message: Message): Message {
    message.sequence = this.next();
    if (message.originSequence === 0) {
      message.origin = this.storeId;
      message.originSequence = message.sequence;
    }
    return message;
  }

  nextConnectionId(): string {
    return `ID:${this.storeId}-${this.#run}:${++this.#lastConnection}`;
  }

  /** At a clean stop, gives back what was reserved and not used. */
  close(): void {
    this.#store.setRecord(recordKey(COUNTER_RECORD, "sequence"), () => String(this.last));
  }

  #reserve(): void {
    this.#reserveAgainAt = this.last + RESERVED_SEQUENCES / 2;
    this.#store.setRecord(recordKey(COUNTER_RECORD, "sequence"), String(this.last + RESERVED_SEQUENCES));
  }
}
