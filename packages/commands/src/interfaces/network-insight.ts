import type { Destination } from "../model/destination.ts";
import type { TraceEvent } from "./trace.ts";

export interface BrokerOnMap {
  /** Its store's id. Names need not be unique. */
  readonly id: string;
  readonly name: string;
  readonly isSelf: boolean;
  /** Links that are up lead to it from here. If not, what the map says of its own links is as last heard. */
  readonly isReachable: boolean;
  /** Where its clients connect, if it says. */
  readonly url: string | undefined;
}

/** A link as the broker that dials it sees it. */
export interface LinkOnMap {
  readonly from: string;
  /** Undefined until it has connected once. */
  readonly to: string | undefined;
  /** The connector's name, and the address that it dials. */
  readonly name: string;
  readonly url: string;
  readonly duplex: boolean;
  /** `unknown` if it was up when last heard of, and neither of its ends can be reached now. */
  readonly state: "up" | "down" | "unknown";
  readonly since: number;
  readonly lastError: string | undefined;
  /** Something about a link that is up which an operator should mend. */
  readonly warning?: string;
}

/** The messages that have crossed a link since it came up. */
export interface LinkTraffic {
  readonly sent: number;
  /** Of those that were sent, how many the other broker has stored. */
  readonly confirmed: number;
  readonly received: number;
}

export interface NetworkMap {
  readonly brokers: readonly BrokerOnMap[];
  readonly links: readonly LinkOnMap[];
}

export interface NetworkFinding {
  readonly code:
    | "link-down"
    | "link-excludes"
    | "link-one-way"
    | "link-loop"
    | "link-refuses"
    | "beyond-ttl"
    | "remote-full"
    | "remote-consumer"
    | "in-doubt";
  readonly text: string;
}

/** What an operator can ask of the network that a broker is part of. */
export interface NetworkInsight {
  map(): NetworkMap;
  /** Undefined unless the link is up, and this broker is one of its ends. */
  trafficOver(link: LinkOnMap): LinkTraffic | undefined;
  /** Why the destination's messages do, or do not, leave for the consumers of other brokers. */
  why(destination: Destination): NetworkFinding[];
  /** Follows the pattern's messages on every other broker that can be reached, until the returned function is called. */
  trace(pattern: Destination, report: (event: TraceEvent) => void): () => void;
  /**
   * Gives up on a broker that is gone for good: drops what was kept for its subscribers, frees the client ids that it
   * owned, and takes back messages whose hand-over to it is in doubt. Throws a `RefusalError` if it is reachable.
   */
  forget(brokerId: string): void;
  /** Gives a client's durable subscriptions back to an ActiveMQ. */
  handBack?(clientId: string): Promise<{ readonly done: boolean; readonly text: string }>;
}
