import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { SILENT_LOG } from "@ferrymq/commands/testing";
import { describe, expect, test } from "vitest";
import { temporaryDirectory } from "../../../test-support/files.ts";
import { Journal, NoJournalError, Spill, StoreLockedError, verifyJournal } from "../src/index.ts";
import { SimulatedDisk } from "../src/testing/index.ts";
import { journalOn } from "./crash-run.ts";
import { add, drop, elaborate, range, readAll, remove, sequencesIn, sized, stamped } from "./samples.ts";

const filesIn = (directory) => readdirSync(directory).map((name) => [name, readFileSync(join(directory, name), "hex")]);

describe("the lock", () => {
  const journalIn = (directory, options = {}) =>
    new Journal({ directory, log: SILENT_LOG, segmentBytes: 4096, ...options });

  async function standbyIn(directory) {
    let standby: Journal;
    let opening: Promise<unknown>;
    await new Promise((info) => {
      standby = journalIn(directory, { waitForLock: true, log: { ...SILENT_LOG, info } });
      opening = standby.open();
    });
    return { standby, opening };
  }

  test("refuses a second journal, which touches nothing", async () => {
    const directory = temporaryDirectory();
    const first = journalIn(directory);
    await first.open();
    await first.tidy();
    const before = filesIn(directory);
    const second = journalIn(directory);
    await expect(second.open()).rejects.toThrow(new StoreLockedError(directory));
    await second.close();
    expect(filesIn(directory)).toEqual(before);
    await expect(journalIn(directory).open()).rejects.toThrow(StoreLockedError);
    await first.close();
  });

  test("passes to a standby, with all that the first one stored", async () => {
    const directory = temporaryDirectory();
    const first = journalIn(directory);
    await first.open();
    const { standby, opening } = await standbyIn(directory);
    await first.commit([add(stamped(1), 1)]);
    await first.close();
    await opening;
    expect(await sequencesIn(standby, 1)).toEqual([1]);
    await standby.close();
  });

  test("is no longer awaited once the standby is closed", async () => {
    const directory = temporaryDirectory();
    const first = journalIn(directory);
    await first.open();
    const { standby, opening } = await standbyIn(directory);
    await Promise.all([expect(opening).rejects.toThrow(StoreLockedError), standby.close()]);
    await first.close();
  });
});

describe("a failed sync is final", () => {
  test.each([".log", ".pack", "checkpoint.tmp"])("in %s", async (ending) => {
    const disk = new SimulatedDisk(1);
    const journal = journalOn(disk);
    await journal.open();
    await journal.commit([add(stamped(1), 1), add(sized(1, 9000), 2)]);
    await journal.tidy();
    disk.faultAt = ({ action, path }) => (action === "sync" && path.endsWith(ending) ? "failed-sync" : undefined);
    await expect(journal.commit([remove(2, 1)]).then(() => journal.tidy())).rejects.toThrow("The disk failed to sync");

    const steps = [];
    disk.faultAt = (step) => void steps.push(step);
    await expect(journal.commit([add(stamped(2), 1)])).rejects.toThrow("The disk failed to sync");
    await journal.close();
    expect(steps).toEqual([]);
  });
});

describe("a batch that is written in many pieces", () => {
  const batch = [
    add(sized(2, 5_000_000), 1),
    ...range(3, 40_000).map((sequence) => add(stamped(sequence), 1)),
    add(stamped(40_001, { head: Buffer.alloc(1_500_000, "head") }), 1),
    remove(1, 1),
  ];

  test("is there whole or not at all, wherever the power fails", async () => {
    const counts = new Set();
    for (let stepNumber = 1, isCommitted = false; !isCommitted; stepNumber++) {
      const disk = new SimulatedDisk(stepNumber);
      const journal = journalOn(disk, { segmentBytes: 1024 * 1024 });
      await journal.open();
      await journal.commit([add(stamped(1), 1)]);
      let steps = 0;
      disk.faultAt = ({ path }) => (path.endsWith(".log") && ++steps === stepNumber ? "power-cut" : undefined);
      isCommitted = await journal.commit(batch).then(
        () => true,
        () => false,
      );
      disk.faultAt = () => undefined;
      disk.cutPower();
      const { count } = (await journalOn(disk, { segmentBytes: 1024 * 1024 }).open()).backlogs.get(1);
      expect(isCommitted ? [40_000] : [1, 40_000]).toContain(count);
      counts.add(count);
    }
    expect(counts.size).toBe(2);
  });

  test("comes back equal, and is dropped whole", async () => {
    const journal = journalOn(new SimulatedDisk(1), { segmentBytes: 1024 * 1024 });
    await journal.open();
    await journal.commit(batch);
    const differing = (await readAll(journal, 1)).filter(
      ({ message }, index) =>
        !message.head.equals(batch[index].message.head) || !message.body.equals(batch[index].message.body),
    );
    expect([differing.length, (await sequencesIn(journal, 1)).length]).toEqual([0, 40_000]);
    await journal.commit([drop(1)]);
    expect(journal.usedBytes).toBe(0);
  });
});

test("verify says that a directory which does not exist has no journal", async () => {
  await expect(verifyJournal({ directory: join(temporaryDirectory(), "absent") })).rejects.toThrow(NoJournalError);
});

test("the spill area outlives the deletion of its directory while it is empty", async () => {
  const directory = join(temporaryDirectory(), "spill");
  const spill = new Spill({ directory, log: SILENT_LOG });
  await spill.open();
  rmSync(directory, { recursive: true });
  await spill.tidy();
  await spill.commit([add(stamped(1), 1)]);
  expect(await sequencesIn(spill, 1)).toEqual([1]);
  rmSync(directory, { recursive: true });
  await expect(spill.close()).resolves.toBeUndefined();
});

test("a segment size outside its limits is refused", () => {
  for (const segmentBytes of [1023, 2 ** 30 + 1, Number.NaN]) {
    expect(() => journalOn(new SimulatedDisk(1), { segmentBytes })).toThrow("from 1 KiB to 1 GiB");
  }
});

// The fixture has a checkpoint, a pack, and logs with every operation, a closing mark and a torn tail.
// It is what users have on disk: never make it again.
test("a journal of format 1 opens, whole", async () => {
  const directory = temporaryDirectory();
  cpSync(join(import.meta.dirname, "fixtures", "format-1"), directory, { recursive: true });
  expect(await verifyJournal({ directory })).toMatchObject({ damage: [], messages: 6, tornBytes: 93 });

  const journal = new Journal({ directory, log: SILENT_LOG });
  const { id, records, backlogs } = await journal.open();
  expect(id).toBe("f883716c17880e47");
  expect(Object.fromEntries(records)).toEqual({ checkpointed: "é", "lone \ud800": "logged" });
  expect([...backlogs.keys()]).toEqual([1, 2 ** 48]);
  expect(await readAll(journal, 1)).toEqual([
    { message: elaborate(1), state: 0 },
    { message: stamped(2, {}, id), state: 7 },
    { message: stamped(5, { bodyKind: "text", details: { producerId: "ID:p", producerSequence: 9 } }, id), state: 0 },
    { message: elaborate(6), state: 200 },
  ]);
  expect(await readAll(journal, 2 ** 48)).toEqual([
    { message: elaborate(1), state: 0 },
    { message: elaborate(6), state: 0 },
  ]);
  await journal.close();
});
