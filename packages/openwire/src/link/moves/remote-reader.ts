import type { WireMessage } from "../../wire/structures.ts";
import type { RemoteClient, RemoteConsumer } from "../remote-client.ts";
import type { RemoteSubscription } from "../remote-subscriptions.ts";

/** Reads a client's durable subscription on an ActiveMQ, which makes it if it does not exist. */
export class RemoteReader {
  readonly #client: RemoteClient;
  readonly #consumer: RemoteConsumer;
  readonly #arrived: WireMessage[] = [];

  private constructor(client: RemoteClient, { name, topics, selector, noLocal }: RemoteSubscription, prefetch: number) {
    const settings = {
      destination: { kind: "topic", name: topics },
      subscriptionName: name,
      selector,
      noLocal,
    } as const;
    this.#client = client;
    this.#consumer = client.newConsumer({ ...settings, prefetch }, (message) => message && this.#arrived.push(message));
  }

  static async open(client: RemoteClient, subscription: RemoteSubscription, prefetch: number): Promise<RemoteReader> {
    const reader = new RemoteReader(client, subscription, prefetch);
    await client.wire.ask(reader.#consumer.info);
    return reader;
  }

  /**
   * All that the prefetch has room for and was not returned before. ActiveMQ dispatches to this consumer in the thread
   * that handles its commands, so that has come by the time of an answer.
   */
  async next(): Promise<WireMessage[]> {
    await this.#client.wire.ask({ kind: "flushCommand" });
    return this.#arrived.splice(0);
  }

  acknowledge(message: WireMessage): void {
    this.#consumer.acknowledge(message);
  }

  close(): void {
    this.#consumer.close();
  }
}
