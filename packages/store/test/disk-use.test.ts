import { FakeClock, SILENT_LOG } from "@ferrymq/commands/testing";
import { describe, expect, test, vi } from "vitest";
import { expectSoon, nextTurn } from "../../../test-support/waiting.ts";
import { spaceOf } from "../src/disk/node-disk.ts";
import { Spill } from "../src/index.ts";
import { SeededRandom, SimulatedDisk } from "../src/testing/index.ts";
import { journalOn, Workload } from "./crash-run.ts";
import { add, drop, range, readAll, record, remove, sequencesIn, sized, stamped } from "./samples.ts";

const SEGMENT_BYTES = 16 * 1024;
/** As 200 MiB is to the default segment. */
const SLACK_BYTES = 6.25 * SEGMENT_BYTES;

const spillOn = (disk, options = {}) =>
  new Spill({
    directory: "/data/spill",
    log: SILENT_LOG,
    segmentBytes: SEGMENT_BYTES,
    disk: disk.mount(),
    clock: new FakeClock(),
    ...options,
  });
const journalWith = (disk, options = {}) => journalOn(disk, { segmentBytes: SEGMENT_BYTES, ...options });

async function opened(store) {
  await store.open();
  return store;
}

function watchSteps(disk) {
  const steps = [];
  disk.faultAt = (step) => void steps.push(step);
  return steps;
}

describe.each([
  ["the journal", journalWith],
  ["the spill area", spillOn],
])("%s", (_, storeOn) => {
  test("stays within twice its live data and some slack, with one forgotten message in every segment", async () => {
    const disk = new SimulatedDisk(1);
    const store = await opened(storeOn(disk));
    const isForgotten = (sequence) => sequence % 13 === 0;
    for (const sequence of range(1, 2000)) {
      const previous = isForgotten(sequence - 1) ? [] : [remove(1, sequence - 1)];
      await store.commit([add(sized(sequence, 1000), 1), ...previous]);
      if (sequence % 10 === 0) await store.tidy();
      expect(disk.usedBytes).toBeLessThan(2 * store.usedBytes + SLACK_BYTES);
    }
    const forgotten = [...range(1, 2000).filter(isForgotten), 2000];
    expect(await readAll(store, 1)).toEqual(forgotten.map((each) => ({ message: sized(each, 1000), state: 0 })));
  });

  test("frees the disk as a deep backlog drains, without copying it", async () => {
    const disk = new SimulatedDisk(1);
    const store = await opened(storeOn(disk));
    for (const sequence of range(1, 1000)) await store.commit([add(sized(sequence, 1000), 1)]);
    for (const sequence of range(1, 1000)) {
      await store.commit([remove(1, sequence)]);
      if (sequence % 20 !== 0) continue;
      await store.tidy();
      expect(disk.usedBytes).toBeLessThan(1.2 * store.usedBytes + SLACK_BYTES);
      expect(disk.paths.filter((path) => path.endsWith(".pack"))).toEqual([]);
    }
  });

  test("compacts a huge sparse segment that stands beside a tiny one", async () => {
    const disk = new SimulatedDisk(1);
    const store = await opened(storeOn(disk));
    await store.commit([add(stamped(1), 1), add(sized(1, 100_000), 2)]);
    await store.commit([add(sized(2, 100_000), 1), add(sized(2, 1_000_000), 2)]);
    await store.commit([drop(2)]);
    await store.tidy();
    expect(disk.usedBytes).toBeLessThan(2 * store.usedBytes + SLACK_BYTES);
    expect(await sequencesIn(store, 1)).toEqual([1, 2]);
  });

  test("writes a body once for a thousand backlogs", async () => {
    const disk = new SimulatedDisk(1);
    const store = await opened(storeOn(disk));
    await store.commit([add(sized(1, 200_000), ...range(1, 1000))]);
    await store.commit(range(1, 999).map((backlog) => remove(backlog, 1)));
    await store.tidy();
    expect(disk.usedBytes).toBeLessThan(250_000);
    expect(await sequencesIn(store, 1000)).toEqual([1]);
    await store.commit([drop(1000)]);
    expect(store.usedBytes).toBe(0);
  });

  test("reads a page of neighbours in one read, and keeps few files open", async () => {
    const disk = new SimulatedDisk(1);
    const store = await opened(storeOn(disk));
    for (const sequence of range(1, 50)) await store.commit([add(stamped(sequence), 1), add(stamped(sequence), 2)]);
    const steps = watchSteps(disk);
    expect(await sequencesIn(store, 1)).toEqual(range(1, 50));
    expect(steps.filter(({ action }) => action === "read")).toHaveLength(1);

    for (const sequence of range(1, 40)) await store.commit([add(sized(sequence, SEGMENT_BYTES), 3)]);
    expect(await sequencesIn(store, 3)).toEqual(range(1, 40));
    expect(disk.openFiles).toBeLessThan(20);
    await store.close();
    expect(disk.openFiles).toBe(0);
  });

  test("keeps the segments of a read that is under way, though its messages are removed", async () => {
    const disk = new SimulatedDisk(1);
    const mounted = disk.mount();
    let gate = Promise.resolve();
    const open = async (path, mode) => {
      if (mode === "read") await gate;
      return mounted.open(path, mode);
    };
    const store = await opened(storeOn(disk, { disk: { ...mounted, open } }));
    for (const sequence of range(1, 30)) await store.commit([add(sized(sequence, SEGMENT_BYTES), 1)]);
    await store.tidy();

    let release = () => {};
    gate = new Promise((resolve) => (release = resolve));
    const reading = store.read({ backlog: 1, after: 15, maxCount: 100, maxBytes: 1e9 });
    await store.commit([drop(1)]);
    const steps = watchSteps(disk);
    const tidying = store.tidy();
    for (let turn = 0; turn < 100; turn++) await nextTurn();
    expect(steps.filter(({ action }) => action === "remove")).toEqual([]);
    release();
    expect((await reading).entries).toHaveLength(15);
    await tidying;
    expect(disk.usedBytes).toBeLessThan(SLACK_BYTES);
  });

  test("is full before the disk is, lets consumers drain, and recovers by itself", async () => {
    const disk = new SimulatedDisk(1, 500_000);
    const store = await opened(storeOn(disk));
    let count = 0;
    while (!store.isFull) await store.commit([add(sized(++count, 1000), 1)]);
    expect(disk.usedBytes).toSatisfy((bytes) => bytes > 400_000 && bytes < 470_000);
    for (const sequence of range(1, count).filter((each) => each % 10 !== 0)) await store.commit([remove(1, sequence)]);
    await store.tidy();
    expect(store.isFull).toBe(false);
    expect(await sequencesIn(store, 1)).toHaveLength(Math.floor(count / 10));
  });

  test("notices within a second that another program has filled the disk, or made room", async () => {
    const disk = new SimulatedDisk(1, 500_000);
    const clock = new FakeClock();
    const store = await opened(storeOn(disk, { clock }));
    for (const [bytes, isFull] of [
      [Buffer.alloc(470_000), true],
      [undefined, false],
    ]) {
      disk.writeFile("/elsewhere/big", bytes);
      clock.advance(1000);
      await expectSoon(() => store.isFull).toBe(isFull);
    }
  });

  test("on a disk that overstates its room, stays full once a write has failed, and lets consumers drain", async () => {
    const disk = new SimulatedDisk(1, 500_000);
    const space = async () => ({ freeBytes: 2 ** 39, totalBytes: 2 ** 40 });
    const store = await opened(storeOn(disk, { disk: { ...disk.mount(), space } }));
    let count = 0;
    while (!store.isFull) {
      await store.commit([add(sized(++count, 1000), 1)]);
      await store.tidy();
    }
    expect([store.freeBytes, disk.usedBytes > 480_000]).toEqual([0, true]);

    for (const sequence of range(1, count - 1)) await store.commit([remove(1, sequence)]);
    await store.tidy();

    expect(store.isFull).toBe(false);
    expect(await sequencesIn(store, 1)).toEqual([count]);
  });

  test("recovers from filling a disk that is smaller than one segment", async () => {
    const disk = new SimulatedDisk(1, 1_000_000);
    const store = await opened(storeOn(disk, { segmentBytes: 1024 * 1024 }));
    let count = 0;
    while (!store.isFull) await store.commit([add(sized(++count, 10_000), 1)]);
    await store.commit(range(2, count).map((sequence) => remove(1, sequence)));
    await store.tidy();
    expect(store.isFull).toBe(false);
    expect(await sequencesIn(store, 1)).toEqual([1]);
  });
});

describe("the journal", () => {
  test("lets no removal or record keep a segment, while an old message stays", async () => {
    const disk = new SimulatedDisk(1);
    const journal = await opened(journalWith(disk));
    await journal.commit(range(1, 100).map((sequence) => add(sized(sequence, 200), 1)));
    for (const round of range(1, 1000)) {
      await journal.commit([remove(1, round % 20), record("counter", `${round}`.repeat(200))]);
    }
    await journal.tidy();
    expect(disk.usedBytes).toBeLessThan(2 * journal.usedBytes + SLACK_BYTES);
    disk.cutPower();
    const again = journalWith(disk);
    expect((await again.open()).records.get("counter")).toBe("1000".repeat(200));
    expect(await sequencesIn(again, 1)).toEqual(range(20, 100));
  });

  test("does not pile up files over many restarts", async () => {
    const disk = new SimulatedDisk(1);
    for (const sequence of range(1, 200)) {
      const journal = await opened(journalWith(disk));
      await journal.commit([add(stamped(sequence), 1)]);
      await journal.tidy();
      await journal.close();
    }
    expect(disk.paths.length).toBeLessThan(130);
    expect(await sequencesIn(await opened(journalWith(disk)), 1)).toEqual(range(1, 200));
  });

  test("restarts without reading the messages that a checkpoint covers", async () => {
    const disk = new SimulatedDisk(1);
    const journal = await opened(journalWith(disk));
    for (const sequence of range(1, 100)) await journal.commit([add(sized(sequence, SEGMENT_BYTES), 1)]);
    await journal.tidy();
    disk.kill();
    const steps = watchSteps(disk);
    expect((await journalWith(disk).open()).backlogs.get(1).count).toBe(100);
    // One read for each file's header, and a few for the rest.
    expect(steps.filter(({ action }) => action === "read").length).toBeLessThan(120);
  });

  test("spends one write and one sync on a small commit, within space that it allocated ahead", async () => {
    const disk = new SimulatedDisk(1);
    const journal = await opened(journalWith(disk));
    await journal.commit([add(stamped(1), 1)]);
    await journal.tidy();
    const { usedBytes } = disk;
    const steps = watchSteps(disk);
    await journal.commit([add(stamped(2), 1), remove(1, 1)]);
    expect([steps.map(({ action }) => action), disk.usedBytes]).toEqual([["write", "sync"], usedBytes]);
  });

  test("still stores removals after another program has taken every free byte", async () => {
    const disk = new SimulatedDisk(1, 500_000);
    const journal = await opened(journalWith(disk));
    for (const first of range(0, 99)) await journal.commit([add(sized(first + 1, 2000), 1)]);
    await journal.tidy();
    disk.writeFile("/elsewhere/big", Buffer.alloc(disk.capacityBytes - disk.usedBytes));
    for (const sequence of range(1, 100)) await journal.commit([remove(1, sequence)]);
    await journal.tidy();
    expect([journal.usedBytes, journal.isFull]).toEqual([0, false]);
  });

  test("holds a commit that does not fit until there is room, or it is closed", async () => {
    const disk = new SimulatedDisk(1, 100_000);
    const clock = new FakeClock();
    const log = { ...SILENT_LOG, error: vi.fn() };
    const journal = await opened(journalWith(disk, { clock, log }));
    const untilWaiting = (times) => expectSoon(() => log.error).toHaveBeenCalledTimes(times);

    const fitting = journal.commit([add(sized(1, 150_000), 1)]);
    await untilWaiting(1);
    expect(journal.isFull).toBe(true);
    disk.capacityBytes = 200_000;
    clock.advance(250);
    await fitting;

    const refused = expect(journal.commit([add(sized(2, 150_000), 1)])).rejects.toThrow("ENOSPC");
    await untilWaiting(2);
    await journal.close();
    await refused;
    expect(await sequencesIn(await opened(journalWith(disk)), 1)).toEqual([1]);
  });
});

test("free space on virtiofs is counted in blocks, not in its transfer size", () => {
  const counts = { bsize: 1024 * 1024, bavail: 10, blocks: 100 };
  const [virtiofs, nfs] = [0x65735546, 0x6969];
  expect(spaceOf({ ...counts, type: virtiofs })).toEqual({ freeBytes: 40_960, totalBytes: 409_600 });
  expect(spaceOf({ ...counts, type: nfs }).freeBytes).toBe(10 * 1024 * 1024);
});

describe("the spill area", () => {
  test("has files only while it holds messages, and never syncs", async () => {
    const disk = new SimulatedDisk(1);
    const steps = watchSteps(disk);
    const spill = await opened(spillOn(disk));
    await spill.commit([remove(1, 1), record("key", "value")]);
    expect(disk.paths).toEqual([]);
    for (const sequence of range(1, 50)) await spill.commit([add(sized(sequence, 1000), 1)]);
    await spill.commit([drop(1)]);
    await spill.tidy();
    expect(disk.paths).toEqual([]);
    expect(steps.filter(({ action }) => action.startsWith("sync"))).toEqual([]);
  });

  test("deletes its own old files when it opens, and nothing else", async () => {
    const disk = new SimulatedDisk(1);
    await (await opened(spillOn(disk))).commit([add(stamped(1), 1)]);
    disk.writeFile("/data/spill/notes.txt", Buffer.from("keep"));
    await spillOn(disk).close();
    expect(disk.paths).toHaveLength(2);
    disk.kill();
    expect((await spillOn(disk).open()).backlogs.size).toBe(0);
    expect(disk.paths).toEqual(["/data/spill/notes.txt"]);
  });

  test.each(range(1, 5))("agrees with the memory store while it compacts, seed %i", async (seed) => {
    const workload = new Workload(new SeededRandom(seed));
    const spill = await opened(spillOn(new SimulatedDisk(seed), { segmentBytes: 2048 }));
    for (const round of range(1, 400)) {
      const batch = workload.nextBatch();
      await Promise.all([spill.commit(batch), workload.model.commit(batch)]);
      await expect(workload.compareBacklog(spill, 1 + (round % 4))).resolves.toBeUndefined();
    }
  });
});
