// All that a plugin, or a program that embeds the broker, sees of it. Nothing here is the core's own.

import type { EventEmitter } from "node:events";
import type { DropReason, Ending, Log } from "@ferrymq/commands";
import type { Client, ConnectOptions } from "../client/client.ts";
import type { ReceivedMessage } from "../client/received-message.ts";
import type { MessageBody } from "../client/values.ts";
import type { SecurityHooks } from "../security.ts";

/** The hooks that a plugin returns, and that `createBroker` takes. One that throws refuses that one operation. */
export interface Plugin extends SecurityHooks {
  /**
   * Sees each message and will before it is routed. Returns nothing to pass it, `false` to refuse it, or changes.
   * It may not be async.
   */
  // biome-ignore lint/suspicious/noConfusingVoidType: a function with no `return` must fit.
  onPublish?(message: BrokerMessage, client: ClientInfo): MessageChanges | boolean | undefined | void;
  /** The broker serves clients. That happens again each time that it comes back as master. */
  start?(broker: BrokerHandle): unknown;
  /** The broker has stopped, or a reload has replaced or removed this plugin. It may be async. */
  stop?(): unknown;
}

/** The default export of a plugin's module. */
// biome-ignore lint/suspicious/noConfusingVoidType: a plugin that only listens returns nothing.
export type PluginFactory<Options> = (options: Options, broker: BrokerHandle) => Plugin | void | Promise<Plugin | void>;

/** Gives a plugin its types, and does nothing else. */
export function definePlugin<Options = Record<string, unknown>>(
  factory: PluginFactory<Options>,
): PluginFactory<Options> {
  return factory;
}

/** What a plugin can do with its broker. Events come just after they happen, in order. */
export interface BrokerHandle extends EventEmitter<BrokerEvents> {
  readonly log: Log;
  /** A client that needs no socket. Logins and permissions apply to it as to any other. */
  connect(options?: ConnectOptions): Promise<Client>;
  /** Closes the connections that match all that is given, and resolves with their number. They may come back. */
  disconnect(who: { readonly user?: string; readonly clientId?: string }): Promise<number>;
  /** Forgets what `authorize` said of this user, or of everyone, and closes consumers that may no longer read. */
  invalidate(who?: { readonly user?: string }): Promise<void>;
  stats(): BrokerStats;
}

export interface BrokerEvents {
  connect: [client: ClientInfo];
  disconnect: [event: DisconnectEvent];
  subscribe: [event: SubscriptionEvent];
  /** Also for each subscription of a connection that ends, even one that is kept for the client's return. */
  unsubscribe: [event: SubscriptionEvent];
  deadLetter: [event: DeadLetterEvent];
  drop: [event: DropEvent];
}

export interface ClientInfo {
  readonly user: string;
  readonly groups: readonly string[];
  /** It did not log in, and `user` is the name that all such clients share. */
  readonly anonymous: boolean;
  /** What vouched for the user, such as `jwt`, unless it is one of the broker's own. */
  readonly source: string | undefined;
  readonly clientId: string | undefined;
  /** `mqtt`, `stomp`, `amqp`, `openwire`, `rest` or `in-process`. */
  readonly protocol: string;
  /** The sender of a will has neither of these, because it has left. */
  readonly address: string | undefined;
  readonly connectionId: string | undefined;
}

export type DisconnectReason = Ending["reason"];

export interface DisconnectEvent extends ClientInfo {
  readonly reason: DisconnectReason;
  /** The reason as a sentence. */
  readonly description: string;
}

export interface SubscriptionEvent extends ClientInfo {
  /** A name or a pattern, such as `topic://devices.*.t`. */
  readonly destination: string;
  /** The same as MQTT spells it, for a topic. */
  readonly mqttTopic: string | undefined;
  readonly selector: string | undefined;
}

export interface DeadLetterEvent {
  /** As it was before, with its own destination. */
  readonly message: BrokerMessage;
  readonly cause: string;
  /** The dead-letter queue. */
  readonly queue: string;
}

export interface DropEvent {
  readonly message: BrokerMessage;
  readonly reason: DropReason;
  /** The queue or subscription that lost it, if it had reached one. */
  readonly from: string | undefined;
}

type SharedWithConsumers =
  | "destination"
  | "mqttTopic"
  | "body"
  | "properties"
  | "user"
  | "clientId"
  | "persistent"
  | "priority"
  | "timestamp"
  | "expiresAt"
  | "correlationId"
  | "replyTo"
  | "type"
  | "contentType"
  | "groupId"
  | "text"
  | "json";

/** A message inside the broker. It reads as a consumer's does, and writing to it changes nothing. */
export interface BrokerMessage extends Pick<ReceivedMessage, SharedWithConsumers> {
  /** Of the body as it was sent, in bytes. */
  readonly size: number;
  /** It is to be kept as its topic's last value. */
  readonly retain: boolean;
  /** True only in `onPublish`. */
  readonly isWill: boolean;
}

export interface MessageChanges {
  readonly body?: MessageBody;
  /** These are set, and the others stay. `undefined` removes one. */
  readonly properties?: Readonly<Record<string, unknown>>;
  /** One queue or topic. The sender needs no permission for it. */
  readonly destination?: string;
}

/** Counts are since the broker began to serve. While it does not, every figure is 0. */
export interface BrokerStats {
  readonly uptimeMs: number;
  readonly connections: number;
  readonly connectionsByProtocol: Readonly<Record<string, number>>;
  readonly queues: number;
  readonly topics: number;
  readonly subscriptions: number;
  readonly offlineSessions: number;
  readonly retainedMessages: number;
  readonly scheduledMessages: number;
  readonly received: number;
  readonly receivedBytes: number;
  readonly delivered: number;
  readonly deliveredBytes: number;
  /** A message counts once for each queue or subscription that it has entered. */
  readonly messages: {
    readonly enqueued: number;
    readonly waiting: number;
    readonly inFlight: number;
    readonly consumed: number;
    readonly deadLettered: number;
    readonly dropped: Readonly<Partial<Record<DropReason, number>>>;
  };
  readonly memoryBytes: number;
  readonly storeBytes: number;
  readonly tempBytes: number;
}
