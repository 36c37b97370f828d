import { type Holder, type Message, type Place, RefusalError, subscriptionKey } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import { type Entry, historyOf } from "../backlog/entry.ts";
import type { ClientConnection } from "../clients/connection.ts";
import type { DiskSpace } from "../kernel/disk-space.ts";
import { found } from "../kernel/requests.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Queue } from "../routing/destination.ts";
import type { Destinations } from "../routing/destinations.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";

interface Parts {
  readonly destinations: Destinations;
  readonly sequencer: Sequencer;
  readonly space: DiskSpace;
  readonly subscriptions: Subscriptions;
  prepareToConsume(connection: ClientConnection, transactionId: string): (entry: Entry) => void;
}

/** Puts a message that another broker has already routed straight into its holders' backlogs. The body is stored once. */
export function place(
  parts: Parts,
  connection: ClientConnection,
  { holders, message, redeliveries = 0 }: Place,
): undefined {
  if (parts.space.isStoreFull) throw new RefusalError("no-space", "The store is full");
  const placements = holders.map((holder) => ({
    consume: holder.acceptedIn === undefined ? undefined : parts.prepareToConsume(connection, holder.acceptedIn),
    backlog: backlogOf(parts, holder, message),
    qos: holder.qos ?? message.qos,
  }));
  const history = historyOf({ redelivered: redeliveries > 0, failures: redeliveries });
  parts.sequencer.stamp(message);
  for (const { backlog, consume, qos } of placements) {
    if (consume === undefined) backlog.add(message, qos, history);
    else consume(backlog.addTaken(message, qos, history));
  }
}

function backlogOf(
  { destinations, subscriptions }: Parts,
  { subscription }: Holder,
  { destination }: Message,
): Backlog {
  if (subscription !== undefined) {
    const key = subscriptionKey(subscription, subscription.clientId);
    return found(subscriptions.find(key), `The subscription ${subscription.name}`).backlog;
  }
  if (destination.kind !== "queue" || destination.isPattern) {
    throw new RefusalError("invalid-destination", `${destination.key} is no queue, and no subscription was named`);
  }
  if (destinations.find(destination) === undefined) destinations.checkRoomFor(destination);
  return (destinations.open(destination) as Queue).backlog;
}
