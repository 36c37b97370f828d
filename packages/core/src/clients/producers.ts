import { type Destination, type OpenProducer, type ProducerId, RefusalError } from "@ferrymq/commands";
import type { Configuration } from "../kernel/configuration.ts";
import { Hook } from "../kernel/hook.ts";
import { Tally } from "../kernel/tally.ts";
import type { Addressing } from "../routing/addressing.ts";
import type { QueueOrTopic } from "../routing/destination.ts";
import { isStatisticsName } from "../routing/reserved-names.ts";
import type { ClientConnection } from "./connection.ts";

export interface Producer {
  readonly connection: ClientConnection;
  readonly id: ProducerId;
  readonly destinations: readonly Destination[];
  readonly name: string | undefined;
}

/** Of the destinations that a connection sends to without a producer, it is counted for only the latest. */
const MAX_SENT_TO = 64;

/** The producers that clients have announced. Sending needs none, and a client that has none is counted as a sender. */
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

  *all(): Generator<Producer> {
    for (const producers of this.#byConnection.values()) yield* producers.values();
  }

  of(connection: ClientConnection): Iterable<Producer> {
    return this.#byConnection.get(connection)?.values() ?? [];
  }

  countFor({ name, senderCount }: QueueOrTopic): number {
    return this.counts.get(name.key) + senderCount;
  }

  noteSender(connection: ClientConnection, destination: QueueOrTopic): void {
    const { sentTo } = connection;
    if (sentTo.includes(destination) || this.#byConnection.has(connection)) return;
    if (sentTo.length === MAX_SENT_TO) (sentTo.shift() as QueueOrTopic).senderCount--;
    // Unlike `push`, this leaves no spare room, which would add up over a fleet.
    if (sentTo.length === 0) connection.sentTo = [destination];
    else sentTo.push(destination);
    destination.senderCount++;
  }

  open(connection: ClientConnection, { producerId, destinations, name }: OpenProducer): undefined {
    const producers = this.#byConnection.get(connection) ?? new Map<ProducerId, Producer>();
    const limit = this.#config.settings.limits.producersPerConnection;
    if (producers.has(producerId)) throw new RefusalError("invalid-command", "That producer is already open");
    if (producers.size >= limit) {
      throw new RefusalError("limit-exceeded", `A connection may have at most ${limit} producers`);
    }
    const { statisticsRequests } = this.#config.settings;
    const real =
      statisticsRequests === undefined ? destinations : destinations.filter((each) => !isStatisticsName(each));
    this.#addressing.routeForSender(connection, real);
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
    for (const destination of connection.sentTo.splice(0)) destination.senderCount--;
  }

  #remove(producer: Producer, manner: "orderly" | "abrupt"): void {
    this.#byConnection.get(producer.connection)?.delete(producer.id);
    for (const { key } of producer.destinations) this.counts.add(key, -1);
    if (manner === "orderly") this.finished.emit(producer);
    this.changed.emit(producer, true);
  }
}
