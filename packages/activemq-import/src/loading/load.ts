import { type Destination, type Gateway, isAdvisoryTopic, NO_BYTES, type Request } from "@ferrymq/commands";
import type { Source } from "../open-source.ts";
import type { Problems } from "../problems.ts";
import type { ShowProgress, StoredJob, WaitingMessage } from "../stored.ts";
import { CoreConnection } from "./core-connection.ts";
import { type SessionQueue, sessionQueueNamed } from "./mqtt-names.ts";
import { placementOf } from "./placement.ts";
import { type Send, withoutForwardedCopies } from "./prepared-sends.ts";
import { reportUnusable } from "./refusals.ts";
import { Subscribers } from "./subscribers.ts";
import { type DestinationCounts, Tally } from "./tally.ts";
import { inRealQueue, Translator } from "./translator.ts";
import { Window } from "./window.ts";

/** About how much is on its way to the disk at a time. */
const UNCONFIRMED_BYTES = 8 * 1024 * 1024;
const BYTES_PER_COMMAND = 512;
const BYTES_PER_HOLDER = 128;

export interface LoadOptions {
  /** Opens connections that are logged in already, and may `place`. The core has no other clients. */
  readonly gateway: Gateway;
  /** The virtual topics and composite destinations that it has. */
  readonly forwarding: readonly Destination[];
  /** Messages are read and counted, and the core gets all else, so that it can refuse what it would refuse. */
  readonly isDryRun: boolean;
  readonly problems: Problems;
  readonly show: ShowProgress;
}

/** Resolves once all is durable. */
export async function load(source: Source, options: LoadOptions): Promise<DestinationCounts[]> {
  const connection = await CoreConnection.open(options.gateway);
  const counts = await new Loader(source, connection, options).run();
  await connection.close();
  return counts;
}

class Loader {
  readonly #source: Source;
  readonly #connection: CoreConnection;
  readonly #options: LoadOptions;
  readonly #subscribers: Subscribers;
  readonly #sessionQueues = new Map<string, SessionQueue>();
  readonly #translator = new Translator();
  readonly #tally = new Tally();
  readonly #window = new Window(UNCONFIRMED_BYTES);
  readonly #total: number;
  readonly #startedAt = Date.now();
  #done = 0;

  constructor(source: Source, connection: CoreConnection, options: LoadOptions) {
    this.#source = source;
    this.#connection = connection;
    this.#options = options;
    this.#subscribers = new Subscribers(options.problems);
    this.#total = source.stores.reduce((sum, store) => sum + store.messageCount, source.scheduler?.jobCount ?? 0);
  }

  async run(): Promise<DestinationCounts[]> {
    const { stores, scheduler } = this.#source;
    await this.#each(new Set(stores.flatMap(({ queues }) => queues)), (name) => this.#createQueue(name));
    for (const subscription of stores.flatMap(({ subscriptions }) => subscriptions)) {
      this.#subscribers.addStored(subscription);
    }
    await this.#subscribers.create(this.#options.gateway, this.#tally);

    // The stores of an mKahaDB may each have a part of one transaction.
    const transactionIds = new Set(stores.flatMap((store) => store.transactionIds));
    await this.#each(transactionIds, (id) => this.#submit(id, { kind: "begin", transactionId: id, global: true }));
    // While the store is still empty, so that no limit holds them back.
    await this.#each(await this.#readPreparedSends(), (send) => this.#sendPrepared(send));
    for (const store of stores) await this.#each(store.messages(), (message) => this.#place(message));
    await this.#each(transactionIds, (id) => this.#submit(id, { kind: "prepare", transactionId: id }));
    // Last, since those that are due go behind what was waiting.
    await this.#each(scheduler?.jobs() ?? [], (job) => this.#placeJob(job));
    return this.#tally.sorted();
  }

  /** Resolves once the commands of every item are durable. */
  async #each<Item>(items: Iterable<Item> | AsyncIterable<Item>, submit: (item: Item) => void): Promise<void> {
    for await (const item of items) {
      submit(item);
      if (this.#window.isFull) await this.#window.room();
    }
    await this.#window.drained();
  }

  /** `count` is called once the core has taken it. */
  #submit(where: string, command: Request, bytes = 0, count?: () => void): void {
    const lostMessages = "message" in command ? 1 : 0;
    const onRefused = (error: unknown): void => reportUnusable(this.#options.problems, where, error, lostMessages);
    this.#window.add(this.#connection.request(command).then(count, onRefused), BYTES_PER_COMMAND + bytes);
  }

  #unlessUnusable(where: string, work: () => void, lostMessages = 1): void {
    try {
      work();
    } catch (error) {
      reportUnusable(this.#options.problems, where, error, lostMessages);
    }
  }

  /** An empty one matters too: a virtual topic copies its messages only to queues that exist. */
  #createQueue(name: string): void {
    const where = `queue://${name}`;
    const create = (): void => {
      const sessionQueue = sessionQueueNamed(name);
      const destination = this.#translator.destinationOf({ kind: "queue", name });
      if (sessionQueue !== undefined) {
        this.#sessionQueues.set(name, sessionQueue);
        this.#subscribers.addSessionQueue(where, sessionQueue);
      } else if (!destination.isPattern) {
        this.#submit(where, { kind: "createDestination", destination }, 0, () => void this.#tally.of(destination));
      }
    };
    this.#unlessUnusable(where, create, 0);
  }

  /** They are all in memory, as they will be in the core. */
  async #readPreparedSends(): Promise<Send[]> {
    const sends: Send[] = [];
    for (const store of this.#source.stores) {
      for await (const stored of store.preparedSends()) {
        const { where, transactionId } = stored;
        this.#unlessUnusable(where, () => {
          const message = inRealQueue(this.#translator.message(stored).message);
          message.unpin();
          sends.push({ where, transactionId, message });
        });
      }
    }
    return withoutForwardedCopies(sends, this.#options.forwarding);
  }

  #sendPrepared({ where, transactionId, message }: Send): void {
    const count = (): void => void this.#tally.of(message.destination).prepared++;
    this.#submit(where, { kind: "send", message, transactionId }, message.size, count);
  }

  #place(stored: WaitingMessage): void {
    const { problems, isDryRun, show } = this.#options;
    show(++this.#done, this.#total);
    this.#unlessUnusable(stored.where, () => {
      const { message: translated, redeliveries } = this.#translator.message(stored);
      const parts = { problems, subscribers: this.#subscribers, sessionQueues: this.#sessionQueues };
      const { message, holders } = placementOf(parts, stored, translated);
      if (holders.length === 0 || isAdvisoryTopic(message.destination)) return;
      const count = (): void => {
        const row = this.#tally.of(message.destination);
        row.messages += holders.length;
        if (message.hasExpired(this.#startedAt)) row.expired += holders.length;
        for (const { acceptedIn } of holders) if (acceptedIn !== undefined) row.prepared++;
      };
      const bytes = message.size + holders.length * BYTES_PER_HOLDER;
      if (isDryRun) count();
      else this.#submit(stored.where, { kind: "place", message, holders, redeliveries }, bytes, count);
    });
  }

  #placeJob(stored: StoredJob): void {
    const { problems, isDryRun, show } = this.#options;
    show(++this.#done, this.#total);
    this.#unlessUnusable(stored.where, () => {
      const job = this.#translator.job(stored);
      if (job === undefined) return problems.note(`${stored.where}: a job for a temporary destination is left out`);
      const message = isDryRun ? job.message.with({ body: NO_BYTES }) : job.message;
      const count = (): void => void this.#tally.of(message.destination).scheduled++;
      this.#submit(stored.where, { ...job, message }, message.size, count);
    });
  }
}
