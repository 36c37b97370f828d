import { setImmediate as nextTurn } from "node:timers/promises";
import type { Message } from "@ferrymq/commands";
import type { Operation, Placement } from "../contract.ts";
import { BYTES_PER_SLICE, ENTRIES_PER_SLICE, OPERATION_BYTES_PER_SLICE } from "../slicing.ts";
import { BATCH_HEADER_BYTES, type BatchStamp, writeBatchHeader } from "./batch-header.ts";
import { ByteWriter } from "./bytes.ts";
import type { StoredMessageCodec } from "./message-codec.ts";
import { checksumInSlices, FRAME_CHECKSUM_BYTES, FRAME_HEADER_BYTES, frameChecksum } from "./message-frame.ts";
import { writeAdd, writeChange } from "./operations.ts";

/** A batch up to this size is one write. A larger one leaves in pieces, so memory stays bounded. */
const PIECE_BYTES = 2 * 1024 * 1024;
/** A larger message is written from its own buffers, without a copy. */
const LARGE_MESSAGE_BYTES = 1024 * 1024;
const KEPT_BUFFER_BYTES = 2 * PIECE_BYTES;
/** With the largest segment, this keeps every offset within 32 bits. */
const MAX_BATCH_BYTES = 3 * 1024 ** 3 - 1;

/** Takes bytes for the given offset within the batch. They may be overwritten once it has resolved. */
export type BatchSink = (bytes: Buffer, offset: number, isWholeBatch: boolean) => Promise<void>;

export interface WrittenBatch {
  readonly length: number;
  /** Its encoded operations, valid until the next batch. */
  readonly stored: Buffer;
}

/** Encodes one batch at a time, into buffers that it reuses. */
export class BatchEncoder {
  readonly #codec: StoredMessageCodec;
  readonly #sink: BatchSink;
  readonly #piece = new ByteWriter();
  readonly #operations = new ByteWriter();
  #flushedBytes = 0;

  constructor(codec: StoredMessageCodec, sink: BatchSink) {
    this.#codec = codec;
    this.#sink = sink;
  }

  /** For a store that never replays: the sink gets the frames, after a blank header, and nothing if there are none. */
  async writeFramesOnly(operations: readonly Operation[]): Promise<WrittenBatch> {
    await this.#encodeRest(operations, this.#begin(operations));
    if (this.#flushedBytes + this.#piece.length > BATCH_HEADER_BYTES) await this.#flushPiece();
    return { stored: this.#operations.written, length: this.#flushedBytes };
  }

  /** An ordinary batch reaches the sink before this returns to its caller. */
  async write(operations: readonly Operation[], salt: number, stamp: BatchStamp): Promise<WrittenBatch> {
    const next = this.#begin(operations);
    if (next < operations.length) await this.#encodeRest(operations, next);
    return { stored: this.#operations.written, length: await this.#finish(salt, stamp) };
  }

  /** Returns the index of the first operation that could not be encoded at once. */
  #begin(operations: readonly Operation[]): number {
    this.#piece.reset(KEPT_BUFFER_BYTES);
    this.#operations.reset(KEPT_BUFFER_BYTES);
    this.#flushedBytes = 0;
    this.#piece.skip(BATCH_HEADER_BYTES);
    this.#piece.buffer.fill(0, 0, BATCH_HEADER_BYTES);
    return this.#encodeSome(operations, 0);
  }

  async #encodeRest(operations: readonly Operation[], first: number): Promise<void> {
    let next = first;
    while (next < operations.length) {
      const operation = operations[next];
      if (operation.kind === "add" && isLarge(operation.message)) {
        await this.#addLarge(operation.message, operation.placements);
        next++;
      } else if (this.#piece.length >= PIECE_BYTES) {
        await this.#flushPiece();
      } else {
        await nextTurn();
      }
      next = this.#encodeSome(operations, next);
    }
  }

  /** Writes what is left, and resolves to the length of the batch. */
  async #finish(salt: number, stamp: BatchStamp): Promise<number> {
    const operations = this.#operations.written;
    const messagesBytes = this.#flushedBytes + this.#piece.length - BATCH_HEADER_BYTES;
    if (this.#flushedBytes === 0 && operations.length <= PIECE_BYTES) {
      this.#piece.bytes(operations);
      writeBatchHeader(this.#piece.buffer, salt, stamp, messagesBytes, operations);
      await this.#flushPiece(true);
    } else {
      await this.#flushPiece();
      await this.#flushInSlices(operations);
      const header = Buffer.alloc(BATCH_HEADER_BYTES);
      writeBatchHeader(header, salt, stamp, messagesBytes, operations, await checksumInSlices(operations, 0));
      await this.#sink(header, 0, false);
    }
    return this.#flushedBytes;
  }

  /** Goes as far as it can without waiting, and returns the index of the first operation that is left. */
  #encodeSome(operations: readonly Operation[], first: number): number {
    const end = Math.min(operations.length, first + ENTRIES_PER_SLICE);
    const maxBytes = this.#operations.length + OPERATION_BYTES_PER_SLICE;
    for (let index = first; index < end; index++) {
      const operation = operations[index];
      if (this.#operations.length >= maxBytes) return index;
      if (operation.kind !== "add") writeChange(this.#operations, operation);
      else if (this.#piece.length >= PIECE_BYTES || isLarge(operation.message)) return index;
      else this.#add(operation.message, operation.placements);
    }
    return end;
  }

  #add(message: Message, placements: readonly Placement[]): void {
    if (placements.length === 0) return;
    const piece = this.#piece;
    const start = this.#beginFrame(message, placements);
    piece.bytes(message.head);
    piece.bytes(message.body);
    piece.buffer.writeUInt32LE(frameChecksum(piece.buffer, start, piece.length - start), start);
  }

  async #addLarge(message: Message, placements: readonly Placement[]): Promise<void> {
    if (placements.length === 0) return;
    const piece = this.#piece;
    const start = this.#beginFrame(message, placements);
    const content = [message.head, message.body];
    let checksum = frameChecksum(piece.buffer, start, piece.length - start);
    for (const bytes of content) checksum = await checksumInSlices(bytes, checksum);
    piece.buffer.writeUInt32LE(checksum, start);
    await this.#flushPiece();
    for (const bytes of content) await this.#flushInSlices(bytes);
  }

  /** Writes the operation, and the frame up to the message's head. Returns the frame's offset in the piece. */
  #beginFrame(message: Message, placements: readonly Placement[]): number {
    const piece = this.#piece;
    const start = piece.skip(FRAME_HEADER_BYTES);
    this.#codec.writeFields(piece, message);
    const frameBytes = piece.length - start + message.head.length + message.body.length;
    piece.buffer.writeUInt32LE(frameBytes, start + FRAME_CHECKSUM_BYTES);
    writeAdd(this.#operations, message, frameBytes, placements);
    return start;
  }

  #flushPiece(isWholeBatch = false): Promise<void> {
    const bytes = this.#piece.written;
    this.#piece.length = 0;
    return this.#flush(bytes, isWholeBatch);
  }

  /** The sink may copy what it is given. */
  async #flushInSlices(bytes: Buffer): Promise<void> {
    for (let start = 0; start < bytes.length; start += BYTES_PER_SLICE) {
      await this.#flush(bytes.subarray(start, start + BYTES_PER_SLICE));
    }
  }

  #flush(bytes: Buffer, isWholeBatch = false): Promise<void> {
    const offset = this.#flushedBytes;
    this.#flushedBytes += bytes.length;
    if (this.#flushedBytes > MAX_BATCH_BYTES) throw new RangeError("A batch must be smaller than 3 GiB");
    return this.#sink(bytes, offset, isWholeBatch);
  }
}

function isLarge(message: Message): boolean {
  return message.head.length + message.body.length > LARGE_MESSAGE_BYTES;
}
