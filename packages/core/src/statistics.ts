import type { Backlog, BacklogOwner } from "./backlog/backlog.ts";
import type { Broker } from "./broker.ts";
import type { Counters, DropReason } from "./counters.ts";
import type { Drop } from "./features/recent-drops.ts";

/** Since the start, counting a message once for each backlog. `enqueued` is the sum of the other figures. */
export interface MessageCounts {
  readonly enqueued: number;
  readonly waiting: number;
  readonly inFlight: number;
  readonly consumed: number;
  readonly deadLettered: number;
  readonly dropped: Partial<Record<DropReason, number>>;
}

export interface BacklogStatistics extends MessageCounts {
  readonly id: number;
  readonly kind: BacklogOwner["kind"];
  readonly paused: boolean;
  /** A queue's is its destination's key. */
  readonly label: string;
  readonly consumers: number;
  readonly bytes: number;
  readonly memoryBytes: number;
  readonly storeBytes: number;
  readonly tempBytes: number;
}

export interface Statistics {
  readonly uptimeMs: number;
  readonly connections: number;
  readonly connectionsByProtocol: Readonly<Record<string, number>>;
  readonly queues: number;
  readonly topics: number;
  readonly subscriptions: number;
  readonly offlineSessions: number;
  readonly filters: number;
  readonly retainedMessages: number;
  readonly scheduledMessages: number;
  readonly received: number;
  readonly receivedBytes: number;
  readonly delivered: number;
  readonly deliveredBytes: number;
  readonly messages: MessageCounts;
  readonly memoryBytes: number;
  readonly storeBytes: number;
  readonly tempBytes: number;
  readonly memoryLimit: number;
  readonly storeLimit: number;
  readonly tempLimit: number;
  readonly recentDrops: readonly Drop[];
}

/** Sends and deliveries since the start. Bytes are those of bodies, as encoded. */
export class Traffic {
  received = 0;
  receivedBytes = 0;
  delivered = 0;
  deliveredBytes = 0;
}

export function statisticsOf(broker: Broker): Statistics {
  const backlogs = [...broker.backlogs.values()];
  const waiting = sumOf(backlogs, ({ waitingCount }) => waitingCount);
  const connectionsByProtocol: Record<string, number> = {};
  for (const { client, state } of broker.connections.all) {
    if (state === "connected") {
      connectionsByProtocol[client.protocol] = (connectionsByProtocol[client.protocol] ?? 0) + 1;
    }
  }
  return {
    ...broker.traffic,
    uptimeMs: broker.clock.now() - broker.startedAt,
    connections: sumOf(Object.values(connectionsByProtocol), (count) => count),
    connectionsByProtocol,
    queues: broker.destinations.queues.size,
    topics: broker.destinations.topics.size,
    subscriptions: broker.subscriptions.all.size,
    offlineSessions: sumOf(broker.sessions.byClientId.values(), ({ connection }) => Number(connection === undefined)),
    filters: broker.filters.size,
    retainedMessages: broker.retained.count,
    scheduledMessages: broker.scheduler.jobs.size,
    messages: countsOf(broker.totals, waiting, broker.takenCount),
    memoryBytes: broker.usage.windowBytes + broker.usage.unsettledBytes,
    storeBytes: broker.store.usedBytes,
    tempBytes: broker.spill.usedBytes,
    memoryLimit: broker.settings.memoryLimit,
    storeLimit: broker.settings.storeLimit,
    tempLimit: broker.settings.tempLimit,
    recentDrops: broker.recentDrops.drops.toArray(),
  };
}

export function backlogStatisticsOf(backlog: Backlog): BacklogStatistics {
  return {
    id: backlog.number,
    kind: backlog.owner.kind,
    paused: backlog.dispatcher.isPaused,
    label: backlog.owner.label,
    consumers: backlog.dispatcher.consumerCount,
    ...countsOf(backlog.counters, backlog.waitingCount, backlog.takenCount),
    bytes: backlog.bytes,
    memoryBytes: backlog.windowBytes,
    storeBytes: backlog.storedBytes,
    tempBytes: backlog.spilledBytes,
  };
}

function countsOf(
  { enqueued, consumed, deadLettered, dropped }: Counters,
  waiting: number,
  inFlight: number,
): MessageCounts {
  return { enqueued, waiting, inFlight, consumed, deadLettered, dropped };
}

function sumOf<Item>(items: Iterable<Item>, amountOf: (item: Item) => number): number {
  let sum = 0;
  for (const item of items) sum += amountOf(item);
  return sum;
}
