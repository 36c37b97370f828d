import { inspect } from "node:util";
import { bodyToBytes, type Details, type Message } from "@ferrymq/commands";
import { mqttTopicOf } from "../client/destinations.ts";
import { fromBody, fromValueMap, type PlainObject, type PlainValue } from "../client/values.ts";
import type { BrokerMessage } from "./types.ts";

/** Decodes only what is asked for, since a hook runs for every message. A getter throws on malformed bytes. */
export class MessageView implements BrokerMessage {
  readonly #message: Message;
  readonly #sender: Details["sender"];
  readonly #isWill: boolean;
  #body: PlainValue | undefined;
  #properties: PlainObject | undefined;

  constructor(message: Message, sender = message.details.sender, isWill = false) {
    this.#message = message;
    this.#sender = sender;
    this.#isWill = isWill;
  }

  get destination(): string {
    return this.#message.destination.key;
  }

  get mqttTopic(): string | undefined {
    return mqttTopicOf(this.#message.destination);
  }

  get body(): PlainValue {
    this.#body ??= fromBody(this.#message.readBody());
    return this.#body;
  }

  get properties(): PlainObject {
    this.#properties ??= fromValueMap(this.#message.headers.properties);
    return this.#properties;
  }

  get size(): number {
    return this.#message.body.length;
  }

  get user(): string | undefined {
    return this.#sender?.user;
  }

  get clientId(): string | undefined {
    return this.#sender?.clientId;
  }

  get isWill(): boolean {
    return this.#isWill;
  }

  get persistent(): boolean {
    return this.#message.persistent;
  }

  get retain(): boolean {
    return this.#message.retain;
  }

  get priority(): number {
    return this.#message.priority;
  }

  get timestamp(): number {
    return this.#message.timestamp;
  }

  get expiresAt(): number | undefined {
    return this.#message.expiration || undefined;
  }

  get correlationId(): string | Buffer | undefined {
    const { correlationId } = this.#message.headers;
    return Buffer.isBuffer(correlationId) ? Buffer.from(correlationId) : correlationId;
  }

  get replyTo(): string | undefined {
    return this.#message.headers.replyTo?.key;
  }

  get type(): string | undefined {
    return this.#message.headers.type;
  }

  get contentType(): string | undefined {
    return this.#message.headers.contentType;
  }

  get groupId(): string | undefined {
    return this.#message.details.groupId;
  }

  text(): string {
    return bodyToBytes(this.#message.readBody()).toString();
  }

  json<Parsed = unknown>(): Parsed {
    return JSON.parse(this.text());
  }

  /** Every field, since a logger or `JSON.stringify` would skip getters. */
  toJSON(): object {
    const members = Object.entries(Object.getOwnPropertyDescriptors(MessageView.prototype));
    return Object.fromEntries(members.flatMap(([name, { get }]) => (get ? [[name, get.call(this)]] : [])));
  }

  [inspect.custom](): object {
    return this.toJSON();
  }
}
