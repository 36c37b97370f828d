/** The protocol level in CONNECT: MQTT 3.1, 3.1.1 and 5. */
export type Version = 3 | 4 | 5;

export const PacketType = {
  connect: 1,
  publish: 3,
  puback: 4,
  pubrec: 5,
  pubrel: 6,
  pubcomp: 7,
  subscribe: 8,
  suback: 9,
  unsubscribe: 10,
  pingreq: 12,
  pingresp: 13,
  disconnect: 14,
} as const;

export type AckType = (typeof PacketType)["puback" | "pubrec" | "pubrel" | "pubcomp" | "suback"];

export const DUP_FLAG = 0b1000;
export const QOS_FLAGS = 0b0110;
export const RETAIN_FLAG = 0b0001;

export const MAX_PACKET_ID = 65_535;
export const MAX_STRING_BYTES = 65_535;
/** The largest Remaining Length, and the five bytes before it. */
export const MAX_PACKET_BYTES = 268_435_455 + 5;

/** MQTT 5 §2.4. */
export const Reason = {
  success: 0x00,
  noMatchingSubscribers: 0x10,
  noSubscriptionExisted: 0x11,
  unspecifiedError: 0x80,
  malformedPacket: 0x81,
  protocolError: 0x82,
  implementationSpecificError: 0x83,
  unsupportedProtocolVersion: 0x84,
  clientIdNotValid: 0x85,
  badUserNameOrPassword: 0x86,
  notAuthorized: 0x87,
  serverUnavailable: 0x88,
  serverShuttingDown: 0x8b,
  badAuthenticationMethod: 0x8c,
  keepAliveTimeout: 0x8d,
  sessionTakenOver: 0x8e,
  topicFilterInvalid: 0x8f,
  topicNameInvalid: 0x90,
  packetIdNotFound: 0x92,
  receiveMaximumExceeded: 0x93,
  topicAliasInvalid: 0x94,
  packetTooLarge: 0x95,
  quotaExceeded: 0x97,
  administrativeAction: 0x98,
  payloadFormatInvalid: 0x99,
} as const;

export type Reason = (typeof Reason)[keyof typeof Reason];

export function isFailure(reasonCode: number): boolean {
  return reasonCode >= Reason.unspecifiedError;
}
