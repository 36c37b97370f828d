import { eventually } from "../../test-support/waiting.ts";
import type { BrokerProcess } from "../support/broker.ts";
import { Inbox } from "../support/inbox.ts";
import { QUICK_RETRY } from "../support/network.ts";
import { connectStomp, INDIVIDUAL, PERSISTENT, type StompClient, type StompHeaders } from "../support/stomp.ts";

export const LINK_IS_UP = "A link with an ActiveMQ is up";

/** A FerryMQ or an ActiveMQ. */
export interface Broker {
  readonly ports: Record<string, number>;
}

export const clientOf = ({ ports }: Broker, headers: StompHeaders = {}): Promise<StompClient> =>
  connectStomp(ports.stomp, headers);

export function connectorXml(port: number, attributes: string, children = ""): string {
  const uri = `static:(tcp://127.0.0.1:${port})?${QUICK_RETRY.replace("&", "&amp;")}`;
  return `<networkConnector uri="${uri}" ${attributes}>${children}</networkConnector>`;
}

export function untilLinkedAgain(broker: BrokerProcess): () => Promise<unknown> {
  const times = broker.timesLogged(LINK_IS_UP) + 1;
  return () => broker.untilLogged(LINK_IS_UP, times);
}

export async function heldAt(broker: Broker, queue: string): Promise<string[]> {
  const client = await clientOf(broker);
  const texts = await client.held(queue);
  await client.disconnect();
  return texts;
}

/** A program that consumes. It can be stopped between two messages, and started on any broker. */
export class Worker {
  readonly consumed: Inbox<string>;
  /** Received, and acknowledged without a receipt. */
  readonly unanswered = new Set<string>();
  readonly #destination: string;
  readonly #clientId: string | undefined;
  #stop = async (): Promise<void> => {};

  /** With a client id, it subscribes durably. */
  constructor(destination: string, clientId?: string) {
    this.consumed = new Inbox(`the worker of ${destination}`);
    this.#destination = destination;
    this.#clientId = clientId;
  }

  async startAt(broker: Broker): Promise<void> {
    await this.stop();
    // ActiveMQ answers a DISCONNECT before it lets go of the client id.
    const client = await eventually(() => clientOf(broker, { "client-id": this.#clientId }));
    const durable = { "activemq.subscriptionName": this.#clientId && "work" };
    const inbox = await client.subscribe(this.#destination, { ...INDIVIDUAL, ...durable });
    const acknowledgements: Promise<unknown>[] = [];
    let isStopped = false;
    const work = async () => {
      for (let message = await inbox.next(); !isStopped; message = await inbox.next()) {
        const { text } = message;
        acknowledgements.push(
          message.ack().then(
            () => this.consumed.push(text),
            () => this.unanswered.add(text),
          ),
        );
      }
    };
    work().catch(() => {});
    this.#stop = async () => {
      isStopped = true;
      await Promise.all(acknowledgements);
      await client.disconnect().catch(() => {});
    };
  }

  stop(): Promise<void> {
    return this.#stop();
  }

  /** In order of number. */
  get sorted(): string[] {
    return this.consumed.all.toSorted((first, second) => Number(first) - Number(second));
  }

  until(text: string): Promise<unknown> {
    return this.consumed.find((each) => each === text);
  }
}

/** A program that sends each number to all its destinations, without a pause. */
export class Publisher {
  /** The numbers that were confirmed for every destination. */
  readonly confirmed = new Inbox<string>("the publisher's receipts");
  readonly #destinations: readonly string[];
  #next = 0;
  #stop = async (): Promise<void> => {};

  constructor(destinations: readonly string[]) {
    this.#destinations = destinations;
  }

  async startAt(broker: Broker): Promise<void> {
    const client = await clientOf(broker);
    await this.stop();
    let isStopped = false;
    const publish = async () => {
      while (!isStopped) {
        const text = String(this.#next++);
        await Promise.all(this.#destinations.map((destination) => client.send(destination, text, PERSISTENT)));
        this.confirmed.push(text);
        // ActiveMQ syncs each message by itself, and must be able to keep up.
        await new Promise((resolve) => setTimeout(resolve, 10));
      }
    };
    const publishing = publish().catch(() => {});
    this.#stop = () => {
      isStopped = true;
      return publishing;
    };
  }

  stop(): Promise<void> {
    return this.#stop();
  }

  /** Resolves, with the last of them, once this many more numbers are confirmed. */
  async sendMore(count: number): Promise<string> {
    const index = this.confirmed.all.length + count - 1;
    return this.confirmed.find((text) => text === this.confirmed.all[index]);
  }
}
