import { setImmediate as nextTurn } from "node:timers/promises";
import { Fifo, type Message } from "@ferrymq/commands";
import type { Backlog } from "../catalog/backlog.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { MESSAGE_OVERHEAD_BYTES } from "../catalog/entry.ts";
import { visitBacklog } from "../catalog/walk.ts";
import type { EntryState, Page, PageRequest } from "../contract.ts";
import { StoreDamagedError } from "../errors.ts";
import type { StoredMessageCodec } from "../format/message-codec.ts";
import { FRAME_HEADER_BYTES } from "../format/message-frame.ts";
import { RunningCalls } from "../running-calls.ts";
import { type FrameLocation, frameDamage, readFrames } from "./frame-reader.ts";
import type { SegmentSet } from "./segment-set.ts";

/**
 * Reads queue once the running ones weigh this much: 32 small pages, or 4 large ones. That bounds their buffers, the
 * work in one turn of the event loop, and how long a sync waits for the thread pool.
 */
const MAX_RUNNING_WEIGHT = 32;
const MAX_PAGE_WEIGHT = 8;
const ENTRIES_PER_WEIGHT = 32;

interface PageEntry {
  /** Undefined until it has been read. */
  message: Message | undefined;
  readonly state: EntryState;
}

/** One message to read. */
interface WantedFrame extends FrameLocation {
  readonly label: number;
  readonly entry: PageEntry;
  /** The entries of other pages that wait for it. */
  others: PageEntry[] | undefined;
  readonly load: Load;
}

/** The reading of one page's frames. */
interface Load {
  done?: Promise<void>;
}

interface Listing {
  readonly entries: PageEntry[];
  readonly more: boolean;
  /** Of the messages that the caller does not have. */
  readonly frames: WantedFrame[];
}

interface QueuedRead {
  readonly request: PageRequest;
  resolve(page: Promise<Page>): void;
}

/** Serves paged reads in order, a few at a time. A read sees at least what the catalog holds when it starts. */
export class PageReader {
  readonly #catalog: Catalog;
  readonly #segments: SegmentSet;
  readonly #codec: StoredMessageCodec;
  readonly #queue = new Fifo<QueuedRead>();
  readonly #running = new RunningCalls();
  #runningWeight = 0;
  /** The frames being read that several backlogs hold, by label. */
  readonly #sharedFrames = new Map<number, WantedFrame>();

  constructor(catalog: Catalog, segments: SegmentSet, codec: StoredMessageCodec) {
    this.#catalog = catalog;
    this.#segments = segments;
    this.#codec = codec;
  }

  read(request: PageRequest): Promise<Page> {
    return new Promise((resolve) => {
      this.#queue.push({ request, resolve });
      this.#startQueued();
    });
  }

  /** Waits for the reads that have started. No other read needs a segment that is dead now. */
  settled(): Promise<void> {
    return this.#running.settled();
  }

  /** Waits for the queued reads too. */
  drained(): Promise<void> {
    return this.#running.drained();
  }

  #startQueued(): void {
    while (this.#runningWeight < MAX_RUNNING_WEIGHT && this.#queue.length > 0) {
      const { request, resolve } = this.#queue.shift() as QueuedRead;
      const reading = this.#running.add(this.#run(request));
      const onEnd = (): void => this.#startQueued();
      reading.then(onEnd, onEnd);
      resolve(reading);
    }
  }

  async #run(request: PageRequest): Promise<Page> {
    const backlog = this.#catalog.backlogs.get(request.backlog);
    if (backlog === undefined || backlog.lastSequence <= request.after) return { entries: [], more: false };
    let weight = weightOf(expectedEntries(backlog, request));
    this.#runningWeight += weight;
    try {
      const own: Load = {};
      const { entries, more, frames } = await this.#list(backlog, request, own);
      this.#runningWeight += weightOf(entries.length) - weight;
      weight = weightOf(entries.length);
      const joined = new Set<Load>();
      const unread = frames.filter((frame) => frame.label === 0 || !this.#join(frame, joined));
      // A page that needs no disk still yields, or a long queue of them would hold the event loop.
      own.done = unread.length === 0 ? nextTurn() : this.#load(unread);
      await own.done;
      for (const load of joined) await load.done;
      return { entries, more } as Page;
    } finally {
      this.#runningWeight -= weight;
    }
  }

  async #list(backlog: Backlog, { after, maxCount, maxBytes, known }: PageRequest, load: Load): Promise<Listing> {
    const entries: PageEntry[] = [];
    const frames: WantedFrame[] = [];
    let bytes = 0;
    const reachedEnd = await visitBacklog(this.#catalog, backlog, after, (found) => {
      if (entries.length > 0 && (entries.length >= maxCount || bytes >= maxBytes)) return false;
      const { sequence, state, segment, offset, frameBytes, label } = found;
      bytes += found.contentBytes + MESSAGE_OVERHEAD_BYTES;
      const entry = { message: known?.(sequence), state };
      entries.push(entry);
      if (entry.message !== undefined) return true;
      frames.push({ sequence, segment, offset, length: frameBytes, label, entry, others: undefined, load });
      return true;
    });
    return { entries, more: !reachedEnd, frames };
  }

  /** Returns whether another page is reading this shared frame already. If none is, others may now join this one. */
  #join(frame: WantedFrame, joined: Set<Load>): boolean {
    const first = this.#sharedFrames.get(frame.label);
    if (first === undefined) {
      this.#sharedFrames.set(frame.label, frame);
      return false;
    }
    first.others ??= [];
    first.others.push(frame.entry);
    joined.add(first.load);
    return true;
  }

  async #load(frames: readonly WantedFrame[]): Promise<void> {
    const wantedBytes = frames.reduce((sum, { length }) => sum + length + MESSAGE_OVERHEAD_BYTES, 0);
    let lastBuffer: Buffer | undefined;
    let bytesRead = 0;
    try {
      await readFrames(this.#segments, frames, (frame, bytes, start, isIntact) => {
        if (!isIntact) throw new StoreDamagedError(frameDamage(this.#segments, frame));
        const message = this.#codec.decode(bytes, start + FRAME_HEADER_BYTES, start + frame.length);
        if (bytes !== lastBuffer) bytesRead += bytes.length;
        lastBuffer = bytes;
        // Slices would pin the gaps too, which nobody counts against a memory limit.
        if (bytesRead > 2 * wantedBytes) message.unpin();
        frame.entry.message = message;
        if (frame.others !== undefined) for (const entry of frame.others) entry.message = message;
        this.#endSharing(frame);
      });
    } catch (error) {
      for (const frame of frames) this.#endSharing(frame);
      throw error;
    }
  }

  #endSharing(frame: WantedFrame): void {
    if (frame.label !== 0 && this.#sharedFrames.get(frame.label) === frame) this.#sharedFrames.delete(frame.label);
  }
}

function expectedEntries({ count, contentBytes }: Backlog, { maxCount, maxBytes }: PageRequest): number {
  return Math.min(count, maxCount, maxBytes / (contentBytes / count + MESSAGE_OVERHEAD_BYTES));
}

function weightOf(entries: number): number {
  return Math.max(1, Math.min(MAX_PAGE_WEIGHT, Math.ceil(entries / ENTRIES_PER_WEIGHT)));
}
