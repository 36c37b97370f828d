import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { temporaryDirectory } from "../../../test-support/files.ts";
import { locateStores, openSource, Problems } from "../src/index.ts";
import { CommandType } from "../src/kahadb/commands.ts";
import { ReplayedDestination } from "../src/kahadb/replayed-destination.ts";
import { SequenceSet } from "../src/kahadb/sequence-set.ts";
import {
  add,
  batch,
  command,
  commit,
  copiesOf,
  local,
  prepare,
  remove,
  rollback,
  trace,
  writeJournal,
  xa,
} from "./journal-writer.ts";

async function read(directory: string, skips = false) {
  const problems = new Problems({ skips });
  const { stores, scheduler } = await openSource(locateStores(directory, problems), problems, () => {});
  const waiting = stores.flatMap((store) => [...store.messages()]);
  return {
    problems,
    waiting,
    texts: waiting.map(({ bytes }) => String(bytes)),
    prepared: stores.flatMap((store) => [...store.preparedSends()]).map(({ bytes }) => String(bytes)),
    jobs: [...(scheduler?.jobs() ?? [])],
  };
}

const journalOf = (files) => writeJournal(temporaryDirectory(), files);

test("only committed transactions count, in the order of their commits, and a prepared one is kept apart", async () => {
  const [late, undone, unfinished, branch] = [local(1), local(2), local(3), xa(-1, "g")];
  const directory = journalOf({
    1: [batch(add("late", late), add("a"), add("undone", undone), add("b"), remove("a", undone), rollback(undone))],
    2: [batch(add("never", unfinished), remove("b", unfinished), add("c"), add("c"), commit(late))],
    10: [batch(add("promised", branch), remove("c", branch), prepare(branch))],
  });

  const { texts, waiting, prepared, problems } = await read(directory);

  expect([texts, prepared]).toEqual([["a", "b", "c", "late"], ["promised"]]);
  expect(waiting.map(({ holders }) => holders[0].acceptedIn)).toEqual([undefined, undefined, "xa:-1:67:62", undefined]);
  expect(problems.notes).toContainEqual(expect.stringContaining("no usable index"));
});

test("compacted acknowledgements count once their source has gone, and what follows them always does", async () => {
  const compacted = [batch(copiesOf(2), remove("moved back")), batch(trace(), remove("b"))];
  const first = [batch(add("moved back"), add("b"))];

  expect((await read(journalOf({ 1: first, 3: compacted }))).texts).toEqual([]);
  const source = [batch(remove("moved back"), add("moved back"))];
  expect((await read(journalOf({ 1: first, 2: source, 3: compacted }))).texts).toEqual(["moved back"]);
});

test("a write that a crash cut short is left out with a note, also behind a file of compacted acknowledgements", async () => {
  const torn = batch(add("torn")).subarray(0, 35);
  const directory = journalOf({ 5: [batch(add("a")), torn], 6: [batch(copiesOf(1))] });

  const { texts, problems } = await read(directory);

  expect(texts).toEqual(["a"]);
  expect(problems.notes).toContainEqual(expect.stringMatching(/db-5\.log, offset \d+: ActiveMQ did not finish/));
});

const flipped = (offset: number) => (bytes: Buffer) => bytes.map((byte, index) => (index === offset ? byte ^ 4 : byte));

test.each([
  ["a flipped bit", flipped(40), "a batch fails its checksum"],
  ["a damaged header", flipped(8), "a batch's header is damaged"],
  ["a wrong size", flipped(17), "a batch runs past the end of the file"],
  ["a hole", (bytes) => Buffer.alloc(bytes.length), "a batch's header is damaged"],
  ["an unknown command", () => batch(command(99)), "a record has the unknown type 99"],
  ["a command that lacks its fields", () => batch(command(1)), "a record's fields are malformed"],
])("%s is named, and costs only its batch when skipped", async (_name, damage, problem) => {
  const first = batch(add("a"));
  const directory = journalOf({ 1: [first, damage(batch(add("b"))), batch(add("c"))] });

  await expect(read(directory)).rejects.toThrow(
    new RegExp(`db-1\\.log, offset (${first.length}|${first.length + 28}): ${problem}`),
  );
  expect((await read(directory, true)).texts).toEqual(["a", "c"]);
});

test("a file that ends early is damage unless it was the one being written", async () => {
  const directory = journalOf({ 1: [batch(add("a")), batch(add("b")).subarray(0, 35)], 2: [batch(add("c"))] });
  await expect(read(directory)).rejects.toThrow("db-1.log, offset");
});

test("a damaged index stops it, and when skipped the journal alone is used", async () => {
  const directory = journalOf({ 1: [batch(add("a"))] });
  fs.writeFileSync(path.join(directory, "db.data"), Buffer.from("pageSize=4096\n".padEnd(8192, "\x07")));

  await expect(read(directory)).rejects.toThrow("db.data, offset 4096: a page of the index is damaged");
  expect((await read(directory, true)).texts).toEqual(["a"]);
});

test("an mKahaDB's transaction that spans stores is committed only if its coordinator had decided so", async () => {
  const root = temporaryDirectory();
  const [decided, undecided] = [xa(61616, "decided"), xa(61616, "undecided")];
  writeJournal(path.join(root, "queue#a"), { 1: [batch(add("a", decided), prepare(decided), commit(decided))] });
  writeJournal(path.join(root, "queue#b"), {
    1: [batch(add("b", decided), prepare(decided), add("c", undecided), prepare(undecided))],
  });
  writeJournal(path.join(root, "txStore"), { 1: [batch(trace(), prepare(decided))] });

  expect(await read(root)).toMatchObject({ texts: ["a", "b"], prepared: [] });
});

test("a job is where its last rescheduling left it, and removed ones are gone", async () => {
  const job = (id, time, repeat = 0, cron = "") =>
    command(CommandType.addJob, [1, "JMS"], [2, id], [4, cron], [6, 100], [7, repeat], [8, id], [9, time]);
  const reschedule = (id, from, to) => command(CommandType.rescheduleJob, [1, "JMS"], [2, id], [3, from], [4, to]);
  const directory = writeJournal(path.join(temporaryDirectory(), "scheduler"), {
    1: [
      batch(job("repeats", 1000, 3), job("endless", 1000, -1), job("cron", 1000, 2, "* * * * *")),
      batch(job("cancelled", 5000), job("in range", 7000)),
      batch(...["repeats", "endless", "cron", "repeats"].map((id) => reschedule(id, 1000, 1100))),
      batch(command(CommandType.removeJob, [1, "JMS"], [2, "cancelled"], [3, -1])),
      batch(command(CommandType.removeJobs, [1, "JMS"], [2, 6000], [3, 8000])),
    ],
  });

  const { jobs } = await read(directory);

  expect(jobs.map(({ id, nextTime, repeat }) => [id, nextTime, repeat])).toEqual([
    ["repeats", 1100, 2],
    ["endless", 1100, -1],
    ["cron", 1100, 2],
  ]);
});

test("where the index is ahead of the replay, a newer subscription neither loses its messages nor gains older ones", () => {
  const at = (offset) => ({ file: 1, offset });
  const pending = new SequenceSet();
  pending.append(7);
  const topic = new ReplayedDestination(true, {
    subscriptions: new Map([["again", { info: Buffer.of(), location: at(30), pending }]]),
    sequenceOf: (id) => (id === "after" ? 7 : undefined),
    entries: () => [{ sequence: 7, messageId: "after", location: at(40) }],
  });

  topic.add("before", at(10), at(10));
  topic.changeSubscription({ key: "again", info: undefined }, at(20));
  topic.changeSubscription({ key: "again", info: Buffer.of() }, at(30));
  topic.add("after", at(40), at(40));

  const waiting = [...topic.entries()].filter(({ sequence }) => topic.subscriptions.get("again").pending.has(sequence));
  expect(waiting.map(({ messageId }) => messageId)).toEqual(["after"]);
});

test("a directory with the stores of two brokers, or of none, is refused", async () => {
  const root = temporaryDirectory();
  await expect(read(root)).rejects.toThrow("There are no KahaDB files");
  for (const name of ["a/KahaDB", "a/tmp_storage"]) writeJournal(path.join(root, name), { 1: [batch(add(name))] });
  expect((await read(root)).texts).toEqual(["a/KahaDB"]);
  writeJournal(path.join(root, "b/KahaDB"), { 1: [] });
  await expect(read(root)).rejects.toThrow("holds several stores");
});
