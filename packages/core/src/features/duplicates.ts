import type { Message, Principal } from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import { pairName, type Recovered, recordKey } from "../storage/layout.ts";

/** Beyond this many pairs of producer and destination, the producers that sent longest ago are forgotten. */
const MAX_REMEMBERED = 200_000;

/**
 * Recognises a send that a client repeats after a reconnect. A held send may be overtaken by one to another
 * destination, so the highest sequence is kept for each producer and destination, in the batch of its message.
 */
export class Duplicates {
  readonly #broker: Broker;
  /** By producer id, least recently used first, and then by destination key. */
  readonly #highest = new Map<string, Map<string, number>>();
  #count = 0;
  #newest: string | undefined;

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  restore(recovered: Recovered): void {
    for (const [producerId, key, sequence] of recovered.pairs<string>("producer")) {
      this.#set(producerId, key, Number(sequence));
    }
  }

  hasSeen(user: Principal, { details: { producerId, producerSequence }, destination }: Message): boolean {
    if (producerId === undefined || producerSequence === undefined) return false;
    return producerSequence <= (this.#highest.get(ownedId(user, producerId))?.get(destination.key) ?? -1);
  }

  remember(user: Principal, { details: { producerId, producerSequence }, destination, persistent }: Message): void {
    if (producerId === undefined || producerSequence === undefined) return;
    this.#set(ownedId(user, producerId), destination.key, producerSequence);
    if (persistent) this.#save(ownedId(user, producerId), destination.key, String(producerSequence));
    if (this.#count > MAX_REMEMBERED) this.#forgetOldest();
  }

  forget(user: Principal, producerId: string): void {
    const id = ownedId(user, producerId);
    for (const key of this.#highest.get(id)?.keys() ?? []) this.#delete(id, key);
  }

  #set(producerId: string, key: string, sequence: number): void {
    const byDestination = this.#highest.get(producerId) ?? new Map<string, number>();
    if (!byDestination.has(key)) this.#count++;
    byDestination.set(key, sequence);
    if (producerId !== this.#newest) this.#highest.delete(producerId);
    this.#highest.set(producerId, byDestination);
    this.#newest = producerId;
  }

  #delete(producerId: string, key: string): void {
    const byDestination = this.#highest.get(producerId) as Map<string, number>;
    byDestination.delete(key);
    if (byDestination.size === 0) this.#highest.delete(producerId);
    this.#count--;
    this.#save(producerId, key, undefined);
  }

  #forgetOldest(): void {
    for (const [producerId, byDestination] of this.#highest) {
      for (const key of byDestination.keys()) {
        if (this.#count <= MAX_REMEMBERED * 0.99) return;
        this.#delete(producerId, key);
      }
    }
  }

  #save(producerId: string, key: string, value: string | undefined): void {
    this.#broker.store.setRecord(recordKey("producer", pairName(producerId, key)), value);
  }
}

/** Clients choose their producer ids, so one user's must say nothing about another's. */
function ownedId({ anonymous, name }: Principal, producerId: string): string {
  return anonymous ? `:${producerId}` : `${name.length}:${name}${producerId}`;
}
