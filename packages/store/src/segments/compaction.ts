import { setImmediate as nextTurn } from "node:timers/promises";
import { type Log, NO_BYTES } from "@ferrymq/commands";
import type { MessageTable } from "../catalog/message-table.ts";
import { durableSync } from "../disk/directory.ts";
import type { FreeSpace } from "../disk/free-space.ts";
import { type FrameLocation, type FrameVisitor, frameDamage, locationOf, readFrames } from "./frame-reader.ts";
import type { OpenSegment, Segment, SegmentSet } from "./segment-set.ts";

/** Segments may take this many times their live bytes, and one segment more, before any is compacted. */
const TOLERATED_SPREAD = 1.5;
/** On a nearly full disk, only this much of a segment more. */
export const TIGHT_SLACK_IN_SEGMENTS = 1 / 8;
/** Each file counts as this share of a segment beside its length, so that many tiny ones get merged. */
const FILE_COST_IN_SEGMENTS = 1 / 64;

const SLOTS_PER_TURN = 65_536;
const FRAMES_PER_STEP = 4096;
const BYTES_PER_STEP = 2 * 1024 * 1024;
/** Live frames in a sparse segment are far apart, and with one read for each, compaction would fall behind. */
const MAX_GAP_BYTES = 256 * 1024;

export interface CompactionPlan {
  /** Sparsest first. */
  readonly sparse: readonly Segment[];
  /** What compacting those, and deleting the dead ones, would free. */
  readonly reclaimableBytes: number;
}

export interface CompactorOptions {
  readonly messages: MessageTable;
  readonly segments: SegmentSet;
  readonly segmentBytes: number;
  /** The kind of segment to copy into. */
  readonly kind: "pack" | "spill";
  readonly log: Log;
  isStopping(): boolean;
}

/** Copies the live frames out of sparse segments, a few milliseconds at a time, while commits and reads go on. */
export class Compactor {
  readonly #options: CompactorOptions;
  #target: OpenSegment | undefined;

  constructor(options: CompactorOptions) {
    this.#options = options;
  }

  plan(sealed: readonly Segment[], space: Pick<FreeSpace, "isLow" | "freeBytes">): CompactionPlan {
    const { messages, segmentBytes } = this.#options;
    const measured = sealed
      .map((segment) => ({
        segment,
        cost: segment.length + segmentBytes * FILE_COST_IN_SEGMENTS,
        live: messages.liveBytesIn(segment.number),
      }))
      .filter(({ live }) => live === 0 || live <= space.freeBytes / 2);
    measured.sort((one, other) => one.live / one.cost - other.live / other.cost);
    const slack = space.isLow ? segmentBytes * TIGHT_SLACK_IN_SEGMENTS : segmentBytes;
    const excess = measured.reduce((sum, { cost, live }) => sum + cost - live * TOLERATED_SPREAD, -slack);

    const sparse: Segment[] = [];
    let reclaimableBytes = 0;
    for (const { segment, cost, live } of measured) {
      if (live > 0 && (reclaimableBytes >= excess || cost <= live * TOLERATED_SPREAD)) break;
      if (live > 0) sparse.push(segment);
      reclaimableBytes += cost - live;
    }
    return { sparse, reclaimableBytes };
  }

  /** Whether, on a nearly full disk, a segment should be sealed before it is full so that it can be compacted. */
  isWasteful(segment: number, length: number): boolean {
    const { messages, segmentBytes } = this.#options;
    return length - 2 * messages.liveBytesIn(segment) > segmentBytes * TIGHT_SLACK_IN_SEGMENTS;
  }

  /** The first of the segments, up to the one that brings their live bytes to the amount. */
  firstHolding(segments: readonly Segment[], liveBytes: number): Segment[] {
    const first: Segment[] = [];
    let held = 0;
    for (const segment of segments) {
      first.push(segment);
      held += this.#options.messages.liveBytesIn(segment.number);
      if (held >= liveBytes) break;
    }
    return first;
  }

  /** However it ends, short of a failed sync, every pack that the catalog points to is durable. */
  async empty(sources: readonly Segment[]): Promise<void> {
    if (sources.length === 0) return;
    const numbers = new Set(sources.map((segment) => segment.number));
    const { messages, isStopping } = this.#options;
    try {
      for (let slot = 0; slot < messages.slotLimit && !isStopping(); ) {
        const locations: FrameLocation[] = [];
        slot = this.#collect(numbers, slot, locations);
        if (locations.length > 0) await this.#copy(locations);
        await nextTurn();
      }
    } finally {
      await this.#sealTarget();
    }
  }

  /** Gathers one step's frames, and returns the slot to go on from. */
  #collect(sources: ReadonlySet<number>, firstSlot: number, locations: FrameLocation[]): number {
    const { messages, segmentBytes } = this.#options;
    const end = Math.min(messages.slotLimit, firstSlot + SLOTS_PER_TURN);
    const maxBytes = Math.min(BYTES_PER_STEP, segmentBytes);
    let bytes = 0;
    for (let slot = firstSlot; slot < end; slot++) {
      if (!messages.isLive(slot) || !sources.has(messages.segment(slot))) continue;
      bytes += messages.frameBytes(slot);
      if (locations.length === FRAMES_PER_STEP || (locations.length > 0 && bytes > maxBytes)) return slot;
      locations.push(locationOf(messages, slot));
    }
    return end;
  }

  /** The frames, end to end, and their locations in that order. */
  async #gather(locations: readonly FrameLocation[]): Promise<{ frames: Buffer; copied: FrameLocation[] }> {
    const { segments, log } = this.#options;
    const copied: FrameLocation[] = [];
    const totalBytes = locations.reduce((sum, location) => sum + location.length, 0);
    let frames: Buffer | undefined;
    let filled = 0;
    const take: FrameVisitor<FrameLocation> = (location, bytes, start, isIntact) => {
      // A damaged frame is copied as it is, so a later read still reports it.
      if (!isIntact) log.error({ ...frameDamage(segments, location) }, "A stored message is damaged");
      // A frame that is alone may be huge, and needs no copy.
      frames ??= locations.length === 1 && isIntact ? bytes : Buffer.alloc(totalBytes);
      if (frames !== bytes) frames.set(bytes.subarray(start, start + location.length), filled);
      filled += location.length;
      copied.push(location);
    };
    await readFrames(segments, locations, take, MAX_GAP_BYTES);
    return { frames: frames ?? NO_BYTES, copied };
  }

  async #copy(locations: readonly FrameLocation[]): Promise<void> {
    const { messages, segments, segmentBytes, kind } = this.#options;
    const { frames, copied } = await this.#gather(locations);
    this.#target ??= await segments.create(kind);
    const { segment, file } = this.#target;
    await file.write(frames, segment.length);
    for (const { slot, segment: source, length } of copied) {
      // A sealed segment gets no new messages, so a slot that still points into it is the same message.
      if (messages.isLive(slot) && messages.segment(slot) === source) {
        messages.move(slot, segment.number, segment.length);
      }
      segment.length += length;
    }
    if (segment.length >= segmentBytes) await this.#sealTarget();
  }

  async #sealTarget(): Promise<void> {
    const file = this.#target?.file;
    this.#target = undefined;
    try {
      if (file !== undefined && this.#options.kind === "pack") await durableSync(file.sync());
    } finally {
      await file?.close();
    }
  }
}
