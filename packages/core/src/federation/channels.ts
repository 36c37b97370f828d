import { type BacklogKey, Destination, type ForwardedMessage, type Message, splitBacklogKey } from "@ferrymq/commands";
import type { Backlog } from "../backlog/backlog.ts";
import { historyOf } from "../backlog/entry.ts";
import type { Broker } from "../broker.ts";
import { pressureOn } from "../features/pressure.ts";
import type { Queue } from "../routing/queue.ts";
import { withRules } from "../routing/router.ts";

export function backlogOf({ destinations, outboxes, subscriptions }: Broker, channel: BacklogKey): Backlog | undefined {
  const [kind, key] = splitBacklogKey(channel);
  if (kind === "queue") return destinations.queues.get(key)?.backlog;
  return kind === "group" ? subscriptions.find(key)?.backlog : outboxes.byBrokerId.get(key)?.backlog;
}

/** Finds where a channel's parcels go on this broker. The answer holds for one turn. */
export function receiverFor(broker: Broker, channel: BacklogKey): (parcel: ForwardedMessage) => void {
  const { destinations, outboxes, router, sending, sequencer } = broker;
  const [kind, key] = splitBacklogKey(channel);
  if (kind === "outbox" && key === sequencer.storeId) return (parcel) => arrive(broker, parcel);
  if (kind === "outbox") {
    const outbox = outboxes.open(key);
    return (parcel) => outbox.add(sequencer.stamp(parcel.message), parcel.qos, 0, historyOf(parcel));
  }
  if (kind === "queue" && key.startsWith("queue://")) {
    const queue = destinations.queues.get(key) ?? (destinations.open(Destination.parse(key)) as Queue);
    if (router.routeTo(queue).rules.length > 0) return (parcel) => enterComposite(broker, queue, parcel);
  }
  const backlog = backlogOf(broker, channel);
  if (backlog === undefined) return ({ message }) => sending.countUndeliverable(message);
  return (parcel) => backlog.add(sequencer.stamp(parcel.message), parcel.qos, 0, historyOf(parcel));
}

export function hasRoomFor(broker: Broker, { backlog: channel, message, qos }: ForwardedMessage): boolean {
  const [kind, key] = splitBacklogKey(channel);
  const queue = kind === "queue" ? broker.destinations.queues.get(key) : undefined;
  if (queue !== undefined) return typeof pressureOn(broker, message, broker.router.routeTo(queue)) !== "object";
  return qos === 0 || !broker.usage.isStoreFull;
}

/** A parcel from another broker's outbox has reached the broker that it was for. */
function arrive({ destinations, roaming, router }: Broker, parcel: ForwardedMessage): void {
  const { destination, details } = parcel.message;
  if (details.handover !== undefined) {
    roaming.receive(parcel, details.handover);
    return;
  }
  const topic = destination.isTemporary ? destinations.find(destination) : destinations.open(destination);
  if (topic?.kind !== "topic") return;
  const route = router.routeFromAfar(topic, parcel.message);
  router.publishFromAfar(atJourneysEnd(parcel.message), topic, route, details.moves);
}

function enterComposite({ router, sequencer }: Broker, queue: Queue, parcel: ForwardedMessage): void {
  const route = router.routeFromAfar(queue, parcel.message);
  // A composite queue that only forwards keeps nothing itself.
  if (router.forwardFromAfar(atJourneysEnd(parcel.message), route) === undefined) return;
  queue.backlog.add(sequencer.stamp(withRules(parcel.message, route.rules)), parcel.qos, 0, historyOf(parcel));
}

function atJourneysEnd(message: Message): Message {
  const { hops, moves, ...details } = message.details;
  return hops === undefined && moves === undefined ? message : message.with({ details });
}
