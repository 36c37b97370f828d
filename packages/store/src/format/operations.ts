import { setImmediate as nextTurn } from "node:timers/promises";
import type { Message } from "@ferrymq/commands";
import type { Catalog } from "../catalog/catalog.ts";
import type { MessageTable, Slot } from "../catalog/message-table.ts";
import { SlotLabels } from "../catalog/slot-labels.ts";
import type { BacklogId, EntryState, Operation, Placement } from "../contract.ts";
import { ENTRIES_PER_SLICE, OPERATION_BYTES_PER_SLICE, RECORD_COST } from "../slicing.ts";
import { ByteReader, type ByteWriter } from "./bytes.ts";

/** These numbers are stored. `restore` appears only in checkpoints. */
const Code = { add: 1, remove: 2, update: 3, drop: 4, setRecord: 5, deleteRecord: 6, restore: 7 } as const;

/** Entries of dropped backlogs that a commit releases itself. That is cheap, and makes `usedBytes` fall with it. */
const RELEASED_AT_ONCE = 8 * ENTRIES_PER_SLICE;

/** The message itself is the batch's next frame. */
export function writeAdd(
  writer: ByteWriter,
  message: Message,
  frameBytes: number,
  placements: readonly Placement[],
): void {
  writer.byte(Code.add);
  writer.varint(message.sequence);
  writer.varint(frameBytes);
  writer.varint(message.head.length + message.body.length);
  writer.varint(placements.length);
  for (const placement of placements) {
    writer.varint(placement.backlog);
    writer.byte(placement.state);
  }
}

export function writeChange(writer: ByteWriter, operation: Exclude<Operation, { kind: "add" }>): void {
  switch (operation.kind) {
    case "remove":
      writer.byte(Code.remove);
      writer.varint(operation.backlog);
      writer.varint(operation.sequence);
      break;
    case "update":
      writer.byte(Code.update);
      writer.varint(operation.backlog);
      writer.varint(operation.sequence);
      writer.byte(operation.state);
      break;
    case "drop":
      writer.byte(Code.drop);
      writer.varint(operation.backlog);
      break;
    case "record":
      writer.byte(operation.value === undefined ? Code.deleteRecord : Code.setRecord);
      writer.text(operation.key);
      if (operation.value !== undefined) writer.text(operation.value);
      break;
  }
}

export function writeRestore(
  writer: ByteWriter,
  backlog: BacklogId,
  state: EntryState,
  messages: MessageTable,
  slot: Slot,
): void {
  writer.byte(Code.restore);
  writer.varint(backlog);
  writer.byte(state);
  writer.varint(messages.isShared(slot) ? slot + 1 : 0);
  writer.varint(messages.sequence(slot));
  writer.varint(messages.segment(slot));
  writer.varint(messages.offset(slot));
  writer.varint(messages.frameBytes(slot));
  writer.varint(messages.contentBytes(slot));
}

/** Changes a catalog by stored operations. A commit and a recovery take this same path, so they cannot disagree. */
export class OperationApplier {
  readonly #catalog: Catalog;
  readonly #sharedSlots = new SlotLabels();
  #segment = 0;
  #frameOffset = 0;
  /** The message whose placements are being read, which may take several slices. */
  #addedSlot: Slot = 0;
  #placementsLeft = 0;
  /** It carries over from batch to batch, so that a run of small batches yields too. */
  #changesLeftInSlice = ENTRIES_PER_SLICE;
  #releasing: Promise<void> | undefined;

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  /** The batch's first frame lies at `framesOffset` in `segment`. Resolves to the number of entries changed. */
  async apply(operations: Buffer, segment: number, framesOffset: number): Promise<number> {
    this.#segment = segment;
    this.#frameOffset = framesOffset;
    const reader = new ByteReader(operations);
    let changes = this.#applySlice(reader);
    while (reader.remaining > 0) {
      await nextTurn();
      this.#changesLeftInSlice = ENTRIES_PER_SLICE;
      changes += this.#applySlice(reader);
    }
    if (this.#catalog.releaseDropped(RELEASED_AT_ONCE)) this.#releasing ??= this.#releaseDropped();
    return changes;
  }

  /** Waits for the entries of long dropped backlogs, which are released in the background to keep commits short. */
  async released(): Promise<void> {
    await this.#releasing;
  }

  async #releaseDropped(): Promise<void> {
    do await nextTurn();
    while (this.#catalog.releaseDropped(ENTRIES_PER_SLICE));
    this.#releasing = undefined;
  }

  #applySlice(reader: ByteReader): number {
    const remainingAtEnd = Math.max(0, reader.remaining - OPERATION_BYTES_PER_SLICE);
    let changes = 0;
    while (reader.remaining > remainingAtEnd && changes < this.#changesLeftInSlice) {
      changes += this.#placementsLeft > 0 ? this.#place(reader) : this.#applyOne(reader);
    }
    this.#changesLeftInSlice -= changes;
    return changes;
  }

  #applyOne(reader: ByteReader): number {
    const catalog = this.#catalog;
    const code = reader.byte();
    switch (code) {
      case Code.add:
        this.#add(reader);
        return 0;
      case Code.remove:
        catalog.remove(reader.varint(), reader.varint());
        return 1;
      case Code.update:
        catalog.update(reader.varint(), reader.varint(), reader.byte());
        return 1;
      case Code.drop:
        catalog.drop(reader.varint());
        return 1;
      case Code.setRecord:
        catalog.setRecord(reader.text(), reader.text());
        return RECORD_COST;
      case Code.deleteRecord:
        catalog.setRecord(reader.text(), undefined);
        return RECORD_COST;
      case Code.restore:
        this.#restore(reader);
        return 1;
      default:
        throw new RangeError(`Unknown stored operation ${code}`);
    }
  }

  #add(reader: ByteReader): void {
    const sequence = reader.varint();
    const frameBytes = reader.varint();
    const contentBytes = reader.varint();
    this.#addedSlot = this.#catalog.messages.add(sequence, this.#segment, this.#frameOffset, frameBytes, contentBytes);
    this.#frameOffset += frameBytes;
    this.#placementsLeft = reader.varint();
  }

  #place(reader: ByteReader): number {
    this.#catalog.place(reader.varint(), this.#addedSlot, reader.byte());
    this.#placementsLeft--;
    return 1;
  }

  #restore(reader: ByteReader): void {
    const backlog = reader.varint();
    const state = reader.byte();
    const label = reader.varint();
    const sequence = reader.varint();
    const segment = reader.varint();
    const offset = reader.varint();
    const frameBytes = reader.varint();
    const contentBytes = reader.varint();
    let slot = label === 0 ? undefined : this.#sharedSlots.get(label);
    if (slot === undefined) {
      slot = this.#catalog.messages.add(sequence, segment, offset, frameBytes, contentBytes);
      if (label !== 0) this.#sharedSlots.set(label, slot);
    }
    this.#catalog.place(backlog, slot, state);
  }
}
