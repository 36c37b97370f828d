export {
  type Credentials,
  type DropReason,
  type Log,
  type Peer,
  type Permission,
  RefusalError,
  type RefusalReason,
} from "@ferrymq/commands";
export { ConfigError, type ConfigInput } from "@ferrymq/config";
export { NewerFormatError, StoreDamagedError, StoreLockedError } from "@ferrymq/store";
export { type Broker, type BrokerOptions, createBroker } from "./broker.ts";
export type { Client, ConnectOptions, Transaction } from "./client/client.ts";
export type { ConsumeOptions, Consumer } from "./client/consumer.ts";
export type { ReceivedMessage } from "./client/received-message.ts";
export { type RequestOptions, RequestTimeoutError } from "./client/requests.ts";
export type { SendOptions } from "./client/send.ts";
export type { MessageBody, PlainObject, PlainValue } from "./client/values.ts";
export type { MessageHandler, Worker, WorkOptions } from "./client/worker.ts";
export type { Attachment, AttachOptions } from "./embedding/entrances.ts";
export * from "./plugins/types.ts";
export type { AccessRequest, Identity, LoginClient, SecurityHooks } from "./security.ts";
export { StartError } from "./start-error.ts";
