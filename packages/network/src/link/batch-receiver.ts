import type { BacklogKey, Clock, Federation, ForwardedMessage, LinkBatch, Timer } from "@ferrymq/commands";
import type { LinkFrame, Reconcile } from "../wire/frames.ts";
import type { HopRecorder } from "./hops.ts";
import type { ReceivedBatches } from "./received-batches.ts";

const ROOM_CHECK_MS = 50;

interface ReceivingLink {
  readonly id: string;
  readonly peerId: string;
  readonly hops: HopRecorder;
  send(frame: LinkFrame): void;
}

export interface ReceiverServices {
  readonly federation: Federation;
  readonly clock: Clock;
  readonly receivedBatches: ReceivedBatches;
  /** Takes a message that is for the network itself, and returns whether it was one. */
  intercept(forwarded: ForwardedMessage): boolean;
}

/** The receiving side of a link: it stores every batch, and tells the peer which backlogs have no room for more. */
export class BatchReceiver {
  readonly #services: ReceiverServices;
  readonly #link: ReceivingLink;
  /** The peer's links that had ended before this one began, so that its first question covers them. */
  readonly #earlierLinks: string[];
  /** For each backlog that is full, a message that would not fit. */
  readonly #full = new Map<BacklogKey, ForwardedMessage>();
  #timer: Timer | undefined;

  constructor(services: ReceiverServices, link: ReceivingLink) {
    this.#services = services;
    this.#link = link;
    this.#earlierLinks = services.receivedBatches.closedLinksOf(link.peerId);
    services.receivedBatches.open(link.id, link.peerId);
  }

  onBatch({ number, messages }: LinkBatch): void {
    const { federation, intercept, receivedBatches } = this.#services;
    const samples = new Map<BacklogKey, ForwardedMessage>();
    const arrived: ForwardedMessage[] = [];
    let hasStored = false;
    for (const sent of messages) {
      if (intercept(sent)) continue;
      const forwarded = { ...sent, message: this.#link.hops.record(sent.message) };
      const isStored = forwarded.qos > 0 && forwarded.message.persistent;
      if (forwarded.backlog !== arrived.at(-1)?.backlog || isStored) samples.set(forwarded.backlog, forwarded);
      hasStored ||= isStored;
      arrived.push(forwarded);
    }
    federation.receive(arrived);
    receivedBatches.enter(this.#link.id, number, hasStored);
    for (const sample of samples.values()) {
      if (!this.#full.has(sample.backlog) && !federation.hasRoomFor(sample)) this.#reportFull(sample);
    }
    federation.afterDurable(() => this.#link.send({ type: "receipt", number }));
  }

  onReconcile({ inDoubt, live }: Reconcile): void {
    const { federation, receivedBatches } = this.#services;
    for (const linkId of live === undefined ? [] : this.#earlierLinks.splice(0)) {
      if (!inDoubt.includes(linkId) && !live?.includes(linkId)) receivedBatches.erase(linkId);
    }
    const marks = inDoubt.map((linkId) => receivedBatches.markOf(linkId));
    federation.afterDurable(() => this.#link.send({ type: "reconciled", marks }));
  }

  close(): void {
    this.#timer?.cancel();
    this.#services.receivedBatches.close(this.#link.id);
  }

  #reportFull(sample: ForwardedMessage): void {
    this.#full.set(sample.backlog, sample);
    this.#link.send({ type: "room", channel: sample.backlog, hasRoom: false });
    this.#watchForRoom();
  }

  #watchForRoom(): void {
    this.#timer ??= this.#services.clock.after(ROOM_CHECK_MS, () => {
      this.#timer = undefined;
      for (const [backlog, sample] of this.#full) {
        if (!this.#services.federation.hasRoomFor(sample)) continue;
        this.#full.delete(backlog);
        this.#link.send({ type: "room", channel: backlog, hasRoom: true });
      }
      if (this.#full.size > 0) this.#watchForRoom();
    });
  }
}
