import { crc32 } from "node:zlib";
import type { DiskFile } from "../disk/disk.ts";
import {
  BATCH_HEADER_BYTES,
  BATCH_MAGIC,
  type BatchHeader,
  batchLength,
  readBatchHeader,
} from "../format/batch-header.ts";
import { FRAME_HEADER_BYTES, frameLengthAt, isFrameIntact } from "../format/message-frame.ts";
import { correctFlippedBit, correctHeader } from "./bit-correction.ts";

const WINDOW_BYTES = 2 * 1024 * 1024;

export interface Batch {
  readonly header: BatchHeader;
  readonly operations: Buffer;
}

export interface Flaw {
  readonly offset: number;
  readonly length: number;
  readonly problem: string;
}

/** With both, the operations are sound and only a message is damaged. */
export type Scanned = { readonly batch: Batch; readonly flaw?: Flaw } | { readonly batch?: Batch; readonly flaw: Flaw };

/** Reads and checks the batches of one file, through a window. A length is used only once its checksum has passed. */
export class BatchScanner {
  readonly #file: DiskFile;
  readonly #salt: number;
  readonly #end: number;
  #window: Buffer = Buffer.alloc(0);
  #windowOffset = 0;

  /** Whatever lies past `end` is ignored. */
  constructor(file: DiskFile, salt: number, end: number) {
    this.#file = file;
    this.#salt = salt;
    this.#end = end;
  }

  async batchAt(offset: number): Promise<Scanned> {
    const header = readBatchHeader(await this.#read(offset, BATCH_HEADER_BYTES), this.#salt);
    if (header === undefined) {
      return { flaw: { offset, length: BATCH_HEADER_BYTES, problem: "a batch's header is damaged or missing" } };
    }
    const length = batchLength(header);
    if (offset + length > this.#end) return { flaw: { offset, length, problem: "a batch is cut short" } };

    const framesOffset = offset + BATCH_HEADER_BYTES;
    const operationsOffset = framesOffset + header.messagesBytes;
    const flaw = await this.#checkFrames(framesOffset, operationsOffset);
    const operations = await this.#read(operationsOffset, header.operationsBytes);
    if (crc32(operations) === header.operationsChecksum) return { batch: { header, operations }, flaw };
    return { flaw: { offset, length, problem: "a batch fails its checksum" } };
  }

  /** The batch as it was written, if no more than one bit of its header and one of its operations has flipped. */
  async correctedBatchAt(offset: number): Promise<Batch | undefined> {
    const header = correctHeader(await this.#read(offset, BATCH_HEADER_BYTES), (bytes) =>
      readBatchHeader(bytes, this.#salt),
    );
    if (header === undefined || offset + batchLength(header) > this.#end) return undefined;
    const found = await this.#read(offset + BATCH_HEADER_BYTES + header.messagesBytes, header.operationsBytes);
    const operations = correctFlippedBit(found, header.operationsChecksum);
    return operations === undefined ? undefined : { header, operations };
  }

  /** The first sound header at or after the offset. */
  async findHeader(from: number): Promise<{ offset: number; header: BatchHeader } | undefined> {
    for (let start = from; start < this.#end; start += WINDOW_BYTES) {
      const bytes = await this.#read(start, WINDOW_BYTES + BATCH_HEADER_BYTES);
      for (let at = bytes.indexOf(BATCH_MAGIC); at !== -1; at = bytes.indexOf(BATCH_MAGIC, at + 1)) {
        const header = readBatchHeader(bytes.subarray(at), this.#salt);
        if (header !== undefined) return { offset: start + at, header };
      }
    }
    return undefined;
  }

  /** Where the zeros that were allocated ahead begin. */
  async endOfWritten(from: number): Promise<number> {
    for (let end = this.#end; end > from; end -= WINDOW_BYTES) {
      const start = Math.max(from, end - WINDOW_BYTES);
      const bytes = await this.#read(start, end - start);
      if (!bytes.equals(Buffer.alloc(bytes.length))) return start + bytes.findLastIndex((byte) => byte !== 0) + 1;
    }
    return from;
  }

  async #checkFrames(start: number, end: number): Promise<Flaw | undefined> {
    for (let offset = start; offset < end; ) {
      if (!this.#covers(offset, FRAME_HEADER_BYTES)) await this.#slide(offset, FRAME_HEADER_BYTES);
      const hasHeader = this.#covers(offset, FRAME_HEADER_BYTES);
      const length = hasHeader ? frameLengthAt(this.#window, offset - this.#windowOffset) : 0;
      const fits = length > FRAME_HEADER_BYTES && offset + length <= end;
      if (fits && !this.#covers(offset, length)) await this.#slide(offset, length);
      if (!fits || !isFrameIntact(this.#window, offset - this.#windowOffset, length)) {
        return { offset, length: fits ? length : end - offset, problem: "a message fails its checksum" };
      }
      offset += length;
    }
    return undefined;
  }

  async #read(offset: number, length: number): Promise<Buffer> {
    const available = Math.max(0, Math.min(length, this.#end - offset));
    if (!this.#covers(offset, available)) await this.#slide(offset, available);
    return this.#window.subarray(offset - this.#windowOffset, offset - this.#windowOffset + available);
  }

  #covers(offset: number, length: number): boolean {
    return offset >= this.#windowOffset && offset + length <= this.#windowOffset + this.#window.length;
  }

  async #slide(offset: number, length: number): Promise<void> {
    const wanted = Math.min(Math.max(length, WINDOW_BYTES), this.#end - offset);
    this.#window = await this.#file.read(offset, Math.max(0, wanted));
    this.#windowOffset = offset;
  }
}
