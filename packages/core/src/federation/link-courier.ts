import {
  Fifo,
  type ForwardedMessage,
  type LinkConsumerHandle,
  type LinkConsumerRequest,
  type LinkSender,
  type LinkSenderRequest,
} from "@ferrymq/commands";
import { Attachment } from "../backlog/attachment.ts";
import type { Entry } from "../backlog/entry.ts";
import type { Broker } from "../broker.ts";
import { ClientConnection } from "../clients/connection.ts";
import type { BatchNumber } from "../storage/batch-writer.ts";
import { backlogOf } from "./channels.ts";
import { LinkConsumer } from "./link-consumer.ts";
import type { Consignment } from "./shipments.ts";

const SHIPMENT_BYTES = 256 * 1024;
/** Also how far a link can overfill a destination before the peer's word that it is full takes effect. */
const MAX_BYTES_WITHOUT_RECEIPT = 16 * 1024 * 1024;

interface Load {
  readonly entries: Entry[];
  /** Who took each entry. */
  readonly consumers: LinkConsumer[];
  bytes: number;
}

interface SealedLoad extends Consignment, Pick<Load, "consumers" | "bytes"> {
  hasLeft: boolean;
}

/** Gathers what one link's consumers take into shipments, and sees each through to its receipt. */
export class LinkCourier implements LinkSender {
  /** Not a client's: it only gives the link's consumers a name and a broker. */
  readonly connection: ClientConnection;
  readonly #broker: Broker;
  readonly #request: LinkSenderRequest;
  readonly #consumers = new Set<LinkConsumer>();
  readonly #sealed = new Fifo<SealedLoad>();
  #load: Load | undefined;
  #bytesWithoutReceipt = 0;
  #lastRecordBatch: BatchNumber = 0;
  #lastConsumerId = 0;
  #isClosed = false;

  constructor(broker: Broker, request: LinkSenderRequest) {
    this.#broker = broker;
    this.#request = request;
    this.connection = new ClientConnection(broker, { protocol: "link", peer: request.peer, onEvent: () => {} });
    this.connection.clientId = request.peerName;
  }

  get hasRoom(): boolean {
    return this.#bytesWithoutReceipt < MAX_BYTES_WITHOUT_RECEIPT && !this.#isClosed;
  }

  consume(request: LinkConsumerRequest): LinkConsumerHandle {
    const { turns } = this.#broker;
    const consumer = new LinkConsumer(this, ++this.#lastConsumerId, request);
    this.#consumers.add(consumer);
    turns.run(() => backlogOf(this.#broker, request.backlog)?.dispatcher.attach(consumer));
    return {
      setPaused: (paused) => {
        consumer.isPaused = paused;
        consumer.wake();
      },
      reconsider: () => turns.run(() => reconsider(consumer)),
      close: () => turns.run(() => this.#closeConsumer(consumer)),
    };
  }

  load(entry: Entry, consumer: LinkConsumer): void {
    if (this.#load === undefined) {
      this.#load = { entries: [], consumers: [], bytes: 0 };
      this.#broker.turns.defer(() => this.#seal());
    }
    this.#load.entries.push(entry);
    this.#load.consumers.push(consumer);
    this.#load.bytes += entry.message.size;
    this.#bytesWithoutReceipt += entry.message.size;
    if (this.#load.bytes >= SHIPMENT_BYTES) this.#seal();
  }

  onReceipt(number: number): void {
    this.#broker.turns.run(() => {
      const wasFull = !this.hasRoom;
      for (let load = this.#sealed.at(0); load?.hasLeft && load.number <= number; load = this.#sealed.at(0)) {
        this.#sealed.shift();
        this.#bytesWithoutReceipt -= load.bytes;
        this.#broker.shipments.complete(load);
        for (const consumer of load.consumers) {
          consumer.inWindow--;
          consumer.wake();
        }
      }
      if (wasFull) for (const consumer of this.#consumers) consumer.wake();
    });
  }

  close(): void {
    const { shipments, turns } = this.#broker;
    this.#isClosed = true;
    turns.run(() => {
      this.#seal();
      for (const load of this.#sealed.drain()) {
        if (load.hasLeft) shipments.putInDoubt(load);
        else shipments.takeBack(load);
      }
      for (const consumer of this.#consumers) this.#closeConsumer(consumer);
    });
  }

  #seal(): void {
    const { sequencer, shipments, store } = this.#broker;
    const { linkId, peerId } = this.#request;
    if (this.#load === undefined) return;
    const isRecorded = this.#load.entries.some(({ stored }) => stored);
    const load: SealedLoad = { ...this.#load, number: sequencer.take(1), linkId, peerId, isRecorded, hasLeft: false };
    this.#load = undefined;
    this.#sealed.push(load);
    if (isRecorded) this.#lastRecordBatch = shipments.record(load);
    store.whenDurable(this.#lastRecordBatch, { run: () => this.#ship(load) });
  }

  #ship(load: SealedLoad): void {
    if (this.#isClosed) return;
    const parcels = load.entries.map(({ message, qos, redelivered, failures }, index): ForwardedMessage => {
      return { backlog: load.consumers[index].request.backlog, message, qos, redelivered, failures };
    });
    load.hasLeft = true;
    this.#request.send({ number: load.number, messages: parcels });
  }

  #closeConsumer(consumer: LinkConsumer): void {
    if (!this.#consumers.delete(consumer)) return;
    const backlog = backlogOf(this.#broker, consumer.request.backlog);
    consumer.close();
    if (backlog?.dispatcher.consumerCount === 0) backlog.rest();
  }
}

function reconsider({ sources }: LinkConsumer): void {
  for (const source of sources) {
    if (source instanceof Attachment) source.backlog.dispatcher.reconsiderFor(source);
  }
}
