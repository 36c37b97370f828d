import type { Statistics } from "@ferrymq/core";
import type { BrokerStats } from "./types.ts";

function notServing(): BrokerStats {
  return {
    uptimeMs: 0,
    connections: 0,
    connectionsByProtocol: {},
    queues: 0,
    topics: 0,
    subscriptions: 0,
    offlineSessions: 0,
    retainedMessages: 0,
    scheduledMessages: 0,
    received: 0,
    receivedBytes: 0,
    delivered: 0,
    deliveredBytes: 0,
    messages: { enqueued: 0, waiting: 0, inFlight: 0, consumed: 0, deadLettered: 0, dropped: {} },
    memoryBytes: 0,
    storeBytes: 0,
    tempBytes: 0,
  };
}

/** Only the public figures, so that the core's can change. A plugin's timer may ask on a standby, so that is no error. */
export function statsOf(statistics: Statistics | undefined): BrokerStats {
  const stats = notServing();
  if (statistics === undefined) return stats;
  const names = Object.keys(stats) as (keyof BrokerStats)[];
  return Object.assign(stats, Object.fromEntries(names.map((name) => [name, statistics[name]])));
}
