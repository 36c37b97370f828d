import { Destination, PatternTrie, RefusalError } from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import type { Actor } from "../clients/access.ts";
import type { ClientConnection } from "../clients/connection.ts";
import type { Recovered } from "../storage/layout.ts";
import { Queue, type QueueRecord } from "./queue.ts";
import { isReserved } from "./reserved-names.ts";
import { Topic } from "./topic.ts";

export type Place = Queue | Topic;

/** Devices make up topic names without end, so beyond this many the oldest idle tenth is forgotten. */
const MAX_REMEMBERED_TOPICS = 100_000;

/** The queues and topics that exist. */
export class Destinations {
  readonly queues = new Map<string, Queue>();
  readonly topics = new Map<string, Topic>();
  readonly #broker: Broker;
  readonly #queueNames = new PatternTrie<Queue>();
  readonly #temporaryOf = new Map<ClientConnection, Set<Place>>();
  /** Those of other brokers' clients too. */
  readonly #temporary = new Set<Place>();
  #forgetTopicsAt = MAX_REMEMBERED_TOPICS;

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  restore(recovered: Recovered): void {
    for (const [number, json] of recovered.records("queue")) {
      const record: QueueRecord = JSON.parse(json);
      const queue = new Queue(this.#broker, Destination.parse(record.destination), Number(number), undefined);
      queue.backlog.restore(recovered, record);
      this.#add(queue);
    }
  }

  /** Makes the configured destinations, and gives every destination its current policy. */
  applySettings(): void {
    const { policies, settings } = this.#broker;
    for (const place of [...this.queues.values(), ...this.topics.values()]) {
      place.policy = policies.for(place.destination);
    }
    for (const destination of settings.destinations) this.openIfReal(destination);
  }

  find(destination: Destination): Place | undefined {
    return destination.isQueue ? this.queues.get(destination.key) : this.topics.get(destination.key);
  }

  temporary(): Iterable<Place> {
    return this.#temporary;
  }

  queuesMatching(pattern: Destination): Queue[] {
    if (pattern.isPattern) return pattern.isTemporary ? [] : this.#queueNames.coveredBy(pattern.levels);
    const queue = this.queues.get(pattern.key);
    return queue === undefined ? [] : [queue];
  }

  /** Throws unless the destination exists, or this actor may make it by using it. */
  checkUsable(actor: Actor, destination: Destination): void {
    if (this.find(destination) !== undefined || isReserved(destination)) return;
    if (destination.isTemporary) {
      throw new RefusalError(
        "not-found",
        `The temporary destination ${destination.key} does not exist, or its owner has left`,
      );
    }
    this.#checkCreatable(actor, destination);
  }

  /** Finds or makes a destination, with no check: the broker's own, such as dead-letter queues, are always made. */
  open(destination: Destination, owner?: ClientConnection): Place {
    const { policies, sequencer } = this.#broker;
    const existing = this.find(destination);
    if (existing !== undefined) return existing;
    if (!destination.isQueue) {
      if (this.topics.size >= this.#forgetTopicsAt) this.#forgetIdleTopics();
      return this.#add(new Topic(destination, policies.for(destination), owner));
    }
    const queue = new Queue(this.#broker, destination, sequencer.nextBacklogNumber(), owner);
    queue.save();
    return this.#add(queue);
  }

  /** Patterns, and the broker's own topics, are not destinations. */
  openIfReal(destination: Destination): void {
    if (!destination.isPattern && !destination.isTemporary && !isReserved(destination)) this.open(destination);
  }

  createFor(connection: ClientConnection, destination: Destination): undefined {
    if (destination.isPattern || isReserved(destination)) {
      throw new RefusalError("invalid-destination", `${destination.key} cannot be created`);
    }
    const existing = this.find(destination);
    if (existing?.destination.isTemporary && existing.owner !== connection) {
      throw new RefusalError("in-use", `${destination.key} belongs to another connection`);
    }
    if (existing !== undefined) return;
    this.#checkCreatable(connection, destination);
    const place = this.open(destination, destination.isTemporary ? connection : undefined);
    if (destination.isTemporary) {
      this.#temporaryOf.set(connection, (this.#temporaryOf.get(connection) ?? new Set()).add(place));
    }
  }

  deleteFor(connection: ClientConnection, destination: Destination): undefined {
    const { access } = this.#broker;
    const place = this.find(destination);
    if (place?.owner !== connection) access.require(connection, "admin", destination);
    if (place === undefined) return;
    if (destination.isTemporary && place.owner !== connection) {
      throw access.refusal(connection, `cannot delete ${destination.key}, which belongs to another connection`);
    }
    this.deleteIfUnused(place);
  }

  deleteIfUnused(place: Place): void {
    if (this.hasConsumers(place)) throw new RefusalError("in-use", `${place.destination.key} still has a consumer`);
    this.delete(place);
  }

  deleteTemporaryOf(connection: ClientConnection): void {
    for (const place of this.#temporaryOf.get(connection) ?? []) this.delete(place);
    this.#temporaryOf.delete(connection);
  }

  hasConsumers(place: Place): boolean {
    if (place.kind === "queue") return place.backlog.dispatcher.hasClients;
    return this.#broker.filters.counts.get(place.destination.key) > 0;
  }

  delete(place: Place): void {
    const { destination } = place;
    if (place.kind === "queue") {
      this.queues.delete(destination.key);
      this.#queueNames.delete(destination.levels, place);
      place.backlog.destroy();
      place.save();
    } else {
      this.topics.delete(destination.key);
    }
    this.#temporary.delete(place);
    if (place.owner !== undefined) this.#temporaryOf.get(place.owner)?.delete(place);
    this.#broker.router.invalidate();
    this.#broker.hooks.destination.emit(place, true);
  }

  #add(place: Place): Place {
    const { destination } = place;
    if (place.kind === "topic") this.topics.set(destination.key, place);
    else this.queues.set(destination.key, place);
    if (destination.isTemporary) this.#temporary.add(place);
    if (place.kind === "queue" && !destination.isTemporary) {
      this.#queueNames.add(destination.levels, place);
      // It may be a virtual topic's.
      this.#broker.router.invalidate();
    }
    this.#broker.hooks.destination.emit(place, false);
    return place;
  }

  #checkCreatable(actor: Actor, destination: Destination): void {
    const limit = this.#broker.settings.limits.destinations;
    this.#broker.access.require(actor, "admin", destination);
    if (destination.kind === "queue") this.#broker.footprint.checkRoomFor("queue");
    if ((destination.isQueue ? this.queues : this.topics).size >= limit) {
      throw new RefusalError(
        "limit-exceeded",
        `The broker has its limit of ${limit} ${destination.isQueue ? "queues" : "topics"}`,
      );
    }
  }

  #forgetIdleTopics(): void {
    const configured = new Set(this.#broker.settings.destinations.map(({ key }) => key));
    let left = MAX_REMEMBERED_TOPICS / 10;
    for (const topic of this.topics.values()) {
      const isNeeded =
        topic.destination.isTemporary ||
        topic.recent ||
        configured.has(topic.destination.key) ||
        this.hasConsumers(topic);
      if (isNeeded) continue;
      this.delete(topic);
      if (--left === 0) break;
    }
    this.#forgetTopicsAt = Math.max(MAX_REMEMBERED_TOPICS, this.topics.size + MAX_REMEMBERED_TOPICS / 10);
  }
}
