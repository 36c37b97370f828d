import type { AdminClient } from "@ferrymq/admin/api";
import type { Command } from "commander";
import { printJson, printNote, printTable } from "../terminal/output.ts";
import { formatCount, formatDuration } from "../terminal/text.ts";
import { type RemoteOptions, remoteCommand } from "./remote.ts";

export function bridgesCommand(): Command {
  return remoteCommand("bridges", "list bridges, with their state, lag and last error", listBridges);
}

async function listBridges(client: AdminClient, { json }: RemoteOptions): Promise<void> {
  const { bridges } = await client.call("getBridges", {});
  if (json) return printJson(bridges);
  if (bridges.length === 0) return printNote("There are no bridges.");
  printTable(bridges, {
    NAME: (bridge) => bridge.name,
    URL: (bridge) => bridge.url,
    STATE: (bridge) => bridge.state,
    FOR: (bridge) => formatDuration(Date.now() - bridge.since),
    WAITING: (bridge) => bridge.waiting,
    SENT: (bridge) => bridge.sent,
    RECEIVED: (bridge) => bridge.received,
    REFUSED: (bridge) => bridge.refused,
    "LAST ERROR": (bridge) => bridge.lastError,
  });
  for (const { name, kept } of bridges.filter((bridge) => bridge.kept > 0)) {
    printNote(
      `${name} keeps the messages of routes that were removed: ${formatCount(kept)}. Put those back to send them.`,
    );
  }
}
