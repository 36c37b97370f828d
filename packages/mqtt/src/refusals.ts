import type { Refusal, RefusalReason } from "@ferrymq/commands";
import { Reason } from "./wire/constants.ts";
import type { Problem } from "./wire/protocol-error.ts";

// Each kind of packet has its own list of the reason codes that it may carry.
type Reasons = Partial<Record<RefusalReason, Reason>>;

const IN_ANY_PACKET: Reasons = {
  "not-authorized": Reason.notAuthorized,
  "no-space": Reason.quotaExceeded,
  "limit-exceeded": Reason.quotaExceeded,
  "internal-error": Reason.unspecifiedError,
};

const REASONS = {
  /** MQTT 5 §3.2.2.2. */
  connack: {
    ...IN_ANY_PACKET,
    "bad-credentials": Reason.badUserNameOrPassword,
    "client-id-in-use": Reason.clientIdNotValid,
    "invalid-destination": Reason.topicNameInvalid,
    unavailable: Reason.serverUnavailable,
  },
  /** MQTT 5 §3.4.2.1, §3.5.2.1. */
  puback: { ...IN_ANY_PACKET, "invalid-destination": Reason.topicNameInvalid, "not-found": Reason.topicNameInvalid },
  /** MQTT 5 §3.9.3. */
  suback: {
    ...IN_ANY_PACKET,
    "invalid-destination": Reason.topicFilterInvalid,
    "not-found": Reason.topicFilterInvalid,
  },
  /** MQTT 5 §3.11.3. */
  unsuback: { "not-authorized": Reason.notAuthorized, "not-found": Reason.noSubscriptionExisted },
  /** MQTT 5 §3.14.2.1. */
  disconnect: {
    ...IN_ANY_PACKET,
    "bad-credentials": Reason.notAuthorized,
    "taken-over": Reason.sessionTakenOver,
    "slow-consumer": Reason.quotaExceeded,
    "not-found": Reason.administrativeAction,
    unavailable: Reason.serverShuttingDown,
  },
} satisfies Record<string, Reasons>;

export function problemIn(packet: keyof typeof REASONS, refusal: Refusal): Problem {
  const reasons: Reasons = REASONS[packet];
  const reason = reasons[refusal.reason] ?? Reason.implementationSpecificError;
  return { reason, message: refusal.message, refusal: refusal.reason };
}

/** MQTT 3.1.1 §3.2.2.3. Where no return code fits, the connection closes without a CONNACK [MQTT-3.2.2-6]. */
export const CONNACK_RETURN_CODES: Partial<Record<Reason, number>> = {
  [Reason.unsupportedProtocolVersion]: 1,
  [Reason.clientIdNotValid]: 2,
  [Reason.serverUnavailable]: 3,
  [Reason.quotaExceeded]: 3,
  [Reason.badUserNameOrPassword]: 4,
  [Reason.notAuthorized]: 5,
};
