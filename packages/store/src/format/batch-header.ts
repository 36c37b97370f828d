import { crc32 } from "node:zlib";

// A batch is this header, its messages in frames, then its operations. Only the header depends on where it lies.

export const BATCH_HEADER_BYTES = 40;
export const BATCH_MAGIC: Buffer = Buffer.from([0xfe, 0x42, 0x41, 0x54]);

/**
 * These numbers are stored. A `closing` batch is empty and takes no position.
 * It ends a checkpoint, or says that the log before it was synced.
 */
export const BatchKind = { operations: 1, closing: 2 } as const;
export type BatchKind = (typeof BatchKind)[keyof typeof BatchKind];

const At = {
  checksum: 4,
  kind: 8,
  epoch: 12,
  position: 16,
  syncedPosition: 22,
  messagesBytes: 28,
  operationsBytes: 32,
  operationsChecksum: 36,
} as const;

export interface BatchStamp {
  readonly kind: BatchKind;
  readonly epoch: number;
  readonly position: number;
  /** The last position that was known to be on disk when this batch was written. */
  readonly syncedPosition: number;
}

export interface BatchHeader extends BatchStamp {
  readonly messagesBytes: number;
  readonly operationsBytes: number;
  readonly operationsChecksum: number;
}

export function batchLength(header: BatchHeader): number {
  return BATCH_HEADER_BYTES + header.messagesBytes + header.operationsBytes;
}

/** Fills the start of `bytes`. */
export function writeBatchHeader(
  bytes: Buffer,
  salt: number,
  stamp: BatchStamp,
  messagesBytes: number,
  operations: Buffer,
  operationsChecksum: number = crc32(operations),
): void {
  bytes.set(BATCH_MAGIC);
  bytes.writeUInt32LE(stamp.kind, At.kind);
  bytes.writeUInt32LE(stamp.epoch, At.epoch);
  bytes.writeUIntLE(stamp.position, At.position, 6);
  bytes.writeUIntLE(stamp.syncedPosition, At.syncedPosition, 6);
  bytes.writeUInt32LE(messagesBytes, At.messagesBytes);
  bytes.writeUInt32LE(operations.length, At.operationsBytes);
  bytes.writeUInt32LE(operationsChecksum, At.operationsChecksum);
  bytes.writeUInt32LE(headerChecksum(bytes, salt), At.checksum);
}

/** Fits the header at the start of `bytes` to another file. */
export function restampBatch(bytes: Buffer, salt: number, syncedPosition: number): void {
  bytes.writeUIntLE(syncedPosition, At.syncedPosition, 6);
  bytes.writeUInt32LE(headerChecksum(bytes, salt), At.checksum);
}

export function operationsOf(batch: Buffer): Buffer {
  return batch.subarray(BATCH_HEADER_BYTES + batch.readUInt32LE(At.messagesBytes));
}

/** A whole batch that has no messages. */
export function encodeBareBatch(salt: number, stamp: BatchStamp, operations: Buffer): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(BATCH_HEADER_BYTES), operations]);
  writeBatchHeader(bytes, salt, stamp, 0, operations);
  return bytes;
}

/** Undefined unless `bytes` start with a sound header. */
export function readBatchHeader(bytes: Buffer, salt: number): BatchHeader | undefined {
  if (bytes.length < BATCH_HEADER_BYTES || bytes.readUInt32LE(0) !== BATCH_MAGIC.readUInt32LE(0)) return undefined;
  if (bytes.readUInt32LE(At.checksum) !== headerChecksum(bytes, salt)) return undefined;
  return {
    kind: bytes.readUInt32LE(At.kind) as BatchKind,
    epoch: bytes.readUInt32LE(At.epoch),
    position: bytes.readUIntLE(At.position, 6),
    syncedPosition: bytes.readUIntLE(At.syncedPosition, 6),
    messagesBytes: bytes.readUInt32LE(At.messagesBytes),
    operationsBytes: bytes.readUInt32LE(At.operationsBytes),
    operationsChecksum: bytes.readUInt32LE(At.operationsChecksum),
  };
}

export function checksummedPartOf(header: Buffer): { bytes: Buffer; checksum: number } {
  return { bytes: header.subarray(At.kind, BATCH_HEADER_BYTES), checksum: header.readUInt32LE(At.checksum) };
}

function headerChecksum(bytes: Buffer, salt: number): number {
  return crc32(bytes.subarray(At.kind, BATCH_HEADER_BYTES), salt);
}
