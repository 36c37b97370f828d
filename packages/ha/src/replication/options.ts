import type { Clock, Log } from "@ferrymq/commands";
import type { PeerTransport } from "../link/peer-transport.ts";
import type { CopyOptions } from "./copy.ts";

export interface ReplicaOptions {
  /** The broker's, for logs and status. */
  readonly name: string;
  readonly copy: CopyOptions;
  readonly network: PeerTransport;
  /** What the brokers prove to each other. It may be empty only where no other machine can connect. */
  readonly secret: string | undefined;
  /** This much silence ends a link. */
  readonly timeoutMs: number;
  /** Until it has first served or followed, a master serves only once a slave is in step. */
  readonly waitForSlave: boolean;
  /** More ports, on which a slave can reach a master only while that waits for one. */
  readonly slavePorts?: { open(): Promise<void>; stopAccepting(): void };
  /** A slave stops where it would have taken over. */
  readonly shutdownOnMasterFailure: boolean;
  /** How many brokers must have synced a message before it is confirmed. Each mode has its own default. */
  readonly minCopies?: number;
  readonly clock: Clock;
  readonly log: Log;
}
