import { setImmediate as nextTurn } from "node:timers/promises";
import { deserialize, serialize } from "node:v8";
import { Destination } from "@ferrymq/commands";
import type { LoadedConfig } from "./load.ts";

const ITEMS_IN_PIECE = 500;

/** Stands for what a thread cannot post as it is, or what would take too long to receive in one go. */
type StandIn = { readonly $destination: string } | { readonly $pieces: readonly Uint8Array[] };

/** Makes a configuration fit to post to another thread. */
export function packConfig(loaded: LoadedConfig): unknown {
  return pack(loaded);
}

/** Undoes `packConfig`. Long lists, such as a fleet's users, are filled a piece in each turn of the event loop. */
export async function unpackConfig(packed: unknown): Promise<LoadedConfig> {
  const unfilled: { list: unknown[]; piece: Uint8Array }[] = [];

  function unpack(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return value;
    const standIn = value as StandIn;
    if ("$destination" in standIn) return Destination.parse(standIn.$destination);
    if (!("$pieces" in standIn)) return mapParts(value, unpack);
    const list: unknown[] = [];
    for (const piece of standIn.$pieces) unfilled.push({ list, piece });
    return list;
  }

  const loaded = unpack(packed) as LoadedConfig;
  for (const { list, piece } of unfilled) {
    await nextTurn();
    list.push(...(deserialize(piece) as unknown[]).map(unpack));
  }
  return loaded;
}

function pack(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Destination) return { $destination: value.key } satisfies StandIn;
  if (!Array.isArray(value) || value.length <= ITEMS_IN_PIECE) return mapParts(value, pack);
  const pieces: Uint8Array[] = [];
  for (let start = 0; start < value.length; start += ITEMS_IN_PIECE) {
    pieces.push(serialize(value.slice(start, start + ITEMS_IN_PIECE).map(pack)));
  }
  return { $pieces: pieces } satisfies StandIn;
}

/** Changes the parts of an array or a plain object. Anything else, such as a `Map`, stays as it is. */
function mapParts(value: object, change: (part: unknown) => unknown): unknown {
  if (Array.isArray(value)) return value.map(change);
  if (Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, part]) => [key, change(part)]));
}
