import type { Destination } from "@ferrymq/commands";

export interface DestinationCounts {
  /** Its key, such as `queue://orders`. */
  readonly destination: string;
  /** A topic's message counts once for each subscription that waits for it. */
  messages: number;
  /** Those of the messages that had expired. They are dead-lettered or dropped, as the destination's policy says. */
  expired: number;
  /** Durable subscriptions, and filters of MQTT sessions. */
  subscriptions: number;
  scheduled: number;
  /** The sends and acknowledgements of prepared transactions. */
  prepared: number;
}

export class Tally {
  readonly #rows = new Map<string, DestinationCounts>();

  of({ key }: Destination): DestinationCounts {
    let row = this.#rows.get(key);
    if (row === undefined) {
      row = { destination: key, messages: 0, expired: 0, subscriptions: 0, scheduled: 0, prepared: 0 };
      this.#rows.set(key, row);
    }
    return row;
  }

  sorted(): DestinationCounts[] {
    return [...this.#rows.values()].sort((first, second) => (first.destination < second.destination ? -1 : 1));
  }
}
