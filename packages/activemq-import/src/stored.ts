// What ActiveMQ has stored, as each reader gives it. `where` names a file and an offset, or a row, for the operator.

export interface StoredName {
  readonly kind: "queue" | "topic";
  readonly name: string;
}

/** ActiveMQ stores a wildcard's subscription once for each topic that it has matched, so one may come many times. */
export interface StoredSubscription {
  readonly where: string;
  readonly clientId: string;
  readonly name: string;
  /** A topic, a wildcard or a list. */
  readonly subscribedTo: string;
  readonly selector: string | undefined;
  readonly noLocal: boolean;
}

export interface StoredHolder {
  /** Without one, it is the message's queue. */
  readonly subscription?: StoredSubscription;
  /** The prepared transaction that has acknowledged it. */
  readonly acceptedIn?: string;
}

export interface StoredMessage {
  readonly where: string;
  readonly destination: StoredName;
  /** In OpenWire. */
  readonly bytes: Buffer;
}

export interface WaitingMessage extends StoredMessage {
  /** A subscription may be listed although its selector does not match. */
  readonly holders: readonly StoredHolder[];
}

export interface PreparedSend extends StoredMessage {
  readonly transactionId: string;
}

export interface MessageStore {
  readonly queues: readonly string[];
  readonly subscriptions: readonly StoredSubscription[];
  /** The ids of the prepared XA branches, as the OpenWire adapter spells them. */
  readonly transactionIds: readonly string[];
  /** About how many `messages` gives. */
  readonly messageCount: number;
  /** Each destination's are in order. Only a few are in memory at a time. Call it once. */
  messages(): Iterable<WaitingMessage> | AsyncIterable<WaitingMessage>;
  preparedSends(): Iterable<PreparedSend> | AsyncIterable<PreparedSend>;
}

export interface StoredJob {
  readonly where: string;
  readonly id: string;
  readonly nextTime: number;
  readonly cron: string;
  readonly delay: number;
  readonly period: number;
  /** How many times are left after the next; -1 is no end. For a cron job, how many follow each cron time. */
  readonly repeat: number;
  /** In OpenWire. */
  readonly bytes: Buffer;
}

export interface JobStore {
  readonly jobCount: number;
  jobs(): Iterable<StoredJob>;
}

export type ShowProgress = (done: number, total: number) => void;
