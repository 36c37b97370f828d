import type { Command } from "../model/command.ts";
import type { Event } from "../model/event.ts";
import type { RefusalReason } from "../model/refusal.ts";
import type { Peer } from "../model/security.ts";

/** The adapter's end of a connection. */
export interface Client {
  /** For logs and advisories only. */
  readonly protocol: string;
  readonly peer: Peer;
  /**
   * May be called from within `submit`. It may itself call `submit` or `close`; those take effect, in order,
   * once the core has finished what it is doing. If it throws, the core closes this connection.
   */
  onEvent(event: Event): void;
}

/** Why a connection ended. A reason for a refusal means that the broker closed it. */
export interface Ending {
  readonly reason: "goodbye" | "lost" | "timed-out" | "protocol-error" | "kicked" | RefusalReason;
  readonly message: string;
}

/** The core's end of a connection. */
export interface Connection {
  /** Unique among all brokers and over restarts, such as `ID:3f9c…-4:17`. */
  readonly id: string;
  /** Never throws: a bad command is refused. Ignored after `close`. */
  submit(command: Command): void;
  /** The client is gone, with or without a `disconnect`. No event follows. May be called twice. */
  close(ending?: Ending): void;
}

/** All that an adapter sees of the core. */
export interface Gateway {
  readonly brokerId: string;
  readonly brokerName: string;
  open(client: Client): Connection;
}
