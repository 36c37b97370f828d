import { LinkError } from "@ferrymq/broker-wire";
import { type BacklogKey, type LinkSender, unreachable } from "@ferrymq/commands";
import { type Job, JobQueue } from "../jobs.ts";
import type { Advertisement, Update } from "../link-state/advertisement.ts";
import type { Advertiser } from "../link-state/advertiser.ts";
import type { Edge } from "../link-state/edge.ts";
import type { LinkStateTable } from "../link-state/table.ts";
import type { TableWriter } from "../link-state/table-writer.ts";
import type { Applicant } from "../settings.ts";
import type { Frame, LinkFrame, Mark } from "../wire/frames.ts";
import { BatchReceiver, type ReceiverServices } from "./batch-receiver.ts";
import type { FramedConnection, FrameHandler } from "./framed-connection.ts";
import { HopRecorder } from "./hops.ts";
import { type RetainedServices, RetainedSync } from "./retained-sync.ts";
import { TableReceiver } from "./table-receiver.ts";
import { TableSender } from "./table-sender.ts";
import { TrafficCounter } from "./traffic-counter.ts";

type FrameOf<Type> = LinkFrame & { readonly type: Type };

/** What all of a broker's links share. */
export interface LinkServices extends ReceiverServices, RetainedServices {
  readonly table: LinkStateTable;
  readonly writer: TableWriter;
  readonly advertiser: Advertiser;
  onRoomChanged(backlog: BacklogKey, link: BrokerLink): void;
  onControlMessage(frame: FrameOf<"note">): void;
}

export interface LinkRequest {
  readonly id: string;
  readonly connection: FramedConnection;
  /** From this broker to the peer. */
  readonly edge: Edge;
  readonly peerName: string;
  /** Of a link that the peer dialled. */
  readonly applicant?: Applicant;
  /** Every link to the peer, this one included. */
  linksToPeer(): readonly BrokerLink[];
  onReady(): void;
  onClosed(cause: string): void;
}

/** One connection between two brokers, from the end of its handshake. Both ends are alike. */
export class BrokerLink implements FrameHandler {
  readonly id: string;
  readonly edge: Edge;
  readonly peerId: string;
  readonly applicant: Applicant | undefined;
  readonly sender: LinkSender;
  readonly hops: HopRecorder;
  readonly retained: RetainedSync;
  readonly traffic = new TrafficCounter();
  /** The backlogs in which the peer has no room. */
  readonly fullBacklogs = new Set<BacklogKey>();
  /** It is `ready` for messages once what was in doubt has gone back to its place, so that order is kept. */
  state: "greeting" | "reconciling" | "ready" | "closed" = "greeting";

  readonly #services: LinkServices;
  readonly #request: LinkRequest;
  readonly #batches: BatchReceiver;
  readonly #tableSender: TableSender;
  readonly #tableReceiver: TableReceiver;
  readonly #input: JobQueue;

  constructor(services: LinkServices, request: LinkRequest) {
    const { federation, scheduler, table, writer } = services;
    const { id, connection, edge, peerName } = request;
    this.#services = services;
    this.#request = request;
    this.id = id;
    this.edge = edge;
    this.peerId = edge.to;
    this.applicant = request.applicant;
    this.hops = new HopRecorder(table.ownId, edge.to);
    this.retained = new RetainedSync(services, this);
    this.#batches = new BatchReceiver(services, this);
    this.#tableSender = new TableSender(table, connection, scheduler.stepsPerSlice);
    this.#tableReceiver = new TableReceiver(table, writer);
    this.#input = new JobQueue(scheduler);
    this.sender = federation.openLinkSender({
      linkId: id,
      peerId: edge.to,
      peerName,
      peer: connection.peer,
      send: (batch) => {
        this.traffic.countSent(batch);
        this.sendAfterAdvertising({ type: "batch", batch });
      },
    });
    connection.admit(edge.to);
    connection.handler = this;
    this.send({
      type: "known",
      versions: table.versions(),
      retainedUpTo: this.retained.receivedUpTo,
      takesParts: true,
    });
  }

  get isCongested(): boolean {
    return this.#request.connection.isCongested;
  }

  send(frame: LinkFrame): void {
    this.#request.connection.send(frame);
  }

  /** The peer learns all that this broker knows first, so a reply address is never unknown where its request arrives. */
  sendAfterAdvertising(frame: LinkFrame): void {
    this.#services.advertiser.afterPublished(() => this.send(frame));
  }

  *sendTableChanges(copies: Map<Advertisement, Update>): Job {
    if (this.state === "reconciling" || this.state === "ready") yield* this.#tableSender.sendChanges(copies);
  }

  /** Asks the peer which batches of ended links it has. It may forget the links that the first question leaves out. */
  reconcile(isFirst: boolean): void {
    const { federation } = this.#services;
    const inDoubt = federation.inDoubt().flatMap(({ linkId, peerId }) => (peerId === this.peerId ? linkId : []));
    const live = isFirst ? this.#request.linksToPeer().map(({ id }) => id) : undefined;
    // What is no longer in doubt must stay so after a crash.
    if (isFirst || inDoubt.length > 0) federation.afterDurable(() => this.send({ type: "reconcile", inDoubt, live }));
  }

  close(cause: string): void {
    this.#request.connection.close(cause);
  }

  onClosed(cause: string): void {
    this.state = "closed";
    this.#batches.close();
    this.retained.stop();
    this.sender.close();
    this.#request.onClosed(cause);
  }

  onFrame(frame: Frame): void {
    if ((this.state === "greeting") !== (frame.type === "known")) {
      throw new LinkError(`A ${frame.type} frame is out of place`);
    }
    this.#handle(frame as LinkFrame);
  }

  #handle(frame: LinkFrame): void {
    switch (frame.type) {
      case "batch":
        this.traffic.received += frame.batch.messages.length;
        this.#batches.onBatch(frame.batch);
        break;
      case "receipt":
        this.traffic.countReceipt(frame.number);
        this.sender.onReceipt(frame.number);
        break;
      case "room":
        if (frame.hasRoom) this.fullBacklogs.delete(frame.channel);
        else this.fullBacklogs.add(frame.channel);
        this.#services.onRoomChanged(frame.channel, this);
        break;
      case "known":
        this.#beforeNextFrame(this.#onGreeting(frame));
        break;
      case "adverts":
        this.#notePeerHas(frame.updates.map(({ brokerId, to }) => [brokerId, to]));
        this.#beforeNextFrame(this.#tableReceiver.receive(frame.updates, frame.more !== true));
        break;
      case "reconcile":
        this.#onReconcile(frame);
        break;
      case "reconciled":
        this.#onReconciled(frame.marks);
        break;
      case "retained":
        this.#beforeNextFrame(this.retained.receive(frame.messages, frame.upTo));
        break;
      case "retained-stored":
        this.retained.onStored();
        break;
      case "note":
        this.#services.onControlMessage(frame);
        break;
      case "ping":
        break;
      default:
        unreachable(frame);
    }
  }

  /** Frames are handled in order, so if the job takes more than this slice, the connection is not read meanwhile. */
  #beforeNextFrame(job: Job): void {
    const { connection } = this.#request;
    const { scheduler } = this.#services;
    let isPaused = false;
    function* guarded(): Job {
      try {
        yield* job;
      } catch (error) {
        connection.fail(error as Error);
      }
      if (isPaused) scheduler.later(() => connection.resume());
    }
    this.#input.add(guarded());
    isPaused = !this.#input.isIdle;
    if (isPaused) connection.pause();
  }

  #notePeerHas(versions: readonly (readonly [string, number])[]): void {
    const { advertiser, table } = this.#services;
    for (const [brokerId, version] of versions) {
      this.#tableSender.notePeerHas(brokerId, version);
      if (brokerId === table.ownId) advertiser.outbid(version);
    }
  }

  *#onGreeting({ versions, retainedUpTo, takesParts = false }: FrameOf<"known">): Job {
    const { advertiser, writer } = this.#services;
    this.#tableSender.takesParts = takesParts;
    this.#notePeerHas(versions);
    yield (resume) => advertiser.afterPublished(resume);
    yield (resume) => writer.read(this.#sendTable(retainedUpTo, resume));
  }

  *#sendTable(retainedUpTo: number, done: () => void): Job {
    yield* this.#tableSender.sendChanges(new Map());
    if (this.state === "greeting") {
      this.state = "reconciling";
      this.reconcile(true);
      this.retained.start(retainedUpTo);
    }
    done();
  }

  #onReconcile(frame: FrameOf<"reconcile">): void {
    // An answer is final only if nothing more can come over that link.
    for (const link of this.#request.linksToPeer()) {
      if (frame.inDoubt.includes(link.id)) link.close("The peer has given up this connection");
    }
    this.#batches.onReconcile(frame);
  }

  #onReconciled(marks: readonly Mark[]): void {
    for (const [linkId, receivedUpTo, hasRestarted] of marks) {
      this.#services.federation.resolve(linkId, receivedUpTo, hasRestarted);
    }
    if (this.state !== "reconciling") return;
    this.state = "ready";
    this.#request.onReady();
  }
}
