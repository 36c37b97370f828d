import type { Clock } from "@ferrymq/commands";
import type { Consumers } from "../clients/consumers.ts";
import type { Producers } from "../clients/producers.ts";
import type { Configuration } from "../kernel/configuration.ts";
import type { Job, Jobs } from "../kernel/jobs.ts";
import type { QueueOrTopic } from "../routing/destination.ts";
import type { Destinations } from "../routing/destinations.ts";

/** How often to look whether a reload has turned the purge on. */
const PERIOD_WHILE_OFF_MS = 10_000;

interface Parts {
  readonly clock: Clock;
  readonly config: Configuration;
  readonly consumers: Consumers;
  readonly destinations: Destinations;
  readonly jobs: Jobs;
  readonly producers: Producers;
}

/** Applies `gcInactiveDestinations`. */
export class IdleDestinations {
  readonly #parts: Parts;
  /** For each destination that looked idle: since when, and how many messages it had taken by then. */
  readonly #idle = new WeakMap<QueueOrTopic, { readonly since: number; readonly enqueued: number }>();

  constructor(parts: Parts) {
    this.#parts = parts;
    parts.consumers.changed.listen((_consumer, _removed, filters) => {
      for (const filter of filters) {
        const destination = parts.destinations.find(filter.destination);
        if (destination !== undefined) this.#idle.delete(destination);
      }
    });
  }

  start(): void {
    const { config, jobs } = this.#parts;
    jobs.every(
      () => config.settings.destinationPurgePeriodMs || PERIOD_WHILE_OFF_MS,
      () => this.#purge(),
    );
  }

  *#purge(): Job {
    const { config, destinations } = this.#parts;
    const isWanted = config.settings.policies.some(({ policy }) => policy.gcInactiveDestinations);
    if (!isWanted || config.settings.destinationPurgePeriodMs === 0) return;
    for (const destination of destinations.all()) {
      const { name, policy } = destination;
      if (policy.gcInactiveDestinations && !name.isTemporary && !destinations.isConfigured(destination)) {
        this.#deleteIfLongIdle(destination);
      }
      yield;
    }
  }

  #deleteIfLongIdle(destination: QueueOrTopic): void {
    const { enqueued, policy } = destination;
    const now = this.#parts.clock.monotonic();
    const idle = this.#idle.get(destination);
    if (this.#isInUse(destination)) this.#idle.delete(destination);
    else if (idle?.enqueued !== enqueued) this.#idle.set(destination, { since: now, enqueued });
    else if (now - idle.since >= policy.inactiveTimeoutBeforeGcMs) this.#parts.destinations.delete(destination);
  }

  #isInUse(destination: QueueOrTopic): boolean {
    const { destinations, producers } = this.#parts;
    const backlog = destination.kind === "queue" ? destination.backlog : undefined;
    // A link counts, since it stands for a consumer on another broker.
    const isBusy = backlog !== undefined && (!backlog.isEmpty || backlog.dispatcher.receiverCount > 0);
    return isBusy || destinations.hasConsumers(destination) || producers.counts.get(destination.name.key) > 0;
  }
}
