import { isDeepStrictEqual } from "node:util";
import { FakeClock, SILENT_LOG } from "@ferrymq/commands/testing";
import { describe, expect, test } from "vitest";
import { Entry } from "../src/catalog/entry.ts";
import { IndexPager } from "../src/catalog/index-pager.ts";
import { visitBacklog } from "../src/catalog/walk.ts";
import { Directory } from "../src/disk/directory.ts";
import { loadManifestSlice } from "../src/format/manifest.ts";
import { ManifestWriter } from "../src/format/manifest-writer.ts";
import { openJournalSnapshot, Spill } from "../src/index.ts";
import { SegmentSet } from "../src/segments/segment-set.ts";
import { SeededRandom, SimulatedDisk } from "../src/testing/index.ts";
import { DIRECTORY, journalOn } from "./crash-run.ts";
import { add, drop, range, remove, sequencesIn, sequencesOf, sized, stamped } from "./samples.ts";
import { diskFrom, pathsEnding, using } from "./stored-files.ts";

/** Pages of 256 entries, of which 16 stay in memory. */
const SEGMENT_BYTES = 64 * 1024;
const PAGE_ENTRIES = 256;
const MEMORY_ENTRIES = 16 * PAGE_ENTRIES;

function newIndex(segmentBytes = SEGMENT_BYTES) {
  const segments = new SegmentSet(new Directory(new SimulatedDisk(1).mount(), DIRECTORY), "store");
  const index = new IndexPager(segments, "index", segmentBytes);
  index.beginWriting({ isStopping: () => false, onFull: async () => {}, onFailure: () => {} });
  return Object.assign(index, { segments });
}

/** Gives a promise if the caller must wait. */
function place(index, sequence, backlogs, fields = {}) {
  const entry = Object.assign(new Entry(), { sequence, segment: 1, offset: sequence * 10, frameBytes: 10, ...fields });
  index.catalog.holders.add(entry, backlogs.length);
  for (const backlog of backlogs) {
    if (!index.catalog.append(backlog, entry)) return index.insert(backlog, entry);
  }
  return index.keepUp();
}

async function entriesOf({ catalog }, backlog, after = -1) {
  const entries = [];
  const found = catalog.backlogs.get(backlog);
  if (found !== undefined) await visitBacklog(catalog, found, after, (entry) => entries.push(entry.copy()) > 0);
  return entries;
}

describe("the index", () => {
  test.each(range(1, 3))("keeps a backlog sorted through changes in any order, seed %i", async (seed) => {
    const random = new SeededRandom(seed);
    const index = newIndex(4096);
    const { catalog } = index;
    const model = new Map();
    for (let step = 1; step <= 10_000; step++) {
      const sequence = random.below(1500);
      const state = random.below(256);
      if (random.below(10) < (step % 5000 < 2000 ? 8 : 1)) {
        await place(index, sequence, [1], { state });
        model.set(sequence, state);
      } else if (random.oneIn(8)) {
        catalog.update(1, sequence, state);
        if (model.has(sequence)) model.set(sequence, state);
      } else {
        catalog.remove(1, sequence);
        model.delete(sequence);
      }
      await index.keepUp();
      if (step % 1000 !== 0) continue;
      const expected = [...model].filter(([other]) => other > sequence).sort(([one], [other]) => one - other);
      expect((await entriesOf(index, 1, sequence)).map((entry) => [entry.sequence, entry.state])).toEqual(expected);
      await index.settle();
      expect([catalog.entryCount, catalog.use.liveBytes]).toEqual([model.size, model.size * 10]);
    }
  });

  test.each(range(1, 3))("is described in slices as it was at the start, while it changes, seed %i", async (seed) => {
    const random = new SeededRandom(seed);
    const index = newIndex();
    const { catalog } = index;
    let sequence = 0;
    const change = async () => {
      await place(index, ++sequence, [1 + (sequence % 2)]);
      if (random.oneIn(4)) catalog.remove(1 + random.below(2), random.below(sequence));
      if (random.oneIn(4)) catalog.update(1 + random.below(2), sequence - random.below(MEMORY_ENTRIES), 7);
    };
    while (sequence < 20 * MEMORY_ENTRIES) await change();
    await index.idle();
    const before = [await entriesOf(index, 1), await entriesOf(index, 2)];

    const manifest = new ManifestWriter(catalog);
    const slices = [];
    for (const slice of manifest.slices(SEGMENT_BYTES)) {
      slices.push(Buffer.from(slice));
      for (const _ of range(1, 1000)) await change();
      if (slices.length === 10) catalog.drop(2);
      await index.keepUp();
    }
    await index.idle();
    await catalog.files.writeForCheckpoint();

    const restored = new IndexPager(index.segments, "index", SEGMENT_BYTES);
    for (const slice of slices) loadManifestSlice(restored.catalog, slice);
    expect(slices.length).toBeGreaterThan(10);
    expect(isDeepStrictEqual([await entriesOf(restored, 1), await entriesOf(restored, 2)], before)).toBe(true);
  });

  test("gives back the largest numbers exactly, from memory and from disk", async () => {
    const index = newIndex(1024);
    index.catalog.holders.nextLabel = 2 ** 52;
    const fields = { state: 255, segment: 2 ** 32 - 1, offset: 2 ** 32 - 1, frameBytes: 3e9, contentBytes: 5 };
    const sequences = range(0, 39).map((step) => 2 ** 53 - 40 + step);
    for (const sequence of sequences) await place(index, sequence, [1, 2], fields);
    await index.idle();

    const entries = await entriesOf(index, 1);
    expect(entries).toMatchObject(sequences.map((sequence) => ({ sequence, ...fields })));
    expect([entries[0].label, new Set(entries.map(({ label }) => label)).size]).toEqual([2 ** 52, 40]);
    expect(index.catalog.files.pageCount).toBeGreaterThan(0);
    for (const backlog of [1, 2]) index.catalog.drop(backlog);
    await index.settle();
    expect(index.catalog.usedBytes).toBe(0);
  });

  test.each([
    ["one backlog", 200_000, () => [1]],
    ["two backlogs that share each message", 100_000, () => [1, 2]],
    ["200 backlogs that share each message", 1000, () => range(1, 200)],
    ["backlogs that are filled one after another", 200_000, (sequence) => [2 ** 47 + Math.floor(sequence / 256)]],
  ])("holds few of the entries of %s in memory, and describes the rest in few pages", async (_, count, backlogsOf) => {
    const index = newIndex();
    const { arena, backlogs, files } = index.catalog;
    let mostRows = 0;
    for (let sequence = 1; sequence <= count; sequence++) {
      const waiting = place(index, sequence, backlogsOf(sequence));
      if (waiting !== undefined) await waiting;
      mostRows = Math.max(mostRows, arena.rows);
    }
    await index.idle();

    expect(mostRows).toBeLessThan(2.5 * MEMORY_ENTRIES);
    expect(files.pageCount).toBeLessThan((2 * 200_000) / PAGE_ENTRIES + 4 * Math.min(200, backlogs.size));
    expect(files.unwrittenBytes).toBeLessThan(SEGMENT_BYTES / 4);
    const [backlog] = backlogsOf(count);
    expect((await entriesOf(index, backlog)).at(-1).sequence).toBe(count);
  });

  test("merges the pages that scattered removals thin out, and loads each for many removals", async () => {
    const index = newIndex();
    const { catalog } = index;
    const random = new SeededRandom(1);
    const left = range(1, 50_000);
    for (const sequence of left) await place(index, sequence, [1]);
    while (left.length > 1000) {
      const at = random.below(left.length);
      catalog.remove(1, left[at]);
      left[at] = left.at(-1);
      left.pop();
      await index.keepUp();
    }
    await index.settle();
    expect(index.loadedEntries / 49_000).toBeLessThan(20);
    for (const sequence of range(1, 2 * MEMORY_ENTRIES)) await place(index, sequence, [2]);
    await index.idle();

    expect(catalog.backlogs.get(1).pages.length).toBeLessThan(30);
    expect((await entriesOf(index, 1)).map(({ sequence }) => sequence)).toEqual(left.sort((one, other) => one - other));
  });
});

const DEEP = range(1, 30_000);

async function fill(store, ...backlogs) {
  for (let first = 0; first < DEEP.length; first += 1000) {
    await store.commit(DEEP.slice(first, first + 1000).map((sequence) => add(stamped(sequence), ...backlogs)));
  }
  await store.tidy();
}

const holdsAll = async (store, backlog) => isDeepStrictEqual(await sequencesIn(store, backlog), DEEP);

describe("the journal", () => {
  const options = { segmentBytes: SEGMENT_BYTES };

  test("starts without reading its index files, and finds one message with one read of them", async () => {
    const disk = new SimulatedDisk(1);
    const first = journalOn(disk, options);
    await first.open();
    await fill(first, 1);
    disk.kill();

    let reads = 0;
    disk.faultAt = ({ action, path }) => void (action === "read" && path.endsWith(".index") && reads++);
    await using(
      disk,
      async (journal, { backlogs }) => {
        const headers = reads;
        const { entries } = await journal.read({ backlog: 1, after: 5000, maxCount: 1, maxBytes: 1 });
        expect([backlogs.get(1).count, sequencesOf(entries), reads - headers]).toEqual([30_000, [5001], 1]);
        expect(headers).toBeLessThanOrEqual(pathsEnding(disk, ".index").length);
      },
      options,
    );
  });

  test("writes no index file for a queue that flows", async () => {
    const disk = new SimulatedDisk(1);
    const written = new Set();
    disk.faultAt = ({ path }) => void written.add(path.replace(/.*\/\d*/, ""));
    await using(
      disk,
      async (journal) => {
        for (let first = 1000; first < 10_000; first += 500) {
          const sequences = range(first, first + 499);
          await journal.commit(
            sequences.flatMap((each) => [add(stamped(each), 1, 2), remove(1, each - 700), remove(2, each - 90)]),
          );
        }
      },
      options,
    );
    expect([written.has(".log"), written.has(".index.tmp")]).toEqual([true, false]);
  });

  test("goes on paging while its files are held, and the held ones make a whole copy and snapshot", async () => {
    const disk = new SimulatedDisk(1);
    await using(
      disk,
      async (journal) => {
        await fill(journal, 1);
        const held = await journal.holdFiles();
        const extents = await held.list();
        const filesAtHold = pathsEnding(disk, ".index").length;
        await journal.commit([drop(1)]);
        await fill(journal, 2);
        expect(pathsEnding(disk, ".index").length).toBeGreaterThan(filesAtHold);

        const snapshot = await openJournalSnapshot(DIRECTORY, extents, disk.mount());
        expect(await holdsAll(snapshot, 1)).toBe(true);
        await snapshot.close();
        const copies = [];
        for (const { name, length } of extents) copies.push([`${DIRECTORY}/${name}`, await held.read(name, 0, length)]);
        expect(await using(diskFrom(copies), (copy) => holdsAll(copy, 1))).toBe(true);
        held.release();
      },
      options,
    );
  });
});

describe.each([
  ["the journal", (disk, segmentBytes) => journalOn(disk, { segmentBytes })],
  [
    "the spill area",
    (disk, segmentBytes) =>
      new Spill({ directory: DIRECTORY, log: SILENT_LOG, segmentBytes, disk: disk.mount(), clock: new FakeClock() }),
  ],
])("%s", (name, storeOn) => {
  const indexBytes = (disk) => pathsEnding(disk, "index").reduce((sum, path) => sum + disk.readFile(path).length, 0);

  test("compacts its index files, and moves shared messages whose entries are on disk", async () => {
    const disk = new SimulatedDisk(1);
    const store = storeOn(disk, 8192);
    await store.open();
    const all = range(1, 6000);
    const isKept = (sequence) => sequence % 640 < 64;
    for (let first = 0; first < all.length; first += 200) {
      await store.commit(all.slice(first, first + 200).map((sequence) => add(sized(sequence, 100), 1, 2)));
    }
    await store.tidy();
    const fullBytes = indexBytes(disk);

    await store.commit(all.flatMap((each) => (isKept(each) ? [] : [remove(1, each), remove(2, each)])));
    await store.tidy();

    expect(indexBytes(disk)).toBeLessThan(fullBytes / 3);
    expect(disk.usedBytes).toBeLessThan(2 * store.usedBytes + 6.25 * 8192);
    await store.commit([drop(1)]);
    await store.tidy();
    expect(await sequencesIn(store, 2)).toEqual(all.filter(isKept));
    await store.commit([drop(2)]);
    await store.tidy();
    expect(store.usedBytes).toBe(0);
    if (name === "the spill area") expect(disk.paths).toEqual([]);
  });
});
