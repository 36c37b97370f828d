import type { Message } from "@ferrymq/commands";
import type { BatchWriter } from "./batch-writer.ts";
import { type Recovered, recordKey } from "./layout.ts";

/** Sequences are reserved on disk far ahead of use, so that even those of unstored messages never repeat after a crash. */
const RESERVED_SEQUENCES = 100_000_000;

/** Numbers messages, backlogs and connections. */
export class Sequencer {
  readonly storeId: string;
  /** The newest sequence handed out. */
  last: number;
  readonly #writer: BatchWriter;
  readonly #run: number;
  #reserveAgainAt = 0;
  #lastBacklog = 0;
  #lastConnection = 0;

  constructor(storeId: string, writer: BatchWriter, recovered: Recovered) {
    const records = recovered.records("broker");
    this.storeId = storeId;
    this.#writer = writer;
    this.last = Number(records.get("sequence") ?? 0);
    this.#run = Number(records.get("run") ?? 0) + 1;
    for (const kind of ["queue", "subscription", "outbox"] as const) {
      for (const number of recovered.records(kind).keys()) {
        this.#lastBacklog = Math.max(this.#lastBacklog, Number(number));
      }
    }
    writer.setRecord(recordKey("broker", "run"), String(this.#run));
    this.#reserve();
  }

  /** Hands out a run of sequences, and returns the first. */
  take(count: number): number {
    this.last += count;
    if (this.last >= this.#reserveAgainAt) this.#reserve();
    return this.last - count + 1;
  }

  /** Gives the message the next place in the order. The first time, that also gives it its id. */
  stamp(message: Message): Message {
    message.sequence = this.take(1);
    if (message.originSequence === 0) {
      message.origin = this.storeId;
      message.originSequence = message.sequence;
    }
    return message;
  }

  nextBacklogNumber(): number {
    return ++this.#lastBacklog;
  }

  nextConnectionId(): string {
    return `ID:${this.storeId}-${this.#run}:${++this.#lastConnection}`;
  }

  /** At a clean stop, gives back what was reserved and not used. */
  close(): void {
    this.#writer.setRecord(recordKey("broker", "sequence"), () => String(this.last));
  }

  #reserve(): void {
    this.#reserveAgainAt = this.last + RESERVED_SEQUENCES / 2;
    this.#writer.setRecord(recordKey("broker", "sequence"), String(this.last + RESERVED_SEQUENCES));
  }
}
