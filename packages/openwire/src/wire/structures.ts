import {
  ANY_STRUCTURE,
  ANY_STRUCTURES,
  arrayOf,
  BOOLEAN,
  BYTE,
  BYTES,
  cached,
  INT,
  type Layout,
  LONG,
  layout,
  MAGIC,
  nested,
  type Of,
  STRING,
  since,
  THROWABLE,
} from "./schema.ts";

// Every structure of OpenWire versions 9 to 12 that a client and a broker exchange.

export const DESTINATIONS = [
  layout(100, "queue", { name: STRING }),
  layout(101, "topic", { name: STRING }),
  layout(102, "temp-queue", { name: STRING }),
  layout(103, "temp-topic", { name: STRING }),
] as const;

const connectionId = layout(120, "connectionId", { value: STRING });
const sessionId = layout(121, "sessionId", { connectionId: STRING, value: LONG });
const consumerId = layout(122, "consumerId", { connectionId: STRING, sessionId: LONG, value: LONG });
const producerId = layout(123, "producerId", { connectionId: STRING, value: LONG, sessionId: LONG });
const brokerId = layout(124, "brokerId", { value: STRING });

const messageId = layout(110, "messageId", {
  textView: since(10, STRING),
  producerId: cached(producerId),
  producerSequence: LONG,
  brokerSequence: LONG,
});

/** XA itself allows 64. */
export const MAX_XID_PART_BYTES = 1024;
export const XID_TOO_LONG = `Each part of an XA id may have at most ${MAX_XID_PART_BYTES} bytes`;

const TRANSACTION_IDS = [
  layout(111, "localTransactionId", { value: LONG, connectionId: cached(connectionId) }),
  layout(112, "xaTransactionId", { formatId: INT, globalId: BYTES, branchQualifier: BYTES }),
] as const;

const DESTINATION = cached(...DESTINATIONS);
const TRANSACTION_ID = cached(...TRANSACTION_IDS);
const BROKER_PATH = arrayOf(brokerId);

const COMMAND = { commandId: INT, responseRequired: BOOLEAN };
const RESPONSE = { ...COMMAND, correlationId: INT };

const MESSAGE = {
  ...COMMAND,
  producerId: cached(producerId),
  destination: DESTINATION,
  transactionId: TRANSACTION_ID,
  originalDestination: DESTINATION,
  messageId: nested(messageId),
  originalTransactionId: TRANSACTION_ID,
  groupId: STRING,
  groupSequence: INT,
  correlationId: STRING,
  persistent: BOOLEAN,
  expiration: LONG,
  priority: BYTE,
  replyTo: nested(...DESTINATIONS),
  timestamp: LONG,
  type: STRING,
  content: BYTES,
  properties: BYTES,
  dataStructure: ANY_STRUCTURE,
  targetConsumerId: cached(consumerId),
  compressed: BOOLEAN,
  redeliveryCounter: INT,
  brokerPath: BROKER_PATH,
  arrival: LONG,
  userId: STRING,
  receivedByBridge: BOOLEAN,
  droppable: BOOLEAN,
  cluster: BROKER_PATH,
  brokerInTime: LONG,
  brokerOutTime: LONG,
  firstOfGroupForConsumer: since(10, BOOLEAN),
};

export const MESSAGES = [
  layout(23, "message", MESSAGE, true),
  layout(24, "bytesMessage", MESSAGE, true),
  layout(25, "mapMessage", MESSAGE, true),
  layout(26, "objectMessage", MESSAGE, true),
  layout(27, "streamMessage", MESSAGE, true),
  layout(28, "textMessage", MESSAGE, true),
  layout(29, "blobMessage", { ...MESSAGE, blobUrl: STRING, mimeType: STRING, deletedByBroker: BOOLEAN }, true),
] as const;

const SETUP = [
  layout(1, "wireFormatInfo", { magic: MAGIC, version: INT, options: BYTES }, true),
  layout(2, "brokerInfo", {
    ...COMMAND,
    brokerId: cached(brokerId),
    brokerUrl: STRING,
    peers: ANY_STRUCTURES,
    brokerName: STRING,
    slave: BOOLEAN,
    master: BOOLEAN,
    faultTolerant: BOOLEAN,
    duplex: BOOLEAN,
    networkConnection: BOOLEAN,
    connectionNumber: LONG,
    uploadUrl: STRING,
    networkProperties: STRING,
  }),
  layout(92, "brokerSubscriptionInfo", {
    ...COMMAND,
    brokerId: nested(brokerId),
    brokerName: STRING,
    subscriptions: ANY_STRUCTURES,
  }),
  // On the consumers of an ActiveMQ's bridges. Version 9 has another layout, which is not read.
  layout(91, "networkBridgeFilter", { brokerId: cached(brokerId), messageTtl: INT, consumerTtl: INT }),
  layout(3, "connectionInfo", {
    ...COMMAND,
    connectionId: cached(connectionId),
    clientId: STRING,
    password: STRING,
    userName: STRING,
    brokerPath: BROKER_PATH,
    brokerMasterConnector: BOOLEAN,
    manageable: BOOLEAN,
    clientMaster: BOOLEAN,
    faultTolerant: BOOLEAN,
    failoverReconnect: BOOLEAN,
    clientAddress: STRING,
  }),
  layout(4, "sessionInfo", { ...COMMAND, sessionId: cached(sessionId) }),
  layout(5, "consumerInfo", {
    ...COMMAND,
    consumerId: cached(consumerId),
    browser: BOOLEAN,
    destination: DESTINATION,
    prefetch: INT,
    maximumPendingMessages: INT,
    dispatchAsync: BOOLEAN,
    selector: STRING,
    clientId: since(10, STRING),
    subscriptionName: STRING,
    noLocal: BOOLEAN,
    exclusive: BOOLEAN,
    retroactive: BOOLEAN,
    priority: BYTE,
    brokerPath: BROKER_PATH,
    additionalPredicate: ANY_STRUCTURE,
    networkSubscription: BOOLEAN,
    optimizedAcknowledge: BOOLEAN,
    noRangeAcks: BOOLEAN,
    networkConsumerPath: arrayOf(consumerId),
  }),
  layout(6, "producerInfo", {
    ...COMMAND,
    producerId: cached(producerId),
    destination: DESTINATION,
    brokerPath: BROKER_PATH,
    dispatchAsync: BOOLEAN,
    windowSize: INT,
  }),
  layout(7, "transactionInfo", {
    ...COMMAND,
    connectionId: cached(connectionId),
    transactionId: TRANSACTION_ID,
    operation: BYTE,
  }),
  layout(8, "destinationInfo", {
    ...COMMAND,
    connectionId: cached(connectionId),
    destination: DESTINATION,
    operation: BYTE,
    timeout: LONG,
    brokerPath: BROKER_PATH,
  }),
  layout(9, "removeSubscriptionInfo", {
    ...COMMAND,
    connectionId: cached(connectionId),
    subscriptionName: STRING,
    clientId: STRING,
  }),
  layout(10, "keepAliveInfo", COMMAND),
  layout(11, "shutdownInfo", COMMAND),
  layout(12, "removeInfo", {
    ...COMMAND,
    objectId: cached(connectionId, sessionId, consumerId, producerId),
    lastDeliveredSequence: LONG,
  }),
] as const;

const CONTROL = [
  layout(14, "controlCommand", { ...COMMAND, command: STRING }),
  layout(15, "flushCommand", COMMAND),
  layout(16, "connectionError", { ...COMMAND, exception: THROWABLE, connectionId: nested(connectionId) }),
  layout(17, "consumerControl", {
    ...COMMAND,
    destination: nested(...DESTINATIONS),
    close: BOOLEAN,
    consumerId: nested(consumerId),
    prefetch: INT,
    flush: BOOLEAN,
    start: BOOLEAN,
    stop: BOOLEAN,
  }),
  layout(18, "connectionControl", {
    ...COMMAND,
    close: BOOLEAN,
    exit: BOOLEAN,
    faultTolerant: BOOLEAN,
    resume: BOOLEAN,
    suspend: BOOLEAN,
    connectedBrokers: STRING,
    reconnectTo: STRING,
    rebalance: BOOLEAN,
    token: BYTES,
  }),
  layout(19, "producerAck", { ...COMMAND, producerId: nested(producerId), size: INT }),
  layout(20, "messagePull", {
    ...COMMAND,
    consumerId: cached(consumerId),
    destination: DESTINATION,
    timeout: LONG,
    correlationId: STRING,
    messageId: nested(messageId),
  }),
  layout(21, "messageDispatch", {
    ...COMMAND,
    consumerId: cached(consumerId),
    destination: DESTINATION,
    message: nested(...MESSAGES),
    redeliveryCounter: INT,
  }),
  layout(22, "messageAck", {
    ...COMMAND,
    destination: DESTINATION,
    transactionId: TRANSACTION_ID,
    consumerId: cached(consumerId),
    ackType: BYTE,
    firstMessageId: nested(messageId),
    lastMessageId: nested(messageId),
    messageCount: INT,
    poisonCause: THROWABLE,
  }),
] as const;

const ANSWERS = [
  layout(30, "response", RESPONSE),
  layout(31, "exceptionResponse", { ...RESPONSE, exception: THROWABLE }),
  layout(32, "dataResponse", { ...RESPONSE, data: ANY_STRUCTURE }),
  layout(33, "dataArrayResponse", { ...RESPONSE, data: ANY_STRUCTURES }),
  layout(34, "integerResponse", { ...RESPONSE, result: INT }),
] as const;

const DATAGRAMS = [
  layout(60, "fragment", { commandId: INT, data: BYTES }),
  layout(61, "lastFragment", { commandId: INT, data: BYTES }),
  layout(65, "replayRequest", { ...COMMAND, first: INT, last: INT }),
] as const;

export const LAYOUTS = [
  ...DESTINATIONS,
  ...TRANSACTION_IDS,
  connectionId,
  sessionId,
  consumerId,
  producerId,
  brokerId,
  messageId,
  ...MESSAGES,
  ...SETUP,
  ...CONTROL,
  ...ANSWERS,
  ...DATAGRAMS,
] as const;

export const LAYOUT_BY_CODE: ReadonlyMap<number, Layout> = new Map(LAYOUTS.map((each) => [each.code, each]));
export const LAYOUT_BY_KIND: ReadonlyMap<string, Layout> = new Map(LAYOUTS.map((each) => [each.kind, each]));

export type Structure = Of<(typeof LAYOUTS)[number]>;
export type Wire<Kind extends Structure["kind"]> = Extract<Structure, { readonly kind: Kind }>;
export type WireDestination = Of<(typeof DESTINATIONS)[number]>;
export type WireTransactionId = Of<(typeof TRANSACTION_IDS)[number]>;
export type WireMessage = Of<(typeof MESSAGES)[number]>;

export const DestinationOperation = { add: 0, remove: 1 } as const;

export const TransactionOperation = {
  begin: 0,
  prepare: 1,
  commitOnePhase: 2,
  commitTwoPhase: 3,
  rollback: 4,
  recover: 5,
  forget: 6,
  end: 7,
} as const;

export const AckType = {
  delivered: 0,
  poison: 1,
  standard: 2,
  redelivered: 3,
  individual: 4,
  unmatched: 5,
  expired: 6,
} as const;
