import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { STATUS_CODES } from "node:http";
import { createServer } from "node:net";
import type { AdapterContext, Peer, Protocol } from "@ferrymq/commands";
import type { Listener, TlsSettings } from "@ferrymq/transport";
import {
  DEFAULT_LOGIN_TIMEOUT_MS,
  formatAddress,
  ListenError,
  RefusalLog,
  SHUTDOWN_TIMEOUT_MS,
  TlsSettingsError,
  toListenError,
  withoutIpv6Mapping,
} from "@ferrymq/transport";
import { allowsOrigin, chooseProtocol, describeRefusedOrigin, headersForLogin } from "./handshake.ts";
import { largestMessageBytes, NOT_A_WEBSOCKET } from "./limits.ts";
import type { WebSocketSettings } from "./settings.ts";
import { loadUws, type UwsApp, type UwsModule, type UwsRequest, type UwsResponse } from "./uws-module.ts";
import { UwsPipe, type UwsPipeSettings } from "./uws-pipe.ts";
import { createTlsApp } from "./uws-tls.ts";

/** By default the engine shares its port with any other process that asks. */
const EXCLUSIVE_PORT = 1;

interface SocketData {
  readonly peer: Peer;
  readonly protocol: Protocol;
  pipe?: UwsPipe;
}

/** The uWebSockets.js engine, which owns its sockets from the first byte. */
export async function listenWithUws(settings: WebSocketSettings): Promise<Listener> {
  if (settings.proxyProtocol) throw new ListenError("The uws engine cannot read PROXY headers; the ws engine can");
  const uws = loadUws(settings.uwsModule);
  const { address, port } = await findFreePort(settings.host, settings.port);
  return new UwsListener(uws, { ...settings, host: address, port });
}

/** The engine never says why it could not listen, so Node tries first. That also settles a port of 0. */
async function findFreePort(host: string, port: number): Promise<{ address: string; port: number }> {
  const server = createServer((socket) => socket.destroy());
  try {
    const { address } = await lookup(host);
    await once(server.listen(port, address), "listening");
    return { address, port: (server.address() as { port: number }).port };
  } catch (error) {
    throw toListenError(error as NodeJS.ErrnoException, host, port);
  } finally {
    await new Promise((resolve) => server.close(resolve));
  }
}

class UwsListener implements Listener {
  readonly port: number;
  readonly #uws: UwsModule;
  readonly #settings: WebSocketSettings;
  readonly #context: AdapterContext;
  readonly #pipeSettings: UwsPipeSettings;
  readonly #pipes = new Set<UwsPipe>();
  /** One for each set of TLS settings so far: connections stay with the app that accepted them. */
  readonly #apps: UwsApp[] = [];
  #listenSocket: object | undefined;
  #onLastClose: (() => void) | undefined;

  constructor(uws: UwsModule, settings: WebSocketSettings) {
    const { log, tls, port, maxInactivityMs = 0 } = settings;
    this.port = port;
    this.#uws = uws;
    this.#settings = settings;
    this.#context = settings.context(port);
    this.#pipeSettings = { log, maxInactivityMs, refusals: new RefusalLog(log) };
    this.#listen(tls === undefined ? uws.App() : createTlsApp(uws, tls));
  }

  get connectionCount(): number {
    return this.#pipes.size;
  }

  reloadTls(tls: TlsSettings): void {
    if (!this.#settings.tls) throw new TlsSettingsError(`The listener on port ${this.port} does not use TLS`);
    if (this.#listenSocket === undefined) return;
    const app = createTlsApp(this.#uws, tls);
    this.stopAccepting();
    this.#listen(app);
  }

  stopAccepting(): void {
    if (this.#listenSocket !== undefined) this.#uws.us_listen_socket_close(this.#listenSocket);
    this.#listenSocket = undefined;
  }

  async close(): Promise<void> {
    this.stopAccepting();
    for (const pipe of this.#pipes) pipe.close();
    const timeout = setTimeout(() => {
      for (const pipe of this.#pipes) pipe.destroy();
    }, SHUTDOWN_TIMEOUT_MS);
    if (this.#pipes.size > 0) {
      await new Promise<void>((resolve) => {
        this.#onLastClose = resolve;
      });
    }
    clearTimeout(timeout);
    // Pipes tell their adapters at the end of the turn.
    await new Promise(setImmediate);
    for (const app of this.#apps.splice(0)) app.close?.();
  }

  #listen(app: UwsApp): void {
    const { host, loginTimeoutMs = DEFAULT_LOGIN_TIMEOUT_MS } = this.#settings;
    this.#apps.push(app);
    app.ws<SocketData>("/*", {
      maxPayloadLength: largestMessageBytes(this.#context),
      // The pipe has its own limits. With these on, the engine would drop messages and quiet clients.
      maxBackpressure: 0,
      idleTimeout: 0,
      sendPingsAutomatically: false,
      upgrade: (response, request, context) => this.#upgrade(response, request, context),
      open: (socket) => {
        const data = socket.getUserData();
        data.pipe = new UwsPipe(socket, data.peer, data.protocol.prefersText, this.#pipeSettings);
        this.#pipes.add(data.pipe);
        data.pipe.start(data.protocol, this.#context, loginTimeoutMs);
      },
      message: (socket, message) => socket.getUserData().pipe?.onMessage(message),
      ping: (socket, payload) => socket.getUserData().pipe?.onPing(payload.byteLength),
      pong: (socket) => socket.getUserData().pipe?.onPong(),
      drain: (socket) => socket.getUserData().pipe?.onDrain(),
      close: (socket) => this.#onClose(socket.getUserData().pipe),
    });
    app.any("/*", (response) => respond(response, 426, NOT_A_WEBSOCKET));
    app.listen(host, this.port, EXCLUSIVE_PORT, (listenSocket) => {
      this.#listenSocket = listenSocket || undefined;
    });
    if (this.#listenSocket === undefined) throw new ListenError(`Cannot listen on port ${this.port} of ${host}`);
  }

  #upgrade(response: UwsResponse, request: UwsRequest, context: unknown): void {
    const { protocols, maximumConnections = Infinity } = this.#settings;
    const address = withoutIpv6Mapping(formatAddress(Buffer.from(response.getRemoteAddress())));
    const headers = headersForLogin(this.#settings, headersOf(request));
    const peer = { address, port: response.getRemotePort?.() ?? 0, headers };
    const origin = request.getHeader("origin") || undefined;
    const refuse = (status: number, reason: string): void => {
      this.#pipeSettings.refusals.add(peer, reason);
      respond(response, status, reason);
    };

    if (this.#listenSocket === undefined) {
      respond(response, 503, "The broker is stopping");
    } else if (this.#pipes.size >= maximumConnections) {
      refuse(503, `port ${this.port} has reached its maximumConnections of ${maximumConnections}`);
    } else if (!allowsOrigin(this.#settings, origin, false)) {
      refuse(403, describeRefusedOrigin(origin));
    } else {
      const { protocol, subprotocol = "" } = chooseProtocol(protocols, request.getHeader("sec-websocket-protocol"));
      response.upgrade({ peer, protocol }, request.getHeader("sec-websocket-key"), subprotocol, "", context);
    }
  }

  #onClose(pipe: UwsPipe | undefined): void {
    if (pipe === undefined) return;
    this.#pipes.delete(pipe);
    pipe.onClose();
    if (this.#pipes.size === 0) this.#onLastClose?.();
  }
}

function headersOf(request: UwsRequest): Record<string, string> {
  const headers = new Map<string, string>();
  request.forEach((name, value) => {
    headers.set(name, value);
  });
  return Object.fromEntries(headers);
}

function respond(response: UwsResponse, status: number, text: string): void {
  response.writeStatus(`${status} ${STATUS_CODES[status]}`).writeHeader("content-type", "text/plain").end(text, true);
}
