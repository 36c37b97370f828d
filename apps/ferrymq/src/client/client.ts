import type { Gateway, Log } from "@ferrymq/commands";
import { checkTexts, checkWholeNumber } from "./checks.ts";
import { type ConsumeOptions, Consumer } from "./consumer.ts";
import { CoreClient } from "./core-client.ts";
import { SETTLE } from "./internal.ts";
import type { ReceivedMessage } from "./received-message.ts";
import { type RequestOptions, Requests } from "./requests.ts";
import { type SendOptions, send } from "./send.ts";
import type { MessageBody } from "./values.ts";
import { type MessageHandler, Worker, type WorkOptions } from "./worker.ts";

const MAX_CONCURRENCY = 10_000;

export interface ConnectOptions {
  /** Only one connection may have it at a time. It owns the client's named subscriptions. */
  readonly clientId?: string;
  /** Needed where the broker asks every client for a login. */
  readonly userName?: string;
  readonly password?: string;
}

/** What is done through it takes effect together, or not at all. */
export interface Transaction {
  send(destination: string, body: MessageBody, options?: SendOptions): Promise<void>;
  ack(message: ReceivedMessage): Promise<void>;
}

/**
 * A connection to a broker in this process. A destination is `queue://orders`, `topic://prices.*`, a bare name for a
 * queue, a list of them with commas, or MQTT's spelling of a topic: `mqtt://prices/+`. What the broker refuses rejects
 * with a `RefusalError`.
 */
export class Client {
  readonly #core: CoreClient;
  readonly #hasClientId: boolean;
  readonly #requests: Requests;
  readonly #consumers = new Set<Consumer>();
  #closing: Promise<void> | undefined;

  static async connect(gateway: Gateway, log: Log, { clientId, userName, password }: ConnectOptions): Promise<Client> {
    checkTexts({ clientId, userName, password });
    const core = new CoreClient(gateway, log);
    try {
      await core.request({ kind: "login", credentials: { userName, password }, clientId });
      await core.request({ kind: "connect", clientId });
    } catch (error) {
      core.close();
      throw error;
    }
    return new Client(core, clientId !== undefined);
  }

  private constructor(core: CoreClient, hasClientId: boolean) {
    this.#core = core;
    this.#hasClientId = hasClientId;
    this.#requests = new Requests(core);
  }

  /** Resolves once the broker has the message, on disk if it must be. It waits while the destination is full. */
  send(destination: string, body: MessageBody, options: SendOptions = {}): Promise<void> {
    return send(this.#core, destination, body, options);
  }

  consume(destination: string, options: ConsumeOptions = {}): Promise<Consumer> {
    return this.#openConsumer(destination, options, false);
  }

  /** Calls the handler with each message, acknowledges it when the handler is done, and retries it if that throws. */
  async work(destination: string, handler: MessageHandler, options: WorkOptions = {}): Promise<Worker> {
    const { concurrency = 1 } = options;
    checkWholeNumber("concurrency", concurrency, MAX_CONCURRENCY, 1);
    // With no message waiting behind a running handler, other workers get their share and a retry keeps its place.
    const consumer = await this.consume(destination, { prefetch: concurrency, ...options, autoAck: false });
    return new Worker(consumer, handler, concurrency, this.#core.log);
  }

  /** Copies of what a queue holds now. It consumes nothing. */
  async *browse(queue: string, options: Pick<ConsumeOptions, "selector"> = {}): AsyncIterable<ReceivedMessage> {
    yield* await this.#openConsumer(queue, { selector: options.selector, autoAck: true }, true);
  }

  /** Sends a message with a reply address, and waits for the answer. */
  request(destination: string, body: MessageBody, options: RequestOptions = {}): Promise<ReceivedMessage> {
    return this.#requests.request(destination, body, options);
  }

  /** Commits when `action` is done. If it throws, nothing is sent, and what it acknowledged is retried. */
  async transaction<Result>(action: (transaction: Transaction) => Result | Promise<Result>): Promise<Result> {
    const core = this.#core;
    const transactionId = String(core.nextNumber());
    await core.request({ kind: "begin", transactionId });
    let result: Result;
    try {
      result = await action({
        send: (destination, body, options = {}) => send(core, destination, body, options, { transactionId }),
        ack: (message) => message[SETTLE]("accept", { transactionId }, core),
      });
    } catch (error) {
      // This fails only if the connection has ended, which rolls back too; the caller needs the first error.
      await core.request({ kind: "rollback", transactionId, redeliver: true }).catch(() => undefined);
      throw error;
    }
    await core.request({ kind: "commit", transactionId });
    return result;
  }

  /** Deletes a durable subscription, with what it holds. Close its consumers first. */
  async unsubscribe(name: string): Promise<void> {
    checkTexts({ name });
    await this.#core.request({ kind: "deleteSubscription", subscription: { name, global: !this.#hasClientId } });
  }

  /** Closes its consumers, and waits until all that it sent and acknowledged is durable. */
  close(): Promise<void> {
    this.#closing ??= this.#disconnect();
    return this.#closing;
  }

  async #disconnect(): Promise<void> {
    try {
      await Promise.all([...this.#consumers].map((consumer) => consumer.close()));
      if (this.#core.isOpen) await this.#core.request({ kind: "disconnect" });
    } finally {
      this.#core.close();
    }
  }

  async #openConsumer(destination: string, options: ConsumeOptions, browse: boolean): Promise<Consumer> {
    const consumer = await Consumer.open(this.#core, destination, options, {
      hasClientId: this.#hasClientId,
      browse,
      onClose: () => this.#consumers.delete(consumer),
    });
    this.#consumers.add(consumer);
    return consumer;
  }
}
