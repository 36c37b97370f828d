import type { Credentials } from "@ferrymq/commands";
import { required } from "../names.ts";
import type { Draft, Throwable } from "../wire/schema.ts";
import { AckType, type Wire, type WireMessage } from "../wire/structures.ts";
import type { LinkWire } from "./link-wire.ts";

/** The most that ActiveMQ allows. Beyond a subscriber's prefetch it may drop messages, as its shipped policy does. */
export const LARGEST_PREFETCH = 32_766;
const SESSION_ID = 1;
/** With this as the last delivery, ActiveMQ marks nothing that a closed consumer held as redelivered. */
const NONE_SEEN = -1;

/** Gets null for a pull that found nothing. */
type OnMessage = (message: WireMessage | null) => void;
export type ConsumerSettings = Omit<Draft<Wire<"consumerInfo">>, "kind" | "consumerId">;

export interface RemoteConsumer {
  /** Opens it, when it is sent. */
  readonly info: Draft<Wire<"consumerInfo">>;
  acknowledge(message: WireMessage): void;
  /** ActiveMQ dead-letters it. */
  reject(message: WireMessage, cause: Throwable): void;
  close(): void;
}

/** This broker as a client of an ActiveMQ, with one session and one producer. */
export class RemoteClient {
  readonly wire: LinkWire;
  readonly connectionId: Wire<"connectionId">;
  readonly producerId: Wire<"producerId">;
  readonly #consumers = new Map<number, OnMessage>();
  #clientId: string | undefined;
  #lastConsumer = 0;

  constructor(wire: LinkWire, connectionId: string) {
    this.wire = wire;
    this.connectionId = { kind: "connectionId", value: connectionId };
    this.producerId = { kind: "producerId", connectionId, sessionId: SESSION_ID, value: 1 };
  }

  async logIn(clientId: string, { userName, password }: Credentials = {}): Promise<void> {
    const { connectionId, producerId, wire } = this;
    this.#clientId = clientId;
    await wire.ask({ kind: "connectionInfo", connectionId, clientId, userName, password, clientMaster: true });
    const sessionId = { kind: "sessionId", connectionId: producerId.connectionId, value: SESSION_ID } as const;
    wire.send({ kind: "sessionInfo", sessionId });
    wire.send({ kind: "producerInfo", producerId });
  }

  /** Resolves once ActiveMQ has let go of the client id. */
  async logOut(): Promise<void> {
    await this.wire.ask({ kind: "removeInfo", objectId: this.connectionId, lastDeliveredSequence: NONE_SEEN });
    this.wire.send({ kind: "shutdownInfo" });
  }

  newConsumerId(): Wire<"consumerId"> {
    const { connectionId } = this.producerId;
    return { kind: "consumerId", connectionId, sessionId: SESSION_ID, value: ++this.#lastConsumer };
  }

  newConsumer(settings: ConsumerSettings, onMessage: OnMessage): RemoteConsumer {
    const consumerId = this.newConsumerId();
    const settle = ({ destination, messageId }: WireMessage, ackType: number, poisonCause?: Throwable): void => {
      const range = { firstMessageId: messageId, lastMessageId: messageId, messageCount: 1 };
      this.wire.send({ kind: "messageAck", consumerId, destination, ackType, poisonCause, ...range });
    };
    this.#consumers.set(consumerId.value, onMessage);
    return {
      info: { kind: "consumerInfo", consumerId, clientId: this.#clientId, ...settings },
      acknowledge: (message) => settle(message, AckType.individual),
      reject: (message, cause) => settle(message, AckType.poison, cause),
      close: () => {
        this.#consumers.delete(consumerId.value);
        this.wire.send({ kind: "removeInfo", objectId: consumerId, lastDeliveredSequence: NONE_SEEN });
      },
    };
  }

  /** Deletes a durable subscription that has no consumer. */
  unsubscribe(subscriptionName: string): Promise<void> {
    const { connectionId } = this;
    return this.wire.ask({ kind: "removeSubscriptionInfo", connectionId, clientId: this.#clientId, subscriptionName });
  }

  onDispatch({ consumerId, message }: Wire<"messageDispatch">): void {
    this.#consumers.get(required(consumerId, "consumer id").value)?.(message);
  }
}
