import { Destination, RefusalError } from "@ferrymq/commands";
import { checkWholeNumber } from "./checks.ts";
import { MAX_TIMEOUT_MS } from "./consumer.ts";
import type { CoreClient } from "./core-client.ts";
import { ReceivedMessage } from "./received-message.ts";
import { type SendOptions, send } from "./send.ts";
import type { MessageBody } from "./values.ts";

const DEFAULT_TIMEOUT_MS = 30_000;

export interface RequestOptions extends Omit<SendOptions, "replyTo" | "correlationId"> {
  /** By default 30 seconds. Unless `timeToLiveMs` says otherwise, the request expires then too. */
  readonly timeoutMs?: number;
}

export class RequestTimeoutError extends Error {
  override readonly name = "RequestTimeoutError";
}

interface OpenRequest {
  resolve(reply: ReceivedMessage): void;
  reject(error: unknown): void;
}

/** One client's requests, whose replies share a temporary queue. */
export class Requests {
  readonly #core: CoreClient;
  readonly #replyQueue: Destination;
  readonly #open = new Map<string, OpenRequest>();
  #listening: Promise<void> | undefined;

  constructor(core: CoreClient) {
    this.#core = core;
    this.#replyQueue = Destination.named("temp-queue", `${core.id}:1`);
  }

  async request(destination: string, body: MessageBody, options: RequestOptions): Promise<ReceivedMessage> {
    const { timeoutMs = DEFAULT_TIMEOUT_MS } = options;
    checkWholeNumber("timeoutMs", timeoutMs, MAX_TIMEOUT_MS, 1);
    this.#listening ??= this.#listen().catch((error) => {
      this.#listening = undefined;
      throw error;
    });
    await this.#listening;

    // Some services answer with the request's correlation id and some with its message id, so the two are the same.
    const identity = { producerId: `${this.#core.id}:1:1`, producerSequence: this.#core.nextNumber() };
    const correlationId = `${identity.producerId}:${identity.producerSequence}`;
    const replyTo = this.#replyQueue.key;
    const sendOptions = { persistent: false, timeToLiveMs: timeoutMs, ...options, correlationId, replyTo };

    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise((resolve, reject) => {
        this.#open.set(correlationId, { resolve, reject });
        timer = setTimeout(() => {
          reject(new RequestTimeoutError(`No reply came from ${destination} within ${timeoutMs} ms`));
        }, timeoutMs);
        send(this.#core, destination, body, sendOptions, identity).catch(reject);
      });
    } finally {
      clearTimeout(timer);
      this.#open.delete(correlationId);
    }
  }

  async #listen(): Promise<void> {
    const destination = this.#replyQueue;
    await this.#core.request({ kind: "createDestination", destination });
    const consumerId = this.#core.nextNumber();
    this.#core.addListener(consumerId, {
      onDelivery: (delivery) => {
        try {
          const reply = new ReceivedMessage(this.#core, delivery);
          this.#open.get(String(reply.correlationId))?.resolve(reply);
        } catch (error) {
          this.#core.log.warn({ err: error }, "A reply could not be decoded");
        }
      },
      onEnd: (failure) => {
        const error = failure ?? new RefusalError("unavailable", "The client was closed before a reply came");
        for (const request of this.#open.values()) request.reject(error);
      },
    });
    const filters = [{ destination }];
    await this.#core.request({ kind: "subscribe", consumerId, filters, creditMode: "window", presettle: "all" });
  }
}
