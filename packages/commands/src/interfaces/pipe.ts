import type { Peer } from "../model/security.ts";
import type { Clock, Log } from "./clock.ts";
import type { Gateway } from "./gateway.ts";

/** A connection's bytes, as an adapter sees them. Output is gathered and written once per turn of the event loop. */
export interface Pipe {
  readonly peer: Peer;
  /** Where in the buffer from `reserve` the next frame starts. */
  readonly offset: number;
  /** A buffer with room for this many bytes at `offset`. Encode one whole frame into it, then `commit`. */
  reserve(byteCount: number): Buffer;
  /** Ends the frame at `endOffset`. Over WebSocket, each frame is one message. */
  commit(endOffset: number): void;
  /** Writes one whole frame that is already encoded, in one or more parts. Large parts are not copied. */
  write(...parts: Uint8Array[]): void;
  /** Calls back once the kernel has taken everything written so far; never, if the pipe breaks first. */
  afterFlush(action: () => void): void;
  /** Stops reading, and stops counting silence against the peer. */
  pause(): void;
  resume(): void;
  /** When `onSilence` and `onIdle` are due; 0 is never. Replaces the deadline that the listener sets for a login. */
  setIdleLimits(silenceMs: number, idleMs: number): void;
  /** Writes what is pending, within a deadline, and closes. No more data is passed on, and later writes are ignored. */
  close(): void;
}

/** The adapter's side of a pipe. If a method throws, the pipe logs that and closes. */
export interface PipeHandler {
  /** The chunk may end anywhere. It is never reused, so slices of it stay valid. `now` is the time of the read. */
  onData(chunk: Buffer, now: number): void;
  /** The peer is not reading and output has piled up, or that is over. May be called from within a write. */
  onCongestion(congested: boolean): void;
  /** Nothing arrived for `silenceMs`, or the deadline for a login passed. */
  onSilence(): void;
  /** Nothing was written for `idleMs`: time for a heart-beat. */
  onIdle(): void;
  /** Called once, however the pipe ended, and never from within a call to the pipe. */
  onClose(): void;
}

/** What a listener's configuration says to every adapter. */
export interface ListenerOptions {
  /** The largest frame, and the largest message made of several. */
  readonly maxFrameBytes: number;
  /** A user's new connection replaces that user's old one with the same client id. */
  readonly allowLinkStealing: boolean;
  /** The address that clients use, such as `tcp://localhost:61616`. */
  readonly url: string;
  /** ActiveMQ's remaining URI options, by their full names, such as `wireFormat.maxInactivityDuration`. */
  readonly uriOptions: ReadonlyMap<string, string>;
}

/** The largest frame before a login. It holds an MQTT CONNECT with the largest will and password. */
export const MAX_FRAME_BYTES_BEFORE_LOGIN = 256 * 1024;

export interface AdapterContext {
  readonly gateway: Gateway;
  readonly clock: Clock;
  readonly log: Log;
  readonly listener: ListenerOptions;
  readonly productVersion: string;
}

/** What each adapter package exports, beside its `MessageCodec`. */
export interface Protocol {
  readonly name: string;
  /** WebSocket subprotocols, the most preferred first. */
  readonly subprotocols: readonly string[];
  /** Over WebSocket, a frame that is valid UTF-8 goes out as a text message. */
  readonly prefersText: boolean;
  /** Whether a connection that starts with these bytes speaks this protocol; undefined if it takes more to tell. */
  recognizes(firstBytes: Buffer): boolean | undefined;
  accept(pipe: Pipe, context: AdapterContext): PipeHandler;
}

/** `Protocol.recognizes` for a protocol that opens with fixed bytes. */
export function startsWithMagic(firstBytes: Buffer, magic: Buffer): boolean | undefined {
  const length = Math.min(firstBytes.length, magic.length);
  if (magic.compare(firstBytes, 0, length, 0, length) !== 0) return false;
  return length === magic.length ? true : undefined;
}
