import { setImmediate as nextTurn } from "node:timers/promises";
import type { MessageTable } from "../catalog/message-table.ts";
import { type FrameLocation, locationOf, readFrames } from "../segments/frame-reader.ts";
import type { SegmentSet } from "../segments/segment-set.ts";
import { ENTRIES_PER_SLICE } from "../slicing.ts";

/** Reads every live message, and yields for each slice those that are damaged or in a missing file. */
export async function* unreadableFrames(messages: MessageTable, segments: SegmentSet): AsyncGenerator<FrameLocation[]> {
  const { slotLimit } = messages;
  for (let first = 0; first < slotLimit; first += ENTRIES_PER_SLICE) {
    const present: FrameLocation[] = [];
    const unreadable: FrameLocation[] = [];
    for (let slot = first; slot < first + ENTRIES_PER_SLICE; slot++) {
      if (!messages.isLive(slot)) continue;
      const location = locationOf(messages, slot);
      (segments.get(location.segment) === undefined ? unreadable : present).push(location);
    }
    await readFrames(segments, present, (location, _bytes, _start, isIntact) => {
      if (!isIntact) unreadable.push(location);
    });
    yield unreadable;
    await nextTurn();
  }
}
