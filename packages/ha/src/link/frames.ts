import { FrameSplitter, LinkError } from "@ferrymq/broker-wire";
import { type ControlMessage, controlMessage, type LinkMessage } from "./messages.ts";

// Each side opens with the magic and a version byte. Then come frames: a type byte, a length in 4 bytes, a payload.

export const MAGIC: Buffer = Buffer.from("FERRYREP", "latin1");
const VERSION = 1;
export const PREAMBLE: Buffer = Buffer.from([...MAGIC, VERSION]);

const FrameType = { heartBeat: 0, control: 1, data: 2 } as const;
const HEADER_BYTES = 5;
const MAX_CONTROL_BYTES = 16 * 1024;
/** The largest batch that a journal writes. */
const MAX_DATA_BYTES = 3 * 1024 ** 3;

function header(type: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(HEADER_BYTES);
  bytes[0] = type;
  bytes.writeUInt32LE(length, 1);
  return bytes;
}

export const HEART_BEAT: Buffer = header(FrameType.heartBeat, 0);

export function controlFrame(message: ControlMessage): Buffer[] {
  const payload = Buffer.from(JSON.stringify(message));
  return [header(FrameType.control, payload.length), payload];
}

export function dataFrame(bytes: Buffer): Buffer[] {
  return [header(FrameType.data, bytes.length), bytes];
}

export class FrameDecoder {
  /** Only a master that has proved itself may send data. */
  allowsData = false;
  readonly #splitter = new FrameSplitter({
    preambleBytes: PREAMBLE.length,
    headerBytes: HEADER_BYTES,
    checkPreamble,
    bodyBytes: (bytes) => this.#checkedLength(bytes[0], bytes.readUInt32LE(1)),
  });

  /** Throws a `LinkError` on bad input. */
  *feed(chunk: Buffer): Generator<LinkMessage> {
    this.#splitter.feed(chunk);
    for (let frame = this.#splitter.next(); frame !== undefined; frame = this.#splitter.next()) {
      const [type] = frame.header;
      if (type === FrameType.data) yield { kind: "data", bytes: frame.body };
      if (type === FrameType.control) yield parseControl(frame.body);
    }
  }

  #checkedLength(type: number, length: number): number {
    if (type === FrameType.heartBeat && length === 0) return 0;
    const isData = type === FrameType.data && this.allowsData;
    if (!isData && type !== FrameType.control) throw new LinkError(`it sent a frame of type ${type} out of turn`);
    const limit = isData ? MAX_DATA_BYTES : MAX_CONTROL_BYTES;
    if (length === 0 || length > limit) {
      throw new LinkError(`it sent a frame of ${length} bytes; the limit is ${limit}`);
    }
    return length;
  }
}

function checkPreamble(bytes: Buffer): void {
  if (!MAGIC.equals(bytes.subarray(0, MAGIC.length))) throw new LinkError("it does not speak FerryMQ's replication");
  const version = bytes[MAGIC.length];
  if (version !== VERSION) throw new LinkError(`it speaks replication version ${version}, and this broker ${VERSION}`);
}

function parseControl(bytes: Buffer): ControlMessage {
  try {
    return controlMessage.parse(JSON.parse(bytes.toString()));
  } catch (cause) {
    throw new LinkError("it sent a malformed message", { cause });
  }
}
