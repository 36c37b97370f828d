import type { AdapterContext, Credentials, ListenerOptions } from "@ferrymq/commands";
import type { Frame } from "./frame.ts";
import { headerLines, ProtocolError, quoted, VERSIONS, type Version } from "./syntax.ts";

/** What a CONNECT frame asked for, and what the broker agrees to. */
export interface Handshake {
  readonly version: Version;
  readonly credentials: Credentials;
  readonly clientId: string | undefined;
  /** From STOMP 1.0 clients that match CONNECTED to their CONNECT. */
  readonly requestId: string | undefined;
  /** Intervals between heart-beats; 0 is none. */
  readonly clientBeatMs: number;
  readonly brokerBeatMs: number;
}

const SHORTEST_BEAT_MS = 100;
const LONGEST_BEAT_MS = 9_999_999_999;
const GRACE_MULTIPLIER = 2;
const GRACE_MS = 1000;

export function readHandshake(frame: Frame, listener: ListenerOptions): Handshake {
  const headers = frame.headers();
  const version = agreeOnVersion(headers.get("accept-version") ?? "1.0");
  const read = (name: string): string | undefined =>
    version === "1.0" ? headers.get(name)?.trim() : headers.get(name);
  const heartBeat = headers.get("heart-beat") ?? listener.uriOptions.get("transport.defaultHeartBeat") ?? "0,0";
  const [clientBeatMs, brokerBeatMs] = version === "1.0" ? [0, 0] : readHeartBeat(heartBeat);
  return {
    version,
    credentials: { userName: read("login") || undefined, password: read("passcode") },
    clientId: read("client-id") || undefined,
    requestId: read("request-id") ?? read("receipt"),
    clientBeatMs,
    brokerBeatMs,
  };
}

/** All but the frame's end. STOMP 1.2, "Value Encoding": CONNECTED is not escaped. */
export function connectedFrame(handshake: Handshake, connectionId: string, context: AdapterContext): Buffer {
  const headers = {
    version: handshake.version,
    session: connectionId,
    // Clients such as stomp-php choose their dialect by finding "activemq" here.
    server: `FerryMQ/${context.productVersion} (ActiveMQ compatible)`,
    "response-id": handshake.requestId,
    "receipt-id": handshake.requestId,
    "heart-beat": `${handshake.brokerBeatMs},${handshake.clientBeatMs}`,
  };
  return Buffer.from(`CONNECTED\n${headerLines(Object.entries(headers), "1.0")}\n`);
}

/** How long the client may be silent; 0 is for ever. */
export function silenceLimitMs({ clientBeatMs }: Handshake, listener: ListenerOptions): number {
  if (clientBeatMs === 0) return 0;
  const configured = Number(listener.uriOptions.get("transport.hbGracePeriodMultiplier")) || 0;
  return clientBeatMs * Math.max(configured, GRACE_MULTIPLIER) + GRACE_MS;
}

/** Beats leave at half the interval, because some clients allow no lateness at all. */
export function idleLimitMs({ brokerBeatMs }: Handshake): number {
  return Math.floor(brokerBeatMs / 2);
}

function agreeOnVersion(acceptVersion: string): Version {
  const accepted = acceptVersion.split(",").map((version) => version.trim());
  const version = VERSIONS.find((candidate) => accepted.includes(candidate));
  if (version === undefined) {
    throw new ProtocolError(`The supported versions are ${VERSIONS.join(", ")}, not ${quoted(acceptVersion)}`);
  }
  return version;
}

function readHeartBeat(text: string): number[] {
  const match = /^([-+]?\d{1,19}) *, *([-+]?\d{1,19})$/.exec(text.trim());
  if (match === null) throw new ProtocolError(`The heart-beat header must be two whole numbers, not ${quoted(text)}`);
  return [Number(match[1]), Number(match[2])].map((ms) =>
    ms <= 0 ? 0 : Math.min(Math.max(ms, SHORTEST_BEAT_MS), LONGEST_BEAT_MS),
  );
}
