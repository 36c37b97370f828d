import { isAdvisoryTopic } from "./advisory.ts";
import type { Destination } from "./destination.ts";

/** Whether a topic filter that matches the name may have its messages: some names must be asked for outright. */
export function mayReach(filter: Destination, name: Destination): boolean {
  if (filter.kind !== name.kind) return false;
  if (isAdvisoryTopic(name)) return isAdvisoryTopic(filter);
  // [MQTT-4.7.2-1]: a filter that starts with a wildcard does not match a name that starts with `$`.
  return typeof filter.levels[0] === "string" || !String(name.levels[0]).startsWith("$");
}
