import { Destination, type LinkSite, type Want } from "@ferrymq/commands";
import type { Lists } from "./lists.ts";

const CLIENT = "client/";
/** With a client's id: its subscriptions on the ActiveMQ are copies, made for a hand-back that is not finished. */
const COPIES = "copies/";

/** A durable subscription on an ActiveMQ, spelt as it is there. A consumer that differs in any of this would empty it. */
export interface RemoteSubscription {
  readonly name: string;
  /** A topic's name, a pattern, or a list of them. */
  readonly topics: string;
  readonly selector: string | null;
  readonly noLocal: boolean;
}

export function topicsOf({ topics }: RemoteSubscription): Destination[] {
  return Destination.parseList(topics, "topic");
}

interface Parts {
  readonly site: LinkSite;
  readonly lists: Lists;
  count(want: Want, change: 1 | -1): void;
}

/** An ActiveMQ's durable subscriptions. It announces them only while they have a consumer, so they are stored here. */
export class RemoteSubscriptions {
  /** Whether a client that connects here takes its subscriptions along. */
  areMovable = false;
  readonly #parts: Parts;
  readonly #byClientId = new Map<string, readonly RemoteSubscription[]>();
  readonly #copiedClients: Set<string>;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#copiedClients = new Set(parts.site.records.under(COPIES).map(([clientId]) => clientId));
  }

  /** For when ActiveMQ gives no list of them. */
  restore(): void {
    for (const [clientId, json] of this.#parts.site.records.under(CLIENT)) this.#set(clientId, JSON.parse(json));
  }

  /** Those whose topics the link carries whole. */
  movableOf(clientId: string): RemoteSubscription[] {
    const isCarried = (topic: Destination): boolean => this.#parts.lists.carriesAllOf(topic);
    return this.areMovable ? this.of(clientId).filter((subscription) => topicsOf(subscription).every(isCarried)) : [];
  }

  of(clientId: string): readonly RemoteSubscription[] {
    return this.#byClientId.get(clientId) ?? [];
  }

  areCopies(clientId: string): boolean {
    return this.#copiedClients.has(clientId);
  }

  setAreCopies(clientId: string, areCopies: boolean): void {
    if (areCopies) this.#copiedClients.add(clientId);
    else this.#copiedClients.delete(clientId);
    this.#parts.site.records.set(COPIES + clientId, areCopies ? "1" : undefined);
    this.#parts.site.setHasSubscriptions(clientId, !areCopies && this.movableOf(clientId).length > 0);
  }

  add(clientId: string, subscription: RemoteSubscription): void {
    this.#set(clientId, [...this.of(clientId).filter(({ name }) => name !== subscription.name), subscription]);
  }

  remove(clientId: string, removedName: string): void {
    const rest = this.of(clientId).filter(({ name }) => name !== removedName);
    this.#set(clientId, rest);
  }

  /** These are all that ActiveMQ has. Only then is it safe to open one, as a move does. */
  replaceAll(all: ReadonlyMap<string, readonly RemoteSubscription[]>, areMovable: boolean): void {
    this.areMovable = areMovable;
    for (const [clientId, subscriptions] of all) this.#set(clientId, subscriptions);
    for (const [clientId] of this.#parts.site.records.under(CLIENT)) if (!all.has(clientId)) this.#set(clientId, []);
  }

  #set(clientId: string, subscriptions: readonly RemoteSubscription[]): void {
    const { count, site } = this.#parts;
    const [earlier, topics] = [this.of(clientId).flatMap(topicsOf), subscriptions.flatMap(topicsOf)];
    const hasAny = subscriptions.length > 0;
    if (hasAny) this.#byClientId.set(clientId, subscriptions);
    else this.#byClientId.delete(clientId);
    if (!hasAny && this.#copiedClients.delete(clientId)) site.records.set(COPIES + clientId, undefined);
    site.records.set(CLIENT + clientId, hasAny ? JSON.stringify(subscriptions) : undefined);
    site.setHasSubscriptions(clientId, this.movableOf(clientId).length > 0 && !this.areCopies(clientId));
    for (const destination of topics) count({ destination, durable: true }, 1);
    for (const destination of earlier) count({ destination, durable: true }, -1);
  }
}
