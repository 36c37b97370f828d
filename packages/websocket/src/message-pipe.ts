import { NO_BYTES, type Peer } from "@ferrymq/commands";
import { BasePipe, type PipeSettings } from "@ferrymq/transport";
import {
  areText,
  BINARY,
  headerBytesFor,
  isText,
  makeHeader,
  PING,
  TEXT,
  totalLength,
  writeHeader,
} from "./framing.ts";
import { LARGEST_MESSAGE_BYTES_BEFORE_LOGIN } from "./limits.ts";

/** What both engines' pipes share. It makes each of an adapter's frames one message, in place in the output buffer. */
export abstract class MessagePipe extends BasePipe {
  readonly #prefersText: boolean;
  /** The buffer and the room for a header that the last `reserve` gave. */
  #buffer: Buffer = NO_BYTES;
  #headerBytes = 0;

  constructor(peer: Peer, prefersText: boolean, settings: PipeSettings) {
    super(peer, settings);
    this.#prefersText = prefersText;
  }

  override get offset(): number {
    return this.output.offset + this.#headerBytes;
  }

  override reserve(byteCount: number): Buffer {
    const headerBytes = headerBytesFor(byteCount);
    this.#buffer = this.output.reserve(headerBytes + byteCount);
    this.#headerBytes = headerBytes;
    return this.#buffer;
  }

  override commit(endOffset: number): void {
    const buffer = this.#buffer;
    this.#buffer = NO_BYTES;
    const frameStart = this.output.offset;
    const payloadStart = frameStart + this.#headerBytes;
    const payloadBytes = endOffset - payloadStart;
    if (payloadBytes === 0) return;
    const opcode = this.#prefersText && isText(buffer, payloadStart, endOffset) ? TEXT : BINARY;
    // The length must be spelled in the fewest bytes, and the frame may be shorter than was reserved.
    const headerBytes = headerBytesFor(payloadBytes);
    if (headerBytes < this.#headerBytes) buffer.copyWithin(frameStart + headerBytes, payloadStart, endOffset);
    writeHeader(buffer, frameStart, opcode, payloadBytes);
    this.output.commit(frameStart + headerBytes + payloadBytes);
  }

  override write(...parts: Uint8Array[]): void {
    const opcode = this.#prefersText && areText(parts) ? TEXT : BINARY;
    this.output.write([makeHeader(opcode, totalLength(parts)), ...parts]);
  }

  protected override get canProbe(): boolean {
    return true;
  }

  protected override probe(): void {
    this.output.writeUnseen([makeHeader(PING, 0)]);
  }

  /** During a pause the login is being decided, and what follows it may be of any size. */
  protected isTooBigBeforeLogin(messageBytes: number): boolean {
    return !this.isLoggedIn && !this.isPaused && messageBytes > LARGEST_MESSAGE_BYTES_BEFORE_LOGIN;
  }
}
