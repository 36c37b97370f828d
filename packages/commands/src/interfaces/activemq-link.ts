// Where the network meets the code that speaks to an ActiveMQ, which is in the OpenWire adapter.

import type { Destination } from "../model/destination.ts";
import type { SessionClaim } from "./federation.ts";

/** What clients want: a queue's messages that match a selector, a topic's messages, or a temporary destination's. */
export interface Want {
  readonly destination: Destination;
  readonly selector?: string;
  readonly convertStrings?: boolean;
  readonly durable?: boolean;
}

export interface DemandListener {
  /** Called with 1 for each reason to want it, and later with -1 for each that has gone. */
  onWant(want: Want, change: 1 | -1): void;
  /** This broker has the queue, or no longer has it. */
  onQueue(queue: Destination, exists: boolean): void;
}

/** A running link, as the network sees it. */
export interface ActiveMqLink {
  /** Whether the ActiveMQ has a consumer of it. */
  isWanted(destination: Destination): boolean;
  /** Brings the client's durable subscriptions here. Rejects with a `RefusalError`. */
  moveIn(claim: SessionClaim): Promise<void>;
  handBack(clientId: string): Promise<{ readonly done: boolean; readonly text: string }>;
  close(cause: string): void;
}

/** The network, as a running link sees it. */
export interface LinkSite {
  /** Of the session that keeps what waits for the ActiveMQ. */
  readonly clientId: string;
  /** The link's own. They last until its connector is removed, or the ActiveMQ is forgotten. */
  readonly records: {
    under(prefix: string): [string, string][];
    set(key: string, value: string | undefined): void;
  };
  /** The keys of the temporary destinations that stand in for an ActiveMQ's, on any link of this broker. */
  readonly standIns: Set<string>;
  /** The link counts the messages that cross it here. */
  readonly traffic: { sent: number; confirmed: number; received: number };
  /** By the connector's lists. */
  allows(destination: Destination): boolean;
  isInNetwork(brokerId: string): boolean;
  /** Reports what the clients of all FerryMQ brokers within reach want, until `leave`. Resolves once it has begun. */
  watchDemand(listener: DemandListener): Promise<void>;
  /** Resolves once the listener has heard of all that this broker's clients have asked for so far. */
  demandReported(): Promise<void>;
  /** Whether the client must wait for `moveIn` when it connects. */
  setHasSubscriptions(clientId: string, has: boolean): void;
  setUp(): void;
  warn(kind: "loop" | "refusal", text: string | undefined): void;
  leave(cause: string): void;
}

export interface ActiveMqIdentity {
  readonly name: string;
  readonly id: string;
}

/** One attempt to link to a dialled ActiveMQ. */
export interface ActiveMqAttempt {
  readonly dialledUrl: string;
  /** The peer has named itself. Throws a `RefusalError` if the link would close a loop. */
  enter(peer: ActiveMqIdentity, link: ActiveMqLink): LinkSite;
  /** The pipe has closed. Called once, after `LinkSite.leave` if there was a site. */
  onClosed(cause: string, isFerryMq: boolean): void;
}
