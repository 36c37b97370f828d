import { isUtf8 } from "node:buffer";
import { NO_BYTES } from "@ferrymq/commands";
import { malformed, violation } from "./protocol-error.ts";

const LF = 0x0a;
const CR = 0x0d;

/** Reads MQTT's data types (MQTT 5 §1.5) in place, and never past `end`. */
export class FieldReader {
  bytes: Buffer;
  at = 0;
  end: number;
  /** Before MQTT 5: let pass the slips of old firmware that ActiveMQ or Mosquitto lets pass. */
  isLenient = false;

  constructor(bytes: Buffer = NO_BYTES) {
    this.bytes = bytes;
    this.end = bytes.length;
  }

  get remaining(): number {
    return this.end - this.at;
  }

  /** Passes over some bytes, and returns where they start. */
  skip(count: number): number {
    const start = this.at;
    if (start + count > this.end) throw malformed("The packet ends in the middle of a field");
    this.at = start + count;
    return start;
  }

  byte(): number {
    return this.bytes[this.skip(1)];
  }

  twoBytes(): number {
    const start = this.skip(2);
    return (this.bytes[start] << 8) | this.bytes[start + 1];
  }

  fourBytes(): number {
    return this.bytes.readUInt32BE(this.skip(4));
  }

  variableInteger(): number {
    let value = 0;
    for (let shift = 0; shift < 28; shift += 7) {
      const byte = this.byte();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw malformed("A variable-length integer has more than four bytes");
  }

  packetId(): number {
    const packetId = this.twoBytes();
    // MQTT 3.1.1 [MQTT-2.3.1-1], MQTT 5 [MQTT-2.2.1-3].
    if (packetId === 0 && !this.isLenient) throw violation("A packet identifier cannot be 0");
    return packetId;
  }

  /** Passes over bytes that follow their length, and returns where they start. */
  skipBinary(): number {
    return this.skip(this.twoBytes());
  }

  /** Like `skipBinary`, for a string, which it checks. */
  skipText(): number {
    const start = this.skipBinary();
    checkText(this.bytes, start, this.at);
    return start;
  }

  binary(): Buffer {
    return this.bytes.subarray(this.skipBinary(), this.at);
  }

  text(): string {
    return this.bytes.toString("utf8", this.skipText(), this.at);
  }

  /** A topic name or filter. */
  topic(): string {
    const start = this.skipBinary();
    const end = this.endOfTopic(start, this.at);
    checkText(this.bytes, start, end);
    return this.bytes.toString("utf8", start, end);
  }

  /** Firmware may count a string's NUL or line end as part of it. ActiveMQ trims those off. */
  endOfTopic(start: number, end: number): number {
    let trimmed = end;
    while (this.isLenient && trimmed > start && isTerminator(this.bytes[trimmed - 1])) trimmed--;
    return trimmed;
  }

  expectEnd(): void {
    if (this.at !== this.end && !this.isLenient) throw malformed("The packet is longer than its fields");
  }
}

function isTerminator(byte: number): boolean {
  return byte === 0 || byte === LF || byte === CR;
}

/** MQTT 5 [MQTT-1.5.4-1], [MQTT-1.5.4-2]: a string is well-formed UTF-8 with no NUL. */
export function checkText(bytes: Buffer, start: number, end: number): void {
  let allBits = 0;
  for (let index = start; index < end; index++) {
    if (bytes[index] === 0) throw malformed("A string holds a NUL character");
    allBits |= bytes[index];
  }
  if (allBits >= 0x80 && !isUtf8(bytes.subarray(start, end))) throw malformed("A string is not valid UTF-8");
}
