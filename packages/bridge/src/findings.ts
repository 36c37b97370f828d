import type { Destination } from "@ferrymq/commands";
import type { Bridge } from "./bridge.ts";
import type { BridgeStatus } from "./host.ts";

export interface BridgeFinding {
  readonly code: "bridge-up" | "bridge-down";
  readonly severity: "info" | "warning";
  readonly text: string;
}

/** Goes on from "the". */
export function describeState({ name, url, state, since, lastError, waiting }: BridgeStatus, now: number): string {
  const bridge = `bridge ${name} to ${url}`;
  const lag = `with a lag of ${waiting.toLocaleString("en")}`;
  if (state === "connecting") return `${bridge} is connecting, ${lag}`;
  if (state === "up")
    return `${bridge} is up, ${lag}${lastError === undefined ? "" : `. Its last error: ${lastError}`}`;
  return `${bridge} has been down for ${Math.round((now - since) / 1000)} s, ${lag}: ${lastError}`;
}

/** One for each route of the bridge that has to do with the destination. */
export function findingsOf(bridge: Bridge, destination: Destination, now: number): BridgeFinding[] {
  const routes = bridge.settings.routes.filter(({ local }) => local.covers(destination) || destination.covers(local));
  return routes.map((route) => {
    const verb = { out: "leave", in: "arrive", both: "leave and arrive" }[route.direction];
    const messages = route.selector === undefined ? "Messages" : `Messages that match ${route.selector}`;
    const state = describeState({ ...bridge.status, waiting: bridge.holdings.waitingFor(route) }, now);
    const text = `${messages} ${verb} by a bridge. The ${state}.`;
    return bridge.isUp
      ? { code: "bridge-up", severity: "info", text }
      : { code: "bridge-down", severity: "warning", text };
  });
}
