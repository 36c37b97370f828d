import { type Federation, type Log, type Pipe, type PipeHandler, RefusalError } from "@ferrymq/commands";
import type { ActiveMqLinks } from "../activemq/activemq-links.ts";
import { ProtocolGuess } from "../activemq/protocol-guess.ts";
import type { Scheduler } from "../jobs.ts";
import { Edge } from "../link-state/edge.ts";
import type { OwnEdges } from "../link-state/own-edges.ts";
import type { Dial, DialRequest, DownCause, LinkGuard, NetworkOptions } from "../settings.ts";
import type { EdgeEntry } from "../wire/entries.ts";
import { BrokerLink, type LinkRequest, type LinkServices } from "./broker-link.ts";
import { FramedConnection } from "./framed-connection.ts";
import { AcceptingHandshake, DiallingHandshake } from "./handshake.ts";
import type { OpenLinks } from "./open-links.ts";

const MAX_REMEMBERED_CAUSES = 16;

export interface OpenerParts {
  readonly services: LinkServices;
  readonly links: OpenLinks;
  readonly edges: OwnEdges;
  readonly activeMqs: ActiveMqLinks;
  readonly dialActiveMq: NetworkOptions["dialActiveMq"];
  readonly guard: LinkGuard;
  readonly log: Log;
  /** Called before each link is opened or asked for. */
  join(): void;
}

/** Makes this broker's links to others, accepts theirs, and keeps its edges in step with them. */
export class LinkOpener {
  readonly #parts: OpenerParts;
  readonly #federation: Federation;
  readonly #scheduler: Scheduler;
  readonly #handshakes = new Set<FramedConnection>();
  /** By edge key. A reload that changes a connector replaces its request. */
  readonly #requests = new Map<string, DialRequest>();

  constructor(parts: OpenerParts) {
    this.#parts = parts;
    this.#federation = parts.services.federation;
    this.#scheduler = parts.services.scheduler;
  }

  accept(pipe: Pipe): PipeHandler {
    const federation = this.#federation;
    const { guard, log } = this.#parts;
    const connection = new FramedConnection(pipe, federation.brokerId, "accepting", this.#scheduler);
    connection.handler = new AcceptingHandshake(connection, {
      brokerId: federation.brokerId,
      brokerName: federation.brokerName,
      guard,
      onRefused: (message) => log.warn({ address: pipe.peer.address }, `Refused a link: ${message}`),
      onAdmitted: ({ brokerId, brokerName, connectorName, edgeKey, linkId, settings }, applicant) => {
        const entry: EdgeEntry = {
          kind: "edge",
          key: edgeKey,
          name: connectorName,
          to: brokerId,
          forwards: settings.duplex,
          settings,
          up: false,
        };
        this.#open(entry, {
          id: linkId,
          connection,
          peerName: brokerName,
          applicant,
          onReady: () => {},
          onClosed: () => {},
        });
      },
    });
    return connection;
  }

  addDial(request: DialRequest): Dial {
    const { name, url, settings } = request;
    const federation = this.#federation;
    const { activeMqs, edges, join, log } = this.#parts;
    const key = `${federation.brokerId} ${name} ${url}`;
    let connection: FramedConnection | undefined;
    const isRemoved = (): boolean => this.#requests.get(key) !== request;
    this.#requests.set(key, request);
    // A master and its slave fail by turns, each with its own message.
    let logged: string[] = [];
    const fail = (message: string): void => {
      // An attempt that a reload gave up may fail after its successor has come up.
      if (isRemoved() || this.#scheduler.isStopped) return;
      const isNews = edges.get(key)?.lastError !== message && !logged.includes(message);
      if (isNews) log.warn({ connector: name, url, cause: message }, "A link cannot be made");
      if (isNews) logged = [message, ...logged].slice(0, MAX_REMEMBERED_CAUSES);
      edges.setDown(key, message);
    };
    const onUp = (): void => {
      logged = [];
      request.onUp();
    };
    const end = (cause: DownCause): void => {
      if (cause.isSelf) edges.delete(key);
      else if (!cause.isWrongProtocol) fail(cause.message);
      if (!isRemoved() && !this.#scheduler.isStopped) request.onDown(cause);
    };
    const entry: EdgeEntry = { kind: "edge", key, name, forwards: true, settings, up: false, url };
    // An ActiveMQ cannot prove that it knows a secret.
    const dialActiveMq = request.secret === undefined ? this.#parts.dialActiveMq : undefined;
    const guess = new ProtocolGuess(() => edges.get(key));
    join();
    edges.set({ ...entry, to: edges.get(key)?.to, activemq: edges.get(key)?.activemq });
    return {
      reportFailure: fail,
      connect: (pipe, dialledUrl) => {
        if (dialActiveMq !== undefined && guess.isOpenWire) {
          return dialActiveMq(pipe, request, {
            dialledUrl,
            enter: (activemq, link) =>
              activeMqs.enter({ ...entry, activemq }, { clientId: `ActiveMQ ${name} ${url}`, link, onUp }),
            onClosed: (message, isFerryMq) =>
              end({ message, isSelf: false, isWrongProtocol: guess.afterOpenWire(isFerryMq) }),
          });
        }
        const dialled = new FramedConnection(pipe, federation.brokerId, "dialling", this.#scheduler);
        connection = dialled;
        return this.#dial(dialled, key, { ...request, onUp }, dialledUrl, (message, isSelf) =>
          end({ message, isSelf, isWrongProtocol: dialActiveMq && guess.afterLinkProtocol(dialled.firstBytes) }),
        );
      },
      remove: () => {
        this.#requests.delete(key);
        connection?.close("The connector was removed");
        activeMqs.close(key, "The connector was removed");
        edges.delete(key);
      },
    };
  }

  /** After a reload, closes the links of peers that may no longer act as brokers. */
  async recheck(): Promise<void> {
    for (const link of [...this.#parts.links.all(), ...this.#parts.activeMqs.all()]) {
      try {
        if (link.applicant !== undefined) await this.#parts.guard.admit(link.applicant);
      } catch (error) {
        // The guard may only be busy, which says nothing about the peer.
        if (!(error instanceof RefusalError) || error.reason !== "unavailable") link.close((error as Error).message);
      }
    }
  }

  closeAll(cause: string): void {
    for (const closable of [...this.#handshakes, ...this.#parts.links.all()]) closable.close(cause);
  }

  #dial(
    connection: FramedConnection,
    key: string,
    request: DialRequest,
    dialledUrl: string,
    onDown: (message: string, isSelf: boolean) => void,
  ): FramedConnection {
    const { brokerId, brokerName } = this.#federation;
    const { name, url, settings, credentials = {} } = request;
    const linkId = `${brokerId}-${this.#federation.nextSequence()}`;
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
    this.#handshakes.add(connection);
    connection.handler = new DiallingHandshake(connection, hello, request.secret, {
      onFailed: (message, isSelf) => {
        this.#handshakes.delete(connection);
        onDown(message, isSelf);
      },
      onWelcome: (welcome) => {
        const entry: EdgeEntry = {
          kind: "edge",
          key,
          name,
          to: welcome.brokerId,
          forwards: true,
          settings,
          up: false,
          url,
        };
        this.#open(entry, {
          id: linkId,
          connection,
          peerName: welcome.brokerName,
          onReady: () => request.onUp(),
          onClosed: (cause) => onDown(cause, false),
        });
        this.#handshakes.delete(connection);
      },
    });
    return connection;
  }

  #open(entry: EdgeEntry, request: Omit<LinkRequest, "edge" | "linksToPeer">): void {
    const { edges, join, links, log, services } = this.#parts;
    const edge = new Edge(this.#federation.brokerId, entry);
    const fields = { connector: entry.name, peer: request.peerName, peerId: edge.to };
    if (this.#scheduler.isStopped) throw new RefusalError("unavailable", "The broker is stopping");
    join();
    links.on(entry.key)?.close("The peer connected again");
    const link = new BrokerLink(services, {
      ...request,
      edge,
      linksToPeer: () => links.to(edge.to),
      onReady: () => {
        edges.setUp(entry);
        log.info(fields, "A link is up");
        request.onReady();
      },
      onClosed: (cause) => {
        links.byEdgeKey.delete(entry.key);
        edges.setDown(entry.key, cause);
        if (!this.#scheduler.isStopped) log.warn({ ...fields, cause }, "A link is down");
        for (const other of links.to(edge.to)) if (other.state !== "greeting") other.reconcile(false);
        request.onClosed(cause);
      },
    });
    links.byEdgeKey.set(entry.key, link);
  }
}
