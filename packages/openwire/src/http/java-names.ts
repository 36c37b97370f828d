import type { Field, Layout } from "../wire/schema.ts";
import { DESTINATIONS, LAYOUTS, MESSAGES } from "../wire/structures.ts";

// XStream names a structure by its Java class, and a field by its Java field. Most differ from ours only in case.

const PACKAGE = "org.apache.activemq.command";

const CLASSES: Record<string, string> = {
  queue: "ActiveMQQueue",
  topic: "ActiveMQTopic",
  "temp-queue": "ActiveMQTempQueue",
  "temp-topic": "ActiveMQTempTopic",
  xaTransactionId: "XATransactionId",
  ...Object.fromEntries(MESSAGES.map(({ kind }) => [kind, `ActiveMQ${capitalized(kind)}`])),
};

const MESSAGE_FIELDS = {
  groupId: "groupID",
  userId: "userID",
  properties: "marshalledProperties",
  firstOfGroupForConsumer: "jmsXGroupFirstForConsumer",
  blobUrl: "remoteBlobUrl",
};

const FIELDS: Record<string, Record<string, string> | undefined> = {
  messageId: { producerSequence: "producerSequenceId", brokerSequence: "brokerSequenceId" },
  xaTransactionId: { globalId: "globalTransactionId" },
  brokerInfo: {
    brokerUrl: "brokerURL",
    peers: "peerBrokerInfos",
    slave: "slaveBroker",
    master: "masterBroker",
    faultTolerant: "faultTolerantConfiguration",
    duplex: "duplexConnection",
    connectionNumber: "connectionId",
    uploadUrl: "brokerUploadUrl",
  },
  brokerSubscriptionInfo: { subscriptions: "subscriptionInfos" },
  connectionInfo: { clientAddress: "clientIp" },
  consumerInfo: { prefetch: "prefetchSize", maximumPendingMessages: "maximumPendingMessageLimit" },
  transactionInfo: { operation: "type" },
  destinationInfo: { operation: "operationType" },
  removeInfo: { lastDeliveredSequence: "lastDeliveredSequenceId" },
  connectionControl: { rebalance: "rebalanceConnection" },
  ...Object.fromEntries(MESSAGES.map(({ kind }) => [kind, MESSAGE_FIELDS])),
};

/** The only classes that a request may name. A name picks a layout, and nothing is ever loaded or built by it. */
export const LAYOUT_BY_CLASS: ReadonlyMap<string, Layout> = new Map(
  LAYOUTS.map((layout) => [javaClassOf(layout.kind), layout]),
);

export function javaClassOf(kind: string): string {
  return `${PACKAGE}.${CLASSES[kind] ?? capitalized(kind)}`;
}

export function javaFieldOf({ kind }: Layout, { name }: Field): string {
  return FIELDS[kind]?.[name] ?? name;
}

/** A destination writes itself, as its name and then its options. */
export function isDestination(layout: Layout): boolean {
  return DESTINATIONS.some(({ kind }) => kind === layout.kind);
}

/** In Java these are a `ByteSequence`, with an offset and a length, and other bytes are a plain array. */
export function isByteSequence({ name }: Field): boolean {
  return name === "content" || name === "properties" || name === "options";
}

function capitalized(word: string): string {
  return word[0].toUpperCase() + word.slice(1);
}
