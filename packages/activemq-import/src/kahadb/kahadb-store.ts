import { join } from "node:path";
import type { KahaDbFolder } from "@ferrymq/config";
import { decodeSubscriptionInfo, WireError } from "@ferrymq/openwire/stored-form";
import { FormatError, type Problems } from "../problems.ts";
import type {
  MessageStore,
  PreparedSend,
  StoredHolder,
  StoredName,
  StoredSubscription,
  WaitingMessage,
} from "../stored.ts";
import { decodeCommand, nameOf } from "./commands.ts";
import { compareLocations, type Journal, type Location } from "./journal.ts";
import { merge } from "./merge.ts";
import { type Entry, readMessageIndex, type Subscription } from "./message-index.ts";
import type { PageFile } from "./page-file.ts";
import { type Reading, recover } from "./recovery.ts";
import { Replay } from "./replay.ts";
import type { ReplayedDestination } from "./replayed-destination.ts";

/** How a prepared transaction ends, if that is already decided. */
export type OutcomeOf = (transactionId: string) => "commit" | "rollback" | undefined;

interface Subscriber extends Pick<Subscription, "pending"> {
  readonly key: string;
  readonly subscription: StoredSubscription;
}

/** A queue or topic, with all that is known once the journal has been replayed. */
interface Recovered {
  readonly name: StoredName;
  readonly subscribers: readonly Subscriber[];
  /** Those whose records are there, in order. It is gone through once. */
  readonly entries: Iterable<Entry>;
  /** The prepared transactions that have acknowledged a message, by its id and then by subscription. */
  accepted?: Map<string, Map<string | undefined, string>>;
}

/** A fleet has a topic for each device. To keep so few entries takes less memory than to keep a way to read them. */
const MAX_KEPT_ENTRIES = 16;

export function openKahaDb(
  { directory, indexDirectory = directory }: KahaDbFolder,
  reading: Reading,
  outcomeOf: OutcomeOf = () => undefined,
): MessageStore {
  const files = { directory, indexPath: join(indexDirectory, "db") };
  return recover(files, reading, (journal, pages) => new KahaDbStore(journal, pages, reading.problems, outcomeOf));
}

class KahaDbStore implements MessageStore {
  messageCount = 0;
  readonly #journal: Journal;
  readonly #pages: PageFile | undefined;
  readonly #problems: Problems;
  readonly #prepared: Replay["prepared"];
  readonly #recovered = new Map<string, Recovered>();

  constructor(journal: Journal, pages: PageFile | undefined, problems: Problems, outcomeOf: OutcomeOf) {
    this.#journal = journal;
    this.#pages = pages;
    this.#problems = problems;
    const replay = new Replay(journal, pages && readMessageIndex(pages, journal.directory), problems);
    for (const transactionId of [...replay.prepared.keys()]) {
      const outcome = outcomeOf(transactionId);
      if (outcome !== undefined) replay.finish(transactionId, outcome);
    }
    this.#prepared = replay.prepared;
    for (const [key, destination] of replay.destinations) this.#survey(key, destination);
    this.#notePreparedAcknowledgements();
  }

  get queues(): string[] {
    return [...this.#recovered.values()].flatMap(({ name }) => (name.kind === "queue" ? [name.name] : []));
  }

  get subscriptions(): StoredSubscription[] {
    return [...this.#recovered.values()].flatMap(({ subscribers }) => subscribers.map((each) => each.subscription));
  }

  get transactionIds(): string[] {
    return [...this.#prepared.keys()];
  }

  /** Merged by their place in the journal, which reads it forwards and keeps the order among a wildcard's topics. */
  *messages(): Generator<WaitingMessage> {
    function* entriesOf(recovered: Recovered): Generator<{ recovered: Recovered; entry: Entry }> {
      for (const entry of recovered.entries) yield { recovered, entry };
    }
    const sources = [...this.#recovered.values()].map(entriesOf);
    try {
      for (const { recovered, entry } of merge(sources, (a, b) =>
        compareLocations(a.entry.location, b.entry.location),
      )) {
        const holders = holdersOf(recovered, entry);
        const bytes = holders.length === 0 ? undefined : this.#readMessage(entry);
        if (bytes === undefined) continue;
        yield { where: this.#journal.describe(entry.location), destination: recovered.name, bytes, holders };
      }
    } finally {
      this.#journal.close();
      this.#pages?.close();
    }
  }

  *preparedSends(): Generator<PreparedSend> {
    for (const [transactionId, operations] of this.#prepared) {
      for (const operation of operations) {
        const destination = nameOf(operation.destination);
        const bytes = operation.kind === "add" ? this.#readMessage(operation) : undefined;
        if (destination === undefined || bytes === undefined) continue;
        yield { where: this.#journal.describe(operation.location), destination, bytes, transactionId };
      }
    }
    this.#journal.close();
  }

  /** Goes through all of its entries, so that most damage is found before anything is imported. */
  #survey(key: string, destination: ReplayedDestination): void {
    const name = nameOf(key);
    if (name === undefined) return;
    const subscribers = [...destination.subscriptions].flatMap((entry) => this.#readSubscriber(name, ...entry) ?? []);
    const unreadable = new Set<number>();
    const first: Entry[] = [];
    for (const entry of destination.entries()) {
      if (!this.#journal.holdsMessage(entry.location)) {
        unreadable.add(entry.sequence);
        continue;
      }
      this.messageCount++;
      if (first.length <= MAX_KEPT_ENTRIES) first.push(entry);
    }
    const entries = first.length <= MAX_KEPT_ENTRIES ? first : entriesExcept(destination, unreadable);
    this.#recovered.set(key, { name, subscribers, entries });
  }

  #readSubscriber(topic: StoredName, key: string, { info, location, pending }: Subscription): Subscriber | undefined {
    const where = this.#journal.describe(location);
    try {
      const { clientId, name, selector, subscribedTo, noLocal } = decodeSubscriptionInfo(info);
      const subscription = {
        where,
        clientId: clientId ?? "",
        name: name ?? "",
        subscribedTo: subscribedTo?.name ?? topic.name,
        selector: selector ?? undefined,
        noLocal,
      };
      return { key, pending, subscription };
    } catch (error) {
      if (!(error instanceof WireError)) throw error;
      this.#problems.report(where, error.message);
      return undefined;
    }
  }

  #notePreparedAcknowledgements(): void {
    for (const [transactionId, operations] of this.#prepared) {
      for (const { kind, destination, messageId, subscriptionKey } of operations) {
        const recovered = kind === "remove" ? this.#recovered.get(destination) : undefined;
        if (recovered === undefined) continue;
        recovered.accepted ??= new Map();
        const transactions = recovered.accepted.get(messageId) ?? new Map();
        recovered.accepted.set(messageId, transactions.set(subscriptionKey, transactionId));
      }
    }
  }

  #readMessage({ messageId, location }: { messageId: string; location: Location }): Buffer | undefined {
    try {
      const command = decodeCommand(this.#journal.read(location));
      if ("message" in command && command.messageId === messageId) return command.message;
      throw new FormatError(`message ${messageId} should be there, and is not`);
    } catch (error) {
      if (!(error instanceof FormatError)) throw error;
      this.#problems.report(this.#journal.describe(location), error.message, 1);
      return undefined;
    }
  }
}

function* entriesExcept(destination: ReplayedDestination, sequences: ReadonlySet<number>): Generator<Entry> {
  for (const entry of destination.entries()) if (!sequences.has(entry.sequence)) yield entry;
}

function holdersOf({ name, subscribers, accepted }: Recovered, { sequence, messageId }: Entry): StoredHolder[] {
  const transactions = accepted?.get(messageId);
  if (name.kind === "queue") return [{ acceptedIn: transactions?.get(undefined) }];
  const waiting = subscribers.filter(({ pending }) => pending.has(sequence));
  return waiting.map(({ key, subscription }) => ({ subscription, acceptedIn: transactions?.get(key) }));
}
