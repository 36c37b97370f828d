// A journal file is a row of batches, each a control record and then the records that one write added.
// A record is its 32-bit size, a type byte and its data. Numbers are big-endian.

import { adler32 } from "./adler32.ts";
import type { BlockFile } from "./block-file.ts";

export const RECORD_HEADER_BYTES = 5;
export const DATA_RECORD = 1;

/** The control record's size and type, then its magic. The batch's 32-bit size and 64-bit checksum follow. */
const BATCH_START = Buffer.from("\0\0\0\x1c\x02WRITE BATCH", "latin1");
export const BATCH_HEADER_BYTES = BATCH_START.length + 12;
/** Follows the last batch. Older versions leave zeros there, or end the file. */
const END_MARK = Buffer.from("-qMa4");

export interface Flaw {
  readonly offset: number;
  /** Where the next batch begins. Undefined if none follows. */
  readonly next: number | undefined;
  readonly problem: string;
}

/** Checks every batch. `end` is where the last sound one ends. */
export function checkBatches(file: BlockFile): { end: number; flaws: Flaw[] } {
  const flaws: Flaw[] = [];
  for (let offset = 0; ; ) {
    const header = file.read(offset, BATCH_HEADER_BYTES);
    if (isEnd(header)) return { end: offset, flaws };
    const problem = problemOf(file, offset, header);
    if (problem === undefined) {
      offset += BATCH_HEADER_BYTES + sizeIn(header);
      continue;
    }
    const next = file.find(BATCH_START, offset + 1);
    const isUnusedSpace = next === undefined && header.subarray(0, RECORD_HEADER_BYTES).every((byte) => byte === 0);
    if (!isUnusedSpace) flaws.push({ offset, next, problem });
    if (next === undefined) return { end: offset, flaws };
    offset = next;
  }
}

function isEnd(header: Buffer): boolean {
  const isEmptyBatch = isBatchHeader(header) && header.subarray(BATCH_START.length).every((byte) => byte === 0);
  return isEmptyBatch || header.subarray(0, END_MARK.length).equals(END_MARK);
}

function isBatchHeader(header: Buffer): boolean {
  return header.length === BATCH_HEADER_BYTES && header.subarray(0, BATCH_START.length).equals(BATCH_START);
}

function sizeIn(header: Buffer): number {
  return header.readUInt32BE(BATCH_START.length);
}

function problemOf(file: BlockFile, offset: number, header: Buffer): string | undefined {
  if (!isBatchHeader(header)) return "a batch's header is damaged";
  const size = sizeIn(header);
  if (offset + BATCH_HEADER_BYTES + size > file.size) return "a batch runs past the end of the file";
  const records = file.read(offset + BATCH_HEADER_BYTES, size);
  // It is 0 where checksumJournalFiles is off.
  const checksum = Number(header.readBigInt64BE(BATCH_START.length + 4));
  if (checksum !== 0 && checksum !== adler32(records)) return "a batch fails its checksum";
  return areWholeRecords(records) ? undefined : "a batch's records do not add up to its size";
}

function areWholeRecords(records: Buffer): boolean {
  let start = 0;
  while (start + RECORD_HEADER_BYTES <= records.length) {
    const size = records.readUInt32BE(start);
    if (size < RECORD_HEADER_BYTES || records[start + 4] !== DATA_RECORD) return false;
    start += size;
  }
  return start === records.length;
}
