import { ReplyTable } from "../collections/reply-table.ts";
import { type Command, NO_REF, type Ref } from "../model/command.ts";
import type { Event, Result } from "../model/event.ts";
import { type Refusal, RefusalError } from "../model/refusal.ts";
import type { Peer } from "../model/security.ts";
import type { Connection, Gateway } from "./gateway.ts";

/** A command that has yet to be numbered. */
export type Request<Each = Command> = Each extends { ref: Ref } ? Omit<Each, "ref"> : never;

export interface Pending<Value> {
  resolve(value: Value): void;
  reject(error: RefusalError): void;
}

/** A connection to the core whose outcomes are promises, for clients that are off the hot path. */
export abstract class GatewayClient {
  protected readonly connection: Connection;
  readonly #pending = new ReplyTable<Pending<Result | undefined>>();
  #lastNumber = 0;
  #ending: Refusal | undefined;

  constructor(gateway: Gateway, protocol: string, peer: Peer) {
    this.connection = gateway.open({ protocol, peer, onEvent: (event) => this.onEvent(event) });
  }

  get isOpen(): boolean {
    return this.#ending === undefined;
  }

  /** Unique within the connection, and never 0. */
  nextNumber(): number {
    return ++this.#lastNumber;
  }

  /** Resolves once the command is durable. */
  request(command: Request): Promise<Result | undefined> {
    if (this.#ending !== undefined) return Promise.reject(toRefusalError(this.#ending));
    return new Promise((resolve, reject) => {
      this.connection.submit({ ...command, ref: this.#pending.add({ resolve, reject }) });
    });
  }

  /** For a command whose outcome nobody waits for. */
  tell(command: Request): void {
    this.connection.submit({ ...command, ref: NO_REF });
  }

  /** Should pass the event to `dispatch`, now or later. */
  protected abstract onEvent(event: Event): void;
  /** Gets the events that are neither an outcome nor the end. */
  protected abstract onConsumerEvent(event: Event): void;
  /** Called once, before the requests that are waiting reject. */
  protected abstract onEnd(refusal: Refusal): void;

  protected dispatch(event: Event): void {
    if (event.kind === "confirmed") this.#pending.take(event.ref)?.resolve(event.result);
    else if (event.kind === "refused") this.#pending.take(event.ref)?.reject(toRefusalError(event.refusal));
    else if (event.kind === "closed") this.end(event.refusal);
    // There is no socket to pause: the promise of a held send is what holds its sender back.
    else if (event.kind !== "throttle") this.onConsumerEvent(event);
  }

  protected end(refusal: Refusal): void {
    if (this.#ending !== undefined) return;
    this.#ending = refusal;
    this.onEnd(refusal);
    for (const pending of this.#pending.takeAll()) pending.reject(toRefusalError(refusal));
  }
}

export function toRefusalError({ reason, message, loginSource }: Refusal): RefusalError {
  return new RefusalError(reason, message, loginSource);
}
