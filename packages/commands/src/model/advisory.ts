import type { EncodedContent } from "./codec.ts";
import { Encoding, type MessageCodec, readPlainBody } from "./codec.ts";
import type { Headers } from "./content.ts";
import type { Destination } from "./destination.ts";
import type { Message } from "./message.ts";
import type { Value } from "./value.ts";

export type MessageAdvisoryKind = "expired" | "dead-lettered" | "delivered" | "consumed" | "discarded" | "no-consumer";

/** Something that happened in the broker. A `destination` is a `Destination.key`. */
export type AdvisoryEvent =
  | {
      readonly kind: "connection";
      readonly removed: boolean;
      readonly connectionId: string;
      readonly clientId?: string;
      readonly userName?: string;
      readonly protocol: string;
      readonly remoteAddress: string;
    }
  | {
      readonly kind: "destination";
      readonly removed: boolean;
      readonly destination: string;
      readonly connectionId?: string;
    }
  | {
      readonly kind: "consumer";
      readonly removed: boolean;
      readonly connectionId: string;
      readonly consumerId: number;
      readonly destination: string;
      readonly consumerCount: number;
      readonly clientId?: string;
      readonly selector?: string;
      readonly subscriptionName?: string;
      readonly browse?: true;
    }
  | {
      readonly kind: "producer";
      readonly removed: boolean;
      readonly connectionId: string;
      readonly producerId: number;
      readonly destination: string;
      readonly producerCount: number;
    }
  | {
      readonly kind: MessageAdvisoryKind;
      readonly destination: string;
      readonly messageId: string;
      readonly cause?: string;
      readonly consumerId?: string;
      readonly discardedCount?: number;
    }
  | { readonly kind: "slow-consumer"; readonly destination: string; readonly consumerId: string }
  | { readonly kind: "full"; readonly destination: string; readonly usageName: string }
  | { readonly kind: "master" };

export type Advisory = AdvisoryEvent & {
  readonly brokerId: string;
  readonly brokerName: string;
  readonly brokerUrl: string;
};

export function isAdvisoryTopic(destination: Destination): boolean {
  return destination.kind === "topic" && destination.levels[0] === "ActiveMQ" && destination.levels[1] === "Advisory";
}

/** An advisory travels as a text message whose body is its JSON. */
export function encodeAdvisory(advisory: Advisory): Omit<EncodedContent, "head"> {
  return { encoding: Encoding.advisory, bodyKind: "text", body: Buffer.from(JSON.stringify(advisory)) };
}

/** For an adapter whose protocol has structures of its own for advisories. */
export function advisoryOf(message: Message): Advisory | undefined {
  return message.encoding === Encoding.advisory ? JSON.parse(message.body.toString()) : undefined;
}

export const advisoryCodec: MessageCodec = {
  encoding: Encoding.advisory,
  readBody: readPlainBody,

  readHeaders(message): Headers {
    const advisory: Advisory = JSON.parse(message.body.toString());
    const properties = new Map<string, Value>([
      ["originBrokerId", advisory.brokerId],
      ["originBrokerName", advisory.brokerName],
      ["originBrokerURL", advisory.brokerUrl],
    ]);
    if ("consumerCount" in advisory) properties.set("consumerCount", { type: "int", value: advisory.consumerCount });
    if ("producerCount" in advisory) properties.set("producerCount", { type: "int", value: advisory.producerCount });
    if ("usageName" in advisory) properties.set("usageName", advisory.usageName);
    if ("consumerId" in advisory && typeof advisory.consumerId === "string") {
      properties.set("consumerId", advisory.consumerId);
    }
    if ("messageId" in advisory) {
      // The spelling is ActiveMQ's, and programs depend on it.
      properties.set("orignalMessageId", advisory.messageId);
      properties.set("orignalDestination", advisory.destination);
      if (advisory.discardedCount !== undefined) {
        properties.set("discardedCount", { type: "int", value: advisory.discardedCount });
      }
    }
    return { type: "Advisory", contentType: "application/json", properties };
  },
};
