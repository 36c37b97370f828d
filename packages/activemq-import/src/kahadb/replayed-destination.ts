import type { SubscriptionCommand } from "./commands.ts";
import { compareLocations, type Location } from "./journal.ts";
import type { Entry, IndexedDestination, Subscription } from "./message-index.ts";
import { SequenceSet } from "./sequence-set.ts";

/** Above any sequence in an index, so that what the journal adds comes after what the index has. */
const FIRST_ADDED_SEQUENCE = 2 ** 52;

/**
 * A queue or topic as the index has it, overlaid with what the journal says happened since. Only those changes are in
 * memory. The index may already hold the effect of a record, so applying one again must do no harm.
 */
export class ReplayedDestination {
  readonly subscriptions: Map<string, Subscription>;
  readonly #isTopic: boolean;
  readonly #index: IndexedDestination | undefined;
  /** By message id, in order of sequence. */
  readonly #added = new Map<string, Entry>();
  readonly #removed = new Set<number>();
  readonly #moved = new Map<number, Location>();
  #nextSequence = FIRST_ADDED_SEQUENCE;

  constructor(isTopic: boolean, index?: IndexedDestination) {
    this.#isTopic = isTopic;
    this.#index = index;
    this.subscriptions = index?.subscriptions ?? new Map();
  }

  /** `now` is the record that makes it take effect, which for a transaction's message is the commit. */
  add(messageId: string, location: Location, now: Location): void {
    if (this.#sequenceOf(messageId) !== undefined) return;
    const takers = [...this.subscriptions.values()].filter((subscription) => !isNewerThan(subscription, now));
    if (this.#isTopic && takers.length === 0) return;
    const sequence = this.#nextSequence++;
    this.#added.set(messageId, { sequence, messageId, location });
    for (const { pending } of takers) pending.append(sequence);
  }

  /** The message was written again, as with its count of redeliveries. It keeps its place. */
  update(messageId: string, location: Location): void {
    const sequence = this.#sequenceOf(messageId);
    if (sequence === undefined) this.add(messageId, location, location);
    else this.#moved.set(sequence, location);
  }

  /** Without a subscription, it is a queue's. */
  acknowledge(messageId: string, subscriptionKey: string | undefined): void {
    const sequence = this.#sequenceOf(messageId);
    if (sequence === undefined) return;
    if (subscriptionKey !== undefined) {
      this.subscriptions.get(subscriptionKey)?.pending.delete(sequence);
      for (const { pending } of this.subscriptions.values()) if (pending.has(sequence)) return;
    }
    this.#moved.delete(sequence);
    if (!this.#added.delete(messageId)) this.#removed.add(sequence);
  }

  changeSubscription({ key, info, isRetroactive }: SubscriptionCommand, location: Location): void {
    const existing = this.subscriptions.get(key);
    if (existing !== undefined && compareLocations(existing.location, location) >= 0) return;
    if (info === undefined) {
      this.subscriptions.delete(key);
      return;
    }
    // ActiveMQ repeats the record of a subscription to free the file that had it.
    const inherited = isRetroactive && existing === undefined ? [...this.subscriptions.values()] : [];
    const pending = existing?.pending ?? SequenceSet.union(inherited.map((other) => other.pending));
    this.subscriptions.set(key, { info, location, pending });
  }

  /** In order. A topic's may include some that no subscription waits for any more. */
  *entries(): Generator<Entry> {
    for (const source of [this.#index?.entries() ?? [], this.#added.values()]) {
      for (const entry of source) {
        if (this.#removed.has(entry.sequence)) continue;
        const location = this.#moved.get(entry.sequence);
        yield location === undefined ? entry : { ...entry, location };
      }
    }
  }

  #sequenceOf(messageId: string): number | undefined {
    const sequence = this.#added.get(messageId)?.sequence ?? this.#index?.sequenceOf(messageId);
    return sequence === undefined || this.#removed.has(sequence) ? undefined : sequence;
  }
}

/** The index is then ahead of the replay, and already knows what this subscription waits for. */
function isNewerThan(subscription: Subscription, now: Location): boolean {
  return compareLocations(subscription.location, now) > 0;
}
