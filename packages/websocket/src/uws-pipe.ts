import type { Peer } from "@ferrymq/commands";
import type { PipeSettings, RefusalLog } from "@ferrymq/transport";
import { BINARY, forEachFrame, PING, totalLength } from "./framing.ts";
import {
  CLOSE_NORMAL,
  CLOSE_TOO_BIG,
  CLOSE_TRY_AGAIN_LATER,
  LARGEST_MESSAGE_BYTES_BEFORE_LOGIN,
  TOO_BIG_BEFORE_LOGIN,
} from "./limits.ts";
import { MessagePipe } from "./message-pipe.ts";
import type { UwsSocket } from "./uws-module.ts";

/** uWebSockets.js cannot stop reading a socket. Past this much input that we did not want yet, we close it. */
const LARGEST_UNWANTED_BYTES = 16 * 1024 * 1024;
/** What holding a message costs beyond its bytes, so that tiny ones count too. */
const MESSAGE_OVERHEAD_BYTES = 128;
const CANNOT_WAIT = "The client kept sending while the broker could not take more";

export interface UwsPipeSettings extends PipeSettings {
  readonly refusals: RefusalLog;
}

/** Messages are gathered as over any socket, and each batch is sent under one cork. */
export class UwsPipe extends MessagePipe {
  /** Undefined once it is closed, since any call on it then throws. */
  #socket: UwsSocket | undefined;
  readonly #refusals: RefusalLog;
  #unwantedBytes = 0;

  constructor(socket: UwsSocket, peer: Peer, prefersText: boolean, settings: UwsPipeSettings) {
    super(peer, prefersText, settings);
    this.#socket = socket;
    this.#refusals = settings.refusals;
  }

  /** The engine takes a message in one piece. */
  override write(...parts: Uint8Array[]): void {
    const buffer = this.reserve(totalLength(parts));
    let end = this.offset;
    for (const part of parts) {
      buffer.set(part, end);
      end += part.length;
    }
    this.commit(end);
  }

  override close(): void {
    this.#closeWith(CLOSE_NORMAL, "");
  }

  transmit(bytes: Uint8Array): void {
    this.#socket?.cork(() => {
      forEachFrame(bytes, (opcode, payload) => {
        if (opcode === PING) this.#socket?.ping();
        else this.#socket?.send(payload, opcode === BINARY);
      });
    });
  }

  unsentBytes(): number {
    return this.#socket?.getBufferedAmount() ?? Infinity;
  }

  destroy(): void {
    this.#socket?.close();
  }

  onMessage(message: ArrayBuffer): void {
    const { byteLength } = message;
    this.beginRead();
    if (this.isTooBigBeforeLogin(byteLength)) {
      this.#refuse(CLOSE_TOO_BIG, TOO_BIG_BEFORE_LOGIN);
    } else if (this.#admit(byteLength, this.isBackedUp) && byteLength > 0) {
      // The engine takes its buffer back when this call returns.
      this.receive(Buffer.from(new Uint8Array(message)));
    }
    this.endRead(byteLength);
  }

  /** The engine answers a ping by itself, and the answer piles up if the peer is not reading. */
  onPing(payloadBytes: number): void {
    this.beginRead();
    if (this.unsentBytes() > 0) this.#admit(payloadBytes, true);
    this.endRead(0);
  }

  onPong(): void {
    this.beginRead();
    this.endRead(0);
  }

  onDrain(): void {
    this.output.onProgress();
  }

  onClose(): void {
    this.#socket = undefined;
    this.onSocketGone();
  }

  protected setReading(reading: boolean): void {
    if (reading) this.#unwantedBytes = 0;
  }

  /** `#closeWith` has seen to it. */
  protected endOutput(): void {}

  #admit(byteCount: number, isUnwanted: boolean): boolean {
    if (!isUnwanted) return true;
    const limitBytes = this.isLoggedIn ? LARGEST_UNWANTED_BYTES : LARGEST_MESSAGE_BYTES_BEFORE_LOGIN;
    const hasRoom = this.#unwantedBytes <= limitBytes;
    this.#unwantedBytes += byteCount + MESSAGE_OVERHEAD_BYTES;
    if (!hasRoom) this.#refuse(CLOSE_TRY_AGAIN_LATER, CANNOT_WAIT);
    return hasRoom;
  }

  #refuse(code: number, reason: string): void {
    if (!this.isClosing) this.#refusals.add(this.peer, reason);
    this.#closeWith(code, reason);
  }

  #closeWith(code: number, reason: string): void {
    // The engine reports nothing after `end`, so the output must drain first.
    this.output.afterFlush(() => this.#socket?.end(code, reason));
    super.close();
  }
}
