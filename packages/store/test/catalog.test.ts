import { expect, test } from "vitest";
import { Catalog } from "../src/catalog/catalog.ts";
import { SeededRandom } from "../src/testing/index.ts";
import { range } from "./samples.ts";

function entriesAfter(catalog, after) {
  const entries = [];
  catalog.backlogs.get(1)?.visit(after, (slot, state) => entries.push([catalog.messages.sequence(slot), state]) > 0);
  return entries;
}

test.each(range(1, 5))("a backlog stays sorted through changes in any order, seed %i", (seed) => {
  const random = new SeededRandom(seed);
  const catalog = new Catalog();
  const model = new Map();
  for (let step = 0; step < 30_000; step++) {
    const sequence = random.below(4000);
    const state = random.below(256);
    const isGrowing = step % 15_000 < 5000;
    if (random.below(10) < (isGrowing ? 8 : 1)) {
      catalog.place(1, catalog.messages.add(sequence, 1 + (sequence % 3), 0, 10, 1), state);
      model.set(sequence, state);
    } else if (random.oneIn(8)) {
      catalog.update(1, sequence, state);
      if (model.has(sequence)) model.set(sequence, state);
    } else {
      catalog.remove(1, sequence);
      model.delete(sequence);
    }
    if (step % 2500 !== 0) continue;
    const expected = [...model].filter(([other]) => other > sequence).sort(([one], [other]) => one - other);
    expect(entriesAfter(catalog, sequence)).toEqual(expected);
    expect([catalog.entryCount, catalog.messages.liveBytes]).toEqual([model.size, model.size * 10]);
  }
});

test("slots are used again, so steady traffic does not grow the index", () => {
  const catalog = new Catalog();
  for (const sequence of range(1, 100_000)) {
    catalog.place(1, catalog.messages.add(sequence, 1, 0, 10, 1), 0);
    if (sequence % 1000 !== 0) catalog.remove(1, sequence - 1500);
  }
  expect(catalog.messages.slotLimit).toBeLessThanOrEqual(8192);
});

test("large messages, long fields and many holders are counted exactly beside small ones", () => {
  const catalog = new Catalog();
  const { messages } = catalog;
  const sizes = [
    [40, 10],
    [65_535, 65_280],
    [65_536, 65_280],
    [3_000_000_000, 5],
    [41, 11],
  ];
  const slots = sizes.map(([frameBytes, contentBytes], index) => messages.add(index, 1, 0, frameBytes, contentBytes));
  for (const slot of slots) catalog.place(1, slot, 0);
  for (const backlog of range(2, 70_000)) catalog.place(backlog, slots[0], 0);
  expect(slots.map((slot) => [messages.frameBytes(slot), messages.contentBytes(slot)])).toEqual(sizes);

  for (const backlog of range(2, 70_000)) catalog.remove(backlog, 0);
  expect([messages.isLive(slots[0]), messages.isShared(slots[0])]).toEqual([true, false]);
  for (const sequence of sizes.keys()) catalog.remove(1, sequence);
  expect(messages.liveBytes).toBe(0);
});
