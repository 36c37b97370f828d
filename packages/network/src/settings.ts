import type { ActiveMqAttempt, Clock, Credentials, Federation, Log, Peer, Pipe, PipeHandler } from "@ferrymq/commands";

/** A `networkConnector`'s settings, under ActiveMQ's names. Destinations are keys, and may be patterns. */
export interface LinkSettings {
  readonly duplex: boolean;
  /** How many links a message may cross, and how far demand may come from. -1 is no limit. */
  readonly messageTTL: number;
  readonly consumerTTL: number;
  readonly conduitSubscriptions: boolean;
  readonly decreaseNetworkConsumerPriority: boolean;
  readonly dynamicOnly: boolean;
  readonly prefetchSize: number;
  readonly excludedDestinations: readonly string[];
  readonly dynamicallyIncludedDestinations: readonly string[];
  readonly staticallyIncludedDestinations: readonly string[];
  /** Of a link that dials an ActiveMQ: it takes the messages of every queue from there, and sends back none. */
  readonly drain?: boolean;
}

export const DEFAULT_LINK_SETTINGS: LinkSettings = {
  duplex: false,
  messageTTL: 1,
  consumerTTL: 1,
  conduitSubscriptions: true,
  decreaseNetworkConsumerPriority: false,
  dynamicOnly: false,
  prefetchSize: 1000,
  excludedDestinations: [],
  dynamicallyIncludedDestinations: [],
  staticallyIncludedDestinations: [],
};

/** One link that this broker keeps trying to have. */
export interface DialRequest {
  /** The connector's. With `url`, it tells this link from the others, over restarts too. */
  readonly name: string;
  /** What was configured or discovered: for a master and its slaves, the whole list. */
  readonly url: string;
  readonly settings: LinkSettings;
  /** Sent as they are, so never give them for a peer that was found by multicast. */
  readonly credentials?: Credentials;
  /** With one, each side proves that it knows it, and neither sends it. */
  readonly secret?: string;
  /** Opens one more pipe to the address that was dialled last. Rejects if there is none. */
  openPipe(handle: (pipe: Pipe) => PipeHandler): Promise<void>;
  onUp(): void;
  /** The pipe has closed, whether or not the link came up. Time to try again, unless the address is this broker's own. */
  onDown(cause: DownCause): void;
}

export interface DownCause {
  readonly message: string;
  readonly isSelf: boolean;
  /** The peer is there, and speaks the protocol that the next attempt will use. */
  readonly isWrongProtocol?: boolean;
}

export interface Dial {
  /** Runs the link over a pipe that has just connected to this address. */
  connect(pipe: Pipe, dialledUrl: string): PipeHandler;
  /** No pipe could be had. */
  reportFailure(message: string): void;
  /** The link is no longer wanted, so nothing more is kept for it. Not for a stop. */
  remove(): void;
}

export interface Applicant {
  readonly credentials: Credentials;
  readonly peer: Peer;
  readonly hasProvedSecret: boolean;
}

/** The `networkConnector` of an ActiveMQ that has dialled this broker. */
export interface AcceptedConnector {
  readonly name: string;
  /** Tells the link from others. */
  readonly clientId: string;
  readonly settings: LinkSettings;
  /** What the guard has admitted. */
  readonly applicant: Applicant;
}

/** Decides who may act as a broker. It may answer differently after a reload: see `Network.recheckPeers`. */
export interface LinkGuard {
  /** The secret that a peer may prove, if it dialled this address. Only addresses that this broker announces have one. */
  secretFor(dialledUrl: string): string | undefined;
  /** Throws or rejects with a `RefusalError`. */
  admit(applicant: Applicant): void | Promise<void>;
}

export interface NetworkOptions {
  readonly federation: Federation;
  readonly clock: Clock;
  readonly log: Log;
  readonly guard: LinkGuard;
  /** Its store ends with the process, so peers need keep nothing for it once it has been away for a while. */
  readonly isEphemeral: boolean;
  /** Of the connectors that are configured now. What is remembered of any other is dropped. */
  readonly connectorNames: readonly string[];
  /** Speaks OpenWire to a peer that has turned out to be an ActiveMQ. */
  readonly dialActiveMq?: (pipe: Pipe, request: DialRequest, attempt: ActiveMqAttempt) => PipeHandler;
  /** How much of its long work it does before other work gets a turn. Simulations make it small. */
  readonly stepsPerSlice?: number;
}
