import {
  type AdvisoryEvent,
  type Destination,
  type Level,
  type Message,
  type MessageAdvisoryKind,
  ONE_LEVEL,
} from "@ferrymq/commands";
import type { ClientConnection } from "../clients/connection.ts";
import type { Consumer } from "../clients/consumer.ts";
import type { Producer } from "../clients/producers.ts";
import type { Tally } from "../kernel/tally.ts";
import type { QueueOrTopic } from "../routing/destination.ts";
import { isReserved } from "../routing/reserved-names.ts";

/** An event, and the levels of its topic below `ActiveMQ.Advisory`. */
export interface Notice {
  readonly topic: readonly Level[];
  readonly event: AdvisoryEvent;
  /** The message that it is about. */
  readonly original?: Message;
}

export interface MessageFacts {
  readonly cause?: string;
  readonly consumerId?: string;
  readonly discardedCount?: number;
  readonly includesBody?: true;
}

export interface NoticeSource {
  /** Returns the functions that stop it listening. */
  listen(publish: (notices: readonly Notice[]) => void): (() => void)[];
}

const KIND_NAMES = { queue: "Queue", topic: "Topic", "temp-queue": "TempQueue", "temp-topic": "TempTopic" };
const MESSAGE_TOPICS: Record<MessageAdvisoryKind, string> = {
  expired: "Expired",
  "dead-lettered": "MessageDLQd",
  delivered: "MessageDelivered",
  dispatched: "MessageDispatched",
  consumed: "MessageConsumed",
  discarded: "MessageDiscarded",
  "no-consumer": "NoConsumer",
};

export const MASTER_NOTICE: Notice = { topic: ["MasterBroker"], event: { kind: "master" } };

/** No advisory is about an advisory, or one subscriber could feed itself for ever. */
export function noticeAbout(subject: string, destination: Destination, event: AdvisoryEvent): Notice[] {
  if (isReserved(destination)) return [];
  // These literal levels are spelt `*` and `>` in a dotted name, as ActiveMQ spells a wildcard consumer's advisory.
  const levels = destination.levels.map((level) =>
    typeof level === "string" ? level : level === ONE_LEVEL ? "+" : "#",
  );
  return [{ topic: [subject, destination.isQueue ? "Queue" : "Topic", ...levels], event }];
}

export function connectionNotice({ id, clientId, principal, client }: ClientConnection, removed: boolean): Notice {
  const remoteAddress = `${client.peer.address}:${client.peer.port}`;
  const userName = principal.anonymous ? undefined : principal.name;
  return {
    topic: ["Connection"],
    event: {
      kind: "connection",
      removed,
      connectionId: id,
      clientId,
      userName,
      protocol: client.protocol,
      remoteAddress,
    },
  };
}

export function destinationNotice({ name: destination, owner }: QueueOrTopic, removed: boolean): Notice {
  return {
    topic: [KIND_NAMES[destination.kind]],
    event: { kind: "destination", removed, destination: destination.key, connectionId: owner?.id },
  };
}

export function consumerNotices(
  counts: Tally,
  consumer: Consumer,
  removed: boolean,
  filters = consumer.filters,
): Notice[] {
  return filters.flatMap(({ destination, selector }) =>
    noticeAbout("Consumer", destination, {
      kind: "consumer",
      removed,
      connectionId: consumer.connection.id,
      consumerId: consumer.id,
      destination: destination.key,
      consumerCount: counts.get(destination.key),
      clientId: consumer.connection.clientId,
      selector,
      browse: consumer.isBrowser || undefined,
      subscriptionName: consumer.subscription?.identity?.name,
    }),
  );
}

export function producerNotices(counts: Tally, { connection, id, destinations }: Producer, removed: boolean): Notice[] {
  return destinations.flatMap((destination) =>
    noticeAbout("Producer", destination, {
      kind: "producer",
      removed,
      connectionId: connection.id,
      producerId: id,
      destination: destination.key,
      producerCount: counts.get(destination.key),
    }),
  );
}

export function messageNotices(
  kind: MessageAdvisoryKind,
  original: Message,
  destination: Destination,
  more: MessageFacts,
): Notice[] {
  const event = { kind, destination: destination.key, messageId: original.id, ...more };
  return noticeAbout(MESSAGE_TOPICS[kind], destination, event).map((notice) => ({ ...notice, original }));
}
