import type { Pipe } from "@ferrymq/commands";
import frames from "rhea/lib/frames.js";
import type { Composite } from "rhea/lib/types.js";
import { AmqpError } from "../errors.ts";
import { Code, Descriptor } from "./codes.ts";
import { typedError } from "./delivery-state.ts";
import { FRAME_HEADER_BYTES, FrameType } from "./frame-reader.ts";
import type { Role } from "./performatives.ts";

const TRANSFER_BYTES = 33;
const ACCEPTED_RANGE_BYTES = 30;
/** The frame header, the descriptor, and a list's constructor and size. */
const BYTES_BEFORE_COUNT = FRAME_HEADER_BYTES + 5;
/** A larger payload is handed to the pipe as it is. */
const MAX_COPIED_BYTES = 16 * 1024;

const HEART_BEAT = frames.write_frame({ type: FrameType.amqp, channel: 0 });

export interface TransferFields {
  readonly handle: number;
  /** Also serves as the delivery's tag. */
  readonly id: number;
  readonly settled: boolean;
}

/** Writes frames through rhea, except for the two that every message needs, which go straight into the pipe. */
export class FrameWriter {
  readonly #pipe: Pipe;
  readonly #onOversize: (error: AmqpError) => void;
  /** The peer's `max-frame-size`, once that is known. */
  maxFrameBytes = Infinity;

  constructor(pipe: Pipe, onOversize: (error: AmqpError) => void) {
    this.#pipe = pipe;
    this.#onOversize = onOversize;
  }

  /** How much of a message fits in one transfer. */
  get maxPayloadBytes(): number {
    return this.maxFrameBytes - TRANSFER_BYTES;
  }

  header(header: Buffer): void {
    this.#pipe.write(header);
  }

  afterFlush(action: () => void): void {
    this.#pipe.afterFlush(action);
  }

  heartBeat(): void {
    this.#pipe.write(HEART_BEAT);
  }

  sasl(performative: Composite): void {
    this.#pipe.write(frames.write_frame({ type: FrameType.sasl, channel: 0, performative }));
  }

  /** An error is the field that follows those given. */
  frame(channel: number, performative: Composite, error?: AmqpError): void {
    if (error !== undefined) performative.value.push(typedError(error));
    const bytes = frames.write_frame({ type: FrameType.amqp, channel, performative });
    if (bytes.length <= this.maxFrameBytes) this.#pipe.write(bytes);
    else this.#onOversize(new AmqpError("amqp:frame-size-too-small", `An answer needs ${bytes.length} bytes`));
  }

  /** AMQP 1.0 §2.7.5. A continuation repeats the fields of the first transfer, as it may. */
  transfer(channel: number, fields: TransferFields, more: boolean, parts: readonly Buffer[]): void {
    const payloadBytes = byteLengthOf(parts);
    const pipe = this.#pipe;
    if (payloadBytes > MAX_COPIED_BYTES) {
      const start = Buffer.allocUnsafe(TRANSFER_BYTES);
      writeTransfer(start, 0, channel, fields, more, payloadBytes);
      pipe.write(start, ...parts);
      return;
    }
    const buffer = pipe.reserve(TRANSFER_BYTES + payloadBytes);
    let offset = writeTransfer(buffer, pipe.offset, channel, fields, more, payloadBytes);
    for (const part of parts) {
      buffer.set(part, offset);
      offset += part.length;
    }
    pipe.commit(offset);
  }

  /** §2.7.6: settles a range of deliveries as accepted. */
  acceptedRange(channel: number, role: Role, first: number, last: number): void {
    const buffer = this.#pipe.reserve(ACCEPTED_RANGE_BYTES);
    let offset = writeFrameHeader(buffer, this.#pipe.offset, ACCEPTED_RANGE_BYTES, channel);
    offset = writeListStart(buffer, offset, Descriptor.disposition, ACCEPTED_RANGE_BYTES, 5);
    buffer[offset++] = role === "receiver" ? Code.true : Code.false;
    offset = writeUint(buffer, offset, first);
    offset = writeUint(buffer, offset, last);
    buffer[offset++] = Code.true; // settled
    offset = writeDescriptor(buffer, offset, Descriptor.accepted);
    buffer[offset++] = Code.list0;
    this.#pipe.commit(offset);
  }
}

export function byteLengthOf(parts: readonly Buffer[]): number {
  let length = 0;
  for (const part of parts) length += part.length;
  return length;
}

function writeTransfer(
  buffer: Buffer,
  start: number,
  channel: number,
  fields: TransferFields,
  more: boolean,
  payloadBytes: number,
): number {
  let offset = writeFrameHeader(buffer, start, TRANSFER_BYTES + payloadBytes, channel);
  offset = writeListStart(buffer, offset, Descriptor.transfer, TRANSFER_BYTES, 6);
  offset = writeUint(buffer, offset, fields.handle);
  offset = writeUint(buffer, offset, fields.id);
  buffer[offset++] = Code.binary8; // delivery-tag
  buffer[offset++] = 4;
  offset = buffer.writeUInt32BE(fields.id, offset);
  buffer[offset++] = Code.uint0; // message-format
  buffer[offset++] = fields.settled ? Code.true : Code.false;
  buffer[offset++] = more ? Code.true : Code.false;
  return offset;
}

function writeFrameHeader(buffer: Buffer, offset: number, size: number, channel: number): number {
  buffer.writeUInt32BE(size, offset);
  buffer[offset + 4] = FRAME_HEADER_BYTES / 4;
  buffer[offset + 5] = FrameType.amqp;
  return buffer.writeUInt16BE(channel, offset + 6);
}

/** `listEnd` counts from the start of the frame. */
function writeListStart(buffer: Buffer, start: number, descriptor: number, listEnd: number, count: number): number {
  let offset = writeDescriptor(buffer, start, descriptor);
  buffer[offset++] = Code.list8;
  buffer[offset++] = listEnd - BYTES_BEFORE_COUNT;
  buffer[offset++] = count;
  return offset;
}

function writeDescriptor(buffer: Buffer, offset: number, descriptor: number): number {
  buffer[offset] = Code.described;
  buffer[offset + 1] = Code.smallUlong;
  buffer[offset + 2] = descriptor;
  return offset + 3;
}

function writeUint(buffer: Buffer, offset: number, value: number): number {
  buffer[offset] = Code.uint;
  return buffer.writeUInt32BE(value, offset + 1);
}
