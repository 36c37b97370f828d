import type { Message, Principal } from "@ferrymq/commands";
import { z } from "zod";
import type { Producers } from "../clients/producers.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Job } from "../kernel/jobs.ts";
import { pairName, type Recovered, recordKey, recordType } from "../kernel/records.ts";
import type { UnitOfWork } from "../kernel/unit-of-work.ts";
import type { Actor } from "../routing/access.ts";
import { type Stages, TAKEN, Trait } from "../routing/stages.ts";

const PRODUCER_RECORD = recordType("producer", z.number());

/** Beyond this many pairs of producer and destination, the producers that sent longest ago are forgotten. */
const MAX_REMEMBERED = 200_000;
/** A pair with longer names than this counts as several. */
const CHARACTERS_PER_PAIR = 256;

interface Parts {
  readonly producers: Producers;
  readonly stages: Stages;
  readonly store: GroupCommit;
  readonly work: UnitOfWork;
}

/**
 * Recognises a send that a client repeats after a reconnect. A held send may be overtaken by one to another
 * destination, so the highest sequence is kept for each producer and destination, in the batch of its message.
 */
export class Duplicates {
  readonly #store: GroupCommit;
  /** By producer id, least recently used first, and then by destination key. */
  readonly #highest = new Map<string, Map<string, number>>();
  #count = 0;
  #newest: string | undefined;

  constructor({ producers, stages, store, work }: Parts) {
    this.#store = store;
    stages.intercept.attach(Trait.deduplicated, ({ message, sender }) => {
      if (!this.#hasSeen((sender as Actor).principal, message)) return undefined;
      // The first copy may still be on its way to the disk.
      work.dependOn(store.lastWritten);
      return TAKEN;
    });
    stages.accept.attach(Trait.deduplicated, ({ message, sender }) =>
      this.#remember((sender as Actor).principal, message),
    );
    producers.finished.listen(({ connection, name }) => name !== undefined && this.#forget(connection.principal, name));
  }

  *restore(recovered: Recovered): Job {
    for (const [name, sequence] of recovered.all(PRODUCER_RECORD)) {
      this.#set(...recovered.splitPair(PRODUCER_RECORD, name), sequence);
      yield;
    }
  }

  #hasSeen(user: Principal, { details: { producerId, producerSequence }, destination }: Message): boolean {
    if (producerId === undefined || producerSequence === undefined) return false;
    return producerSequence <= (this.#highest.get(ownedId(user, producerId))?.get(destination.key) ?? -1);
  }

  #remember(
    user: Principal,
    { details: { producerId, producerSequence }, destination, persistent }: Message,
  ): undefined {
    if (producerId === undefined || producerSequence === undefined) return;
    this.#set(ownedId(user, producerId), destination.key, producerSequence);
    if (persistent) this.#save(ownedId(user, producerId), destination.key, String(producerSequence));
    if (this.#count > MAX_REMEMBERED) this.#forgetOldest();
  }

  #forget(user: Principal, producerId: string): void {
    const id = ownedId(user, producerId);
    for (const key of this.#highest.get(id)?.keys() ?? []) this.#delete(id, key);
  }

  #set(producerId: string, key: string, sequence: number): void {
    const byDestination = this.#highest.get(producerId) ?? new Map<string, number>();
    if (!byDestination.has(key)) this.#count += weightOf(producerId, key);
    byDestination.set(key, sequence);
    if (producerId !== this.#newest) this.#highest.delete(producerId);
    this.#highest.set(producerId, byDestination);
    this.#newest = producerId;
  }

  #delete(producerId: string, key: string): void {
    const byDestination = this.#highest.get(producerId) as Map<string, number>;
    byDestination.delete(key);
    if (byDestination.size === 0) this.#highest.delete(producerId);
    this.#count -= weightOf(producerId, key);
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
    this.#store.setRecord(recordKey(PRODUCER_RECORD, pairName(producerId, key)), value);
  }
}

/** Clients choose their producer ids, so one user's must say nothing about another's. */
function ownedId({ anonymous, name, source }: Principal, producerId: string): string {
  if (anonymous) return `:${producerId}`;
  const prefix = source === undefined ? "" : `${source.length}/${source}`;
  return `${prefix}${name.length}:${name}${producerId}`;
}

function weightOf(producerId: string, key: string): number {
  return Math.ceil((producerId.length + key.length) / CHARACTERS_PER_PAIR);
}
