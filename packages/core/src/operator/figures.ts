import type { Backlog } from "../backlog/backlog.ts";
import type { Counters } from "../backlog/counters.ts";
import type { Connections } from "../clients/connections.ts";
import type { FlowControl } from "../clients/flow-control.ts";
import type { Sessions } from "../clients/sessions.ts";
import type { Traffic } from "../clients/traffic.ts";
import type { Configuration } from "../kernel/configuration.ts";
import type { DiskSpace } from "../kernel/disk-space.ts";
import type { MemoryBudget } from "../kernel/memory-budget.ts";
import type { Destinations } from "../routing/destinations.ts";
import type { FilterIndex } from "../routing/filter-index.ts";
import type { Subscriptions } from "../routing/subscriptions.ts";
import type { BacklogStatistics, MessageCounts, Statistics } from "../statistics.ts";

// The parts of `Statistics`. Each is read from counters, so none takes longer on a larger broker.

export function clientFigures(
  connections: Connections,
  sessions: Sessions,
): Pick<Statistics, "connections" | "connectionsByProtocol" | "totalConnections" | "offlineSessions"> {
  const connectionsByProtocol = connections.countsByProtocol.toObject();
  return {
    connections: Object.values(connectionsByProtocol).reduce((sum, count) => sum + count, 0),
    connectionsByProtocol,
    totalConnections: connections.totalCount,
    offlineSessions: sessions.offlineCount,
  };
}

export function trafficFigures(
  { received, delivered, deliveredBytes }: Traffic,
  { rateLimitedConnections, rateLimitedSends }: FlowControl,
): Pick<Statistics, `${"received" | "delivered"}${"" | "Bytes"}` | "sizes" | `rateLimited${"Connections" | "Sends"}`> {
  return {
    received: received.count,
    receivedBytes: received.total,
    sizes: received.snapshot(),
    delivered,
    deliveredBytes,
    rateLimitedConnections,
    rateLimitedSends,
  };
}

export function routingFigures(
  { queues, topics }: Destinations,
  subscriptions: Subscriptions,
  filters: FilterIndex,
): Pick<Statistics, "queues" | "topics" | "subscriptions" | "filters"> {
  return { queues: queues.size, topics: topics.size, subscriptions: subscriptions.all.size, filters: filters.size };
}

export function spaceFigures(
  { settings }: Configuration,
  memory: MemoryBudget,
  { spill, store }: DiskSpace,
): Pick<Statistics, `${"memory" | "store" | "temp"}${"Bytes" | "Limit"}`> {
  return {
    memoryBytes: memory.usedBytes,
    storeBytes: store.usedBytes,
    tempBytes: spill.usedBytes,
    memoryLimit: settings.memoryLimit,
    storeLimit: settings.storeLimit,
    tempLimit: settings.tempLimit,
  };
}

export function messageCounts(counters: Counters): MessageCounts {
  const { enqueued, waiting, inFlight, consumed, deadLettered, moved, dropped, forwarded, expired } = counters;
  return { enqueued, waiting, inFlight, consumed, deadLettered, moved, dropped, forwarded, expired };
}

export function backlogStatisticsOf(backlog: Backlog): BacklogStatistics {
  return {
    id: backlog.number,
    kind: backlog.owner.kind,
    paused: backlog.dispatcher.isPaused,
    label: backlog.owner.label,
    consumers: backlog.dispatcher.receiverCount,
    dispatched: backlog.counters.dispatched,
    ...messageCounts(backlog.counters),
    bytes: backlog.bytes,
    memoryBytes: backlog.windowBytes,
    storeBytes: backlog.storedBytes,
    tempBytes: backlog.spilledBytes,
  };
}
