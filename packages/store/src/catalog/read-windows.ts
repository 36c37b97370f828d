import { RunningCalls } from "../running-calls.ts";
import type { SegmentSet } from "../segments/segment-set.ts";

/** Small pages that were stored together tend to be wanted together, so their whole block is read. */
const BLOCK_BYTES = 16 * 1024;
const MAX_BLOCKS = 64;
/** Many readers each want another page. One that was kept for long would stay in memory until a full collection. */
const MAX_LARGE_PAGES = 8;

interface Window {
  readonly file: number;
  readonly offset: number;
  readonly end: number;
  readonly reading: Promise<Buffer>;
}

/** Reads files that never change, and remembers the last few stretches. */
export class ReadWindows {
  readonly #segments: SegmentSet;
  /** Each has the most recently used last. */
  readonly #blocks: Window[] = [];
  readonly #largePages: Window[] = [];
  readonly #running = new RunningCalls();

  constructor(segments: SegmentSet) {
    this.#segments = segments;
  }

  /** Fewer bytes only where the file ends. */
  async read(file: number, offset: number, length: number): Promise<Buffer> {
    const isLarge = length >= BLOCK_BYTES;
    const windows = isLarge ? this.#largePages : this.#blocks;
    const found = windows.findLastIndex((other) => other.file === file && covers(other, offset, length));
    const window = found === -1 ? this.#start(file, offset, length) : windows.splice(found, 1)[0];
    if (windows.push(window) > (isLarge ? MAX_LARGE_PAGES : MAX_BLOCKS)) windows.shift();
    const start = offset - window.offset;
    return (await window.reading).subarray(start, start + length);
  }

  /** Waits for the reads that have started. */
  settled(): Promise<void> {
    return this.#running.settled();
  }

  #start(file: number, pageOffset: number, length: number): Window {
    const offset = length < BLOCK_BYTES ? pageOffset - (pageOffset % BLOCK_BYTES) : pageOffset;
    const end = Math.max(pageOffset + length, offset + BLOCK_BYTES);
    const reading = this.#running.add(this.#segments.read(file, offset, end - offset));
    reading.catch(() => {
      this.#blocks.length = 0;
      this.#largePages.length = 0;
    });
    return { file, offset, end, reading };
  }
}

function covers(window: Window, offset: number, length: number): boolean {
  return window.offset <= offset && offset + length <= window.end;
}
