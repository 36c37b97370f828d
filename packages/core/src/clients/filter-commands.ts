import { type AddFilter, RefusalError, type RemoveFilter } from "@ferrymq/commands";
import type { FilterIndex } from "../routing/filter-index.ts";
import type { Subscription } from "../routing/subscription.ts";
import type { ClientConnection } from "./connection.ts";
import type { Consumer } from "./consumer.ts";
import type { Consumers } from "./consumers.ts";
import type { SessionRecords } from "./session-records.ts";
import type { Subscribing } from "./subscribing.ts";

interface Parts {
  readonly consumers: Consumers;
  readonly filters: FilterIndex;
  readonly records: SessionRecords;
  readonly subscribing: Subscribing;
}

/** Changes the filters of an open consumer's subscription, together with its session's records. */
export class FilterCommands {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  add(connection: ClientConnection, command: AddFilter): undefined {
    const { consumers, records, subscribing } = this.#parts;
    const consumer = connection.consumer(command.consumerId);
    const addFilter = subscribing.prepareFilter(connection, ownSubscription(consumer), command.filter);
    records.change(connection, command.records);
    if (addFilter()) consumers.announce(consumer, [command.filter], false);
  }

  remove(connection: ClientConnection, command: RemoveFilter): undefined {
    const { consumers, filters, records } = this.#parts;
    const { key } = command.destination;
    const consumer = connection.consumer(command.consumerId);
    const filter = ownSubscription(consumer).filters.get(key);
    if (filter === undefined) throw new RefusalError("not-found", `There is no subscription to ${key}`);
    records.change(connection, command.records);
    filters.delete(filter);
    consumers.announce(consumer, [filter.request], true);
  }
}

function ownSubscription({ subscription }: Consumer): Subscription {
  if (subscription === undefined || subscription.isShared) {
    throw new RefusalError("invalid-command", "Only the filters of an unshared topic subscription can be changed");
  }
  return subscription;
}
