import { AmqpError } from "./errors.ts";
import { LINKS_PER_CONNECTION, MAX_HANDLE } from "./limits.ts";
import { ConsumerLink } from "./links/consumer-link.ts";
import { CoordinatorLink } from "./links/coordinator-link.ts";
import type { DeliverySender } from "./links/delivery-sender.ts";
import type { Link, LinkHost } from "./links/link.ts";
import { ProducerLink } from "./links/producer-link.ts";
import type { Scope } from "./scope.ts";
import { SentDeliveries } from "./sent-deliveries.ts";
import { SessionOutput } from "./session-output.ts";
import { framingError } from "./wire/frame-reader.ts";
import type { Attach, Begin, Flow, LinkPerformative } from "./wire/performatives.ts";

/** A session (AMQP 1.0 §2.5): it takes each frame to its link. */
export class Session implements LinkHost {
  readonly scope: Scope;
  readonly output: SessionOutput;
  readonly sent: SentDeliveries;
  /** Links that have more to send once the peer's window opens, the longest waiting first. */
  readonly blocked = new Set<DeliverySender>();
  /** By the peer's handle. Names play no part, so a sender and a receiver may share one. */
  readonly #links = new Map<number, Link>();
  /** The broker numbers links itself: a peer may reuse its handle before the broker has finished with the old link. */
  readonly #freeHandles: number[] = [];
  readonly #maxHandle: number;
  #nextHandle = 0;

  constructor(scope: Scope, channel: number, begin: Begin) {
    this.scope = scope;
    this.output = new SessionOutput(scope, channel, begin);
    this.sent = new SentDeliveries(scope, this.output);
    this.#maxHandle = begin.handleMax;
  }

  onFrame(frame: LinkPerformative, now: number): void {
    // §2.5.4: after ending with an error, discard all that comes before the peer's end.
    if (this.output.hasEnded) return;
    switch (frame.kind) {
      case "transfer":
        this.output.countIncomingTransfer();
        this.#link(frame.handle)?.onTransfer(frame, now);
        break;
      case "disposition":
        // The broker settles what it receives, so what a sender says of its deliveries changes nothing.
        if (frame.role === "receiver") this.sent.onDisposition(frame);
        break;
      case "flow":
        this.#onFlow(frame);
        break;
      case "attach":
        this.#onAttach(frame);
        break;
      case "detach":
        this.#link(frame.handle)?.onDetach(frame.closed);
        this.#links.delete(frame.handle);
        break;
    }
  }

  end(error?: AmqpError): void {
    this.output.end(error);
    this.abandonLinks();
  }

  abandonLinks(): void {
    const links = [...this.#links.values()];
    this.#links.clear();
    for (const link of links) link.abandon();
  }

  onLinkGone(handle: number): void {
    this.#freeHandles.push(handle);
    this.scope.linkCount--;
  }

  #link(handle: number): Link | undefined {
    const link = this.#links.get(handle);
    if (link === undefined) this.end(new AmqpError("amqp:session:unattached-handle", `Handle ${handle} has no link`));
    return link;
  }

  #onFlow(flow: Flow): void {
    this.output.onFlow(flow);
    if (flow.handle !== undefined) this.#link(flow.handle)?.onFlow(flow);
    else if (flow.echo) this.output.flow({});
    for (const link of this.blocked) {
      if (!this.output.hasWindow) break;
      this.blocked.delete(link);
      link.onWindowOpened();
    }
  }

  #onAttach(attach: Attach): void {
    // §2.7.2 and §2.7.3 make both of these errors of the connection.
    if (attach.handle > MAX_HANDLE) throw framingError(`The highest handle is ${MAX_HANDLE}`);
    if (this.#links.has(attach.handle)) {
      throw new AmqpError("amqp:session:handle-in-use", `Handle ${attach.handle} is in use`);
    }
    const handle = this.#freeHandles.pop() ?? this.#nextHandle++;
    if (handle > this.#maxHandle || ++this.scope.linkCount > LINKS_PER_CONNECTION) {
      const limits = `${LINKS_PER_CONNECTION} links, and a session as many as its handle-max allows`;
      throw new AmqpError("amqp:resource-limit-exceeded", `A connection may have ${limits}`);
    }
    const link = this.#createLink(attach, handle);
    this.#links.set(attach.handle, link);
    link.start();
  }

  #createLink(attach: Attach, handle: number): Link {
    if (attach.role === "receiver") return new ConsumerLink(this, attach, handle);
    if (attach.target?.coordinator) return new CoordinatorLink(this, attach, handle);
    return new ProducerLink(this, attach, handle);
  }
}
