import fc from "fast-check";
import { expect, test } from "vitest";
import { pageOf } from "../src/paging.ts";
import { Slices } from "../src/slices.ts";

const ALL = Array.from({ length: 20_000 }, (_, index) => ({ name: `queue-${index}`, waiting: (index * 7919) % 50 }));
const LISTING = { read: () => ALL, idOf: ({ name }) => name, textsOf: ({ name }) => [name] };
const FIRST_PAGE = { offset: 0, limit: 50, order: "asc", sort: "name" };

/** Counts the items that are read, and the most in one turn of the event loop. */
function metered() {
  const meter = { read: 0, inTurn: 0, mostInTurn: 0 };
  function* read() {
    for (const item of ALL) {
      if (meter.inTurn++ === 0) setImmediate(() => Object.assign(meter, { inTurn: 0 }));
      meter.mostInTurn = Math.max(meter.mostInTurn, meter.inTurn);
      meter.read++;
      yield item;
    }
  }
  return { meter, listing: { ...LISTING, read } };
}

test("a page of a long list is that stretch of the sorted list, with ties in their first order", async () => {
  const paging = fc.record({
    offset: fc.oneof(fc.nat(7000), fc.integer({ min: 9990, max: 20_100 })),
    limit: fc.integer({ min: 1, max: 1000 }),
    order: fc.constantFrom("asc", "desc"),
    search: fc.constantFrom("", "1", "none"),
  });
  const isRight = fc.asyncProperty(paging, async ({ offset, limit, order, search }) => {
    const direction = order === "asc" ? 1 : -1;
    const found = ALL.filter(({ name }) => name.includes(search));
    const items = found.sort((a, b) => direction * (a.waiting - b.waiting)).slice(offset, offset + limit);

    const page = await pageOf(new Slices(), { offset, limit, order, search, sort: "waiting" }, LISTING);

    expect(page).toEqual({ items, total: found.length, offset });
  });
  await fc.assert(isRight, { numRuns: 30 });
});

test("many long lists at once take no longer turns than one", async () => {
  const { meter, listing } = metered();
  const pages = Array.from({ length: 12 }, async () => {
    const slices = new Slices();
    await slices.next();
    return pageOf(slices, FIRST_PAGE, listing);
  });
  await Promise.all(pages);

  expect(meter.read).toBe(12 * ALL.length);
  expect(meter.mostInTurn).toBeLessThanOrEqual(4000);
});

test("a list whose caller has left is read no further", async () => {
  const { meter, listing } = metered();

  await expect(pageOf(new Slices(() => true), FIRST_PAGE, listing)).rejects.toMatchObject({ name: "CallerLeftError" });
  expect(meter.read).toBeLessThanOrEqual(2000);
});
