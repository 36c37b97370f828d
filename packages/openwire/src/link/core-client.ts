import {
  type Connection,
  type ConsumerId,
  type Deliver,
  type Event,
  NO_REF,
  type Peer,
  type Principal,
  type Refusal,
  ReplyTable,
  type Request,
  type Result,
  toRefusalError,
} from "@ferrymq/commands";
import type { OnOutcome } from "../scope.ts";
import type { LinkHost } from "./host.ts";

/** Gets undefined at the end of a browse. */
type OnDelivery = (delivery: Deliver | undefined) => void;

/** A link's connection to the core of its own broker. */
export class CoreClient {
  onThrottle: (paused: boolean) => void = () => {};
  /** The broker has ended the connection, or one of its consumers. */
  onClosed: (refusal: Refusal) => void = () => {};
  readonly #connection: Connection;
  readonly #awaited = new ReplyTable<OnOutcome>();
  readonly #consumers = new Map<ConsumerId, OnDelivery>();
  #lastConsumerId = 0;

  constructor({ federation }: LinkHost, peer: Peer, actsAs: { owner?: Principal; brokerName?: string } = {}) {
    this.#connection = federation.connect({ protocol: "link", peer, onEvent: (event) => this.#onEvent(event) }, actsAs);
  }

  /** Without `onOutcome`, a refusal is ignored. */
  submit(command: Request, onOutcome?: OnOutcome): void {
    this.#connection.submit({ ...command, ref: onOutcome === undefined ? NO_REF : this.#awaited.add(onOutcome) });
  }

  /** Never settles if the connection ends first. */
  request(command: Request): Promise<Result | undefined> {
    return new Promise((resolve, reject) => {
      this.submit(command, (refusal, result) => (refusal ? reject(toRefusalError(refusal)) : resolve(result)));
    });
  }

  setCredit(consumerId: ConsumerId, credit: number): void {
    this.#connection.submit({ kind: "setCredit", consumerId, credit });
  }

  setCongested(congested: boolean): void {
    this.#connection.submit({ kind: "setCongested", congested });
  }

  /** Returns the id to subscribe with. */
  newConsumer(onDelivery: OnDelivery = () => {}): ConsumerId {
    this.#consumers.set(++this.#lastConsumerId, onDelivery);
    return this.#lastConsumerId;
  }

  /** What it still holds goes back as if it had never been delivered. */
  detach(consumerId: ConsumerId): void {
    this.#consumers.delete(consumerId);
    this.submit({ kind: "detach", consumerId, lastSeen: 0 });
  }

  close(): void {
    this.#connection.close();
  }

  #onEvent(event: Event): void {
    switch (event.kind) {
      case "confirmed":
        this.#awaited.take(event.ref)?.(undefined, event.result);
        break;
      case "refused":
        this.#awaited.take(event.ref)?.(event.refusal);
        break;
      case "deliver":
        this.#consumers.get(event.consumerId)?.(event);
        break;
      case "endOfBrowse":
        this.#consumers.get(event.consumerId)?.(undefined);
        break;
      case "throttle":
        this.onThrottle(event.paused);
        break;
      case "closed":
      case "consumerClosed":
        this.onClosed(event.refusal);
        break;
    }
  }
}
