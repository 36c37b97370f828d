import { z } from "zod";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { type Recovered, recordKey, recordType } from "../kernel/records.ts";
import type { BatchNumber } from "../kernel/unit-of-work.ts";
import type { Lane } from "./lane.ts";

const SENT_RECORD = recordType("sent", z.int().nonnegative());
const EVERYTHING = Number.MAX_SAFE_INTEGER;

/**
 * After a crash, whatever may have been sent must be flagged as redelivered. A write for each delivery would be slow,
 * so a backlog stores one mark, ahead of use, and sends no stored message beyond it. While its consumers keep up,
 * the mark is at infinity and is not written at all.
 */
export class SentMark {
  readonly #store: GroupCommit;
  readonly #backlogNumber: number;
  /** The mark as the last crash left it. */
  #floor = 0;
  #mark = 0;
  #raisedIn: BatchNumber = 0;

  constructor(store: GroupCommit, backlogNumber: number) {
    this.#store = store;
    this.#backlogNumber = backlogNumber;
  }

  restore(recovered: Recovered, lastSequence: number): void {
    this.#mark = recovered.find(SENT_RECORD, this.#backlogNumber) ?? 0;
    this.#floor = Math.min(this.#mark, lastSequence);
    this.lower();
  }

  mayHaveBeenSent(sequence: number): boolean {
    return sequence <= this.#floor;
  }

  /** Raises the mark over this sequence if need be, and returns the batch that must be durable before it is sent. */
  cover(sequence: number, lanes: readonly Lane[]): BatchNumber {
    if (sequence > this.#mark) {
      const isPaging = lanes.some((lane) => lane.paged !== undefined);
      this.#raisedIn = this.#write(isPaging ? Math.max(...lanes.map(newestInMemory)) : EVERYTHING);
    }
    return this.#raisedIn;
  }

  /** A message with this sequence went to disk, so the consumers are not keeping up. */
  stopBefore(sequence: number): void {
    if (this.#mark === EVERYTHING) this.#write(sequence - 1);
  }

  /** Nothing is in flight, and whatever came back has been flagged in the store. */
  lower(): void {
    if (this.#mark > this.#floor) this.#write(this.#floor);
  }

  clear(): void {
    this.#floor = 0;
    this.lower();
  }

  #write(mark: number): BatchNumber {
    this.#mark = mark;
    return this.#store.setRecord(recordKey(SENT_RECORD, this.#backlogNumber), mark === 0 ? undefined : String(mark));
  }
}

function newestInMemory({ window }: Lane): number {
  return window.length === 0 ? 0 : (window.at(window.length - 1)?.message.sequence ?? 0);
}
