import type { Holder, Message, Qos } from "@ferrymq/commands";
import type { Problems } from "../problems.ts";
import type { WaitingMessage } from "../stored.ts";
import { type SessionQueue, withoutVirtualPrefix } from "./mqtt-names.ts";
import type { Membership, Subscriber, Subscribers } from "./subscribers.ts";
import { inRealQueue, withDetails } from "./translator.ts";

export interface Placement {
  readonly message: Message;
  readonly holders: readonly Holder[];
}

interface Parts {
  readonly problems: Problems;
  readonly subscribers: Subscribers;
  /** By the queue's name. */
  readonly sessionQueues: ReadonlyMap<string, SessionQueue>;
}

/** Decides who holds a message here. Throws a `RefusalError` if it can have no place. */
export function placementOf(parts: Parts, stored: WaitingMessage, message: Message): Placement {
  const { subscribers, sessionQueues } = parts;
  if (stored.destination.kind === "topic") {
    const members = stored.holders.flatMap(({ subscription, acceptedIn }) =>
      subscription === undefined ? [] : [{ ...subscribers.membershipOf(subscription), acceptedIn }],
    );
    return inSubscriptions(parts, message, members);
  }

  const origin = message.details.originalDestinations?.[0];
  const sessionQueue = sessionQueues.get(stored.destination.name);
  if (sessionQueue !== undefined) {
    const destination = origin?.kind === "topic" ? withoutVirtualPrefix(origin) : sessionQueue.filter;
    const published = withDetails(message, { originalDestinations: undefined }).with({ destination });
    return inSubscriptions(parts, published, [subscribers.membershipOf(sessionQueue)]);
  }

  const holders = [{ acceptedIn: stored.holders[0].acceptedIn }];
  if (message.details.deadLetterCause === undefined || origin?.kind !== "topic") {
    return { message: inRealQueue(message), holders };
  }
  return { message: withDetails(message, { deadLetterSubscription: subscribers.originOf(message, origin) }), holders };
}

function inSubscriptions(
  { problems }: Parts,
  message: Message,
  members: readonly (Membership & Pick<Holder, "acceptedIn">)[],
): Placement {
  // A session gets one copy, at the highest QoS of its filters.
  const holders = new Map<Subscriber, Holder>();
  for (const { subscriber, maxQos, acceptedIn } of members) {
    const { clientId, request, selector, isUsable } = subscriber;
    if (!isUsable) problems.lostMessages++;
    // ActiveMQ stores a message for every subscription of its topic, and tries their selectors only later.
    if (!isUsable || selector?.(message, 0) === false) continue;
    const best = Math.max(Math.min(message.qos, maxQos), holders.get(subscriber)?.qos ?? 0) as Qos;
    holders.set(subscriber, { subscription: { name: request.name, clientId }, qos: best, acceptedIn });
  }
  return { message, holders: [...holders.values()] };
}
