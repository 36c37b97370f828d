import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { Duplex } from "node:stream";
import { isLoopback } from "@ferrymq/auth";
import type { Log, Peer } from "@ferrymq/commands";
import type { ListenerConfig } from "@ferrymq/config";
import { Acceptor, type Arrival, asSocket, type SocketSettings, serveArrival } from "@ferrymq/transport";
import {
  allowsOrigin,
  describeRefusedOrigin,
  headersForLogin,
  refuseUpgrade,
  upgraderFor,
  type WebSocketSettings,
} from "@ferrymq/websocket";
import { adapterContext, type ListenerHost } from "../listeners.ts";
import { protocolsOf } from "../protocols.ts";
import type { Setup } from "../setup.ts";

const NO_LOGINS = "it comes from another machine, and there are no users. Add users or a hook, or set allowAnonymous";

export interface EntranceHost {
  readonly log: Log;
  readonly setup: Setup;
  /** Undefined while the broker serves no clients. */
  readonly listenerHost: ListenerHost | undefined;
}

/** How a connection has come. With `head`, its WebSocket handshake is still to be answered. */
interface Opening {
  readonly request: IncomingMessage | undefined;
  readonly head: Buffer | undefined;
}

/** A listener with no port, for connections that a program accepts itself. It lasts from one term to the next. */
export class Entrance {
  readonly #connector: ListenerConfig;
  readonly #host: EntranceHost;
  readonly #limits: SocketSettings;
  readonly #acceptor: Acceptor;
  readonly #openings = new WeakMap<Duplex, Opening>();
  #isClosed = false;

  constructor(connector: ListenerConfig, host: EntranceHost) {
    this.#connector = connector;
    this.#host = host;
    this.#limits = {
      host: connector.host,
      port: connector.port,
      log: host.log,
      maximumConnections: connector.maximumConnections,
      loginTimeoutMs: connector.loginTimeout,
      maxInactivityMs: connector.maxInactivity,
    };
    this.#acceptor = new Acceptor(this.#limits, (arrival) => this.#serve(arrival));
  }

  admit(stream: Duplex, request?: IncomingMessage, head?: Buffer): void {
    // One that has closed already would never say so, and so keep its place.
    if (stream.destroyed) return;
    const socket = asSocket(stream, request?.socket ?? (stream as Socket));
    this.#openings.set(socket, { request, head });
    this.#acceptor.accept(socket);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#acceptor.close();
  }

  async #serve(arrival: Arrival): Promise<void> {
    const { request, head } = this.#openings.get(arrival.socket) as Opening;
    const refuse = (status: number, reason: string): void => {
      arrival.logRefusal(reason);
      if (head === undefined) arrival.socket.destroy();
      else refuseUpgrade(arrival.socket, status, `This connection is refused: ${reason}`);
    };
    const { listenerHost } = this.#host;
    if (listenerHost === undefined || this.#isClosed) return refuse(503, "the broker is not serving clients");
    if (this.#isUnguardedFor(arrival.peer)) return refuse(403, NO_LOGINS);

    const settings = this.#settingsFor(listenerHost);
    const context = settings.context(this.#connector.port);
    if (request === undefined) return serveArrival(arrival, settings, context);
    if (head !== undefined) return upgraderFor(settings, context)(arrival, request, head);

    const { origin } = request.headers;
    if (!allowsOrigin(settings, origin, false)) return refuse(403, describeRefusedOrigin(origin));
    const peer = { ...arrival.peer, headers: headersForLogin(settings, request.headers) };
    return serveArrival(arrival, settings, context, peer);
  }

  /** A listener may not be open to the network with no logins. Here only the client's address tells. */
  #isUnguardedFor({ address }: Peer): boolean {
    const { config, guards } = this.#host.setup;
    return address !== "" && !isLoopback(address) && !guards.hasLogins && !config.allowAnonymous;
  }

  #settingsFor(host: ListenerHost): WebSocketSettings {
    const connector = this.#connector;
    return {
      ...this.#limits,
      // Other brokers link to a real port.
      ...protocolsOf(connector, { ...host, extraProtocols: [] }),
      context: (port) => adapterContext(connector, port, host),
      allowedOrigins: host.config().webSocket.allowedOrigins,
      requiresLogin: () => host.requiresLogin(),
    };
  }
}
