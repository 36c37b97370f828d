import { type Destination, type OpenProducer, type ProducerId, RefusalError } from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import { Tally } from "../tally.ts";
import type { ClientConnection } from "./connection.ts";

export interface Producer {
  readonly connection: ClientConnection;
  readonly id: ProducerId;
  readonly destinations: readonly Destination[];
  readonly name: string | undefined;
}

/** The producers that clients have announced. Sending needs none. */
export class Producers {
  /** By destination key. */
  readonly counts = new Tally();
  readonly #broker: Broker;
  readonly #byConnection = new Map<ClientConnection, Map<ProducerId, Producer>>();

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  open(connection: ClientConnection, { producerId, destinations, name }: OpenProducer): undefined {
    const { hooks, sending, settings } = this.#broker;
    const producers = this.#byConnection.get(connection) ?? new Map<ProducerId, Producer>();
    const limit = settings.limits.producersPerConnection;
    if (producers.has(producerId)) throw new RefusalError("invalid-command", "That producer is already open");
    if (producers.size >= limit) {
      throw new RefusalError("limit-exceeded", `A connection may have at most ${limit} producers`);
    }
    sending.routeForList(connection, destinations);

    const producer = { connection, id: producerId, destinations, name };
    this.#byConnection.set(connection, producers.set(producerId, producer));
    for (const { key } of destinations) this.counts.add(key, 1);
    hooks.producer.emit(producer, false);
  }

  close(connection: ClientConnection, id: ProducerId): undefined {
    const producer = this.#byConnection.get(connection)?.get(id);
    if (producer !== undefined) this.#remove(producer, "orderly");
  }

  closeAll(connection: ClientConnection, manner: "orderly" | "abrupt"): void {
    for (const producer of this.#byConnection.get(connection)?.values() ?? []) this.#remove(producer, manner);
    this.#byConnection.delete(connection);
  }

  #remove(producer: Producer, manner: "orderly" | "abrupt"): void {
    this.#byConnection.get(producer.connection)?.delete(producer.id);
    for (const { key } of producer.destinations) this.counts.add(key, -1);
    // After an abrupt end the producer may come back and send again what it has no answer for.
    if (manner === "orderly" && producer.name !== undefined) {
      this.#broker.duplicates.forget(producer.connection.principal, producer.name);
    }
    this.#broker.hooks.producer.emit(producer, true);
  }
}
