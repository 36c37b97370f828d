import { RefusalError } from "@ferrymq/commands";
import type { Broker } from "./broker.ts";

/** The heap that one of each takes, as measured with ordinary names on Node 20. */
const BYTES_EACH = {
  queue: 2700,
  topic: 900,
  session: 900,
  subscription: 2300,
  filter: 900,
  retained: 1000,
  scheduled: 900,
};

/** The rest is for connections, messages, garbage, and the copies that a start makes as it reads the store. */
const SHARE_OF_HEAP = 0.5;

/**
 * Keeps what outlives its client from filling the heap, which would end the process, and each start after it.
 * It counts rather than measures, because a measurement would include garbage, and an embedding program's own memory.
 */
export class Footprint {
  readonly #broker: Broker;
  readonly #maxBytes: number;

  constructor(broker: Broker, heapBytes = Infinity) {
    this.#broker = broker;
    this.#maxBytes = heapBytes * SHARE_OF_HEAP;
  }

  checkRoomFor(what: string): void {
    if (this.#bytes < this.#maxBytes) return;
    const message = `The broker has no memory for another ${what}: delete some, or raise Node's --max-old-space-size`;
    this.#broker.warnings.warn("footprint", {}, message);
    throw new RefusalError("limit-exceeded", message);
  }

  get #bytes(): number {
    const { destinations, filters, retained, scheduler, sessions, subscriptions } = this.#broker;
    return (
      destinations.queues.size * BYTES_EACH.queue +
      destinations.topics.size * BYTES_EACH.topic +
      sessions.byClientId.size * BYTES_EACH.session +
      subscriptions.all.size * BYTES_EACH.subscription +
      filters.size * BYTES_EACH.filter +
      retained.count * BYTES_EACH.retained +
      scheduler.jobs.size * BYTES_EACH.scheduled
    );
  }
}
