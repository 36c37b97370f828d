import type net from "node:net";
import { LinkError } from "@ferrymq/broker-wire";
import type { Log, Peer } from "@ferrymq/commands";
import { Acceptor, dialSocket, SocketPipe, type TlsSettings } from "@ferrymq/transport";
import { type Accept, hostOf, type PeerTransport } from "./peer-transport.ts";

const MAX_CONNECTIONS = 256;

export interface SocketNetworkOptions {
  /** The address to listen on. */
  readonly bind: string;
  /** What others are told in its place. */
  readonly advertise?: string;
  /** As it stands now. `ca` is what the other brokers' certificates are checked against. */
  tls(): TlsSettings | undefined;
  /** For connecting, and then for logging in. */
  readonly timeoutMs: number;
  readonly log: Log;
}

/** The real network: TCP, and TLS for `ssl://` addresses. */
export class SocketNetwork implements PeerTransport {
  readonly #options: SocketNetworkOptions;
  readonly #dialled = new Set<net.Socket>();
  readonly #closing = new AbortController();
  #acceptor: Acceptor | undefined;

  constructor(options: SocketNetworkOptions) {
    this.#options = options;
  }

  async listen(accept: Accept): Promise<string> {
    const { bind, advertise, timeoutMs, log } = this.#options;
    const url = new URL(bind);
    const settings = {
      host: hostOf(bind),
      port: Number(url.port),
      log,
      tls: isSecure(bind) ? this.#options.tls() : undefined,
      maximumConnections: MAX_CONNECTIONS,
      loginTimeoutMs: timeoutMs,
    };
    const acceptor = new Acceptor(settings, (arrival) => {
      const pipe = this.#newPipe(arrival.socket, arrival.peer);
      pipe.startWith(accept, arrival.adopt(pipe));
    });
    await acceptor.open();
    this.#acceptor = acceptor;
    url.port = String(acceptor.port);
    log.info({ listener: "replication", port: acceptor.port }, `Replicating on ${url}`);
    return advertise ?? String(url);
  }

  /** Applies renewed certificates to later links. */
  reloadTls(): void {
    const settings = this.#options.tls();
    if (settings !== undefined && isSecure(this.#options.bind)) this.#acceptor?.reloadTls(settings);
  }

  async dial(address: string, accept: Accept): Promise<void> {
    const { socket, peer } = await this.#connect(address).catch((error: Error) => {
      throw new LinkError(error.message);
    });
    this.#dialled.add(socket);
    socket.on("close", () => this.#dialled.delete(socket));
    this.#newPipe(socket, peer).startWith(accept, this.#options.timeoutMs);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    for (const socket of this.#dialled) socket.destroy();
    await this.#acceptor?.close();
  }

  /** Certificates that are being renewed may not be readable just now, which fails this try and no more. */
  async #connect(address: string): ReturnType<typeof dialSocket> {
    const { timeoutMs, log } = this.#options;
    const tls = isSecure(address) ? (this.#options.tls() ?? {}) : undefined;
    const target = { host: hostOf(address), port: Number(new URL(address).port) };
    return dialSocket({ ...target, tls, timeoutMs, log, signal: this.#closing.signal });
  }

  #newPipe(socket: net.Socket, peer: Peer): SocketPipe {
    const pipe = new SocketPipe(socket, peer, { log: this.#options.log, maxInactivityMs: 0 });
    pipe.readSocket();
    return pipe;
  }
}

function isSecure(address: string): boolean {
  return address.startsWith("ssl:");
}
