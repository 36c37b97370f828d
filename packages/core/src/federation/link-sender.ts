import {
  Fifo,
  type ForwardedMessage,
  type LinkConsumerHandle,
  type LinkConsumerRequest,
  type LinkSender,
  type LinkSenderRequest,
} from "@ferrymq/commands";
import type { Attachment } from "../backlog/attachment.ts";
import type { Entry } from "../backlog/entry.ts";
import type { Traffic } from "../clients/traffic.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import { forEach, type Jobs } from "../kernel/jobs.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { Turns } from "../kernel/turns.ts";
import type { BatchNumber } from "../kernel/unit-of-work.ts";
import type { BacklogDirectory } from "./backlog-directory.ts";
import { type BatchSink, LinkConsumer } from "./link-consumer.ts";
import type { OutgoingBatch, UnreceiptedBatches } from "./unreceipted-batches.ts";

const BATCH_BYTES = 256 * 1024;
/** Also how far a link can overfill a destination before the peer's word that it is full takes effect. */
const MAX_BYTES_WITHOUT_RECEIPT = 16 * 1024 * 1024;

interface OpenBatch {
  readonly entries: Entry[];
  /** Who took each entry. */
  readonly consumers: LinkConsumer[];
  bytes: number;
}

interface SealedBatch extends OutgoingBatch, Pick<OpenBatch, "consumers" | "bytes"> {
  hasLeft: boolean;
}

export interface LinkSenderParts {
  readonly batches: UnreceiptedBatches;
  readonly directory: BacklogDirectory;
  readonly jobs: Jobs;
  readonly sequencer: Sequencer;
  readonly store: GroupCommit;
  readonly traffic: Traffic;
  readonly turns: Turns;
}

/** Gathers what one link's consumers take into batches, and sees each through to its receipt. */
export class BatchingLinkSender implements LinkSender, BatchSink {
  readonly id: string;
  readonly #parts: LinkSenderParts;
  readonly #request: LinkSenderRequest;
  /** Each with the function that closes it. */
  readonly #consumers = new Map<LinkConsumer, () => void>();
  readonly #sealed = new Fifo<SealedBatch>();
  #open: OpenBatch | undefined;
  #bytesWithoutReceipt = 0;
  #lastRecordedIn: BatchNumber = 0;
  #lastConsumerNumber = 0;
  #isClosed = false;

  constructor(parts: LinkSenderParts, request: LinkSenderRequest) {
    this.#parts = parts;
    this.#request = request;
    this.id = parts.sequencer.nextConnectionId();
  }

  get peerName(): string {
    return this.#request.peerName;
  }

  get hasRoom(): boolean {
    return this.#bytesWithoutReceipt < MAX_BYTES_WITHOUT_RECEIPT && !this.#isClosed;
  }

  consume(request: LinkConsumerRequest): LinkConsumerHandle {
    const { directory, turns } = this.#parts;
    const consumer = new LinkConsumer(this.#parts, this, ++this.#lastConsumerNumber, request);
    const backlog = directory.find(request.backlog);
    let attachment: Attachment | undefined;
    const close = (): void => {
      this.#consumers.delete(consumer);
      consumer.isOpen = false;
      attachment?.close();
    };
    this.#consumers.set(consumer, close);
    turns.run(() => {
      attachment = backlog?.dispatcher.attach(consumer, () => backlog.rest());
    });
    return {
      setPaused: (paused) => {
        consumer.isPaused = paused;
        consumer.wake();
      },
      reconsider: () => turns.run(() => attachment?.isAttached && backlog?.dispatcher.reconsider(attachment)),
      close: () => turns.run(close),
    };
  }

  add(entry: Entry, consumer: LinkConsumer): void {
    const { traffic, turns } = this.#parts;
    if (traffic.forwarding.isWatched) traffic.forwarding.emit(entry.message, this.peerName);
    if (this.#open === undefined) {
      this.#open = { entries: [], consumers: [], bytes: 0 };
      turns.defer(() => this.#seal());
    }
    this.#open.entries.push(entry);
    this.#open.consumers.push(consumer);
    this.#open.bytes += entry.message.size;
    this.#bytesWithoutReceipt += entry.message.size;
    if (this.#open.bytes >= BATCH_BYTES) this.#seal();
  }

  onReceipt(number: number): void {
    const { batches, jobs, turns } = this.#parts;
    turns.run(() => {
      const wasFull = !this.hasRoom;
      for (let batch = this.#sealed.at(0); batch?.hasLeft && batch.number <= number; batch = this.#sealed.at(0)) {
        this.#sealed.shift();
        this.#bytesWithoutReceipt -= batch.bytes;
        batches.complete(batch);
        for (const consumer of batch.consumers) {
          consumer.inFlight--;
          consumer.wake();
        }
      }
      if (wasFull) jobs.start(forEach(this.#consumers.keys(), (consumer) => consumer.wake()));
    });
  }

  close(): void {
    const { batches, jobs, turns } = this.#parts;
    this.#isClosed = true;
    turns.run(() => {
      this.#seal();
      for (const batch of this.#sealed.drain()) {
        if (batch.hasLeft) batches.putInDoubt(batch);
        else batches.takeBack(batch);
      }
      jobs.start(forEach(this.#consumers.values(), (close) => close()));
    });
  }

  #seal(): void {
    const { batches, sequencer, store } = this.#parts;
    const { linkId, peerId } = this.#request;
    if (this.#open === undefined) return;
    const isRecorded = this.#open.entries.some(({ stored }) => stored);
    const batch: SealedBatch = { ...this.#open, number: sequencer.next(), linkId, peerId, isRecorded, hasLeft: false };
    this.#open = undefined;
    this.#sealed.push(batch);
    if (isRecorded) this.#lastRecordedIn = batches.record(batch);
    store.whenDurable(this.#lastRecordedIn, { run: () => this.#send(batch) });
  }

  #send(batch: SealedBatch): void {
    if (this.#isClosed) return;
    const messages = batch.entries.map(({ message, qos, redelivered, failures }, index): ForwardedMessage => {
      return { backlog: batch.consumers[index].request.backlog, message, qos, redelivered, failures };
    });
    batch.hasLeft = true;
    this.#request.send({ number: batch.number, messages });
  }
}
