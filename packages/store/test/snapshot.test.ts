import { SILENT_LOG } from "@ferrymq/commands/testing";
import { expect, test } from "vitest";
import { temporaryDirectory } from "../../../test-support/files.ts";
import { Journal, openJournalSnapshot } from "../src/index.ts";
import { add, drop, range, readAll, record, remove, sequencesOf, sized, update } from "./samples.ts";

test("a snapshot shows none of what is committed after its files were listed", async () => {
  const directory = temporaryDirectory();
  const journal = new Journal({ directory, log: SILENT_LOG, segmentBytes: 4096 });
  await journal.open();
  for (const sequence of range(1, 60)) await journal.commit([add(sized(sequence, 500), 1, 2)]);
  await journal.commit([drop(2), ...range(1, 40).flatMap((each) => (each % 8 === 0 ? [] : [remove(1, each)]))]);
  await journal.tidy();
  await journal.commit([record("key", "before"), add(sized(61, 10), 1)]);
  const expected = await readAll(journal, 1);

  const held = await journal.holdFiles();
  const extents = await held.list();
  await journal.commit([record("key", "after"), update(1, 61, 5), remove(1, 8)]);
  for (const sequence of range(62, 90)) await journal.commit([drop(1), add(sized(sequence, 500), 3)]);
  await journal.tidy();
  const snapshot = await openJournalSnapshot(directory, extents);

  expect(sequencesOf(expected)).toEqual([8, 16, 24, 32, ...range(40, 61)]);
  expect(await readAll(snapshot, 1)).toEqual(expected);
  expect([[...snapshot.contents.records], [...snapshot.contents.backlogs.keys()]]).toEqual([[["key", "before"]], [1]]);
  await snapshot.close();
  held.release();
  await journal.close();
});
