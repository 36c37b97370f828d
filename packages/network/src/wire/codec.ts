import { FrameSplitter, LinkError } from "@ferrymq/broker-wire";
import type { BacklogKey, ForwardedMessage, Message, Pipe, Qos } from "@ferrymq/commands";
import { ByteReader, ByteWriter, StoredMessageCodec } from "@ferrymq/store";
import { type EncodedFrame, type Frame, parseJsonFrame } from "./frames.ts";
import { inspectMessage, isBacklogKey } from "./inspection.ts";

const LENGTH_BYTES = 4;
const KEPT_WRITER_BYTES = 1024 * 1024;
const Body = { json: 0, batch: 1, retained: 2 } as const;

const QOS_MASK = 0b11;
const REDELIVERED = 0b100;
/** Else the message is for the same backlog as the one before. */
const NAMES_BACKLOG = 0b1000;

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

  write(frame: Frame | EncodedFrame): void {
    if (frame.type === "encoded") {
      const header = Buffer.alloc(LENGTH_BYTES + 1, Body.json);
      header.writeUInt32BE(frame.parts.reduce((bytes, part) => bytes + part.length, 1));
      this.#pipe.write(header, ...frame.parts);
      return;
    }
    writer.skip(LENGTH_BYTES);
    if (frame.type === "batch") {
      writer.byte(Body.batch);
      writer.varint(frame.batch.number);
      this.#writeForwardedMessages(frame.batch.messages);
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

  #writeForwardedMessages(forwarded: readonly ForwardedMessage[]): void {
    let previous: BacklogKey | undefined;
    for (const { backlog, message, qos, redelivered, failures } of forwarded) {
      writer.byte(qos | (redelivered ? REDELIVERED : 0) | (backlog === previous ? 0 : NAMES_BACKLOG));
      if (backlog !== previous) writer.text(backlog);
      writer.varint(failures);
      this.#writeMessage(message);
      previous = backlog;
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
  readonly #splitter: FrameSplitter;
  #maxFrameBytes: number;
  /** There is none until the peer has been admitted, so a stranger can make us decode no message. */
  #messages: StoredMessageCodec | undefined;

  constructor(preamble: Buffer, maxFrameBytes: number) {
    this.#maxFrameBytes = maxFrameBytes;
    this.#splitter = new FrameSplitter({
      preambleBytes: preamble.length,
      headerBytes: LENGTH_BYTES,
      checkPreamble: (bytes) => {
        if (!bytes.equals(preamble)) throw new LinkError("This is not a link");
      },
      bodyBytes: (header) => this.#checkedLength(header.readUInt32BE()),
    });
  }

  admit(peerId: string, maxFrameBytes: number): void {
    this.#messages = new StoredMessageCodec(peerId);
    this.#maxFrameBytes = maxFrameBytes;
  }

  feed(chunk: Buffer): void {
    this.#splitter.feed(chunk);
  }

  next(): Frame | undefined {
    const body = this.#splitter.next()?.body;
    return body && this.#decode(new ByteReader(body, 0, body.length));
  }

  #checkedLength(length: number): number {
    if (length <= this.#maxFrameBytes) return length;
    throw new LinkError(`A frame of ${length} bytes is over the limit of ${this.#maxFrameBytes}`);
  }

  #decode(reader: ByteReader): Frame {
    const kind = reader.byte();
    if (kind === Body.json) return parseJsonFrame(reader.bytes(reader.remaining).toString());
    const codec = this.#messages;
    if (codec === undefined || kind > Body.retained) throw new LinkError(`A frame of kind ${kind} is out of place`);
    const number = reader.varint();
    if (kind === Body.batch)
      return { type: "batch", batch: { number, messages: readForwardedMessages(reader, codec) } };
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

function readForwardedMessages(reader: ByteReader, codec: StoredMessageCodec): ForwardedMessage[] {
  const forwarded: ForwardedMessage[] = [];
  /** Several queues' messages take turns in a batch, and each name is checked once. */
  const checked = new Set<string>();
  let backlog: BacklogKey | undefined;
  while (reader.remaining > 0) {
    const flags = reader.byte();
    if (flags & NAMES_BACKLOG) {
      const name = reader.text();
      if (!checked.has(name) && !isBacklogKey(name)) throw new LinkError("A forwarded message names no backlog");
      checked.add(name);
      backlog = name as BacklogKey;
    }
    const qos = flags & QOS_MASK;
    if (qos > 2 || backlog === undefined) throw new LinkError("A forwarded message is malformed");
    const failures = reader.varint();
    const message = readMessage(reader, codec);
    forwarded.push({ backlog, message, qos: qos as Qos, redelivered: (flags & REDELIVERED) !== 0, failures });
  }
  return forwarded;
}
