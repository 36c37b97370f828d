import fc from "fast-check";
import { expect, test } from "vitest";
import { pageOf } from "../src/paging.ts";

const ALL = Array.from({ length: 7000 }, (_, index) => ({ name: `queue-${index}`, waiting: (index * 7919) % 50 }));
const namesOf = ({ name }) => [name];

test("a page of a long list is that stretch of the sorted list, with ties in their first order", async () => {
  const paging = fc.record({
    offset: fc.nat(7100),
    limit: fc.integer({ min: 1, max: 1000 }),
    order: fc.constantFrom("asc", "desc"),
    search: fc.constantFrom("", "7", "none"),
  });
  const isRight = fc.asyncProperty(paging, async ({ offset, limit, order, search }) => {
    const direction = order === "asc" ? 1 : -1;
    const found = ALL.filter(({ name }) => name.includes(search));
    const items = found.sort((a, b) => direction * (a.waiting - b.waiting)).slice(offset, offset + limit);

    const page = await pageOf(ALL, { offset, limit, order, search, sort: "waiting" }, namesOf);

    expect(page).toEqual({ items, total: found.length, offset });
  });
  await fc.assert(isRight, { numRuns: 30 });
});

test("the event loop runs while a long list is read", async () => {
  let read = 0;
  function* counted() {
    while (read < ALL.length) yield ALL[read++];
  }
  const readAtNextTurn = new Promise((resolve) => setImmediate(() => resolve(read)));

  await pageOf(counted(), { offset: 0, limit: 50, order: "asc", sort: "name" }, namesOf);

  expect(await readAtNextTurn).toBeLessThan(ALL.length / 2);
});
