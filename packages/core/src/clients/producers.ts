import { type Destination, type OpenProducer, type ProducerId, RefusalError } from "@ferrymq/commands";
import type { Configuration } from "../kernel/configuration.ts";
import { Hook } from "../kernel/hook.ts";
import { Tally } from "../kernel/tally.ts";
import type { Addressing } from "../routing/addressing.ts";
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
  readonly changed = new Hook<[producer: Producer, removed: boolean]>();
  /** Its client has closed it. After an abrupt end it may instead come back, and repeat what it has no answer for. */
  readonly finished = new Hook<[producer: Producer]>();
  readonly #addressing: Addressing;
  readonly #config: Configuration;
  readonly #byConnection = new Map<ClientConnection, Map<ProducerId, Producer>>();

  constructor(addressing: Addressing, config: Configuration) {
    this.#addressing = addressing;
    this.#config = config;
  }

  open(connection: ClientConnection, { producerId, destinations, name }: OpenProducer): undefined {
    const producers = this.#byConnection.get(connection) ?? new Map<ProducerId, Producer>();
    const limit = this.#config.settings.limits.producersPerConnection;
    if (producers.has(producerId)) throw new RefusalError("invalid-command", "That producer is already open");
    if (producers.size >= limit) {
      throw new RefusalError("limit-exceeded", `A connection may have at most ${limit} producers`);
    }
    this.#addressing.routeForSender(connection, destinations);

    const producer = { connection, id: producerId, destinations, name };
    this.#byConnection.set(connection, producers.set(producerId, producer));
    for (const { key } of destinations) this.counts.add(key, 1);
    this.changed.emit(producer, false);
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
    if (manner === "orderly") this.finished.emit(producer);
    this.changed.emit(producer, true);
  }
}
