import type { Socket } from "node:net";
import type { Peer } from "@ferrymq/commands";
import { BasePipe, type PipeSettings } from "./base-pipe.ts";
import { unsentBytesOf, writeTo } from "./socket-writes.ts";
import { turn } from "./turn.ts";

/** A read of no more than this is neither timed nor split. */
const MIN_PIECE_BYTES = 8 * 1024;
/** Once a turn is this old, each large read gets one piece, or a few busy connections would make it several times as long. */
const SLOW_TURN_MS = 4;
/** A break costs a write to each connection that the read has made output for, so one that fans out goes on for longer. */
const EXTRA_MS_PER_OUTPUT = 0.25;
const MAX_EXTRA_MS = 8;

/** A pipe that writes to a TCP or TLS socket. */
export class SocketPipe extends BasePipe {
  protected readonly socket: Socket;
  readonly #onWritten = (): void => this.output.onProgress();
  /** How much of the last large read the adapter handled in a millisecond. */
  #pieceBytes = MIN_PIECE_BYTES;

  constructor(socket: Socket, peer: Peer, settings: PipeSettings) {
    super(peer, settings);
    this.socket = socket;
    socket.on("close", () => this.onSocketGone());
  }

  /** Passes the socket's bytes to the adapter as they are. */
  readSocket(): void {
    this.socket.on("data", (chunk: Buffer) => {
      this.beginRead();
      if (chunk.length > MIN_PIECE_BYTES) return this.#readLarge(chunk);
      this.receive(chunk);
      this.endRead(chunk.length);
    });
    this.socket.on("end", () => this.onInputEnd());
    this.socket.resume();
  }

  transmit(bytes: Uint8Array): void {
    writeTo(this.socket, bytes, this.#onWritten);
  }

  unsentBytes(): number {
    return unsentBytesOf(this.socket);
  }

  destroy(): void {
    this.socket.destroy();
  }

  protected setReading(reading: boolean): void {
    if (reading) this.socket.resume();
    else this.socket.pause();
  }

  protected endOutput(): void {
    this.socket.end();
  }

  /** One read may hold hundreds of costly commands, such as sends that each make a queue. Those that do not fit wait. */
  #readLarge(chunk: Buffer): void {
    const startedAt = turn.monotonic;
    let taken = 0;
    let now = startedAt;
    let isSlow = false;
    while (taken < chunk.length && !isSlow) {
      const piece = chunk.subarray(taken, taken + this.#pieceBytes);
      this.receive(piece);
      taken += piece.length;
      now = performance.now();
      isSlow = now - turn.startedAt >= SLOW_TURN_MS + Math.min(MAX_EXTRA_MS, turn.unflushedCount * EXTRA_MS_PER_OUTPUT);
    }
    this.#pieceBytes = Math.max(MIN_PIECE_BYTES, Math.floor(taken / (now - startedAt)));
    this.endRead(taken, isSlow);
    if (taken < chunk.length) this.socket.unshift(chunk.subarray(taken));
  }
}
