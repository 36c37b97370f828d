import type { BacklogKey, ForwardedMessage, LinkBatch, Timer } from "@ferrymq/commands";
import type { Node } from "../node.ts";
import type { Reconcile } from "../wire/frames.ts";
import type { Link } from "./link.ts";

const ROOM_CHECK_MS = 50;

/** The receiving side of a link: it stores every shipment, and tells the peer which channels have no room for more. */
export class Intake {
  readonly #node: Node;
  readonly #link: Link;
  /** The peer's links that had ended before this one began, so that its first question covers them. */
  readonly #earlierLinks: string[];
  /** A parcel that would not fit, for each channel that is full. */
  readonly #full = new Map<BacklogKey, ForwardedMessage>();
  #timer: Timer | undefined;

  constructor(node: Node, link: Link) {
    this.#node = node;
    this.#link = link;
    this.#earlierLinks = node.ledger.closedLinksOf(link.peerId);
    node.ledger.open(link.id, link.peerId);
  }

  onShipment({ number, messages: parcels }: LinkBatch): void {
    const { federation, ledger } = this.#node;
    const samples = new Map<BacklogKey, ForwardedMessage>();
    let hasStored = false;
    let previous: BacklogKey | undefined;
    const arrived = parcels.map((sent) => {
      const parcel = { ...sent, message: this.#link.hops.record(sent.message) };
      const isStored = parcel.qos > 0 && parcel.message.persistent;
      if (parcel.backlog !== previous || isStored) samples.set(parcel.backlog, parcel);
      previous = parcel.backlog;
      hasStored ||= isStored;
      return parcel;
    });
    federation.receive(this.#node.flushes.takeMarkers(arrived));
    ledger.enter(this.#link.id, number, hasStored);
    for (const parcel of samples.values()) {
      if (!this.#full.has(parcel.backlog) && !federation.hasRoomFor(parcel)) this.#reportFull(parcel);
    }
    federation.afterDurable(() => this.#link.send({ type: "receipt", number }));
  }

  onReconcile({ inDoubt, live }: Reconcile): void {
    const { federation, ledger, links } = this.#node;
    // An answer is final only if nothing more can come over that link.
    for (const link of links.to(this.#link.peerId)) {
      if (inDoubt.includes(link.id)) link.close("The peer has given up this connection");
    }
    for (const linkId of live === undefined ? [] : this.#earlierLinks.splice(0)) {
      if (!inDoubt.includes(linkId) && !live?.includes(linkId)) ledger.erase(linkId);
    }
    const marks = inDoubt.map((linkId) => ledger.markOf(linkId));
    federation.afterDurable(() => this.#link.send({ type: "reconciled", marks }));
  }

  close(): void {
    this.#timer?.cancel();
    this.#node.ledger.close(this.#link.id);
  }

  #reportFull(parcel: ForwardedMessage): void {
    this.#full.set(parcel.backlog, parcel);
    this.#link.send({ type: "room", channel: parcel.backlog, hasRoom: false });
    this.#watchForRoom();
  }

  #watchForRoom(): void {
    this.#timer ??= this.#node.clock.after(ROOM_CHECK_MS, () => {
      this.#timer = undefined;
      for (const [channel, parcel] of this.#full) {
        if (!this.#node.federation.hasRoomFor(parcel)) continue;
        this.#full.delete(channel);
        this.#link.send({ type: "room", channel, hasRoom: true });
      }
      if (this.#full.size > 0) this.#watchForRoom();
    });
  }
}
