import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { Pacer } from "../src/history/pacer.ts";

/** Clients are sending, so there is one read at a time. */
function besideLiveTraffic(readerCount) {
  const [started, rests, unfinished] = [[], [], []];
  const histories = { keptBytes: 0 };
  const received = { count: 1 };
  const turns = { after: (_delayMs, action) => rests.push(action) };
  const pacer = new Pacer({ clock: { monotonic: () => 0 }, histories, traffic: { received }, turns });
  pacer.readerCount = readerCount;
  const add = (name, isSeeking = false) => {
    pacer.add((_pageBytes, onDone) => {
      started.push(name);
      unfinished.push(onDone);
    }, isSeeking);
  };
  return { add, finishRead: () => unfinished.shift()(), histories, received, rests, started };
}

test("readers that look for their start take turns with all the others together", () => {
  const { add, finishRead, started } = besideLiveTraffic(1000);
  for (const _ of numbered(1000)) add("reading");
  for (const _ of numbered(3)) add("seeking", true);
  for (const _ of numbered(7)) finishRead();
  expect(started.join(" ")).toMatch(/^(reading )+seeking reading seeking reading seeking reading/);
});

test.each([
  ["a crowd rests after a read during which a client has sent", 1000, 1, 0, true],
  ["it does not if none has", 1000, 0, 0, false],
  ["nor if history grows faster than it would then read", 1000, 1, 100_000, false],
  ["a few readers never rest", 3, 1, 0, false],
])("%s", (_name, readerCount, sentCount, grownBytes, isResting) => {
  const { add, finishRead, histories, received, rests, started } = besideLiveTraffic(readerCount);
  histories.keptBytes += grownBytes;
  add("first");
  add("second");
  received.count += sentCount;
  finishRead();
  expect(started).toEqual(isResting ? ["first"] : ["first", "second"]);
  for (const endRest of rests) endRest();
  expect(started).toEqual(["first", "second"]);
});
