import { createSocket, type RemoteInfo, type Socket } from "node:dgram";
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import type { AdapterContext, Peer, Pipe, PipeHandler, Protocol } from "@ferrymq/commands";
import { TlsSettingsError, toListenError } from "./errors.ts";
import { withoutIpv6Mapping } from "./proxy-header.ts";
import { RefusalLog } from "./refusal-log.ts";
import { DEFAULT_LOGIN_TIMEOUT_MS, type Listener, type SocketSettings } from "./settings.ts";
import { excused, type Watched, watchdog } from "./watchdog.ts";

/** A sender's address costs nothing to forge, so past this many peers without a login the oldest is forgotten. */
const MAX_STRANGERS = 1024;
/** A client sends as fast as it likes. The kernel may allow less. */
const RECEIVE_BUFFER_BYTES = 8 * 1024 * 1024;

export interface UdpListenerSettings
  extends Pick<SocketSettings, "host" | "port" | "log" | "maximumConnections" | "loginTimeoutMs"> {
  /** It must bring its own ordering and recovery, and send a stranger no more than it received. */
  readonly protocol: Protocol;
  readonly context: (port: number) => AdapterContext;
}

/** Opens a UDP port, and gives each remote address a pipe on which one chunk or frame is one datagram. */
export async function listenUdp(settings: UdpListenerSettings): Promise<Listener> {
  const { host, port } = settings;
  let socket: Socket | undefined;
  try {
    const { address, family } = await lookup(host);
    socket = createSocket({ type: family === 6 ? "udp6" : "udp4", recvBufferSize: RECEIVE_BUFFER_BYTES });
    await once(socket.bind(port, address), "listening");
  } catch (error) {
    socket?.close();
    throw toListenError(error as NodeJS.ErrnoException, host, port);
  }
  return new UdpListener(socket, settings);
}

class UdpListener implements Listener {
  readonly port: number;
  readonly #socket: Socket;
  readonly #settings: UdpListenerSettings;
  readonly #context: AdapterContext;
  readonly #refusals: RefusalLog;
  readonly #pipes = new Map<string, DatagramPipe>();
  /** Those that have not logged in, oldest first. */
  readonly #strangers = new Set<DatagramPipe>();
  #accepting = true;
  #closed: Promise<void> | undefined;

  constructor(socket: Socket, settings: UdpListenerSettings) {
    this.port = socket.address().port;
    this.#socket = socket;
    this.#settings = settings;
    this.#context = settings.context(this.port);
    this.#refusals = new RefusalLog(settings.log);
    socket.on("message", (datagram, remote) => this.#receive(datagram, remote));
    socket.on("error", (error) => settings.log.debug({ err: error, port: this.port }, "A datagram was not sent"));
  }

  get connectionCount(): number {
    return this.#pipes.size;
  }

  reloadTls(): void {
    throw new TlsSettingsError(`The listener on port ${this.port} does not use TLS`);
  }

  /** The port stays bound, because open connections need it. */
  stopAccepting(): void {
    this.#accepting = false;
  }

  close(): Promise<void> {
    this.#closed ??= this.#shutDown();
    return this.#closed;
  }

  async #shutDown(): Promise<void> {
    this.stopAccepting();
    await Promise.all([...this.#pipes.values()].map((pipe) => pipe.end()));
    await new Promise<void>((resolve) => this.#socket.close(resolve));
  }

  #receive(datagram: Buffer, remote: RemoteInfo): void {
    const key = `${remote.address} ${remote.port}`;
    (this.#pipes.get(key) ?? this.#admit(key, remote))?.receive(datagram);
  }

  #admit(key: string, remote: RemoteInfo): DatagramPipe | undefined {
    if (!this.#accepting || remote.port === 0) return undefined;
    const { protocol, log, maximumConnections = Infinity, loginTimeoutMs = DEFAULT_LOGIN_TIMEOUT_MS } = this.#settings;
    const peer = { address: withoutIpv6Mapping(remote.address), port: remote.port };
    if (this.#pipes.size - this.#strangers.size >= maximumConnections) {
      this.#refusals.add(peer, `port ${this.port} has reached its maximumConnections of ${maximumConnections}`);
      return undefined;
    }
    if (this.#strangers.size >= MAX_STRANGERS || this.#pipes.size >= maximumConnections) {
      const [oldest] = this.#strangers;
      oldest.close();
    }
    const pipe: DatagramPipe = new DatagramPipe(peer, loginTimeoutMs, {
      send: (parts) => this.#socket.send(parts, remote.port, remote.address),
      onLogin: () => this.#strangers.delete(pipe),
      onEnd: () => {
        this.#pipes.delete(key);
        this.#strangers.delete(pipe);
      },
      onFault: (err) => log.error({ err, ...peer }, "Closing a connection after an internal error"),
    });
    this.#pipes.set(key, pipe);
    this.#strangers.add(pipe);
    pipe.start(protocol, this.#context);
    return pipe;
  }
}

interface SharedSocket {
  send(parts: Uint8Array[]): void;
  onLogin(): void;
  onEnd(): void;
  onFault(error: unknown): void;
}

/** UDP has no back-pressure: there is never congestion, and what arrives during a pause is lost. */
class DatagramPipe implements Pipe, Watched {
  readonly peer: Peer;
  readonly offset = 0;
  readonly #socket: SharedSocket;
  #handler: PipeHandler | undefined;
  #reserved = Buffer.alloc(0);
  #loggedIn = false;
  #paused = false;
  #ended: Promise<void> | undefined;
  #silenceMs: number;
  #idleMs = 0;
  #heardAt = performance.now();
  #wroteAt = performance.now();

  constructor(peer: Peer, loginTimeoutMs: number, socket: SharedSocket) {
    this.peer = peer;
    this.#silenceMs = loginTimeoutMs;
    this.#socket = socket;
  }

  start(protocol: Protocol, context: AdapterContext): void {
    watchdog.watch(this, this.#heardAt + this.#silenceMs);
    this.#guard(() => {
      this.#handler = protocol.accept(this, context);
    });
  }

  receive(datagram: Buffer): void {
    if (this.#loggedIn) this.#heardAt = performance.now();
    if (!this.#paused) this.#guard(() => this.#handler?.onData(datagram, Date.now()));
  }

  reserve(byteCount: number): Buffer {
    this.#reserved = Buffer.allocUnsafe(byteCount);
    return this.#reserved;
  }

  commit(endOffset: number): void {
    this.write(this.#reserved.subarray(0, endOffset));
  }

  write(...parts: Uint8Array[]): void {
    if (this.#ended !== undefined) return;
    this.#wroteAt = performance.now();
    this.#socket.send(parts);
  }

  afterFlush(action: () => void): void {
    setImmediate(() => this.#guard(action));
  }

  pause(): void {
    this.#paused = true;
  }

  resume(): void {
    this.#paused = false;
    if (this.#loggedIn) this.#heardAt = performance.now();
  }

  setIdleLimits(silenceMs: number, idleMs: number): void {
    if (this.#ended !== undefined) return;
    this.#loggedIn = true;
    this.#silenceMs = silenceMs || Infinity;
    this.#idleMs = idleMs;
    this.#heardAt = performance.now();
    this.#socket.onLogin();
    watchdog.watch(this, this.#heardAt);
  }

  close(): void {
    void this.end();
  }

  /** Resolves once the adapter has been told. */
  end(): Promise<void> {
    if (this.#ended === undefined) {
      watchdog.forget(this);
      this.#socket.onEnd();
      this.#ended = new Promise(setImmediate).then(() => this.#guard(() => this.#handler?.onClose()));
    }
    return this.#ended;
  }

  check(now: number): number {
    if (this.#paused && this.#loggedIn) this.#heardAt = now;
    if (now >= this.#heardAt + this.#silenceMs) {
      this.#heardAt = now;
      this.#guard(() => this.#handler?.onSilence());
      if (!this.#loggedIn) this.close();
    }
    if (this.#idleMs > 0 && now >= this.#wroteAt + this.#idleMs) {
      this.#wroteAt = now;
      this.#guard(() => this.#handler?.onIdle());
    }
    return Math.min(this.#heardAt + this.#silenceMs, this.#wroteAt + (this.#idleMs || Infinity));
  }

  excuse(lostMs: number, now: number): void {
    this.#heardAt = excused(this.#heardAt, lostMs, now);
  }

  #guard(action: () => void): void {
    try {
      action();
    } catch (error) {
      this.#socket.onFault(error);
      this.close();
    }
  }
}
