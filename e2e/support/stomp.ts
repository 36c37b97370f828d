import net from "node:net";
import type { Duplex, Readable } from "node:stream";
import stompit from "stompit";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { Inbox, MessageInbox, texts } from "./inbox.ts";

export type StompHeaders = Record<string, string | number | boolean | undefined>;

export const INDIVIDUAL = { ack: "client-individual" };
export const ONE_AT_A_TIME = { ...INDIVIDUAL, "activemq.prefetchSize": 1 };
export const PERSISTENT = { persistent: true };
export const NOT_PERSISTENT = { persistent: false };
export const DURABLE = { "activemq.subscriptionName": "durable" };

export interface StompFrame {
  command: string;
  headers: Record<string, string>;
  body: Buffer;
  /** The body as UTF-8. */
  text: string;
}

export interface StompMessage extends StompFrame {
  /** Resolves on the receipt, as does `nack`. */
  ack(headers?: StompHeaders): Promise<void>;
  nack(headers?: StompHeaders): Promise<void>;
}

/** An ERROR frame. Its `reason` is FerryMQ's header of that name. */
export class StompError extends Error {
  readonly headers: Record<string, string>;
  readonly reason: string | undefined;

  constructor(headers: Record<string, string>) {
    super(headers.message);
    this.headers = headers;
    this.reason = headers.reason;
  }
}

export class StompSubscription extends MessageInbox<StompMessage> {
  readonly id: string;
  readonly #client: StompClient;

  constructor(client: StompClient, id: string, destination: string) {
    super(`the STOMP subscription to ${destination}`);
    this.#client = client;
    this.id = id;
  }

  unsubscribe(headers: StompHeaders = {}): Promise<void> {
    return this.#client.request("UNSUBSCRIBE", { id: this.id, ...headers });
  }
}

/** Connects stompit, to a port on loopback or over a stream such as a TLS socket. Rejects with a `StompError`. */
export async function connectStomp(target: number | Duplex, headers: StompHeaders = {}): Promise<StompClient> {
  const socket = typeof target === "number" ? net.connect({ port: target, host: "127.0.0.1", noDelay: true }) : target;
  const client = new StompClient(socket);
  cleanUpLater(() => client.drop());
  await client.connect(headers);
  return client;
}

type IncomingFrame = Readable & Pick<StompFrame, "command" | "headers">;

/** stompit with promises. Each request asks for a receipt, and rejects if an ERROR or the end comes instead. */
export class StompClient {
  readonly socket: Duplex;
  /** The headers of CONNECTED. */
  connected: Record<string, string> = {};
  /** Resolves, with the last ERROR if there was one, when the connection has ended. */
  readonly closed: Promise<StompError | undefined>;
  readonly errors = new Inbox<StompError>("the STOMP client's errors");
  readonly #stompit: InstanceType<typeof stompit.Client>;
  readonly #subscriptions = new Map<string, StompSubscription>();
  readonly #requests = new Map<string, { resolve(): void; reject(error: Error): void }>();
  #lastId = 0;
  #ending: Error | undefined;

  constructor(socket: Duplex) {
    this.socket = socket;
    this.#stompit = new stompit.Client(socket, { maxLineLength: 1024 * 1024, maxHeaders: 2000 });
    this.closed = new Promise((resolve) => {
      const onEnd = (cause?: Error): void => {
        this.#end(cause);
        resolve(this.errors.all.at(-1));
      };
      this.#stompit.on("error", onEnd).on("end", onEnd);
    });
  }

  connect(headers: StompHeaders): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#requests.set("connect", { resolve, reject });
      this.#stompit.connect(definedOnly({ host: "localhost", ...headers }));
      this.#stompit.setCommandHandler("ERROR", (frame: IncomingFrame) => {
        this.#onError(frame);
        reject(this.errors.all[0]);
      });
      this.#stompit.once("connect", () => {
        this.connected = this.#stompit.headers;
        this.#stompit.setCommandHandlers({
          MESSAGE: (frame: IncomingFrame) => this.#onMessage(frame),
          RECEIPT: (frame: IncomingFrame) => this.#answer(frame.resume().headers["receipt-id"])?.resolve(),
          ERROR: (frame: IncomingFrame) => this.#onError(frame),
        });
        this.#answer("connect")?.resolve();
      });
    });
  }

  /** A string goes as text, and a Buffer with `content-length`. */
  send(destination: string, body: string | Buffer = "", headers: StompHeaders = {}): Promise<void> {
    const length = typeof body === "string" ? undefined : body.length;
    return this.request("SEND", { destination, "content-length": length, ...headers }, body);
  }

  /** Sends them all without waiting in between. */
  async sendAll(destination: string, bodies: (string | Buffer)[], headers: StompHeaders = {}): Promise<void> {
    await Promise.all(bodies.map((body) => this.send(destination, body, headers)));
  }

  async subscribe(destination: string, headers: StompHeaders = {}): Promise<StompSubscription> {
    const id = String(headers.id ?? `subscription-${++this.#lastId}`);
    const subscription = new StompSubscription(this, id, destination);
    this.#subscriptions.set(id, subscription);
    await this.request("SUBSCRIBE", { destination, ...headers, id });
    return subscription;
  }

  /** What a queue holds now, left in place. */
  async browse(destination: string, headers: StompHeaders = {}): Promise<StompMessage[]> {
    const browser = await this.subscribe(destination, { browser: true, ...headers });
    const messages = await browser.takeUntil((message) => message.headers.browser === "end");
    await browser.unsubscribe();
    return messages;
  }

  /** The bodies that `browse` finds. */
  async held(destination: string, headers: StompHeaders = {}): Promise<string[]> {
    return texts(await this.browse(destination, headers));
  }

  /** Returns the header to add to the frames of the transaction, and to pass to `commit` or `abort`. */
  async begin(): Promise<{ transaction: string }> {
    const header = { transaction: `transaction-${++this.#lastId}` };
    await this.request("BEGIN", header);
    return header;
  }

  commit(header: { transaction: string }): Promise<void> {
    return this.request("COMMIT", header);
  }

  abort(header: { transaction: string }): Promise<void> {
    return this.request("ABORT", header);
  }

  async disconnect(): Promise<void> {
    await this.request("DISCONNECT", {});
    await this.drop();
  }

  /** Ends the connection without a word, as a crash would. */
  async drop(): Promise<void> {
    this.#stompit.destroy();
    await this.closed;
  }

  request(command: string, headers: StompHeaders, body: string | Buffer = ""): Promise<void> {
    if (this.#ending !== undefined) return Promise.reject(this.#ending);
    return new Promise((resolve, reject) => {
      const receipt = `receipt-${++this.#lastId}`;
      this.#requests.set(receipt, { resolve, reject });
      this.write(command, { ...headers, receipt }, body);
    });
  }

  /** Sends a frame that asks for no receipt. */
  write(command: string, headers: StompHeaders, body: string | Buffer = ""): void {
    this.#stompit.sendFrame(command, definedOnly(headers)).end(body.length === 0 ? undefined : body);
  }

  #onMessage(frame: IncomingFrame): void {
    const { command, headers } = frame;
    const ids = { id: headers.ack, "message-id": headers["message-id"], subscription: headers.subscription };
    const chunks: Buffer[] = [];
    frame.on("data", (chunk) => chunks.push(chunk));
    frame.on("end", () => {
      const body = Buffer.concat(chunks);
      this.#subscriptions.get(headers.subscription)?.push({
        command,
        headers: definedOnly(headers),
        body,
        text: body.toString(),
        ack: (more) => this.request("ACK", { ...ids, ...more }),
        nack: (more) => this.request("NACK", { ...ids, ...more }),
      });
    });
  }

  #onError(frame: IncomingFrame): void {
    const error = new StompError({ ...frame.resume().headers });
    this.errors.push(error);
    this.#answer(error.headers["receipt-id"])?.reject(error);
  }

  #answer(receipt: string): { resolve(): void; reject(error: Error): void } | undefined {
    const request = this.#requests.get(receipt);
    this.#requests.delete(receipt);
    return request;
  }

  #end(cause: Error | undefined): void {
    const ending = this.errors.all.at(-1) ?? cause ?? new Error("The STOMP connection has ended");
    this.#ending ??= ending;
    for (const request of this.#requests.values()) request.reject(ending);
    for (const inbox of [this.errors, ...this.#subscriptions.values()]) inbox.fail(ending);
    this.#requests.clear();
  }
}

export function definedOnly(headers: StompHeaders): Record<string, string> {
  const defined = Object.entries(headers).filter(([, value]) => value !== undefined);
  return Object.fromEntries(defined.map(([name, value]) => [name, String(value)]));
}
