import type { EncodedContent } from "./codec.ts";
import { Encoding, type MessageCodec, readPlainBody } from "./codec.ts";
import { type Headers, NO_BYTES } from "./content.ts";
import type { Destination } from "./destination.ts";
import { enclose, takeOut } from "./enclosure.ts";
import type { Message } from "./message.ts";
import type { Value } from "./value.ts";

export type MessageAdvisoryKind =
  "expired" | "dead-lettered" | "delivered" | "dispatched" | "consumed" | "discarded" | "no-consumer";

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
      /** Without it, `originalOf` gives a message whose body has been left out. */
      readonly includesBody?: true;
    }
  | {
      readonly kind: "fast-producer";
      readonly destination: string;
      readonly connectionId: string;
      /** 0 if the client has announced no producer for the destination. */
      readonly producerId: number;
    }
  | { readonly kind: "slow-consumer"; readonly destination: string; readonly consumerId: string }
  | { readonly kind: "full"; readonly destination: string; readonly usageName: string; readonly usageCount: number }
  | { readonly kind: "master" };

export type Advisory = AdvisoryEvent & {
  readonly brokerId: string;
  readonly brokerName: string;
  readonly brokerUrl: string;
};

export function isAdvisoryTopic(destination: Destination): boolean {
  return destination.kind === "topic" && destination.levels[0] === "ActiveMQ" && destination.levels[1] === "Advisory";
}

/** An advisory travels as a text message whose body is its JSON. The message that it is about, if any, is its head. */
export function encodeAdvisory(advisory: Advisory, original?: Message): EncodedContent {
  const head =
    original === undefined ? NO_BYTES : enclose(original, "includesBody" in advisory && advisory.includesBody === true);
  return { encoding: Encoding.advisory, head, bodyKind: "text", body: Buffer.from(JSON.stringify(advisory)) };
}

/** The message that an advisory is about. */
export function originalOf({ encoding, head }: Message): Message | undefined {
  return encoding === Encoding.advisory && head.length > 0 ? takeOut(head) : undefined;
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
    if (advisory.kind === "full") {
      properties.set("usageName", advisory.usageName);
      properties.set("usageCount", { type: "long", value: BigInt(advisory.usageCount) });
    }
    if (advisory.kind === "fast-producer") {
      properties.set("producerId", `${advisory.connectionId}:1:${advisory.producerId}`);
    }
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
