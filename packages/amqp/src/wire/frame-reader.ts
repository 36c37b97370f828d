import { ByteQueue } from "@ferrymq/commands";
import { AmqpError } from "../errors.ts";
import { Cursor } from "./cursor.ts";

/** AMQP 1.0 §2.2 and §5.3.1. */
export const AMQP_HEADER: Buffer = Buffer.from("AMQP\x00\x01\x00\x00", "latin1");
export const SASL_HEADER: Buffer = Buffer.from("AMQP\x03\x01\x00\x00", "latin1");

/** In hexadecimal, how the header of AMQP 0-9-1 starts, or that of 0-8, 0-9 and 0-10. */
const OLDER_HEADER = /^414d5150(?:0000|01)/;

export const FrameType = { amqp: 0, sasl: 1 } as const;
export const FRAME_HEADER_BYTES = 8;

export interface Frame {
  readonly type: number;
  readonly channel: number;
  /** The performative, then any payload. It is empty in a heart-beat. */
  readonly body: Cursor;
}

/** Cuts a byte stream into protocol headers and frames (§2.3.1). */
export class FrameReader {
  readonly #input = new ByteQueue();

  feed(chunk: Buffer): void {
    this.#input.feed(chunk);
  }

  /** Undefined until there are enough bytes to tell. */
  nextHeader(): "amqp" | "sasl" | "older" | "unsupported" | undefined {
    const input = this.#input;
    const received = input.bytes.subarray(input.offset, input.offset + AMQP_HEADER.length);
    const isStartOf = (header: Buffer): boolean => received.equals(header.subarray(0, received.length));
    if (!isStartOf(AMQP_HEADER) && !isStartOf(SASL_HEADER)) {
      return OLDER_HEADER.test(received.toString("hex")) ? "older" : "unsupported";
    }
    if (received.length < AMQP_HEADER.length) return undefined;
    input.offset += received.length;
    return isStartOf(AMQP_HEADER) ? "amqp" : "sasl";
  }

  /** Undefined until the whole frame is there. Its size is judged as soon as that has arrived. */
  nextFrame(maxBytes: number): Frame | undefined {
    const input = this.#input;
    if (input.available < 4) return undefined;
    const { bytes, offset } = input;
    const size = bytes.readUInt32BE(offset);
    if (size < FRAME_HEADER_BYTES || size > maxBytes) {
      throw framingError(`A frame must have ${FRAME_HEADER_BYTES} to ${maxBytes} bytes, and this one claims ${size}`);
    }
    if (input.available < size) return undefined;
    const bodyOffset = bytes[offset + 4] * 4;
    if (bodyOffset < FRAME_HEADER_BYTES || bodyOffset > size) throw framingError("A frame's data offset is wrong");
    input.offset += size;
    return {
      type: bytes[offset + 5],
      channel: bytes.readUInt16BE(offset + 6),
      body: new Cursor(bytes, offset + bodyOffset, offset + size),
    };
  }

  release(): void {
    this.#input.release();
  }
}

export function framingError(description: string): AmqpError {
  return new AmqpError("amqp:connection:framing-error", description);
}
