import { setImmediate as nextTurn } from "node:timers/promises";
import { Fifo, type Message } from "@ferrymq/commands";
import { type Catalog, MESSAGE_OVERHEAD_BYTES } from "../catalog/catalog.ts";
import type { Slot } from "../catalog/message-table.ts";
import type { EntryState, Page, PageRequest } from "../contract.ts";
import { StoreDamagedError } from "../errors.ts";
import type { StoredMessageCodec } from "../format/message-codec.ts";
import { FRAME_HEADER_BYTES } from "../format/message-frame.ts";
import { type FrameLocation, frameDamage, readFrames } from "./frame-reader.ts";
import type { SegmentSet } from "./segment-set.ts";

/**
 * Reads queue once the running ones weigh this much: 32 small pages, or 4 large ones. That bounds their buffers, the
 * work in one turn of the event loop, and how long a sync waits for the thread pool.
 */
const MAX_RUNNING_WEIGHT = 32;
const MAX_PAGE_WEIGHT = 8;
const ENTRIES_PER_WEIGHT = 32;

interface Entry {
  /** Undefined until it has been read. */
  message: Message | undefined;
  readonly state: EntryState;
}

/** One message to read. */
interface WantedFrame extends FrameLocation {
  readonly entry: Entry;
  /** The entries of other pages that wait for it. */
  others: Entry[] | undefined;
  readonly load: Load;
}

/** The frames that one page reads from disk. */
interface Load {
  readonly frames: WantedFrame[];
  done?: Promise<void>;
}

interface Listing {
  readonly entries: Entry[];
  readonly more: boolean;
  readonly own: Load;
  /** The loads of other pages that are already reading some of its messages. */
  readonly joined: Set<Load>;
}

interface QueuedRead {
  readonly request: PageRequest;
  resolve(page: Promise<Page>): void;
}

/** Serves paged reads in order, a few at a time. A read sees the catalog as it is when that read starts. */
export class PageReader {
  readonly #catalog: Catalog;
  readonly #segments: SegmentSet;
  readonly #codec: StoredMessageCodec;
  readonly #queue = new Fifo<QueuedRead>();
  readonly #running = new Set<Promise<Page>>();
  #runningWeight = 0;
  /** The frames being read that several backlogs hold. */
  readonly #sharedFrames = new Map<Slot, WantedFrame>();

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
  async settled(): Promise<void> {
    await Promise.allSettled(this.#running);
  }

  /** Waits for the queued reads too. */
  async drained(): Promise<void> {
    while (this.#running.size > 0) await this.settled();
  }

  #startQueued(): void {
    while (this.#runningWeight < MAX_RUNNING_WEIGHT && this.#queue.length > 0) {
      const { request, resolve } = this.#queue.shift() as QueuedRead;
      const reading = this.#run(request);
      const onEnd = (): void => {
        this.#running.delete(reading);
        this.#startQueued();
      };
      this.#running.add(reading);
      reading.then(onEnd, onEnd);
      resolve(reading);
    }
  }

  async #run(request: PageRequest): Promise<Page> {
    const { entries, more, own, joined } = this.#list(request);
    if (entries.length === 0) return { entries: [], more };
    const weight = Math.min(MAX_PAGE_WEIGHT, Math.ceil(entries.length / ENTRIES_PER_WEIGHT));
    this.#runningWeight += weight;
    try {
      // A page that needs no disk still yields, or a long queue of them would hold the event loop.
      own.done = own.frames.length === 0 ? nextTurn() : this.#load(own.frames);
      await own.done;
      for (const load of joined) await load.done;
      return { entries, more } as Page;
    } finally {
      this.#runningWeight -= weight;
    }
  }

  #list({ backlog, after, maxCount, maxBytes, known }: PageRequest): Listing {
    const { messages, backlogs } = this.#catalog;
    const entries: Entry[] = [];
    const own: Load = { frames: [] };
    const joined = new Set<Load>();
    let bytes = 0;
    const reachedEnd = backlogs.get(backlog)?.visit(after, (slot, state) => {
      if (entries.length > 0 && (entries.length >= maxCount || bytes >= maxBytes)) return false;
      bytes += messages.contentBytes(slot) + MESSAGE_OVERHEAD_BYTES;
      const entry = { message: known?.(messages.sequence(slot)), state };
      entries.push(entry);
      if (entry.message !== undefined) return true;
      const frame = this.#frameBeingRead(slot);
      if (frame === undefined) {
        this.#want(slot, entry, own);
      } else {
        frame.others ??= [];
        frame.others.push(entry);
        joined.add(frame.load);
      }
      return true;
    });
    return { entries, more: reachedEnd === false, own, joined };
  }

  #frameBeingRead(slot: Slot): WantedFrame | undefined {
    if (this.#sharedFrames.size === 0) return undefined;
    const { messages } = this.#catalog;
    const frame = this.#sharedFrames.get(slot);
    // The slot may have been given to another message since that read started.
    return frame?.segment === messages.segment(slot) && frame.offset === messages.offset(slot) ? frame : undefined;
  }

  #want(slot: Slot, entry: Entry, load: Load): void {
    const { messages } = this.#catalog;
    const frame = {
      slot,
      sequence: messages.sequence(slot),
      segment: messages.segment(slot),
      offset: messages.offset(slot),
      length: messages.frameBytes(slot),
      entry,
      others: undefined,
      load,
    };
    load.frames.push(frame);
    if (messages.isShared(slot)) this.#sharedFrames.set(slot, frame);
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
    if (this.#sharedFrames.size > 0 && this.#sharedFrames.get(frame.slot) === frame) {
      this.#sharedFrames.delete(frame.slot);
    }
  }
}
