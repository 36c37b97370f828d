import { setImmediate as nextTurn } from "node:timers/promises";
import type { Page, Paging } from "./api/inputs.ts";

/** A broker may have a million of a thing. Its clients are served between one slice and the next. */
const SLICE_ITEMS = 2000;
const GROWTH_BETWEEN_SORTS = 1.25;

type Sortable = string | number | undefined;

interface Choice<Item> {
  readonly count: number;
  readonly compare: (first: Item, second: Item) => number;
  readonly isWanted?: (item: Item) => boolean;
}

/** The first `count` of the wanted items, and how many are wanted. Items that tie keep the order that they came in. */
export async function firstInOrder<Item>(
  all: Iterable<Item>,
  { count, compare, isWanted = () => true }: Choice<Item>,
): Promise<{ items: Item[]; total: number }> {
  const items: Item[] = [];
  let seen = 0;
  let total = 0;
  let sortedCount = 0;
  /** Once there are enough, only an item that comes before this one can matter. */
  let last: Item | undefined;

  for (const item of all) {
    if (isWanted(item)) {
      total++;
      if (last === undefined || compare(item, last) < 0) items.push(item);
    }
    if (++seen % SLICE_ITEMS !== 0) continue;
    // A sort passes over all that is kept, so for a page far down the list it waits for enough new items.
    if (items.length > sortedCount * GROWTH_BETWEEN_SORTS) {
      items.sort(compare).splice(count);
      sortedCount = items.length;
      last = items.at(count - 1);
    }
    await nextTurn();
  }
  return { items: items.sort(compare).slice(0, count), total };
}

/** Searches, sorts and cuts. */
export async function pageOf<Key extends string, Item extends { readonly [K in Key]?: Sortable }>(
  all: Iterable<Item>,
  { offset, limit, order, search, sort }: Paging & { sort: Key },
  textsOf: (item: Item) => readonly (string | undefined)[],
  isListed: (item: Item) => boolean = () => true,
): Promise<Page<Item>> {
  const wanted = search?.trim().toLowerCase();
  const isFound = (item: Item): boolean =>
    !wanted || textsOf(item).some((text) => text?.toLowerCase().includes(wanted));
  const direction = order === "asc" ? 1 : -1;
  const { items, total } = await firstInOrder(all, {
    count: offset + limit,
    compare: (first, second) => direction * compareValues(first[sort], second[sort]),
    isWanted: (item) => isListed(item) && isFound(item),
  });
  return { items: items.slice(offset), total, offset };
}

function compareValues(first: Sortable, second: Sortable): number {
  if (first === second) return 0;
  if (first === undefined) return -1;
  if (second === undefined) return 1;
  return first < second ? -1 : 1;
}
