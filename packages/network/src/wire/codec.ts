import {
  type BacklogKey,
  ByteQueue,
  type ForwardedMessage,
  type Message,
  type Pipe,
  type Qos,
} from "@ferrymq/commands";
import { ByteReader, ByteWriter, StoredMessageCodec } from "@ferrymq/store";
import { type Frame, parseJsonFrame } from "./frames.ts";
import { inspectMessage, isChannel } from "./inspection.ts";
import { LinkError } from "./link-error.ts";

const LENGTH_BYTES = 4;
const KEPT_WRITER_BYTES = 1024 * 1024;
const Body = { json: 0, shipment: 1, retained: 2 } as const;

const QOS_MASK = 0b11;
const REDELIVERED = 0b100;
/** Else the parcel is for the same channel as the one before. */
const NAMES_CHANNEL = 0b1000;

const writer = new ByteWriter();
const fields = new ByteWriter();

/** Writes frames. Messages cross in the store's encoding, so they arrive whole. All else is JSON. */
export class FrameWriter {
  readonly #pipe: Pipe;
  readonly #messages: StoredMessageCodec;

  constructor(pipe: Pipe, ownId: string) {
    this.#pipe = pipe;
    this.#messages = new StoredMessageCodec(ownId);
  }

  write(frame: Frame): void {
    writer.skip(LENGTH_BYTES);
    if (frame.type === "shipment") {
      writer.byte(Body.shipment);
      writer.varint(frame.shipment.number);
      this.#writeParcels(frame.shipment.messages);
    } else if (frame.type === "retained") {
      writer.byte(Body.retained);
      writer.varint(frame.upTo);
      for (const message of frame.messages) this.#writeMessage(message);
    } else {
      writer.byte(Body.json);
      writer.bytes(Buffer.from(JSON.stringify(frame)));
    }
    writer.buffer.writeUInt32BE(writer.length - LENGTH_BYTES, 0);
    if (writer.length > KEPT_WRITER_BYTES) {
      // The writer is about to let go of this buffer, so the pipe can have it without a copy.
      this.#pipe.write(writer.written);
    } else {
      this.#pipe.reserve(writer.length).set(writer.written, this.#pipe.offset);
      this.#pipe.commit(this.#pipe.offset + writer.length);
    }
    writer.reset(KEPT_WRITER_BYTES);
  }

  #writeParcels(parcels: readonly ForwardedMessage[]): void {
    let previous: BacklogKey | undefined;
    for (const { backlog: channel, message, qos, redelivered, failures } of parcels) {
      writer.byte(qos | (redelivered ? REDELIVERED : 0) | (channel === previous ? 0 : NAMES_CHANNEL));
      if (channel !== previous) writer.text(channel);
      writer.varint(failures);
      this.#writeMessage(message);
      previous = channel;
    }
  }

  #writeMessage(message: Message): void {
    this.#messages.writeFields(fields, message);
    writer.varint(fields.length + message.head.length + message.body.length);
    writer.bytes(fields.written);
    writer.bytes(message.head);
    writer.bytes(message.body);
    fields.reset(KEPT_WRITER_BYTES);
  }
}

/** Reads frames from a stream that may be split anywhere. Throws on anything that is not a frame. */
export class FrameReader {
  readonly input = new ByteQueue();
  #maxFrameBytes: number;
  /** There is none until the peer has been admitted, so a stranger can make us decode no message. */
  #messages: StoredMessageCodec | undefined;

  constructor(maxFrameBytes: number) {
    this.#maxFrameBytes = maxFrameBytes;
  }

  admit(peerId: string, maxFrameBytes: number): void {
    this.#messages = new StoredMessageCodec(peerId);
    this.#maxFrameBytes = maxFrameBytes;
  }

  next(): Frame | undefined {
    const { input } = this;
    const length = input.available < LENGTH_BYTES ? undefined : input.bytes.readUInt32BE(input.offset);
    if (length !== undefined && length > this.#maxFrameBytes) {
      throw new LinkError(`A frame of ${length} bytes is over the limit of ${this.#maxFrameBytes}`);
    }
    if (length === undefined || input.available < LENGTH_BYTES + length) {
      input.release();
      return undefined;
    }
    const start = input.offset + LENGTH_BYTES;
    input.offset = start + length;
    return this.#decode(new ByteReader(input.bytes, start, input.offset));
  }

  #decode(reader: ByteReader): Frame {
    const kind = reader.byte();
    if (kind === Body.json) return parseJsonFrame(reader.bytes(reader.remaining).toString());
    const codec = this.#messages;
    if (codec === undefined || kind > Body.retained) throw new LinkError(`A frame of kind ${kind} is out of place`);
    const number = reader.varint();
    if (kind === Body.shipment) return { type: "shipment", shipment: { number, messages: readParcels(reader, codec) } };
    const messages: Message[] = [];
    while (reader.remaining > 0) messages.push(readMessage(reader, codec));
    return { type: "retained", upTo: number, messages };
  }
}

function readMessage(reader: ByteReader, codec: StoredMessageCodec): Message {
  const message = codec.decode(reader.bytes(reader.varint()));
  inspectMessage(message);
  return message;
}

function readParcels(reader: ByteReader, codec: StoredMessageCodec): ForwardedMessage[] {
  const parcels: ForwardedMessage[] = [];
  /** Several queues' parcels take turns in a shipment, and each name is checked once. */
  const checked = new Set<string>();
  let channel: BacklogKey | undefined;
  while (reader.remaining > 0) {
    const flags = reader.byte();
    if (flags & NAMES_CHANNEL) {
      const name = reader.text();
      if (!checked.has(name) && !isChannel(name)) throw new LinkError("A parcel names no channel");
      checked.add(name);
      channel = name as BacklogKey;
    }
    const qos = flags & QOS_MASK;
    if (qos > 2 || channel === undefined) throw new LinkError("A parcel is malformed");
    const failures = reader.varint();
    const message = readMessage(reader, codec);
    parcels.push({ backlog: channel, message, qos: qos as Qos, redelivered: (flags & REDELIVERED) !== 0, failures });
  }
  return parcels;
}
