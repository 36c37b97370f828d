import { type Destination, RefusalError } from "@ferrymq/commands";
import type { Backlogs } from "../backlog/backlogs.ts";
import type { Connections } from "../clients/connections.ts";
import type { Session } from "../clients/session.ts";
import type { Sessions } from "../clients/sessions.ts";
import { found, type Requests } from "../kernel/requests.ts";
import type { Destinations } from "../routing/destinations.ts";
import { checkSendable } from "../routing/reserved-names.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";

/** Changes resolve once they are durable. What cannot be done rejects with a `RefusalError`. */
export interface Controls {
  /** Stops or restarts deliveries. Sends carry on. */
  setPaused(backlogId: number, paused: boolean): Promise<void>;
  createDestination(destination: Destination): Promise<void>;
  /** With its messages. Refused while it has a consumer. */
  deleteDestination(destination: Destination): Promise<void>;
  /** With its messages; a session's own subscription takes the session with it. Refused while it has a consumer. */
  deleteSubscription(backlogId: number): Promise<void>;
  closeConnection(id: string): Promise<void>;
}

interface Parts {
  readonly backlogs: Backlogs;
  readonly connections: Connections;
  readonly destinations: Destinations;
  readonly requests: Requests;
  readonly sessions: Sessions;
  readonly subscriptions: Subscriptions;
}

export function controls(parts: Parts): Controls {
  const { backlogs, connections, destinations, requests } = parts;
  return {
    setPaused: (backlogId, paused) =>
      requests.change(() => found(backlogs.find(backlogId), "That queue or subscription").setPaused(paused)),
    createDestination: (name) =>
      requests.change(() => {
        checkSendable(name);
        if (name.isTemporary)
          throw new RefusalError("invalid-destination", "Only a client can make a temporary destination");
        destinations.declare(name);
      }),
    deleteDestination: (name) =>
      requests.change(() => destinations.deleteIfUnused(found(destinations.find(name), name.key))),
    deleteSubscription: (backlogId) => requests.change(() => deleteSubscription(parts, backlogId)),
    closeConnection: (id) => requests.change(() => found(connections.byId.get(id), "That connection").kick()),
  };
}

function deleteSubscription({ backlogs, sessions, subscriptions }: Parts, backlogId: number): void {
  found(backlogs.find(backlogId), "That queue or subscription");
  const subscription = found(subscriptions.numbered(backlogId), "That subscription");
  const members = [...(subscription.members ?? [])] as Session[];
  if (subscription.hasConsumers || members.some(({ connection }) => connection !== undefined)) {
    throw new RefusalError("in-use", `The ${subscription.label} has a consumer`);
  }
  for (const session of members) {
    if (subscription.isShared) subscriptions.leave(subscription, session);
    else sessions.end(session);
  }
  if (subscription.backlog.isDestroyed) return;
  if (subscription.isShared) subscriptions.end(subscription);
  else subscriptions.delete(subscription);
}
