import { setImmediate as nextTurn } from "node:timers/promises";

// Work that grows with the store runs in slices of a few milliseconds, and yields to the event loop between them.

/** How many index entries one slice may change or visit. */
export const ENTRIES_PER_SLICE = 8192;
/** A record takes about as long as this many entries. */
export const RECORD_COST = 4;
/** How many bytes of operations one slice may encode or decode. */
export const OPERATION_BYTES_PER_SLICE = 512 * 1024;
/** How many bytes one slice may copy or checksum. */
export const BYTES_PER_SLICE = 4 * 1024 * 1024;

/** The source must not change until this resolves. */
export async function mapInSlices<Key, Value, Result>(
  source: ReadonlyMap<Key, Value>,
  transform: (value: Value) => Result,
): Promise<Map<Key, Result>> {
  const result = new Map<Key, Result>();
  for (const [key, value] of source) {
    result.set(key, transform(value));
    if (result.size % ENTRIES_PER_SLICE === 0) await nextTurn();
  }
  return result;
}
