import type { Deliver, Filter, SubscriptionRequest } from "@ferrymq/commands";
import { required } from "../../names.ts";
import { messageIdOf } from "../../outbound.ts";
import type { Wire, WireMessage } from "../../wire/structures.ts";
import type { CoreClient } from "../core-client.ts";
import { withoutMark } from "../spare-copies.ts";

/** The same for a message on either broker. */
export function keyOfMessage({ messageId, destination }: WireMessage): string {
  return keyOf(required(messageId, "message id"), destination?.name);
}

export function keyOfDelivery(delivery: Deliver): string {
  return keyOf(messageIdOf(delivery), delivery.message.destination.name);
}

function keyOf({ producerId, producerSequence }: Wire<"messageId">, topic: string | null | undefined): string {
  const { connectionId, sessionId, value } = required(producerId, "producer id");
  return `${withoutMark(connectionId ?? "")}:${sessionId}:${value}:${producerSequence} ${topic}`;
}

/** Which messages a subscription on this broker holds, while nobody consumes from it. */
export class Holdings {
  readonly keys = new Set<string>();
  readonly #core: CoreClient;

  constructor(core: CoreClient) {
    this.#core = core;
  }

  /** Notes from now on what these filters bring it. */
  watch(filters: readonly Filter[]): Promise<unknown> {
    const consumerId = this.#core.newConsumer((delivery) => this.keys.add(keyOfDelivery(delivery as Deliver)));
    return this.#core.request({ kind: "subscribe", consumerId, filters, ...WITHOUT_SETTLING });
  }

  /** Notes what it holds already. */
  browse(subscription: SubscriptionRequest, onCopy?: (copy: Deliver) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      const consumerId = this.#core.newConsumer((copy) => {
        if (copy === undefined) return resolve();
        this.keys.add(keyOfDelivery(copy));
        onCopy?.(copy);
      });
      this.#core
        .request({ kind: "subscribe", consumerId, subscription, browse: true, ...WITHOUT_SETTLING })
        .catch(reject);
    });
  }
}

const WITHOUT_SETTLING = { creditMode: "window", credit: 1000, presettle: "all" } as const;
