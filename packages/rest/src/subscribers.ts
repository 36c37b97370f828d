import { type Clock, RefusalError, type Timer } from "@ferrymq/commands";
import type { RequestClient } from "./request-client.ts";

const MAX_SUBSCRIBERS = 10_000;
const KEEP_MS = 30 * 60_000;
/** Most clients that are handed a cookie never send it back, and their subscriptions would only fill up. */
const KEEP_UNCONFIRMED_MS = 60_000;
const MAX_UNCONFIRMED = 1000;

export interface Subscriber {
  readonly client: RequestClient;
  /** A request is using it. */
  isBusy: boolean;
  expiry: Timer | undefined;
}

/** Topic consumers that outlive their request, so that a client misses nothing between two polls. */
export class Subscribers {
  readonly #clock: Clock;
  /** By owner, and then by what it asked for. */
  readonly #byOwner = new Map<string, Map<string, Subscriber>>();
  /** Those whose cookie has not come back yet, the oldest first. */
  readonly #unconfirmed = new Set<Subscriber>();
  #count = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** The owner's subscriber for this key, reserved for the caller. If there is none, `client` becomes it. */
  acquire(owner: string, key: string, client: RequestClient): Subscriber {
    const subscriber = this.#byOwner.get(owner)?.get(key) ?? this.#add(owner, key, client);
    if (subscriber.isBusy) {
      throw new RefusalError("in-use", "This client is already waiting for a message of this topic");
    }
    subscriber.isBusy = true;
    this.#unconfirmed.delete(subscriber);
    subscriber.expiry?.cancel();
    return subscriber;
  }

  /** `isKnown` if the client named itself, and so is likely to come back. */
  release(subscriber: Subscriber, isKnown: boolean): void {
    const { client } = subscriber;
    subscriber.isBusy = false;
    if (!client.isOpen) return;
    subscriber.expiry = this.#clock.after(isKnown ? KEEP_MS : KEEP_UNCONFIRMED_MS, () => client.close());
    if (isKnown || this.#unconfirmed.add(subscriber).size <= MAX_UNCONFIRMED) return;
    const [oldest] = this.#unconfirmed;
    this.#unconfirmed.delete(oldest);
    oldest.client.close();
  }

  closeAllOf(owner: string): void {
    for (const { client } of this.#byOwner.get(owner)?.values() ?? []) client.close();
  }

  #add(owner: string, key: string, client: RequestClient): Subscriber {
    if (this.#count >= MAX_SUBSCRIBERS) {
      throw new RefusalError("limit-exceeded", `At most ${MAX_SUBSCRIBERS} REST clients may hold a topic subscription`);
    }
    const subscriber: Subscriber = { client, isBusy: false, expiry: undefined };
    const owned = this.#byOwner.get(owner) ?? new Map<string, Subscriber>();
    this.#byOwner.set(owner, owned.set(key, subscriber));
    this.#count++;
    void client.ended.then(() => {
      this.#count--;
      this.#unconfirmed.delete(subscriber);
      subscriber.expiry?.cancel();
      owned.delete(key);
      if (owned.size === 0) this.#byOwner.delete(owner);
    });
    return subscriber;
  }
}
