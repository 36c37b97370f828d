import { type Destination, RefusalError } from "@ferrymq/commands";
import type { Access } from "../routing/access.ts";
import type { QueueOrTopic, TemporaryOwner } from "../routing/destination.ts";
import type { Destinations } from "../routing/destinations.ts";
import { isReserved } from "../routing/reserved-names.ts";
import type { ClientConnection } from "./connection.ts";

/** Creates and deletes destinations for clients, and deletes a connection's temporary ones at its end. */
export class DestinationCommands {
  readonly #access: Access;
  readonly #destinations: Destinations;
  readonly #temporaryOf = new Map<TemporaryOwner, Set<QueueOrTopic>>();

  constructor(access: Access, destinations: Destinations) {
    this.#access = access;
    this.#destinations = destinations;
    destinations.changed.listen((destination, removed) => {
      const { owner } = destination;
      if (owner === undefined) return;
      if (removed) this.#temporaryOf.get(owner)?.delete(destination);
      else this.#temporaryOf.set(owner, (this.#temporaryOf.get(owner) ?? new Set()).add(destination));
    });
  }

  create(connection: ClientConnection, name: Destination): undefined {
    if (name.isPattern || isReserved(name))
      throw new RefusalError("invalid-destination", `${name.key} cannot be created`);
    const existing = this.#destinations.find(name);
    if (existing !== undefined && name.isTemporary && existing.owner !== connection) {
      throw new RefusalError("in-use", `${name.key} belongs to another connection`);
    }
    if (existing !== undefined && !this.#access.allows(connection, "admin", name)) return;
    this.#access.require(connection, "admin", name);
    this.#destinations.declare(name, name.isTemporary ? connection : undefined);
  }

  delete(connection: ClientConnection, name: Destination): undefined {
    const destination = this.#destinations.find(name);
    if (destination?.owner !== connection) this.#access.require(connection, "admin", name);
    if (destination === undefined) return;
    if (name.isTemporary && destination.owner !== connection) {
      throw this.#access.refusal(connection, `cannot delete ${name.key}, which belongs to another connection`);
    }
    this.#destinations.deleteIfUnused(destination);
  }

  deleteTemporaryOf(connection: ClientConnection): void {
    for (const destination of this.#temporaryOf.get(connection) ?? []) this.#destinations.delete(destination);
    this.#temporaryOf.delete(connection);
  }
}
