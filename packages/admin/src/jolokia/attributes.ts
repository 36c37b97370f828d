import type { MessageCounts, QueueView, Statistics, TopicView } from "@ferrymq/core";
import type { ManagedCore } from "../host.ts";

/** By ActiveMQ's names. A value that is costly to work out is a function, which runs only if a request names it. */
export type Attributes = Readonly<Record<string, unknown>>;

export function brokerAttributes(core: ManagedCore, statistics: Statistics): Attributes {
  const { messages, uptimeMs } = statistics;
  return {
    BrokerId: core.brokerId,
    Uptime: `${Math.floor(uptimeMs / 60_000)} minutes`,
    UptimeMillis: uptimeMs,
    CurrentConnectionsCount: statistics.connections,
    TotalEnqueueCount: statistics.received,
    TotalDequeueCount: departures(messages),
    TotalMessageCount: messages.waiting + messages.inFlight,
    MemoryLimit: statistics.memoryLimit,
    MemoryPercentUsage: percent(statistics.memoryBytes, statistics.memoryLimit),
    StoreLimit: statistics.storeLimit,
    StorePercentUsage: percent(statistics.storeBytes, statistics.storeLimit),
    TempLimit: statistics.tempLimit,
    TempPercentUsage: percent(statistics.tempBytes, statistics.tempLimit),
  };
}

export function queueAttributes(queue: QueueView, { memoryLimit }: Statistics): Attributes {
  return {
    Name: queue.name,
    QueueSize: queue.waiting + queue.inFlight,
    InFlightCount: queue.inFlight,
    ConsumerCount: queue.consumers,
    ProducerCount: queue.producers,
    EnqueueCount: queue.enqueued,
    DequeueCount: departures(queue),
    ExpiredCount: queue.dropped.expired ?? 0,
    MemoryUsageByteCount: queue.memoryBytes,
    MemoryPercentUsage: percent(queue.memoryBytes, memoryLimit),
    StoreMessageSize: queue.storeBytes,
    Paused: queue.paused,
  };
}

/** A topic holds nothing: its messages wait in subscriptions, and each copy for one counts as a dequeue. */
export function topicAttributes(topic: TopicView): Attributes {
  return {
    Name: topic.name,
    QueueSize: 0,
    ConsumerCount: topic.consumers,
    ProducerCount: topic.producers,
    EnqueueCount: topic.enqueued,
    DispatchCount: topic.dispatched,
    DequeueCount: topic.dispatched,
  };
}

export function healthOf({ storeBytes, storeLimit, tempBytes, tempLimit }: Statistics): string {
  if (storeBytes >= storeLimit) return "Getting Worried {the store is full}";
  return tempBytes >= tempLimit ? "Getting Worried {temporary space is full}" : "Good";
}

/** ActiveMQ counts every way out of a queue as a dequeue. */
function departures({ enqueued, waiting, inFlight }: MessageCounts): number {
  return enqueued - waiting - inFlight;
}

function percent(used: number, limit: number): number {
  return Math.floor((used / limit) * 100);
}
