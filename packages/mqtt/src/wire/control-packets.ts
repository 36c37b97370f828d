import mqttPacket, { type IConnectPacket, type IDisconnectPacket, type Packet } from "mqtt-packet";
import { PacketType, Reason, type Version } from "./constants.ts";
import type { PacketReader } from "./packet-reader.ts";
import { type MessageProperties, NO_PROPERTIES, PropertiesOf, readProperties } from "./properties.ts";
import { malformed, ProtocolError, violation } from "./protocol-error.ts";

// mqtt-packet codes the packets that are off the hot path. It lets bad UTF-8, stray or repeated properties and
// trailing bytes pass, and it reorders user properties, so each reader here first walks the fields to check them.

// Its table of every two-byte number would cost megabytes.
mqttPacket.writeToStream.cacheNumbers = false;

const WILL_FLAG = 0x04;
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
  const flags = packet.byte();
  packet.skip(2);
  if (version === 5) readProperties(packet, PropertiesOf.connect);
  packet.skipText();
  let willProperties = NO_PROPERTIES;
  if (flags & WILL_FLAG) {
    // MQTT 5 [MQTT-3.1.2-12].
    if (((flags >> 3) & 0b11) === 3) throw malformed("A will cannot have QoS 3");
    if (version === 5) willProperties = readProperties(packet, PropertiesOf.will);
    packet.skipText();
    packet.skipBinary();
  }
  if (flags & USER_NAME_FLAG) packet.skipText();
  if (flags & PASSWORD_FLAG) {
    // MQTT 3.1.1 [MQTT-3.1.2-22], which MQTT 5 dropped.
    if (version !== 5 && !(flags & USER_NAME_FLAG)) throw violation("A password needs a user name");
    packet.skipBinary();
  }
  packet.expectEnd();
  return Object.assign(parse(packet, version) as IConnectPacket, { willProperties });
}

export function readDisconnect(packet: PacketReader, version: Version): IDisconnectPacket {
  if (version === 5 && packet.remaining > 0) packet.skip(1);
  if (version === 5 && packet.remaining > 0) readProperties(packet, PropertiesOf.disconnect);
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
  // The first byte goes in apart, without the DUP flag that MQTT 3.1 allows and mqtt-packet does not.
  parser.parse(Buffer.of((packet.type << 4) | requiredFlags(packet.type)));
  parser.parse(packet.wholePacket.subarray(1));
  if (parsed === undefined) throw malformed("The packet is incomplete");
  return parsed;
}

/** MQTT 5 §2.1.3: the low bits of the first byte, in every packet but PUBLISH. */
export function requiredFlags(type: number): number {
  return type === PacketType.pubrel || type === PacketType.subscribe || type === PacketType.unsubscribe ? 0b0010 : 0;
}
