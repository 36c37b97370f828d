import TinyQueue from "tinyqueue";

/** Takes the least of the sources' next items each time, so each source's own order is kept. */
export function* merge<Item>(
  sources: readonly Iterable<Item>[],
  compare: (first: Item, second: Item) => number,
): Generator<Item> {
  type Head = { item: Item; readonly rest: Iterator<Item> };
  const heads = new TinyQueue<Head>([], (first, second) => compare(first.item, second.item));
  const advance = (rest: Iterator<Item>): void => {
    const next = rest.next();
    if (!next.done) heads.push({ item: next.value, rest });
  };
  for (const source of sources) advance(source[Symbol.iterator]());
  for (let head = heads.pop(); head !== undefined; head = heads.pop()) {
    yield head.item;
    advance(head.rest);
  }
}
