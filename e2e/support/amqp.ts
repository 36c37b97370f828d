import net from "node:net";
import rhea, {
  type AmqpError,
  type Connection,
  type ConnectionOptions,
  type Delivery,
  type EventContext,
  type Message,
  type Receiver,
  type ReceiverOptions,
  type Sender,
  type SenderOptions,
} from "rhea";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { MessageInbox, texts } from "./inbox.ts";

/** An AMQP error: from a rejection, or from the end of a link or connection. */
class AmqpFailure extends Error {
  readonly condition: string | undefined;
  readonly info: unknown;

  constructor(error: Partial<AmqpError> | undefined, otherwise: string) {
    super(error?.description ?? otherwise);
    this.condition = error?.condition;
    this.info = error?.info;
  }
}

export interface AmqpMessage {
  message: Message;
  delivery: Delivery;
  /** A string, binary or data body as bytes; undefined for any other. */
  bytes: Buffer | undefined;
  text: string | undefined;
  accept(): void;
}

/** A string goes as a string value and a Buffer as a data section, both durable. */
export type AmqpContent = string | Buffer | Partial<Message>;

function toMessage(content: AmqpContent): Message {
  if (typeof content === "string") return { durable: true, body: content };
  if (Buffer.isBuffer(content)) return { durable: true, body: rhea.message.data_section(content) };
  return content as Message;
}

function bytesOf(body: unknown): Buffer | undefined {
  if (typeof body === "string") return Buffer.from(body);
  const content = (body as { content?: unknown } | null)?.content ?? body;
  return Buffer.isBuffer(content) ? content : undefined;
}

class AmqpSender {
  readonly link: Sender;
  /** Resolves, with the error if there was one, when the link or its connection has ended. */
  readonly closed: Promise<AmqpFailure>;
  readonly #waiting: { message: Message; resolve(): void; reject(error: Error): void }[] = [];
  readonly #unsettled = new Map<Delivery, { resolve(): void; reject(error: Error): void }>();
  #ending: AmqpFailure | undefined;

  constructor(link: Sender, closed: Promise<AmqpFailure>) {
    this.link = link;
    this.closed = closed;
    link.on("sendable", () => this.#pump());
    link.on("accepted", ({ delivery }) => this.#take(delivery)?.resolve());
    link.on("rejected", ({ delivery }) => {
      this.#take(delivery)?.reject(new AmqpFailure(delivery.remote_state.error, "Rejected"));
    });
    closed.then((ending) => {
      this.#ending = ending;
      for (const send of [...this.#waiting, ...this.#unsettled.values()]) send.reject(ending);
    });
  }

  /** Waits for credit. Resolves on `accepted` (at once, if the link is presettled), and rejects on anything else. */
  send(content: AmqpContent): Promise<void> {
    if (this.#ending !== undefined) return Promise.reject(this.#ending);
    return new Promise((resolve, reject) => {
      this.#waiting.push({ message: toMessage(content), resolve, reject });
      this.#pump();
    });
  }

  /** Sends them all without waiting in between. */
  async sendAll(contents: AmqpContent[]): Promise<void> {
    await Promise.all(contents.map((content) => this.send(content)));
  }

  async close(): Promise<void> {
    this.link.close();
    await this.closed;
  }

  #pump(): void {
    for (let send = this.#waiting[0]; send !== undefined && this.link.sendable(); send = this.#waiting[0]) {
      this.#waiting.shift();
      const delivery = this.link.send(send.message);
      if (delivery.settled) send.resolve();
      else this.#unsettled.set(delivery, send);
    }
  }

  #take(delivery: Delivery) {
    const send = this.#unsettled.get(delivery);
    this.#unsettled.delete(delivery);
    return send;
  }
}

class AmqpReceiver extends MessageInbox<AmqpMessage> {
  readonly link: Receiver;
  /** Resolves, with the error if there was one, when the link or its connection has ended. */
  readonly closed: Promise<AmqpFailure>;

  constructor(link: Receiver, closed: Promise<AmqpFailure>) {
    super("an AMQP receiver");
    this.link = link;
    this.closed = closed;
    link.on("message", ({ message, delivery }) => {
      const bytes = bytesOf(message.body);
      this.push({ message, delivery, bytes, text: bytes?.toString(), accept: () => delivery.accept() });
    });
    closed.then(this.fail);
  }

  /** As the broker answered it, which is how the name of a dynamic node is learnt. */
  get address(): string {
    return this.link.source.address;
  }

  /** For a link with `credit_window: 0`: what the broker has for it now, up to `credit` messages. */
  async drain(credit: number): Promise<AmqpMessage[]> {
    const drained = new Promise((resolve) => this.link.once("receiver_drained", resolve));
    this.link.add_credit(credit);
    this.link.drain_credit();
    await drained;
    this.link.drain = false;
    return this.take(this.unread.length);
  }

  /** Deletes a durable subscription. */
  close(): Promise<AmqpFailure> {
    this.link.close();
    return this.closed;
  }

  /** Keeps a durable subscription. */
  detach(): Promise<AmqpFailure> {
    this.link.detach();
    return this.closed;
  }
}

/** rhea with promises. */
export class AmqpClient {
  readonly connection: Connection;
  /** Resolves, with the error if there was one, when the connection has ended. */
  readonly closed: Promise<AmqpFailure>;
  readonly #senders = new Map<string, Promise<AmqpSender>>();

  constructor(connection: Connection) {
    this.connection = connection;
    this.closed = new Promise((resolve) => {
      const onEnd = (context: EventContext | Error): void => {
        const cause = context instanceof Error ? context : context.error;
        resolve(new AmqpFailure((connection.error ?? cause) as AmqpError, "The AMQP connection has ended"));
      };
      for (const event of ["connection_close", "connection_error", "disconnected", "error", "protocol_error"]) {
        connection.on(event, onEnd);
      }
    });
  }

  /** Rejects with an `AmqpFailure` if the link is refused, as does `receiver`. */
  async sender(target: string | SenderOptions): Promise<AmqpSender> {
    const link = this.connection.open_sender(target);
    const sender = new AmqpSender(link, this.#endOf(link, "sender_close"));
    await opened(link, "sender_open", () => link.target, sender.closed);
    return sender;
  }

  /** It grants credit and accepts by itself, unless `credit_window: 0` or `autoaccept: false` says otherwise. */
  async receiver(source: string | ReceiverOptions["source"], options: ReceiverOptions = {}): Promise<AmqpReceiver> {
    const link = this.connection.open_receiver({ source, ...options });
    const receiver = new AmqpReceiver(link, this.#endOf(link, "receiver_close"));
    await opened(link, "receiver_open", () => link.source, receiver.closed);
    return receiver;
  }

  /** Sends on a link that is kept for that address, and waits for `accepted`. */
  async send(address: string, ...contents: AmqpContent[]): Promise<void> {
    const sender = this.#senders.get(address) ?? this.sender(address);
    this.#senders.set(address, sender);
    await (await sender).sendAll(contents);
  }

  /** What a queue holds now, left in place. */
  async browse(address: string): Promise<AmqpMessage[]> {
    const browser = await this.receiver({ address, distribution_mode: "copy" }, { credit_window: 0 });
    const messages = await browser.drain(1_000_000);
    await browser.close();
    return messages;
  }

  /** The bodies that `browse` finds. */
  async held(address: string): Promise<(string | undefined)[]> {
    return texts(await this.browse(address));
  }

  /** Once this returns, all that was sent and settled is durable. */
  async close(): Promise<void> {
    this.connection.close();
    await this.closed;
  }

  /** Ends the connection without a word, as a crash would. */
  async drop(): Promise<void> {
    this.connection.socket.destroy(new Error("Dropped by the test"));
    await this.closed;
  }

  #endOf(link: Sender | Receiver, event: string): Promise<AmqpFailure> {
    const detached = new Promise<AmqpFailure>((resolve) => {
      link.on(event, () => resolve(new AmqpFailure(link.error as AmqpError, "The AMQP link has ended")));
    });
    return Promise.race([detached, this.closed]);
  }
}

async function opened(link: Sender | Receiver, event: string, terminus: () => object, closed: Promise<AmqpFailure>) {
  // rhea shows the null terminus of a refusal as an object with no fields.
  const accepted = new Promise<undefined>((resolve) => {
    link.once(event, () => "address" in terminus() && resolve(undefined));
  });
  const failure = await Promise.race([accepted, closed]);
  if (failure !== undefined) throw failure;
}

/**
 * Connects rhea to a port on loopback, with a container id of its own and no reconnection. With no `username` it skips
 * SASL; for TLS, pass `transport: "tls"` and the options of `tls.connect`. Rejects with an `AmqpFailure`.
 */
export async function connectAmqp(port: number, options: Partial<ConnectionOptions> = {}): Promise<AmqpClient> {
  const settings = { host: "127.0.0.1", port, reconnect: false, tcp_no_delay: true, ...options };
  const connection = rhea.create_container().connect(settings as ConnectionOptions);
  const client = new AmqpClient(connection);
  cleanUpLater(() => connection.socket instanceof net.Socket && connection.socket.destroy());
  const accepted = new Promise<undefined>((resolve) => {
    connection.once("connection_open", () => {
      if (!connection.properties?.["amqp:connection-establishment-failed"]) resolve(undefined);
    });
  });
  const failure = await Promise.race([accepted, client.closed]);
  if (failure !== undefined) throw failure;
  return client;
}
