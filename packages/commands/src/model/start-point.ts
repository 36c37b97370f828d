import { Destination } from "./destination.ts";
import { RefusalError } from "./refusal.ts";

/** Where in its topics' history a subscriber starts. An offset, and a time in milliseconds since 1970, are inclusive. */
export type StartPoint =
  | { readonly kind: "first" | "next" }
  | { readonly kind: "offset"; readonly offset: number }
  | { readonly kind: "time"; readonly time: number }
  | { readonly kind: "age"; readonly ageMs: number };

/** The names under which adapters show `Deliver.offset` and `Deliver.missed`. */
export const OFFSET_HEADER = "x-stream-offset";
export const MISSED_HEADER = "x-stream-missed";
export const HISTORY_HEADER_PREFIX = "x-stream-";

/** Only the broker may set these, so a sender's are not passed on. */
export function isHistoryHeader(name: string): boolean {
  return name === OFFSET_HEADER || name === MISSED_HEADER;
}

const DAY_MS = 24 * 3_600_000;
/** RabbitMQ's units, in which `M` is a month, and `d` as our settings spell a day. */
const UNITS_MS: Record<string, number> = {
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: DAY_MS,
  D: DAY_MS,
  M: 31 * DAY_MS,
  Y: 365 * DAY_MS,
};

/** Reads `first`, `next`, `offset=N`, `timestamp=SECONDS`, or an age such as `1h`. */
export function parseStartPoint(given: string): StartPoint {
  const text = given.trim();
  if (text === "first" || text === "next") return { kind: text };
  const [, offset] = /^offset=(\d{1,15})$/.exec(text) ?? [];
  if (offset !== undefined) return { kind: "offset", offset: Number(offset) };
  // A longer number is in milliseconds by mistake, and would silently mean the far future.
  const [, seconds] = /^timestamp=(\d{1,11})$/.exec(text) ?? [];
  if (seconds !== undefined) return { kind: "time", time: Number(seconds) * 1000 };
  const [, count, unit] = /^(\d{1,9})([smhdDMY])$/.exec(text) ?? [];
  if (unit !== undefined) return { kind: "age", ageMs: Number(count) * UNITS_MS[unit] };
  const starts = "first, next, offset=N, timestamp=SECONDS or an age such as 30s, 5m, 1h or 7d";
  throw new RefusalError("invalid-command", `A start in history is ${starts}, not "${text.slice(0, 100)}"`);
}

export function isReplayName({ kind, levels }: Destination): boolean {
  return kind === "topic" && levels[0] === "$replay";
}

/** Takes the start off `$replay.1h.devices.>`, which is how a JMS client names one. In a list, it is for every name. */
export function splitReplay(named: readonly Destination[]): { destinations: Destination[]; from?: StartPoint } {
  const starts = new Set<string>();
  const destinations = named.map((destination) => {
    if (!isReplayName(destination)) return destination;
    const [, start, ...levels] = destination.levels;
    if (typeof start !== "string" || levels.length === 0) {
      throw new RefusalError("invalid-destination", "A replay is written $replay.FROM.topic");
    }
    starts.add(start);
    return new Destination("topic", levels);
  });
  if (starts.size > 1) throw new RefusalError("invalid-destination", "A list of topics may name only one start");
  const [start] = starts;
  return { destinations, from: start === undefined ? undefined : parseStartPoint(start) };
}
