import type { LinkConsumerRequest, Message } from "@ferrymq/commands";
import type { Entry } from "../backlog/entry.ts";
import { Receiver, type ReceiverView } from "../backlog/receiver.ts";
import type { Jobs } from "../kernel/jobs.ts";
import type { Turns } from "../kernel/turns.ts";

/** A link's sending side, as its consumers see it. */
export interface BatchSink {
  readonly id: string;
  readonly peerName: string;
  readonly hasRoom: boolean;
  add(entry: Entry, consumer: LinkConsumer): void;
}

/** Takes a backlog's messages on behalf of the consumers on other brokers. */
export class LinkConsumer extends Receiver {
  readonly request: LinkConsumerRequest;
  readonly isFiltered = true;
  /** The broker that has the consumer finds out which message is poison. */
  readonly canIsolate = true;
  /** The peer has no room in this backlog. */
  isPaused: boolean;
  /** How many of its messages have no receipt yet. */
  inFlight = 0;
  readonly #sink: BatchSink;
  readonly #number: number;
  #dispatched = 0;

  constructor(parts: { turns: Turns; jobs: Jobs }, sink: BatchSink, number: number, request: LinkConsumerRequest) {
    super(parts, request.priority);
    this.#sink = sink;
    this.#number = number;
    this.request = request;
    this.isPaused = request.paused;
  }

  get room(): number {
    return this.request.prefetch - this.inFlight;
  }

  override get isRefusedByPeer(): boolean {
    return this.isPaused;
  }

  get view(): ReceiverView {
    return {
      id: `${this.#sink.id}:${this.#number}`,
      connectionId: this.#sink.id,
      clientId: this.#sink.peerName,
      protocol: "link",
      destinations: [],
      selector: undefined,
      priority: this.priority,
      exclusive: false,
      browser: false,
      user: undefined,
      credit: this.request.prefetch,
      unsettled: this.inFlight,
      dispatched: this.#dispatched,
      consumed: this.#dispatched - this.inFlight,
      lastAcknowledgedAt: undefined,
      holdingSince: undefined,
    };
  }

  wants(message: Message, redeliveries: number): boolean {
    return this.request.wants(message, redeliveries);
  }

  canTake(): boolean {
    return this.room > 0 && !this.isPaused && this.#sink.hasRoom;
  }

  isExclusive(): boolean {
    return false;
  }

  /** A link outlasts the consumer behind it, so it keeps a group only while the group's messages have a way there. */
  keepsGroupOf(message: Message): boolean {
    return this.wants(message, 0);
  }

  deliver(entry: Entry): void {
    this.inFlight++;
    this.#dispatched++;
    this.#sink.add(entry, this);
  }

  /** Its batches look after what it has taken. */
  heldEntries(): Entry[] {
    return [];
  }
}
