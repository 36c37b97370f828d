import path from "node:path";
import { Destination, Message, Persistence } from "@ferrymq/commands";
import { SILENT_LOG } from "@ferrymq/commands/testing";
import { Journal, MemoryStore, type Operation, type Store } from "@ferrymq/store";
import { expect, test } from "vitest";
import { temporaryDirectory } from "../../../test-support/files.ts";
import { exportStore } from "../src/backup/export.ts";
import { checkArchive, importStore } from "../src/backup/import.ts";
import { createBroker } from "../src/index.ts";

const folder = temporaryDirectory();

const noProgress = () => {};

function add(sequence: number, body: string, backlogs: number[]): Operation {
  const destination = Destination.parse("topic://t");
  const message = new Message({
    destination,
    persistence: Persistence.requested,
    timestamp: 1,
    body: Buffer.from(body),
  });
  Object.assign(message, { sequence, origin: "elsewhere", originSequence: sequence });
  return { kind: "add", message, placements: backlogs.map((backlog) => ({ backlog, state: backlog % 256 })) };
}

/** Runs `work` on a journal that is open for just that long. */
async function withJournal<Result>(name: string, work: (store: Store, contents) => Promise<Result>) {
  const store = new Journal({ directory: path.join(folder, name, "journal"), log: SILENT_LOG });
  try {
    return await work(store, await store.open());
  } finally {
    await store.close();
  }
}

async function archiveOf(name: string, operations: Operation[]) {
  const file = path.join(folder, `${name}.gz`);
  await withJournal(name, (store) => store.commit(operations));
  await withJournal(name, (store, contents) => exportStore(store, contents, file, noProgress));
  return { file, summary: await checkArchive(file, noProgress) };
}

async function entriesOf(store: Store, backlog: number) {
  const { entries } = await store.read({ backlog, after: 0, maxCount: 100_000, maxBytes: 2 ** 30 });
  return entries.map(({ message, state }) => [message.id, message.sequence, state, message.body.toString()]);
}

test("every backlog comes back as it was, whether its messages are shared, differ or are large", async () => {
  const backlogs = Array.from({ length: 300 }, (_, index) => 16 + index);
  const { file, summary } = await archiveOf("mixed", [
    ...Array.from({ length: 50 }, (_, n) =>
      add(
        n + 1,
        `m${n}`,
        backlogs.filter((backlog) => backlog % (n + 1) === 0),
      ),
    ),
    add(51, "one", [16]),
    add(51, "other", [17]),
    add(52, "x".repeat(300_000), [16, 18]),
    { kind: "record", key: "session/\u0000é", value: "\ud800" },
  ]);

  await withJournal("mixed-copy", (store, contents) => importStore(store, contents, file, summary, noProgress));

  await withJournal("mixed", (original, before) =>
    withJournal("mixed-copy", async (copy, after) => {
      expect([after.records, after.backlogs]).toEqual([before.records, before.backlogs]);
      for (const backlog of backlogs) {
        expect(await entriesOf(copy, backlog)).toEqual(await entriesOf(original, backlog));
      }
    }),
  );
});

test("an import that is cut off keeps the broker from starting, and running it again finishes it", async () => {
  const operations = Array.from({ length: 12_000 }, (_, n) => add(n + 1, `m${n}`, [16]));
  const { file, summary } = await archiveOf("deep", operations);
  const cutOff = () => {
    throw new Error("power cut");
  };
  const importing = (onProgress) =>
    withJournal("half", (store, contents) => importStore(store, contents, file, summary, onProgress));

  await expect(importing(cutOff)).rejects.toThrow("power cut");
  await expect(createBroker({ dataDirectory: path.join(folder, "half") })).rejects.toThrow(
    "import into this store was cut off",
  );
  await importing(noProgress);

  await withJournal("half", async (store, { records }) => {
    expect(records.size).toBe(0);
    expect((await entriesOf(store, 16)).map(([, sequence]) => sequence)).toEqual(operations.map((_, n) => n + 1));
  });
});

test("an empty store makes an archive too", async () => {
  const store = new MemoryStore();
  const file = path.join(folder, "empty.gz");
  await exportStore(store, await store.open(), file, noProgress);
  expect(await checkArchive(file, noProgress)).toMatchObject({ messages: 0, records: 0 });
});
