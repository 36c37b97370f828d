import { type Destination, type Details, type Message, type Value, valueToText } from "@ferrymq/commands";
import { publishedQosOf } from "./activemq-mqtt.ts";
import { toMessage } from "./inbound.ts";
import { WireError } from "./wire/bytes.ts";
import { decodeMap, encodeMap } from "./wire/primitives.ts";
import type { WireMessage } from "./wire/structures.ts";

const CAUSE = "dlqDeliveryFailureCause";
const ORIGINAL_EXPIRATION = "originalExpiration";
const JOB_ID = "scheduledJobId";
/** As after a STOMP client's NACK. */
const UNKNOWN_CAUSE = "ActiveMQ recorded no cause";
/** The default name, and the usual prefixes and suffixes of an individual strategy. */
const DEAD_LETTER_QUEUE = /(^|\.)DLQ(\.|$)/;

/**
 * A message that an ActiveMQ broker has routed, and has stored or forwards. What that broker wrote into its properties
 * becomes the details that this one would have set, so a dead letter can be replayed. Clients see the same properties.
 */
export function fromActiveMq(wire: WireMessage, destination: Destination): Message {
  const message = withBrokersDetails(wire, destination);
  const qos = publishedQosOf(message);
  return qos === message.qos ? message : message.with({ qos });
}

function withBrokersDetails(wire: WireMessage, destination: Destination): Message {
  const isDead = isDeadLetter(wire, destination);
  const properties = isDead || wire.properties?.includes(JOB_ID) ? readProperties(wire) : undefined;
  if (properties === undefined) return toMessage(wire, destination, true);

  const take = (name: string): string | undefined => {
    const value = properties.get(name) ?? null;
    properties.delete(name);
    return value === null ? undefined : valueToText(value);
  };
  const expiration = isDead ? Number(take(ORIGINAL_EXPIRATION)) : Number.NaN;
  const details: Details = {
    scheduledJobId: take(JOB_ID),
    deadLetterCause: isDead ? (take(CAUSE) ?? UNKNOWN_CAUSE) : undefined,
    originalExpiration: Number.isFinite(expiration) ? expiration : undefined,
  };
  const rest = properties.size === 0 ? null : encodeMap(properties);
  const message = toMessage({ ...wire, properties: rest }, destination, true);
  return message.with({ details: { ...message.details, ...details } });
}

/** ActiveMQ has no mark that every dead letter has, and leaves those that it has on one that an operator sends back. */
function isDeadLetter({ originalDestination, properties }: WireMessage, destination: Destination): boolean {
  const origin = originalDestination?.name;
  if (!origin || origin.includes(",") || DEAD_LETTER_QUEUE.test(origin)) return false;
  return (
    DEAD_LETTER_QUEUE.test(destination.name) || [CAUSE, ORIGINAL_EXPIRATION].some((name) => properties?.includes(name))
  );
}

/** Undefined if they are malformed. They are then passed on unread, as a client's are. */
function readProperties({ properties }: WireMessage): Map<string, Value> | undefined {
  try {
    return properties === null ? new Map() : decodeMap(properties);
  } catch (error) {
    if (error instanceof WireError) return undefined;
    throw error;
  }
}
