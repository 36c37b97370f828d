// The maps that ActiveMQ's statistics plugin replies with, under its names and with its Java types.

import type { Value } from "@ferrymq/commands";
import type { Counters } from "../backlog/counters.ts";
import type { Consumer } from "../clients/consumer.ts";
import { pendingLimitOf } from "../clients/consumers.ts";
import { meanOf, type Spread } from "../kernel/spread.ts";
import type { Statistics } from "../statistics.ts";

export type Figures = Record<string, Value>;

export const NO_SPREAD: Spread = { count: 0, total: 0, min: 0, max: 0 };

/** Of one destination, or of the whole broker. */
export interface Load {
  readonly size: number;
  readonly enqueueCount: number;
  readonly dequeueCount: number;
  readonly dispatchCount: number;
  readonly expiredCount: number;
  readonly inflightCount: number;
  readonly averageMessageSize: number;
  readonly memoryUsage: number;
  readonly memoryLimit: number;
  readonly consumerCount: number;
  readonly producerCount: number;
}

export function long(value: number): Value {
  return { type: "long", value: BigInt(Math.round(Math.min(value, Number.MAX_SAFE_INTEGER))) };
}

function int(value: number): Value {
  return { type: "int", value: Math.floor(Math.min(value, 2 ** 31 - 1)) };
}

function percent(used: number, limit: number): Value {
  return int(limit > 0 ? (100 * used) / limit : 0);
}

export function loadFigures(load: Load, waitsMs: Spread): Figures {
  return {
    ...Object.fromEntries(Object.entries(load).map(([name, value]) => [name, long(value)])),
    messagesCached: long(0),
    memoryPercentUsage: percent(load.memoryUsage, load.memoryLimit),
    averageEnqueueTime: { type: "double", value: meanOf(waitsMs) },
    minEnqueueTime: { type: "double", value: waitsMs.min },
    maxEnqueueTime: { type: "double", value: waitsMs.max },
  };
}

/** As in ActiveMQ, whatever has left counts as dequeued. */
export function countsOf({
  enqueued,
  expired,
  inFlight,
  waiting,
}: Pick<Counters, "enqueued" | "expired" | "inFlight" | "waiting">): Pick<
  Load,
  "size" | "enqueueCount" | "dequeueCount" | "expiredCount" | "inflightCount"
> {
  const size = waiting + inFlight;
  return {
    size,
    enqueueCount: enqueued,
    dequeueCount: enqueued - size,
    expiredCount: expired,
    inflightCount: inFlight,
  };
}

export function spaceFigures({ storeBytes, storeLimit, tempBytes, tempLimit }: Statistics): Figures {
  return {
    storeUsage: long(storeBytes),
    storeLimit: long(storeLimit),
    storePercentUsage: percent(storeBytes, storeLimit),
    tempUsage: long(tempBytes),
    tempLimit: long(tempLimit),
    tempPercentUsage: percent(tempBytes, tempLimit),
  };
}

export function consumerFigures(consumer: Consumer): Figures {
  const { clientId, connectionId, consumed, credit, dispatched, exclusive, selector, unsettled } = consumer.view;
  const { filters, isBehind, subscription } = consumer;
  const pendingLimit = subscription === undefined ? Infinity : pendingLimitOf(subscription.backlog);
  return {
    destinationName: filters.map(({ destination }) => destination.name).join(","),
    clientId: clientId ?? null,
    connectionId,
    sessionId: long(1),
    selector: selector ?? null,
    enqueueCounter: long(subscription?.backlog.counters.enqueued ?? dispatched),
    dequeueCounter: long(consumed),
    dispatchedCounter: long(dispatched),
    dispatchedQueueSize: long(unsettled),
    prefetchSize: int(credit),
    maximumPendingMessageLimit: int(pendingLimit === Infinity ? 0 : pendingLimit),
    exclusive,
    retroactive: filters[0]?.retroactive === true,
    slowConsumer: isBehind,
  };
}
