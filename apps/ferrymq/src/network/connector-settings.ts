import type { Log, Pipe, PipeHandler } from "@ferrymq/commands";
import type { Config, NetworkConnectorConfig } from "@ferrymq/config";
import type { ConnectorSettings, Dialler, PeerAddress } from "@ferrymq/network";
import { checkDialTls, type DialTls, dial } from "@ferrymq/transport";
import { readCertificates } from "../listeners.ts";
import { StartError } from "../start-error.ts";

/** Reads the certificates that the connectors need, and throws a `StartError` if one cannot be used. */
export function connectorSettings(config: Config, log: Log): ConnectorSettings[] {
  return config.networkConnectors.map((connector) => {
    const { name, discovery, backOff, link, userName, password } = connector;
    const dialler = new SocketDialler(readDialTls(connector, config), log);
    const common = { name, discovery, backOff, link, dialler };
    if (discovery.kind === "static") return { ...common, credentials: { userName, password }, allowAnonymous: false };
    if (userName !== undefined) {
      log.warn(
        { connector: name },
        "A login is never sent to a broker that was found by multicast; use a brokerSecret",
      );
    }
    return { ...common, secret: config.authentication.brokerSecret, allowAnonymous: config.allowAnonymous };
  });
}

export function readDialTls({ name, discovery, sslContext }: NetworkConnectorConfig, config: Config): DialTls {
  const mayDialTls = discovery.kind === "multicast" || discovery.targets.flat().some(({ isSecure }) => isSecure);
  if (!mayDialTls) return {};
  try {
    const tls = readCertificates(sslContext ?? config.sslContext);
    checkDialTls(tls);
    return tls;
  } catch (error) {
    throw new StartError(`Cannot use the network connector "${name}": ${(error as Error).message}`, { cause: error });
  }
}

class SocketDialler implements Dialler {
  /** Public, so that a reload which changes a certificate makes the connector unequal, and its links start afresh. */
  readonly tls: DialTls;
  readonly #log: Log;

  constructor(tls: DialTls, log: Log) {
    this.tls = tls;
    this.#log = log;
  }

  get hasTrustStore(): boolean {
    return this.tls.ca !== undefined;
  }

  open(address: PeerAddress, handle: (pipe: Pipe) => PipeHandler, signal: AbortSignal): Promise<void> {
    const { host, port, isSecure, verifyHostName } = address;
    const tls = isSecure ? { ...this.tls, verifyHostName } : undefined;
    return dial({ host, port, tls, signal, log: this.#log }, handle);
  }
}
