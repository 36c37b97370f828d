import type { Clock, Destination, Federation, Log } from "@ferrymq/commands";
import type { BridgeConfig } from "@ferrymq/config";
import type { DialTls } from "@ferrymq/transport";

/** What bridges are given by the broker that they run in. */
export interface BridgeHost {
  readonly federation: Pick<Federation, "brokerId" | "brokerName" | "connect" | "durableSubscriptionsOf" | "trace">;
  readonly clock: Clock;
  readonly log: Log;
  readonly productVersion: string;
  /** How many messages the queues hold, those in flight included. */
  countInQueues(pattern: Destination): number;
  /** Resolves to a function that gives the same for a durable subscription, which must exist. */
  counterOf(clientId: string, subscription: string): Promise<() => number>;
}

export interface BridgeSettings extends BridgeConfig {
  /** With its files read. Undefined without TLS. */
  readonly tls: DialTls | undefined;
}

export interface BridgeStatus {
  readonly name: string;
  readonly url: string | undefined;
  /** A `removed` one is no longer configured, and still holds messages. */
  readonly state: "connecting" | "up" | "down" | "removed";
  readonly since: number;
  readonly lastError: string | undefined;
  /** The lag: messages that the far side has yet to confirm. */
  readonly waiting: number;
  /** Messages of routes that are no longer configured. */
  readonly kept: number;
  readonly sent: number;
  readonly received: number;
  /** Messages that one side has refused for good. */
  readonly refused: number;
  readonly sends: boolean;
  readonly receives: boolean;
}
