import { CHUNK_CHARACTERS } from "../streamed-response.ts";

type Entries = AsyncIterable<readonly [string, unknown]> | Iterable<readonly [string, unknown]>;

/** A JSON array whose items are made one by one, as it is written. It can be read once. */
export class LazyArray {
  readonly items: AsyncIterable<unknown>;

  constructor(items: AsyncIterable<unknown>) {
    this.items = items;
  }
}

/** The same for an object. Only a lazy value may hold another. */
export class LazyObject {
  readonly entries: Entries;

  constructor(entries: Entries) {
    this.entries = entries;
  }
}

export function isLazy(value: unknown): value is LazyArray | LazyObject {
  return value instanceof LazyArray || value instanceof LazyObject;
}

/** The value's JSON, in chunks. However long it is, only one chunk is in memory. */
export async function* jsonChunks(value: LazyArray | LazyObject): AsyncIterable<string> {
  let chunk = "";
  async function* write(part: LazyArray | LazyObject): AsyncIterable<string> {
    const isArray = part instanceof LazyArray;
    let separator = "";
    chunk += isArray ? "[" : "{";
    for await (const [key, item] of entriesOf(part)) {
      if (item === undefined) continue;
      chunk += isArray ? separator : `${separator}${JSON.stringify(key)}:`;
      separator = ",";
      if (isLazy(item)) yield* write(item);
      else chunk += JSON.stringify(item);
      if (chunk.length < CHUNK_CHARACTERS) continue;
      yield chunk;
      chunk = "";
    }
    chunk += isArray ? "]" : "}";
  }
  yield* write(value);
  yield chunk;
}

/** What stands under this key or index. */
export async function partOf(value: unknown, key: string): Promise<unknown> {
  if (!isLazy(value)) {
    const isThere = typeof value === "object" && value !== null && Object.hasOwn(value, key);
    return isThere ? (value as Record<string, unknown>)[key] : undefined;
  }
  for await (const [each, part] of entriesOf(value)) {
    if (each === key) return part;
  }
  return undefined;
}

function entriesOf(value: LazyArray | LazyObject): Entries {
  return value instanceof LazyObject ? value.entries : numbered(value.items);
}

async function* numbered(items: AsyncIterable<unknown>): AsyncIterable<[string, unknown]> {
  let index = 0;
  for await (const item of items) yield [String(index++), item];
}
