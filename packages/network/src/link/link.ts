import { type BacklogKey, type LinkSender, unreachable } from "@ferrymq/commands";
import type { Node } from "../node.ts";
import type { Edge } from "../routing/edge.ts";
import type { AdvertUpdate, Frame, LinkFrame, Mark } from "../wire/frames.ts";
import { LinkError } from "../wire/link-error.ts";
import type { Applicant } from "./handshake.ts";
import { HopRecorder } from "./hops.ts";
import { Intake } from "./intake.ts";
import { RetainedSync } from "./retained-sync.ts";
import type { Wire, WireUser } from "./wire.ts";

export interface LinkRequest {
  readonly id: string;
  readonly wire: Wire;
  /** From this broker to the peer. */
  readonly edge: Edge;
  readonly peerName: string;
  /** Of a link that the peer dialled. */
  readonly applicant?: Applicant;
  onReady(): void;
  onClosed(cause: string): void;
}

/** One connection between two brokers, from the end of its handshake. Both ends are alike. */
export class Link implements WireUser {
  readonly id: string;
  readonly edge: Edge;
  readonly peerId: string;
  readonly applicant: Applicant | undefined;
  readonly courier: LinkSender;
  readonly hops: HopRecorder;
  readonly retained: RetainedSync;
  /** The channels in which the peer has no room. */
  readonly fullChannels = new Set<BacklogKey>();
  /** It is `ready` for messages once what was in doubt has gone back to its place, so that order is kept. */
  state: "greeting" | "reconciling" | "ready" | "closed" = "greeting";

  readonly #node: Node;
  readonly #request: LinkRequest;
  readonly #intake: Intake;
  /** The version of each broker's advert that the peer has. */
  readonly #peerKnows = new Map<string, number>();

  constructor(node: Node, request: LinkRequest) {
    const { id, edge, peerName, wire } = request;
    this.#node = node;
    this.#request = request;
    this.id = id;
    this.edge = edge;
    this.peerId = edge.to;
    this.applicant = request.applicant;
    this.hops = new HopRecorder(node.id, edge.to);
    this.retained = new RetainedSync(node, this);
    this.#intake = new Intake(node, this);
    this.courier = node.federation.openLinkSender({
      linkId: id,
      peerId: edge.to,
      peerName,
      peer: wire.peer,
      send: (shipment) => this.sendAfterAdverts({ type: "shipment", shipment }),
    });
    wire.admit(edge.to);
    wire.user = this;
    wire.send({ type: "known", versions: node.atlas.versions(), retainedUpTo: this.retained.receivedUpTo });
  }

  get isCongested(): boolean {
    return this.#request.wire.isCongested;
  }

  send(frame: LinkFrame): void {
    this.#request.wire.send(frame);
  }

  /** The peer learns all that this broker knows first, so a reply address is never unknown where its request arrives. */
  sendAfterAdverts(frame: LinkFrame): void {
    this.#node.announcer.publish();
    this.send(frame);
  }

  /** Sends every advert that the peer lacks in one frame, which it takes in at once. */
  gossip(): void {
    if (this.state === "greeting") return;
    const updates: AdvertUpdate[] = [];
    for (const advert of this.#node.atlas.adverts.values()) {
      const known = this.#peerKnows.get(advert.brokerId) ?? 0;
      if (known >= advert.version || advert.standing === "forgotten") continue;
      updates.push(advert.updateFrom(known));
      this.#peerKnows.set(advert.brokerId, advert.version);
    }
    if (updates.length > 0) this.send({ type: "adverts", updates });
  }

  /** Asks the peer which shipments of ended links it has. It may forget the links that the first question leaves out. */
  reconcile(isFirst: boolean): void {
    const { federation, links } = this.#node;
    const inDoubt = federation.inDoubt().flatMap(({ linkId, peerId }) => (peerId === this.peerId ? linkId : []));
    const live = isFirst ? links.to(this.peerId).map(({ id }) => id) : undefined;
    // What is no longer in doubt must stay so after a crash.
    if (isFirst || inDoubt.length > 0) federation.afterDurable(() => this.send({ type: "reconcile", inDoubt, live }));
  }

  close(cause: string): void {
    this.#request.wire.close(cause);
  }

  onClosed(cause: string): void {
    this.state = "closed";
    this.#intake.close();
    this.courier.close();
    this.#request.onClosed(cause);
  }

  onFrame(frame: Frame): void {
    if ((this.state === "greeting") !== (frame.type === "known")) {
      throw new LinkError(`A ${frame.type} frame is out of place`);
    }
    this.#handle(frame as LinkFrame);
  }

  #handle(frame: LinkFrame): void {
    const node = this.#node;
    switch (frame.type) {
      case "shipment":
        this.#intake.onShipment(frame.shipment);
        break;
      case "receipt":
        this.courier.onReceipt(frame.number);
        break;
      case "room":
        if (frame.hasRoom) this.fullChannels.delete(frame.channel);
        else this.fullChannels.add(frame.channel);
        node.carriers.setPaused(frame.channel, this, !frame.hasRoom);
        break;
      case "known":
        this.#onKnown(frame.versions, frame.retainedUpTo);
        break;
      case "adverts":
        for (const { brokerId, to } of frame.updates) {
          this.#peerKnows.set(brokerId, Math.max(to, this.#peerKnows.get(brokerId) ?? 0));
        }
        node.onAdverts(frame.updates);
        break;
      case "reconcile":
        this.#intake.onReconcile(frame);
        break;
      case "reconciled":
        this.#onReconciled(frame.marks);
        break;
      case "retained":
        this.retained.receive(frame.messages, frame.upTo);
        break;
      case "retained-stored":
        this.retained.onStored();
        break;
      case "note":
        node.post.relay(frame);
        break;
      case "ping":
        break;
      default:
        unreachable(frame);
    }
  }

  #onKnown(versions: readonly (readonly [string, number])[], retainedUpTo: number): void {
    const { announcer, id } = this.#node;
    for (const [brokerId, version] of versions) this.#peerKnows.set(brokerId, version);
    this.state = "reconciling";
    announcer.outbid(this.#peerKnows.get(id) ?? 0);
    announcer.publish();
    this.gossip();
    this.reconcile(true);
    this.retained.start(retainedUpTo);
  }

  #onReconciled(marks: readonly Mark[]): void {
    for (const [linkId, receivedUpTo, hasRestarted] of marks) {
      this.#node.federation.resolve(linkId, receivedUpTo, hasRestarted);
    }
    if (this.state !== "reconciling") return;
    this.state = "ready";
    this.#request.onReady();
  }
}
