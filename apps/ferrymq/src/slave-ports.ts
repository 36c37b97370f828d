import type { Log, Pipe, PipeHandler } from "@ferrymq/commands";
import { type Config, takesLinks } from "@ferrymq/config";
import { Acceptor, SocketPipe } from "@ferrymq/transport";
import { readTlsSettings } from "./listeners.ts";

/**
 * A slave's `masterConnector` knows only its master's `tcp://` or `ssl://` listener. So a master that serves nobody
 * until it has a slave opens those ports for replication alone, and then hands them over to the real listeners.
 */
export class SlavePorts {
  readonly #accept: (pipe: Pipe) => PipeHandler;
  readonly #log: Log;
  readonly #acceptors: Acceptor[] = [];

  constructor(accept: (pipe: Pipe) => PipeHandler, log: Log) {
    this.#accept = accept;
    this.#log = log;
  }

  async open(config: Config): Promise<void> {
    const log = this.#log;
    for (const connector of config.transportConnectors.filter(takesLinks)) {
      const { host, port, maximumConnections, proxyProtocol, loginTimeout: loginTimeoutMs } = connector;
      const tls = readTlsSettings(connector, config);
      const settings = { host, port, log, tls, maximumConnections, proxyProtocol, loginTimeoutMs };
      const acceptor = new Acceptor(settings, (arrival) => {
        const pipe = new SocketPipe(arrival.socket, arrival.peer, { log, maxInactivityMs: 0 });
        pipe.readSocket();
        pipe.startWith(this.#accept, arrival.adopt(pipe));
      });
      await acceptor.open();
      this.#acceptors.push(acceptor);
    }
  }

  /** Frees the ports. The slave's link stays. */
  stopAccepting(): void {
    for (const acceptor of this.#acceptors) acceptor.stopAccepting();
  }

  async close(): Promise<void> {
    await Promise.all(this.#acceptors.map((acceptor) => acceptor.close()));
  }
}
