import { once } from "node:events";
import { connect, type Socket } from "node:net";

const REPLY_BYTES = 32 * 1024;

/** Reads the whole frames between `start` and `end` of the connection's bytes, and returns where it stopped. */
export type Parser = (start: number, end: number) => number;

export interface ConnectionOptions {
  /** The size of its read buffer, which must hold a whole frame. */
  readonly readBytes: number;
  readonly onFailure: (error: Error) => void;
}

/** A socket that reads into one buffer and allocates nothing per message, so that it outruns any broker. */
export class Connection {
  readonly socket: Socket;
  readonly bytes: Buffer;
  readonly view: DataView;
  parse: Parser = (start) => start;
  /** Called after each read has been parsed. */
  afterRead: () => void = () => {};
  /** When the read that is being parsed came in. */
  readAt = 0;
  /** Where in the buffer from `reserveReply` the next acknowledgement goes. */
  replyOffset = 0;
  #replies: Buffer | undefined;
  #keptBytes = 0;
  #closing = false;
  #onAnswer: (() => void) | undefined;

  constructor(port: number, { readBytes, onFailure }: ConnectionOptions) {
    this.bytes = Buffer.allocUnsafeSlow(readBytes);
    this.view = new DataView(this.bytes.buffer);
    const buffer = (): Buffer => this.bytes.subarray(this.#keptBytes);
    const callback = (byteCount: number): boolean => {
      try {
        this.#onRead(byteCount);
      } catch (error) {
        onFailure(error as Error);
        this.close();
      }
      return true;
    };
    this.socket = connect({ host: "127.0.0.1", port, noDelay: true, onread: { buffer, callback } });
    this.socket.on("error", (error) => this.#closing || onFailure(error));
    this.socket.on("close", () => this.#closing || onFailure(new Error("The broker closed a connection")));
  }

  /** Sends bytes, and waits until the parser calls `answered`. */
  ask(request: Buffer | string): Promise<void> {
    this.send(request);
    return new Promise((resolve) => {
      this.#onAnswer = resolve;
    });
  }

  answered(): void {
    this.#onAnswer?.();
    this.#onAnswer = undefined;
  }

  send(bytes: Buffer | string): void {
    this.socket.write(bytes);
  }

  /** Acknowledgements are gathered, and sent once the read is parsed. */
  reserveReply(byteCount: number): Buffer {
    if (this.replyOffset + byteCount > REPLY_BYTES) this.#sendReplies();
    this.#replies ??= Buffer.allocUnsafeSlow(REPLY_BYTES);
    return this.#replies;
  }

  /** Sends a protocol's goodbye, and waits for the broker to hang up. */
  async leave(goodbye: Buffer | string): Promise<void> {
    this.#closing = true;
    this.send(goodbye);
    await once(this.socket, "close");
  }

  close(): void {
    this.#closing = true;
    this.socket.destroy();
  }

  #onRead(byteCount: number): void {
    this.readAt = performance.now();
    const end = this.#keptBytes + byteCount;
    const used = this.parse(0, end);
    this.bytes.copyWithin(0, used, end);
    this.#keptBytes = end - used;
    if (this.#keptBytes === this.bytes.length) throw new Error("The broker sent a frame larger than any it was given");
    this.#sendReplies();
    this.afterRead();
  }

  #sendReplies(): void {
    if (this.#replies === undefined || this.replyOffset === 0) return;
    this.send(this.#replies.subarray(0, this.replyOffset));
    this.replyOffset = 0;
    if (this.socket.writableLength > 0) this.#replies = undefined;
  }
}
