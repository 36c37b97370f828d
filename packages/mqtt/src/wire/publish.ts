import { NO_BYTES, type Pipe, type Qos } from "@ferrymq/commands";
import { DUP_FLAG, PacketType, RETAIN_FLAG, type Version } from "./constants.ts";
import { Property } from "./properties.ts";

const NO_EXPIRY = -1;
const NO_ALIAS = 0;
const NO_SUBSCRIPTION_IDS: readonly number[] = [];

/** A payload or a set of properties this large is handed to the pipe as it is, rather than copied. */
export const LARGE_PAYLOAD_BYTES = 16 * 1024;

/** An outgoing PUBLISH. */
export class Publish {
  /** In UTF-8; empty if the alias stands for it. */
  topic: Buffer;
  payload: Buffer;
  qos: Qos;
  retain = false;
  dup = false;
  packetId = 0;

  // The rest is for MQTT 5 only.
  /** Already encoded, without their length. */
  properties: Buffer = NO_BYTES;
  expirySeconds = NO_EXPIRY;
  topicAlias = NO_ALIAS;
  subscriptionIds = NO_SUBSCRIPTION_IDS;

  constructor(topic: Buffer, payload: Buffer, qos: Qos) {
    this.topic = topic;
    this.payload = payload;
    this.qos = qos;
  }
}

/** The size of the whole packet. */
export function publishBytes(publish: Publish, version: Version): number {
  const remainingLength = remainingLengthOf(publish, version);
  return 1 + variableIntegerBytes(remainingLength) + remainingLength;
}

export function writePublish(pipe: Pipe, publish: Publish, version: Version): void {
  const { payload } = publish;
  const properties = version === 5 ? publish.properties : NO_BYTES;
  const sharedBytes = properties.length + payload.length;
  const remainingLength = remainingLengthOf(publish, version);
  const headerBytes = 1 + variableIntegerBytes(remainingLength) + remainingLength - sharedBytes;
  if (sharedBytes >= LARGE_PAYLOAD_BYTES) {
    const header = Buffer.allocUnsafe(headerBytes);
    writeHeader(header, 0, publish, version, remainingLength);
    pipe.write(header, properties, payload);
    return;
  }
  const buffer = pipe.reserve(headerBytes + sharedBytes);
  const at = writeHeader(buffer, pipe.offset, publish, version, remainingLength);
  pipe.commit(writeBytes(buffer, writeBytes(buffer, at, properties), payload));
}

/**
 * Most traffic is a small message at QoS 0 with no flags and nothing that is particular to one subscriber, and this
 * writes it with no `Publish` in between. MQTT 3 has no `properties`. Returns false if the packet is not small.
 */
export function writeSmallPublish(
  pipe: Pick<Pipe, "offset" | "reserve" | "commit">,
  topic: Buffer,
  properties: Buffer | undefined,
  payload: Buffer,
  maxPacketBytes: number,
): boolean {
  const propertiesBytes = properties === undefined ? 0 : variableIntegerBytes(properties.length) + properties.length;
  const remainingLength = 2 + topic.length + propertiesBytes + payload.length;
  // Below that size, the fixed header has at most three bytes.
  if (remainingLength >= LARGE_PAYLOAD_BYTES || remainingLength + 3 > maxPacketBytes) return false;
  const buffer = pipe.reserve(remainingLength + 3);
  let at = pipe.offset;
  buffer[at] = PacketType.publish << 4;
  at = writeVariableInteger(buffer, at + 1, remainingLength);
  at = writeBytes(buffer, writeTwoBytes(buffer, at, topic.length), topic);
  if (properties !== undefined) {
    at = writeBytes(buffer, writeVariableInteger(buffer, at, properties.length), properties);
  }
  pipe.commit(writeBytes(buffer, at, payload));
  return true;
}

function remainingLengthOf(publish: Publish, version: Version): number {
  const length = 2 + publish.topic.length + (publish.qos === 0 ? 0 : 2) + publish.payload.length;
  if (version !== 5) return length;
  const propertiesLength = propertiesLengthOf(publish);
  return length + variableIntegerBytes(propertiesLength) + propertiesLength;
}

function propertiesLengthOf(publish: Publish): number {
  let length = publish.properties.length;
  if (publish.expirySeconds !== NO_EXPIRY) length += 5;
  if (publish.topicAlias !== NO_ALIAS) length += 3;
  for (const id of publish.subscriptionIds) length += 1 + variableIntegerBytes(id);
  return length;
}

/** Writes all that comes before the sender's properties and payload, and returns where it ends. */
function writeHeader(buffer: Buffer, offset: number, publish: Publish, version: Version, length: number): number {
  const { topic, qos } = publish;
  const flags = (publish.dup ? DUP_FLAG : 0) | (qos << 1) | (publish.retain ? RETAIN_FLAG : 0);
  buffer[offset] = (PacketType.publish << 4) | flags;
  let at = writeVariableInteger(buffer, offset + 1, length);
  at = writeTwoBytes(buffer, at, topic.length);
  at = writeBytes(buffer, at, topic);
  if (qos !== 0) at = writeTwoBytes(buffer, at, publish.packetId);
  return version === 5 ? writeBrokersProperties(buffer, at, publish) : at;
}

function writeBrokersProperties(buffer: Buffer, offset: number, publish: Publish): number {
  const length = propertiesLengthOf(publish);
  let at = writeVariableInteger(buffer, offset, length);
  if (length === 0) return at;
  if (publish.expirySeconds !== NO_EXPIRY) {
    buffer[at] = Property.messageExpiry;
    at = buffer.writeUInt32BE(publish.expirySeconds, at + 1);
  }
  if (publish.topicAlias !== NO_ALIAS) {
    buffer[at] = Property.topicAlias;
    at = writeTwoBytes(buffer, at + 1, publish.topicAlias);
  }
  for (const id of publish.subscriptionIds) {
    buffer[at] = Property.subscriptionId;
    at = writeVariableInteger(buffer, at + 1, id);
  }
  return at;
}

function writeBytes(buffer: Buffer, at: number, bytes: Buffer): number {
  const { length } = bytes;
  // For a few bytes, a loop is quicker than a call into the runtime.
  if (length > 16) buffer.set(bytes, at);
  else for (let index = 0; index < length; index++) buffer[at + index] = bytes[index];
  return at + length;
}

function writeTwoBytes(buffer: Buffer, at: number, value: number): number {
  buffer[at] = value >> 8;
  buffer[at + 1] = value & 0xff;
  return at + 2;
}

function variableIntegerBytes(value: number): number {
  if (value < 0x80) return 1;
  if (value < 0x4000) return 2;
  return value < 0x20_0000 ? 3 : 4;
}

function writeVariableInteger(buffer: Buffer, offset: number, value: number): number {
  let at = offset;
  let rest = value;
  for (; rest >= 0x80; rest >>= 7) buffer[at++] = (rest & 0x7f) | 0x80;
  buffer[at] = rest;
  return at + 1;
}
