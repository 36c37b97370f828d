import { setImmediate as nextTurn } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { BATCH_HEADER_BYTES, BatchKind, batchLength, readBatchHeader, restampBatch } from "./batch-header.ts";
import { FRAME_HEADER_BYTES, frameLengthAt, isFrameIntact } from "./message-frame.ts";

/** A batch that is in no file has this salt. */
export const PORTABLE_SALT = 0;

/** Names a batch among all the copies of a store, since one master writes each epoch. */
export interface BatchMark {
  readonly epoch: number;
  readonly position: number;
}

/** A whole batch, on its way from one copy of a store to another. */
export interface PortableBatch extends BatchMark {
  readonly bytes: Buffer;
}

/** A part of a batch, as the encoder hands it to its sink. A later piece may overwrite an earlier one. */
export interface BatchPiece {
  readonly bytes: Buffer;
  readonly offset: number;
}

/** Changes the header of a batch that was encoded for a file. */
export function makePortable(batch: Buffer): Buffer {
  restampBatch(batch, PORTABLE_SALT, 0);
  return batch;
}

/** Yields after each piece, since a batch may be very large. */
export async function joinPieces(pieces: readonly BatchPiece[], length: number): Promise<Buffer> {
  const batch = Buffer.allocUnsafe(length);
  for (const { bytes, offset } of pieces) {
    batch.set(bytes, offset);
    await nextTurn();
  }
  return batch;
}

/** Undefined unless the bytes are exactly one batch, and pass all its checksums. */
export function readPortableBatch(bytes: Buffer): PortableBatch | undefined {
  const header = readBatchHeader(bytes, PORTABLE_SALT);
  if (header?.kind !== BatchKind.operations || batchLength(header) !== bytes.length) return undefined;
  const framesEnd = BATCH_HEADER_BYTES + header.messagesBytes;
  let offset = BATCH_HEADER_BYTES;
  while (offset + FRAME_HEADER_BYTES <= framesEnd) {
    const length = frameLengthAt(bytes, offset);
    if (length < FRAME_HEADER_BYTES || !isFrameIntact(bytes, offset, length)) return undefined;
    offset += length;
  }
  if (offset !== framesEnd || crc32(bytes.subarray(framesEnd)) !== header.operationsChecksum) return undefined;
  return { epoch: header.epoch, position: header.position, bytes };
}
