import type { Clock, Destination, Federation } from "@ferrymq/commands";

/** What a link to an ActiveMQ is given by the broker that it runs in. */
export interface LinkHost {
  readonly federation: Pick<Federation, "brokerId" | "brokerName" | "connect" | "durableSubscriptionsOf">;
  readonly clock: Clock;
  readonly productVersion: string;
  /** As they are now: a reload may change them. */
  virtualTopics(): readonly { readonly name: Destination; readonly prefix: string; readonly postfix: string }[];
}

/** The settings of a `networkConnector`, on either broker, that such a link heeds. Destinations are keys. */
export interface LinkTerms {
  readonly duplex: boolean;
  readonly consumerTTL: number;
  readonly decreaseNetworkConsumerPriority: boolean;
  readonly prefetchSize: number;
  readonly excludedDestinations: readonly string[];
  readonly dynamicallyIncludedDestinations: readonly string[];
  readonly staticallyIncludedDestinations: readonly string[];
  readonly drain?: boolean;
}

/** ActiveMQ's, for `decreaseNetworkConsumerPriority`. */
const DECREASED_PRIORITY = -5;

export function consumerPriorityOf({ decreaseNetworkConsumerPriority }: LinkTerms): number {
  return decreaseNetworkConsumerPriority ? DECREASED_PRIORITY : 0;
}
