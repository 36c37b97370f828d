import { type Pipe, type PipeHandler, RefusalError } from "@ferrymq/commands";
import type { Node } from "../node.ts";
import { Edge } from "../routing/edge.ts";
import type { Dial, DialRequest, LinkGuard } from "../settings.ts";
import type { EdgeFact } from "../wire/facts.ts";
import { AcceptingHandshake, DiallingHandshake } from "./handshake.ts";
import { Link, type LinkRequest } from "./link.ts";
import { Wire } from "./wire.ts";

const MAX_REMEMBERED_CAUSES = 16;

/** This broker's connections to others: making them, taking them, and keeping its edges in step with them. */
export class Links {
  /** By edge key. */
  readonly #links = new Map<string, Link>();
  readonly #handshakes = new Set<Wire>();
  readonly #node: Node;
  readonly #guard: LinkGuard;

  constructor(node: Node, guard: LinkGuard) {
    this.#node = node;
    this.#guard = guard;
  }

  all(): Link[] {
    return [...this.#links.values()];
  }

  to(peerId: string): Link[] {
    return this.all().filter((link) => link.peerId === peerId);
  }

  on(edgeKey: string): Link | undefined {
    return this.#links.get(edgeKey);
  }

  accept(pipe: Pipe): PipeHandler {
    const { federation, log } = this.#node;
    const wire = new Wire(pipe, federation.brokerId, "accepting");
    wire.user = new AcceptingHandshake(wire, {
      brokerId: federation.brokerId,
      brokerName: federation.brokerName,
      guard: this.#guard,
      onRefused: (message) => log.warn({ address: pipe.peer.address }, `Refused a link: ${message}`),
      onAdmitted: ({ brokerId, brokerName, connectorName, edgeKey, linkId, settings }, applicant) => {
        const fact: EdgeFact = {
          kind: "edge",
          key: edgeKey,
          name: connectorName,
          to: brokerId,
          forwards: settings.duplex,
          settings,
          up: false,
        };
        this.#open(fact, { id: linkId, wire, peerName: brokerName, applicant, onReady: () => {}, onClosed: () => {} });
      },
    });
    return wire;
  }

  addDial(request: DialRequest): Dial {
    const { name, url, settings } = request;
    const { edges, federation, log } = this.#node;
    const key = `${federation.brokerId} ${name} ${url}`;
    let wire: Wire | undefined;
    let isRemoved = false;
    // A master and its slave each fail in their own words, turn about.
    let logged: string[] = [];
    const fail = (message: string): void => {
      // An attempt that a reload gave up may fail after its successor has come up.
      if (isRemoved || this.#node.isStopped || this.#links.has(key)) return;
      const isNews = edges.get(key)?.lastError !== message && !logged.includes(message);
      if (isNews) log.warn({ connector: name, url, cause: message }, "A link cannot be made");
      if (isNews) logged = [message, ...logged].slice(0, MAX_REMEMBERED_CAUSES);
      edges.setDown(key, message);
    };
    this.#node.join();
    edges.set({ kind: "edge", key, name, to: edges.get(key)?.to, forwards: true, settings, up: false, url });
    return {
      reportFailure: fail,
      connect: (pipe, dialledUrl) => {
        wire = new Wire(pipe, federation.brokerId, "dialling");
        const onUp = (): void => {
          logged = [];
          request.onUp();
        };
        return this.#dial(wire, key, { ...request, onUp }, dialledUrl, (message, isSelf) => {
          if (isSelf) edges.delete(key);
          else fail(message);
          if (!isRemoved && !this.#node.isStopped) request.onDown({ message, isSelf });
        });
      },
      remove: () => {
        isRemoved = true;
        wire?.close("The connector was removed");
        edges.delete(key);
      },
    };
  }

  /** After a reload, closes the links of peers that may no longer act as brokers. */
  async recheck(): Promise<void> {
    for (const link of this.all()) {
      try {
        if (link.applicant !== undefined) await this.#guard.admit(link.applicant);
      } catch (error) {
        // The guard may only be busy, which says nothing about the peer.
        if (!(error instanceof RefusalError) || error.reason !== "unavailable") link.close((error as Error).message);
      }
    }
  }

  closeAll(cause: string): void {
    for (const closable of [...this.#handshakes, ...this.all()]) closable.close(cause);
  }

  #dial(
    wire: Wire,
    key: string,
    request: DialRequest,
    dialledUrl: string,
    onDown: (message: string, isSelf: boolean) => void,
  ): Wire {
    const { brokerId, brokerName } = this.#node.federation;
    const { name, url, settings, credentials = {} } = request;
    const linkId = `${brokerId}-${this.#node.federation.nextSequence()}`;
    const hello = {
      brokerId,
      brokerName,
      linkId,
      edgeKey: key,
      connectorName: name,
      settings,
      dialledUrl,
      credentials,
    };
    this.#handshakes.add(wire);
    wire.user = new DiallingHandshake(wire, hello, request.secret, {
      onFailed: (message, isSelf) => {
        this.#handshakes.delete(wire);
        onDown(message, isSelf);
      },
      onWelcome: (welcome) => {
        const fact: EdgeFact = {
          kind: "edge",
          key,
          name,
          to: welcome.brokerId,
          forwards: true,
          settings,
          up: false,
          url,
        };
        this.#open(fact, {
          id: linkId,
          wire,
          peerName: welcome.brokerName,
          onReady: () => request.onUp(),
          onClosed: (cause) => onDown(cause, false),
        });
        this.#handshakes.delete(wire);
      },
    });
    return wire;
  }

  #open(fact: EdgeFact, request: Omit<LinkRequest, "edge">): void {
    const node = this.#node;
    const { edges, log } = node;
    const edge = new Edge(node.id, fact);
    const fields = { connector: fact.name, peer: request.peerName, peerId: edge.to };
    if (node.isStopped) throw new RefusalError("unavailable", "The broker is stopping");
    node.join();
    this.#links.get(fact.key)?.close("The peer connected again");
    const link = new Link(node, {
      ...request,
      edge,
      onReady: () => {
        edges.setUp(fact);
        log.info(fields, "A link is up");
        request.onReady();
      },
      onClosed: (cause) => {
        this.#links.delete(fact.key);
        edges.setDown(fact.key, cause);
        if (!node.isStopped) log.warn({ ...fields, cause }, "A link is down");
        for (const other of this.to(edge.to)) if (other.state !== "greeting") other.reconcile(false);
        request.onClosed(cause);
      },
    });
    this.#links.set(fact.key, link);
  }
}
