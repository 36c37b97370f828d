import { Reason } from "@ferrymq/mqtt/client-parts";

/** MQTT 3.1.1 §3.2.2.3, from 1. */
const OLD_CONNECT_CODES = [
  Reason.unsupportedProtocolVersion,
  Reason.clientIdNotValid,
  Reason.serverUnavailable,
  Reason.badUserNameOrPassword,
  Reason.notAuthorized,
];

export function connectReason(code: number): number {
  return OLD_CONNECT_CODES[code - 1] ?? code;
}

/** As in `not authorized (0x87)`. */
export function describeReason(code: number): string {
  const [name = "reason"] = Object.entries(Reason).find(([, value]) => value === code) ?? [];
  return `${name.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`)} (0x${code.toString(16)})`;
}

/** Whether a PUBLISH that was refused for this reason would be refused again. */
export function isLasting(code: number): boolean {
  return code !== Reason.quotaExceeded && code !== Reason.unspecifiedError && code !== PACKET_ID_IN_USE;
}

const PACKET_ID_IN_USE = 0x91;
