import { expect, test } from "vitest";
import { numbered } from "../../../test-support/samples.ts";
import { Pacer } from "../src/history/pacer.ts";

/** Clients are sending, so there is one read at a time. */
function besideLiveTraffic(readerCount) {
  const [started, pages, rests, unfinished] = [[], [], [], []];
  const histories = { keptBytes: 0 };
  const received = { count: 1 };
  const turns = { after: (delayMs, end) => rests.push({ delayMs, end }) };
  const pacer = new Pacer({ clock: { monotonic: () => 0 }, histories, traffic: { received }, turns });
  pacer.readerCount = readerCount;
  const add = (name, isSeeking = false) => {
    pacer.add((pageBytes, onDone) => {
      pages.push(pageBytes);
      started.push(name);
      unfinished.push(onDone);
    }, isSeeking);
  };
  return { add, finishRead: () => unfinished.shift()(), histories, pages, received, rests, started };
}

test("readers that look for their start take turns with all the others together", () => {
  const { add, finishRead, started } = besideLiveTraffic(1000);
  for (const _ of numbered(1000)) add("reading");
  for (const _ of numbered(3)) add("seeking", true);
  for (const _ of numbered(7)) finishRead();
  expect(started.join(" ")).toMatch(/^(reading )+seeking reading seeking reading seeking reading/);
});

test.each([
  ["readers that take turns rest once clients have sent a few messages", { waitingCount: 1 }, [1]],
  ["dozens rest for longer", { waitingCount: 90 }, [3]],
  ["and a crowd for longer still", { waitingCount: 1000 }, [8]],
  ["up to a limit", { waitingCount: 5000 }, [8]],
  ["it does not rest for just one or two", { sentCount: 2 }, []],
  ["nor if history grows faster than it would then read", { grownBytes: 100_000 }, []],
  ["nor after a reader has looked for its start", { isSeeking: true }, []],
])("%s", (_name, { waitingCount = 1000, sentCount = 10, grownBytes = 0, isSeeking = false }, restsMs) => {
  const { add, finishRead, histories, received, rests, started } = besideLiveTraffic(5001);
  histories.keptBytes += grownBytes;
  add("first", isSeeking);
  for (const _ of numbered(waitingCount)) add("other");
  received.count += sentCount;
  finishRead();
  expect(rests.map(({ delayMs }) => delayMs)).toEqual(restsMs);
  expect(started).toEqual(rests.length > 0 ? ["first"] : ["first", "other"]);
  for (const { end } of rests) end();
  expect(started).toEqual(["first", "other"]);
});

test("a lone reader never rests, however many others wait for their clients", () => {
  const { add, finishRead, received, rests, started } = besideLiveTraffic(5000);
  add("first");
  received.count += 100;
  finishRead();
  add("second");
  expect(rests).toEqual([]);
  expect(started).toEqual(["first", "second"]);
});

test("the fewer messages clients send, the less a crowd rests", () => {
  const { add, finishRead, received, rests } = besideLiveTraffic(1000);
  for (const _ of numbered(1000)) add("reading");
  for (const _ of numbered(100)) {
    const restCount = rests.length;
    received.count++;
    finishRead();
    rests[restCount]?.end();
  }
  expect(rests).toHaveLength(10);
});

test.each([1000, 10_000, 30_000])("a crowd that rests still outruns a history that grows by %i bytes a ms", (rate) => {
  const READ_MS = 0.5;
  const { add, finishRead, histories, pages, received, rests } = besideLiveTraffic(1000);
  const pass = (ms) => {
    histories.keptBytes += ms * rate;
    received.count += ms * 10;
  };
  for (const _ of numbered(2000)) add("reading");
  let restCount = 0;
  for (const _ of numbered(1000)) {
    pass(READ_MS);
    finishRead();
    for (const { delayMs, end } of rests.splice(0)) {
      restCount++;
      pass(delayMs);
      end();
    }
  }
  expect(restCount).toBeGreaterThan(0);
  expect(pages.reduce((sum, bytes) => sum + bytes) / histories.keptBytes).toBeGreaterThan(1.4);
});
