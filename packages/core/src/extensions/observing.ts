import type { Ending, Observer } from "@ferrymq/commands";
import type { BacklogEvents } from "../backlog/backlog.ts";
import type { ClientConnection } from "../clients/connection.ts";
import type { Connections } from "../clients/connections.ts";
import type { Consumers } from "../clients/consumers.ts";

const GOODBYE: Ending = { reason: "goodbye", message: "The client disconnected" };
const LOST: Ending = { reason: "lost", message: "The connection ended without a goodbye" };

interface Parts {
  readonly connections: Connections;
  readonly consumers: Consumers;
  readonly events: BacklogEvents;
}

/** Tells the program's `Observer` what clients do, and which messages go nowhere. */
export function observe(observer: Observer, { connections, consumers, events }: Parts): void {
  connections.changed.listen((connection, removed) => {
    if (connection.isInternal) return;
    if (removed) observer.disconnected(connection, endingOf(connection));
    else observer.connected(connection);
  });
  consumers.changed.listen(({ connection, isBrowser }, removed, filters) => {
    if (connection.isInternal || isBrowser || filters.length === 0) return;
    if (removed) observer.unsubscribed(connection, filters);
    else observer.subscribed(connection, filters);
  });
  events.deadLettered.listen((message, cause, queue) => observer.deadLettered(message, cause, queue));
  events.dropped.listen((message, reason, backlog) => observer.dropped(message, reason, backlog?.owner.label));
}

function endingOf({ ending, hasSaidGoodbye }: ClientConnection): Ending {
  return hasSaidGoodbye ? GOODBYE : (ending ?? LOST);
}
