import type { Qos } from "@ferrymq/commands";
import mqttPacket, { type IConnectPacket, type IDisconnectPacket, type Packet } from "mqtt-packet";
import { PacketType, QOS_FLAGS, Reason, type Version } from "./constants.ts";
import { checkText } from "./field-reader.ts";
import type { PacketReader } from "./packet-reader.ts";
import { type MessageProperties, NO_PROPERTIES, PropertiesOf, readProperties } from "./properties.ts";
import { malformed, ProtocolError, violation } from "./protocol-error.ts";

// mqtt-packet codes the packets that are off the hot path. It lets bad UTF-8, stray or repeated properties and
// trailing bytes pass, and it reorders user properties, so each reader here first walks the fields to check them.

// Its table of every two-byte number would cost megabytes.
mqttPacket.writeToStream.cacheNumbers = false;

const CLEAN_FLAG = 0x02;
const WILL_FLAG = 0x04;
const WILL_RETAIN_FLAG = 0x20;
const PASSWORD_FLAG = 0x40;
const USER_NAME_FLAG = 0x80;
/** Set in the protocol level by a Mosquitto bridge. */
const BRIDGE_FLAG = 0x80;

export interface ConnectPacket extends IConnectPacket {
  readonly bridgeMode?: boolean;
  readonly willProperties: Readonly<MessageProperties>;
}

/** Reads the start of a CONNECT, which says in what form any refusal must be. */
export function readVersion(packet: PacketReader): Version {
  const name = packet.text();
  if (name !== "MQTT" && name !== "MQIsdp") throw malformed("The protocol name is not MQTT");
  const level = packet.byte() & ~BRIDGE_FLAG;
  if (name === "MQIsdp" && level === 3) return level;
  if (name === "MQTT" && (level === 4 || level === 5)) return level;
  // MQTT 3.1.1 [MQTT-3.1.2-2].
  throw new ProtocolError(Reason.unsupportedProtocolVersion, `${name} level ${level} is not MQTT 3.1, 3.1.1 or 5`);
}

/** Reads on from where `readVersion` stopped. */
export function readConnect(packet: PacketReader, version: Version): ConnectPacket {
  if (version !== 5) return readOlderConnect(packet, version);
  checkFlags(packet, version);
  const flags = packet.byte();
  packet.skip(2);
  readProperties(packet, PropertiesOf.connect);
  packet.skipText();
  let willProperties = NO_PROPERTIES;
  if (flags & WILL_FLAG) {
    willQosIn(flags);
    willProperties = readProperties(packet, PropertiesOf.will);
    packet.skipText();
    packet.skipBinary();
  }
  if (flags & USER_NAME_FLAG) packet.skipText();
  if (flags & PASSWORD_FLAG) packet.skipBinary();
  packet.expectEnd();
  return Object.assign(parse(packet, version) as IConnectPacket, { willProperties });
}

/** mqtt-packet would refuse flags that mean nothing, which ActiveMQ and Mosquitto let pass. */
function readOlderConnect(packet: PacketReader, version: 3 | 4): ConnectPacket {
  const bridgeMode = (packet.bytes[packet.at - 1] & BRIDGE_FLAG) !== 0;
  const flags = packet.byte();
  const keepalive = packet.twoBytes();
  const clientId = readClientId(packet);
  const will = flags & WILL_FLAG ? readOlderWill(packet, flags) : undefined;
  // MQTT 3.1.1 [MQTT-3.1.2-22].
  if (version === 4 && flags & PASSWORD_FLAG && !(flags & USER_NAME_FLAG))
    throw violation("A password needs a user name");
  // MQTT 3.1 §3.1: the packet's length overrules the flags, so either string may be missing.
  const has = (flag: number): boolean => (flags & flag) !== 0 && (version === 4 || packet.remaining > 0);
  const username = has(USER_NAME_FLAG) ? packet.text() : undefined;
  const password = has(PASSWORD_FLAG) ? packet.binary() : undefined;
  const clean = (flags & CLEAN_FLAG) !== 0;
  return {
    cmd: "connect",
    protocolVersion: version,
    bridgeMode,
    clean,
    keepalive,
    clientId,
    will,
    username,
    password,
    willProperties: NO_PROPERTIES,
  };
}

/** Firmware may send the whole of the zeroed buffer that holds it. */
function readClientId(packet: PacketReader): string {
  const start = packet.skipBinary();
  let end = packet.at;
  while (end > start && packet.bytes[end - 1] === 0) end--;
  checkText(packet.bytes, start, end);
  return packet.bytes.toString("utf8", start, end);
}

/** A library may flag a will although its program gave none. */
function readOlderWill(packet: PacketReader, flags: number): ConnectPacket["will"] {
  const qos = willQosIn(flags);
  const topic = packet.topic();
  const payload = packet.binary();
  return topic === "" ? undefined : { topic, payload, qos, retain: (flags & WILL_RETAIN_FLAG) !== 0 };
}

function willQosIn(connectFlags: number): Qos {
  const qos = (connectFlags >> 3) & 0b11;
  // MQTT 5 [MQTT-3.1.2-12].
  if (qos === 3) throw malformed("A will cannot have QoS 3");
  return qos as Qos;
}

export function readDisconnect(packet: PacketReader, version: Version): IDisconnectPacket {
  if (version !== 5) return { cmd: "disconnect" };
  if (packet.remaining > 0) packet.skip(1);
  if (packet.remaining > 0) readProperties(packet, PropertiesOf.disconnect);
  packet.expectEnd();
  return parse(packet, version) as IDisconnectPacket;
}

export function encodeControl(packet: Packet, version: Version): Buffer {
  return mqttPacket.generate(packet, { protocolVersion: version });
}

function parse(packet: PacketReader, version: Version): Packet {
  const parser = mqttPacket.parser({ protocolVersion: version });
  let parsed: Packet | undefined;
  parser.on("packet", (result) => {
    parsed = result;
  });
  parser.on("error", (error: Error) => {
    throw malformed(error.message);
  });
  parser.parse(packet.wholePacket);
  if (parsed === undefined) throw malformed("The packet is incomplete");
  return parsed;
}

/**
 * MQTT 5 [MQTT-2.1.3-1]. MQTT 3.1 has no such rule. Under 3.1.1, ActiveMQ and Mosquitto agree in refusing only
 * a SUBSCRIBE or UNSUBSCRIBE that claims QoS 0.
 */
export function checkFlags({ type, flags }: PacketReader, version: Version): void {
  if (flags === requiredFlags(type) || version === 3) return;
  const namesFilters = type === PacketType.subscribe || type === PacketType.unsubscribe;
  if (version === 5 || (namesFilters && (flags & QOS_FLAGS) === 0)) {
    throw malformed(`A packet of type ${type} has the wrong flags`);
  }
}

/** MQTT 5 §2.1.3: the low bits of the first byte, in every packet but PUBLISH. */
export function requiredFlags(type: number): number {
  return type === PacketType.pubrel || type === PacketType.subscribe || type === PacketType.unsubscribe ? 0b0010 : 0;
}
