import { type Catalog, MESSAGE_OVERHEAD_BYTES } from "../catalog/catalog.ts";
import type { EntryState, Page, PageRequest, StoredEntry } from "../contract.ts";
import { StoreDamagedError } from "../errors.ts";
import type { StoredMessageCodec } from "../format/message-codec.ts";
import { FRAME_HEADER_BYTES } from "../format/message-frame.ts";
import { type FramePlace, frameDamage, readFrames } from "./frame-reader.ts";
import type { SegmentSet } from "./segment-set.ts";

interface WantedEntry extends FramePlace {
  readonly indexInPage: number;
  readonly state: EntryState;
}

/** Serves paged reads. Each sees the catalog as it was at the call, so its segments must stay until it ends. */
export class PageReader {
  readonly #catalog: Catalog;
  readonly #segments: SegmentSet;
  readonly #codec: StoredMessageCodec;
  readonly #running = new Set<Promise<unknown>>();

  constructor(catalog: Catalog, segments: SegmentSet, codec: StoredMessageCodec) {
    this.#catalog = catalog;
    this.#segments = segments;
    this.#codec = codec;
  }

  async read({ backlog, after, maxCount, maxBytes }: PageRequest): Promise<Page> {
    const { messages, backlogs } = this.#catalog;
    const wanted: WantedEntry[] = [];
    let bytes = 0;
    const reachedEnd = backlogs.get(backlog)?.visit(after, (slot, state) => {
      if (wanted.length > 0 && (wanted.length >= maxCount || bytes >= maxBytes)) return false;
      bytes += messages.contentBytes(slot) + MESSAGE_OVERHEAD_BYTES;
      wanted.push({
        slot,
        segment: messages.segment(slot),
        offset: messages.offset(slot),
        length: messages.frameBytes(slot),
        indexInPage: wanted.length,
        sequence: messages.sequence(slot),
        state,
      });
      return true;
    });

    const loading = this.#load(wanted, bytes);
    this.#running.add(loading);
    try {
      return { entries: await loading, more: reachedEnd === false };
    } finally {
      this.#running.delete(loading);
    }
  }

  /** Waits for the reads that have begun, and not for later ones. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#running);
  }

  async #load(wanted: readonly WantedEntry[], pageBytes: number): Promise<StoredEntry[]> {
    const entries = new Array<StoredEntry>(wanted.length);
    let lastBuffer: Buffer | undefined;
    let bytesRead = 0;
    await readFrames(this.#segments, wanted, (entry, bytes, start, isIntact) => {
      if (!isIntact) throw new StoreDamagedError(frameDamage(this.#segments, entry));
      const message = this.#codec.decode(bytes, start + FRAME_HEADER_BYTES, start + entry.length);
      if (bytes !== lastBuffer) bytesRead += bytes.length;
      lastBuffer = bytes;
      // Slices would pin the gaps too, which nobody counts against a memory limit.
      if (bytesRead > 2 * pageBytes) message.unpin();
      entries[entry.indexInPage] = { message, state: entry.state };
    });
    return entries;
  }
}
