import { Encoding, type SessionMessage } from "@ferrymq/commands";
import { Outgoing } from "./outgoing.ts";
import { OUTGOING, type OutgoingRecord } from "./records.ts";

/** Shows operators the QoS 2 messages that a session has taken from shared subscriptions. */
export function readSessionMessage(key: string, value: string): SessionMessage | undefined {
  const record: OutgoingRecord | undefined = key.startsWith(OUTGOING) ? JSON.parse(value) : undefined;
  if (record?.state !== "owned") return undefined;
  const { sequence } = record;
  const { message, properties } = Outgoing.fromOwned(record.message, sequence);
  // The client may have had the PUBLISH, and then keeps its packet id until a PUBREL.
  const released: OutgoingRecord = { state: "released", sequence };
  return {
    subscription: record.message.subscription,
    message: message.with({ qos: 2, encoding: Encoding.mqtt5, head: properties }),
    valueWithout: JSON.stringify(released),
  };
}
