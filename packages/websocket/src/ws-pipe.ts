import type { Socket } from "node:net";
import type { Peer } from "@ferrymq/commands";
import type { Arrival, PipeSettings } from "@ferrymq/transport";
import { WebSocket } from "ws";
import { makeHeader, PONG } from "./framing.ts";
import { CLOSE_NORMAL, CLOSE_TOO_BIG, LARGEST_MESSAGE_BYTES_BEFORE_LOGIN, TOO_BIG_BEFORE_LOGIN } from "./limits.ts";
import { MessagePipe } from "./message-pipe.ts";

/** `ws` writes its close frame at once, which could be in the middle of a large message of ours. */
export class DeferringWebSocket extends WebSocket {
  deferClose = (close: () => void): void => close();

  override close(code?: number, reason?: string | Buffer): void {
    this.deferClose(() => super.close(code, reason));
  }
}

/**
 * `ws` reads frames and does the closing handshake. Messages are framed by us, straight into the output buffer,
 * because `ws` would allocate for each one and write each by itself.
 */
export class WsPipe extends MessagePipe {
  readonly #webSocket: WebSocket;
  readonly #arrival: Arrival;
  protected readonly socket: Socket;
  readonly #onWritten = (): void => this.output.onProgress();
  /** Counted before login only. */
  #bytesSinceLastMessage = 0;
  #closeWasAsked = false;
  /** Nothing may be sent after a close frame. */
  #outputWasCut = false;

  constructor(
    webSocket: DeferringWebSocket,
    arrival: Arrival,
    peer: Peer,
    prefersText: boolean,
    settings: PipeSettings,
  ) {
    super(peer, prefersText, settings);
    this.#webSocket = webSocket;
    this.#arrival = arrival;
    this.socket = arrival.socket;
    webSocket.deferClose = (close) => {
      this.#closeWasAsked = true;
      this.output.afterWholeFrames(close);
    };

    // These two run either side of the listener in which `ws` parses the chunk.
    this.socket.prependListener("data", () => this.beginRead());
    this.socket.on("data", (chunk: Buffer) => this.#afterChunk(chunk));
    webSocket.on("message", (message: Buffer) => {
      this.#bytesSinceLastMessage = 0;
      if (this.isTooBigBeforeLogin(message.length)) {
        this.#refuseTooBig();
      } else if (message.length > 0) {
        this.receive(message);
      }
    });
    webSocket.on("ping", (payload) => this.output.writeUnseen([makeHeader(PONG, payload.length), payload]));
    // After an error, `ws` sends a close frame with the reason's code.
    webSocket.on("error", (error) => {
      arrival.logRefusal(error.message);
      this.onInputEnd();
    });
    this.socket.on("end", () => this.onInputEnd());
    this.socket.on("close", () => this.onSocketGone());
  }

  transmit(bytes: Uint8Array): void {
    if (this.#webSocket.readyState === WebSocket.OPEN) this.socket.write(bytes, this.#onWritten);
    else this.#outputWasCut = true;
  }

  unsentBytes(): number {
    const { errored, destroyed, writableLength } = this.socket;
    // A write that failed leaves the queue just as one that succeeded does.
    return this.#outputWasCut || errored !== null || destroyed ? Infinity : writableLength;
  }

  destroy(): void {
    this.socket.destroy();
  }

  protected setReading(reading: boolean): void {
    if (reading) this.#webSocket.resume();
    else this.#webSocket.pause();
  }

  protected endOutput(): void {
    this.#webSocket.close(CLOSE_NORMAL);
  }

  #afterChunk(chunk: Buffer): void {
    this.endRead(chunk.length);
    if (this.#closeWasAsked || this.#webSocket.readyState !== WebSocket.OPEN) this.onInputEnd();
    if (this.isLoggedIn) return;
    // `ws` has one limit for a connection's whole life, so the smaller one is kept by counting what it gathers.
    if (this.#bytesSinceLastMessage > LARGEST_MESSAGE_BYTES_BEFORE_LOGIN + chunk.length) this.#refuseTooBig();
    this.#bytesSinceLastMessage += chunk.length;
  }

  #refuseTooBig(): void {
    if (this.#webSocket.readyState === WebSocket.OPEN) this.#arrival.logRefusal(TOO_BIG_BEFORE_LOGIN);
    this.#webSocket.close(CLOSE_TOO_BIG, TOO_BIG_BEFORE_LOGIN);
    this.close();
    // The rest of the message is read and thrown away, so `ws` must not see it.
    this.socket.removeAllListeners("data").resume().end();
  }
}
