import type { RefusalReason } from "@ferrymq/commands";
import { Reason } from "./constants.ts";

/** Why a packet or a connection is turned down, in MQTT 5's terms. */
export interface Problem {
  readonly reason: Reason;
  readonly message: string;
  /** If it is the core that said no. */
  readonly refusal?: RefusalReason;
}

/** The client broke the protocol or a limit. It ends that connection and nothing else. */
export class ProtocolError extends Error implements Problem {
  override readonly name = "ProtocolError";
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(message);
    this.reason = reason;
  }
}

export function malformed(message: string): ProtocolError {
  return new ProtocolError(Reason.malformedPacket, message);
}

export function violation(message: string): ProtocolError {
  return new ProtocolError(Reason.protocolError, message);
}
