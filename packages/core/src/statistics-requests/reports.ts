import type { Destination } from "@ferrymq/commands";
import { listLane } from "../backlog/listing.ts";
import type { Consumers } from "../clients/consumers.ts";
import type { Producers } from "../clients/producers.ts";
import type { Job } from "../kernel/jobs.ts";
import type { Spread } from "../kernel/spread.ts";
import type { Queue, QueueOrTopic, Topic } from "../routing/destination.ts";
import type { Destinations } from "../routing/destinations.ts";
import type { FilterIndex } from "../routing/filter-index.ts";
import type { Statistics } from "../statistics.ts";
import {
  consumerFigures,
  countsOf,
  type Figures,
  type Load,
  loadFigures,
  long,
  NO_SPREAD,
  spaceFigures,
} from "./figures.ts";

const COUNTS_THAT_RESET = ["enqueueCount", "dequeueCount", "dispatchCount", "expiredCount"] as const;

/** Sends one reply. */
export type Reply = (figures: Figures) => Job;

interface Parts {
  readonly consumers: Consumers;
  readonly destinations: Destinations;
  readonly filters: FilterIndex;
  readonly producers: Producers;
  statistics(): Statistics;
}

/** Gathers the figures that statistics requests ask for. */
export class Reports {
  readonly #parts: Parts;
  /** The broker's own counters are never reset, so a reset is remembered as where they stood. */
  #atReset: Load | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  *aboutDestinations(pattern: Destination, withOldest: boolean, reply: Reply): Job {
    for (const destination of this.#search(pattern)) {
      if (destination?.kind === "queue") yield* reply(yield* this.#aboutQueue(destination, withOldest));
      else if (destination !== undefined) yield* reply(this.#aboutTopic(destination));
      yield;
    }
  }

  *aboutBroker(resets: boolean): Job<Figures> {
    const { consumers, destinations, producers } = this.#parts;
    let [waitsMs, producerCount] = [NO_SPREAD, 0];
    for (const destination of destinations.all()) {
      if (destination.kind === "queue") waitsMs = merged(waitsMs, destination.meter.waitsMs);
      producerCount += producers.countFor(destination);
      yield;
    }
    const statistics = this.#parts.statistics();
    const load = {
      ...countsOf(statistics.messages),
      dispatchCount: statistics.delivered,
      averageMessageSize: statistics.receivedBytes / Math.max(statistics.received, 1),
      memoryUsage: statistics.memoryBytes,
      memoryLimit: statistics.memoryLimit,
      consumerCount: consumers.size,
      producerCount,
    };
    if (resets) this.#atReset = { ...load };
    for (const name of COUNTS_THAT_RESET) load[name] -= this.#atReset?.[name] ?? 0;
    return { ...loadFigures(load, waitsMs), ...spaceFigures(statistics) };
  }

  /** As in ActiveMQ, durable subscriptions are left out. */
  *aboutConsumers(reply: Reply): Job {
    for (const consumer of [...this.#parts.consumers.all()]) {
      if (consumer.isOpen && !consumer.subscription?.backlog.durable) yield* reply(consumerFigures(consumer));
      yield;
    }
  }

  *#search(pattern: Destination): Generator<QueueOrTopic | undefined> {
    const { destinations } = this.#parts;
    if (!pattern.isPattern) yield destinations.find(pattern);
    else if (pattern.isQueue) yield* destinations.searchQueues(pattern);
    else for (const topic of destinations.topics.values()) yield pattern.covers(topic.name) ? topic : undefined;
  }

  *#aboutQueue(queue: Queue, withOldest: boolean): Job<Figures> {
    const { backlog, consumerCount, meter, name, policy } = queue;
    const load = {
      ...countsOf(backlog.counters),
      dispatchCount: backlog.counters.dispatched,
      averageMessageSize: meter.sizes.total / Math.max(meter.sizes.count, 1),
      memoryUsage: backlog.windowBytes,
      memoryLimit: policy.memoryLimit ?? backlog.parts.memory.limitBytes,
      consumerCount,
      producerCount: this.#parts.producers.countFor(queue),
    };
    const figures = { ...loadFigures(load, meter.waitsMs), destinationName: name.key };
    const oldest = withOldest ? yield* oldestArrivalIn(queue) : Infinity;
    return oldest === Infinity ? figures : { ...figures, firstMessageTimestamp: long(oldest) };
  }

  /** A topic holds nothing itself, so what waits is counted in the subscriptions that name it. */
  #aboutTopic(topic: Topic): Figures {
    const { consumers, filters, producers } = this.#parts;
    const { dispatched, enqueued, enqueuedBytes, name, policy } = topic;
    const backlogs = [...filters.equalTo(name)].map(({ subscription }) => subscription.backlog);
    const sum = (figure: (backlog: (typeof backlogs)[number]) => number): number =>
      backlogs.reduce((total, backlog) => total + figure(backlog), 0);
    const load = {
      size: 0,
      enqueueCount: enqueued,
      dequeueCount: sum(({ counters }) => counters.consumed),
      dispatchCount: dispatched,
      expiredCount: sum(({ counters }) => counters.expired),
      inflightCount: sum(({ counters }) => counters.inFlight),
      averageMessageSize: enqueuedBytes / Math.max(enqueued, 1),
      memoryUsage: sum(({ windowBytes }) => windowBytes),
      memoryLimit: policy.memoryLimit ?? this.#parts.statistics().memoryLimit,
      consumerCount: consumers.counts.get(name.key),
      producerCount: producers.countFor(topic),
    };
    return { ...loadFigures(load, NO_SPREAD), destinationName: name.key };
  }
}

function* oldestArrivalIn({ backlog }: Queue): Job<number> {
  let oldest = Infinity;
  for (const lane of backlog.lanes) {
    yield (resume) =>
      listLane(backlog, lane, 0, ([first]) => {
        if (first !== undefined) oldest = Math.min(oldest, first.message.details.arrivedAt ?? first.message.timestamp);
        resume();
      });
  }
  return oldest;
}

function merged(first: Spread, second: Spread): Spread {
  if (first.count === 0 || second.count === 0) return first.count === 0 ? second : first;
  return {
    count: first.count + second.count,
    total: first.total + second.total,
    min: Math.min(first.min, second.min),
    max: Math.max(first.max, second.max),
  };
}
