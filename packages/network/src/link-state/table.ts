import { type Destination, PatternTrie } from "@ferrymq/commands";
import { Advertisement } from "./advertisement.ts";
import { destinationOf, type EntryKind, type TableEntry } from "./entry.ts";

const EVERY_BROKER = "";

/** The link-state table: the advertisements of every broker in the network, this one included, indexed for look-up. */
export class LinkStateTable {
  readonly ownId: string;
  readonly advertisements = new Map<string, Advertisement>();
  /** Every broker's consumers of queues. */
  readonly queueConsumers = new Set<TableEntry<"queue">>();
  /** After a start: the brokers whose stored topic subscriptions are not all in the table yet. */
  readonly loadingTopicsOf = new Set<string>();
  /** The same for the ids of other brokers' clients. */
  isLoadingClients = false;
  readonly #byName = new Map<string, Set<TableEntry>>();
  readonly #byPattern = { queue: new PatternTrie<TableEntry>(), topic: new PatternTrie<TableEntry>() };

  constructor(ownId: string) {
    this.ownId = ownId;
  }

  advertisementOf(brokerId: string): Advertisement {
    const advertisement = this.advertisements.get(brokerId) ?? new Advertisement(brokerId);
    this.advertisements.set(brokerId, advertisement);
    return advertisement;
  }

  versions(): [string, number][] {
    return [...this.advertisements.values()].map(({ brokerId, version }) => [brokerId, version]);
  }

  find<Kind extends EntryKind>(kind: Kind, name: string = EVERY_BROKER): TableEntry<Kind>[] {
    return [...(this.#byName.get(`${kind} ${name}`) ?? [])] as TableEntry<Kind>[];
  }

  /** The queue consumers, or other brokers' topic subscriptions, whose patterns match the destination. */
  wanting<Kind extends "queue" | "topic">(kind: Kind, destination: Destination): TableEntry<Kind>[] {
    return this.#byPattern[kind].covering(destination.levels) as TableEntry<Kind>[];
  }

  nameOf(brokerId: string): string {
    return this.find("broker", brokerId)[0]?.value.name ?? brokerId;
  }

  /** Also brings the index into line with the advertisement's status. */
  setCount(advertisement: Advertisement, entry: TableEntry, count: number): void {
    entry.count = count;
    if (count === 0) advertisement.entries.delete(entry.json);
    else advertisement.entries.set(entry.json, entry);
    const isOwnTopic = entry.value.kind === "topic" && entry.brokerId === this.ownId;
    if (entry.isIndexed === (advertisement.shows(entry, count) && !isOwnTopic)) return;
    entry.isIndexed = !entry.isIndexed;
    this.#indexByPattern(entry);
    for (const name of namesOf(entry)) this.#indexByName(entry, `${entry.value.kind} ${name}`);
  }

  #indexByPattern(entry: TableEntry): void {
    const { kind } = entry.value;
    if (kind !== "queue" && kind !== "topic") return;
    const { levels } = destinationOf(entry);
    if (entry.isIndexed) this.#byPattern[kind].add(levels, entry);
    else this.#byPattern[kind].delete(levels, entry);
    if (kind === "topic") entry.destination = undefined;
    else if (entry.isIndexed) this.queueConsumers.add(entry as TableEntry<"queue">);
    else this.queueConsumers.delete(entry as TableEntry<"queue">);
  }

  #indexByName(entry: TableEntry, name: string): void {
    const entries = this.#byName.get(name) ?? new Set();
    if (entry.isIndexed) entries.add(entry);
    else entries.delete(entry);
    if (entries.size > 0) this.#byName.set(name, entries);
    else this.#byName.delete(name);
  }
}

/** The names by which `find` finds an entry. Of consumers and subscriptions, it finds only wildcards on queues. */
function namesOf({ brokerId, destination, value }: TableEntry): string[] {
  switch (value.kind) {
    case "queue":
      return destination?.isPattern ? [EVERY_BROKER] : [];
    case "topic":
      return [];
    case "temporary":
      return [value.destination];
    case "group":
    case "group-ended":
    case "group-member":
      return [value.key];
    case "client":
    case "leaving":
      return [value.clientId];
    case "arrived":
      return [value.handover];
    default:
      return [brokerId, EVERY_BROKER];
  }
}
