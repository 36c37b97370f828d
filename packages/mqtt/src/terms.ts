import type { ListenerOptions, SessionRequest } from "@ferrymq/commands";
import { createMessage, PAYLOAD_IS_NOT_UTF8, timeToLiveMs } from "./incoming-message.ts";
import { isIgnoredStatus, parseTopicName } from "./topics.ts";
import { MAX_PACKET_BYTES, Reason, type Version } from "./wire/constants.ts";
import type { ConnectPacket } from "./wire/control-packets.ts";
import { ProtocolError, violation } from "./wire/protocol-error.ts";

/** What the broker announces in an MQTT 5 CONNACK. */
export const RECEIVE_MAXIMUM = 32_767;
export const TOPIC_ALIAS_MAXIMUM = 1024;

const DEFAULT_SEND_WINDOW = 1024;
const MAX_SEND_WINDOW = 16_384;
const NEVER_EXPIRES = 0xffff_ffff;

/** What a CONNECT and the listener settle for the life of a connection. */
export interface Terms {
  readonly version: Version;
  /** The session outlives the connection, so what the adapter knows of it goes into records. */
  readonly keepsSession: boolean;
  /** How many PUBLISH packets of QoS 1 and 2 the client may have unacknowledged. */
  readonly sendWindow: number;
  readonly maxPacketBytesToClient: number;
  readonly topicAliasesToClient: number;
  readonly wantsReasonStrings: boolean;
  /** A Mosquitto bridge, whose subscriptions all skip its own messages and keep the retain flag. */
  readonly isBridge: boolean;
}

/** What holds until a CONNECT has been read. */
export function initialTerms(version: Version): Terms {
  return {
    version,
    keepsSession: false,
    sendWindow: 0,
    maxPacketBytesToClient: MAX_PACKET_BYTES,
    topicAliasesToClient: 0,
    wantsReasonStrings: true,
    isBridge: false,
  };
}

export function termsOf(connect: ConnectPacket, version: Version, listener: ListenerOptions): Terms {
  const properties = connect.properties ?? {};
  const window = positiveOption(listener, "activeMQSubscriptionPrefetch") ?? DEFAULT_SEND_WINDOW;
  return {
    version,
    keepsSession: keepSessionForMs(connect) > 0,
    sendWindow: Math.min(window, properties.receiveMaximum ?? Infinity, MAX_SEND_WINDOW),
    maxPacketBytesToClient: Math.min(properties.maximumPacketSize ?? Infinity, MAX_PACKET_BYTES),
    topicAliasesToClient: Math.min(properties.topicAliasMaximum ?? 0, TOPIC_ALIAS_MAXIMUM),
    wantsReasonStrings: properties.requestProblemInformation ?? true,
    isBridge: connect.bridgeMode === true && version !== 5,
  };
}

/** The client's keep-alive, or the listener's if the client asked for none. */
export function keepAliveSeconds(connect: ConnectPacket, listener: ListenerOptions): number {
  if (connect.keepalive) return connect.keepalive;
  return Math.min(Math.ceil((positiveOption(listener, "defaultKeepAlive") ?? 0) / 1000), 65_535);
}

/** MQTT 5 §3.1.2.11.2. */
export function sessionExpiryMs(intervalSeconds: number): number {
  return intervalSeconds === NEVER_EXPIRES ? Infinity : intervalSeconds * 1000;
}

/** Rounded down, so that a client is never promised more time than its session has. */
export function sessionExpirySeconds(keepForMs: number): number {
  return Math.min(Math.floor(keepForMs / 1000), NEVER_EXPIRES);
}

/** Throws a `ProtocolError` if the CONNECT asks for what the broker cannot give. */
export function sessionRequestOf(connect: ConnectPacket, now: number): SessionRequest {
  const { authenticationMethod, authenticationData } = connect.properties ?? {};
  if (authenticationMethod !== undefined) {
    // MQTT 5 [MQTT-4.12.0-1].
    const message = "No enhanced authentication method is offered: use a password or a client certificate";
    throw new ProtocolError(Reason.badAuthenticationMethod, message);
  }
  if (authenticationData !== undefined) throw violation("Authentication data needs an authentication method");
  // MQTT 3.1.1 [MQTT-3.1.3-8]: the client could not learn the id under which its session was kept.
  const mayBeAssignedId = connect.protocolVersion === 5 || connect.clean;
  if (connect.clientId === "" && !mayBeAssignedId) {
    throw new ProtocolError(Reason.clientIdNotValid, "The client id is empty");
  }
  return { resume: !connect.clean, keepForMs: keepSessionForMs(connect), will: willOf(connect, now) };
}

function keepSessionForMs(connect: ConnectPacket): number {
  if (connect.protocolVersion === 5) return sessionExpiryMs(connect.properties?.sessionExpiryInterval ?? 0);
  return connect.clean ? 0 : Infinity;
}

function willOf({ clientId, will, willProperties }: ConnectPacket, now: number): SessionRequest["will"] {
  if (will === undefined) return undefined;
  const destination = parseTopicName(will.topic);
  const payload = will.payload as Buffer;
  const message = createMessage(destination, payload, will.qos ?? 0, will.retain ?? false, willProperties, now, 0);
  if (message === undefined) throw new ProtocolError(PAYLOAD_IS_NOT_UTF8.reason, PAYLOAD_IS_NOT_UTF8.message);
  if (isIgnoredStatus(message, clientId)) return undefined;
  message.unpin();
  const { expirySeconds } = willProperties;
  return {
    message,
    delayMs: (will.properties?.willDelayInterval ?? 0) * 1000,
    timeToLiveMs: expirySeconds === undefined ? undefined : timeToLiveMs(expirySeconds),
  };
}

/** As in ActiveMQ, zero and below mean that the option is not set. */
function positiveOption(listener: ListenerOptions, name: string): number | undefined {
  const value = Math.floor(Number(listener.uriOptions.get(`transport.${name}`) ?? listener.uriOptions.get(name)));
  return value > 0 ? value : undefined;
}
