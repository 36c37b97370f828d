import type { Log } from "@ferrymq/commands";
import type { Disk } from "./disk/disk.ts";
import type { Timers } from "./disk/sleeper.ts";

export const DEFAULT_SEGMENT_BYTES = 32 * 1024 * 1024;
const MIN_SEGMENT_BYTES = 1024;
const MAX_SEGMENT_BYTES = 1024 ** 3;

export interface FileStoreOptions {
  readonly directory: string;
  readonly log: Log;
  /** A segment ends with the batch that reaches this. It may differ from one run to the next. */
  readonly segmentBytes?: number;
  /** By default the real ones. */
  readonly disk?: Disk;
  readonly clock?: Timers;
}

export function segmentBytesOf({ segmentBytes = DEFAULT_SEGMENT_BYTES }: FileStoreOptions): number {
  if (segmentBytes >= MIN_SEGMENT_BYTES && segmentBytes <= MAX_SEGMENT_BYTES) return segmentBytes;
  throw new RangeError(`A journal segment must be from 1 KiB to 1 GiB long, not ${segmentBytes} bytes`);
}
