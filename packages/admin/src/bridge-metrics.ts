import type { Bridge } from "./api/bridges.ts";

/** The metrics of each bridge: a name, the help text and the figure. */
export const BRIDGE_METRICS: readonly (readonly [string, string, (bridge: Bridge) => number])[] = [
  ["ferrymq_bridge_up", "1 while the far side takes messages.", ({ state }) => Number(state === "up")],
  ["ferrymq_bridge_state_since_seconds", "When its state last changed.", ({ since }) => Math.floor(since / 1000)],
  ["ferrymq_bridge_waiting_messages", "Not yet confirmed by the far side.", ({ waiting }) => waiting],
  ["ferrymq_bridge_kept_messages", "Held for routes that were removed.", ({ kept }) => kept],
  ["ferrymq_bridge_sent_messages_total", "Confirmed by the far side.", ({ sent }) => sent],
  ["ferrymq_bridge_received_messages_total", "Brought in and stored.", ({ received }) => received],
  ["ferrymq_bridge_refused_messages_total", "Refused for good, by either side.", ({ refused }) => refused],
];

/** Only while it is down, so that a bridge has at most one such series. */
export function bridgeErrors(bridges: readonly Bridge[]): [Record<string, string>, number][] {
  const down = bridges.filter(({ state }) => state === "down");
  return down.map(({ name, lastError = "" }) => [{ bridge: name, error: lastError.slice(0, 256) }, 1]);
}
