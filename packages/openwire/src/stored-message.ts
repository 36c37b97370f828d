import { type Destination, type Details, type Message, valueToText } from "@ferrymq/commands";
import { toMessage } from "./inbound.ts";
import { WireError } from "./wire/bytes.ts";
import { decodeMap, encodeMap } from "./wire/primitives.ts";
import type { WireMessage } from "./wire/structures.ts";

const CAUSE = "dlqDeliveryFailureCause";
const ORIGINAL_EXPIRATION = "originalExpiration";
const JOB_ID = "scheduledJobId";

/** Properties are decoded only if their bytes hold one of these. */
const SIGNS = [CAUSE, JOB_ID].map((name) => Buffer.from(name));

/**
 * A message that an ActiveMQ broker has routed, and has stored or forwards. What that broker wrote into its properties
 * becomes the details that this one would have set, so a dead letter can be replayed. Clients see the same properties.
 */
export function fromActiveMq(wire: WireMessage, destination: Destination): Message {
  const taken = takeBrokerDetails(wire);
  if (taken === undefined) return toMessage(wire, destination, true);
  const message = toMessage({ ...wire, properties: taken.rest }, destination, true);
  return message.with({ details: { ...message.details, ...taken.details } });
}

function takeBrokerDetails(wire: WireMessage): { details: Details; rest: Buffer | null } | undefined {
  const bytes = wire.properties;
  if (bytes === null || !SIGNS.some((sign) => bytes.includes(sign))) return undefined;
  try {
    const properties = decodeMap(bytes);
    const take = (name: string): string | undefined => {
      const value = properties.get(name) ?? null;
      properties.delete(name);
      return value === null ? undefined : valueToText(value);
    };
    const scheduledJobId = take(JOB_ID);
    // A client may have copied a dead letter's properties to a new message, which has no origin.
    const deadLetterCause = wire.originalDestination === null ? undefined : take(CAUSE);
    const expiration = deadLetterCause === undefined ? Number.NaN : Number(take(ORIGINAL_EXPIRATION));
    const originalExpiration = Number.isFinite(expiration) ? expiration : undefined;
    const rest = properties.size === 0 ? null : encodeMap(properties);
    return { details: { scheduledJobId, deadLetterCause, originalExpiration }, rest };
  } catch (error) {
    // Malformed properties are passed on unread, as a client's are.
    if (error instanceof WireError) return undefined;
    throw error;
  }
}
