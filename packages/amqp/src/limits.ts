import type { ListenerOptions } from "@ferrymq/commands";

/** AMQP 1.0 §2.7.1: every peer accepts a frame of this size. */
export const MIN_FRAME_BYTES = 512;
/** Room for a token as a password. */
export const FRAME_BYTES_BEFORE_OPEN = 32 * 1024;
export const MAX_CHANNEL = 32_767;
export const MAX_HANDLE = 65_535;
export const LINKS_PER_CONNECTION = 65_536;
/** How many transfer frames a peer may send on a session before it hears from the broker again. */
export const INCOMING_WINDOW = 8192;
/** How many messages a sender may have under way or waiting for their confirmation. */
export const SENDER_CREDIT = 1000;
/** How many values one decoded list, map or array may hold, at all depths together. */
export const MAX_ELEMENTS = 1_000_000;
export const MAX_PROPERTIES = 10_000;
export const MAX_ANNOTATIONS = 1000;
export const MAX_SECTIONS = 100_000;
export const MIN_PEER_IDLE_TIMEOUT_MS = 100;

const DEFAULT_FRAME_BYTES = 128 * 1024;
const DEFAULT_IDLE_TIMEOUT_MS = 30_000;
const MAX_IDLE_TIMEOUT_MS = 2 ** 31 - 1;

/** The limits that a listener's configuration can change. */
export interface Limits {
  readonly frameBytes: number;
  readonly messageBytes: number;
  /** What all of a connection's unfinished multi-frame messages may hold together. */
  readonly unfinishedBytes: number;
  /** 0 is never. */
  readonly idleTimeoutMs: number;
}

export function limitsOf(listener: ListenerOptions): Limits {
  const frameBytes = Number(listener.uriOptions.get("wireFormat.maxAmqpFrameSize") ?? DEFAULT_FRAME_BYTES);
  const idleTimeoutMs = Number(listener.uriOptions.get("wireFormat.idleTimeout") ?? DEFAULT_IDLE_TIMEOUT_MS);
  return {
    frameBytes: Math.max(MIN_FRAME_BYTES, Math.min(frameBytes, listener.maxFrameBytes)),
    messageBytes: listener.maxFrameBytes,
    unfinishedBytes: 2 * listener.maxFrameBytes,
    idleTimeoutMs: Math.min(idleTimeoutMs, MAX_IDLE_TIMEOUT_MS),
  };
}
