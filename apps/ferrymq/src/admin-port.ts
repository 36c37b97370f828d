import { join } from "node:path";
import { AdminServer, type BrokerParts, isConsolePage } from "@ferrymq/admin";
import { type Gateway, RefusalError } from "@ferrymq/commands";
import { type AdminConfig, addressUrl, type Config, withoutSecrets } from "@ferrymq/config";
import { RestAdapter } from "@ferrymq/rest";
import { ListenError, type Listener, listenHttp, systemClock, type TlsSettings } from "@ferrymq/transport";
import { siteRules, withRest } from "./http.ts";
import { readTlsSettings } from "./listeners.ts";
import type { Logs } from "./logs.ts";
import type { OperatorAccess } from "./operator-access.ts";
import { StartError } from "./start-error.ts";
import { VERSION } from "./version.ts";

const NAME = "admin";
const MAX_CONNECTIONS = 10_000;
const MAX_MESSAGE_BYTES = 100 * 1024 * 1024;
/** The build puts the console's files beside the bundle. */
const CONSOLE_DIRECTORY = join(import.meta.dirname, "console");

export interface AdminPortHost {
  readonly logs: Logs;
  readonly access: OperatorAccess;
  /** As of the last reload. */
  config(): Config;
  parts(): BrokerParts & { readonly core?: Gateway };
  stop(): void;
}

export interface AdminPort {
  readonly name: string;
  readonly url: string;
  readonly listener: Listener;
  close(): Promise<void>;
}

/** The console, the management API, monitoring and REST. It needs no core, so a standby opens it too. */
export async function openAdminPort(admin: AdminConfig, host: AdminPortHost): Promise<AdminPort> {
  const { access, config, parts, stop } = host;
  const { log, audit } = host.logs;
  const gateway = (): Gateway => {
    const { core } = parts();
    if (core === undefined) throw new RefusalError("unavailable", "This broker is not serving clients");
    return core;
  };
  const tls = readAdminTls(admin, config());
  const server = new AdminServer({
    brokerName: config().brokerName,
    version: VERSION,
    clock: systemClock,
    log,
    audit,
    operators: access,
    consoleDirectory: CONSOLE_DIRECTORY,
    parts,
    gatewayFor: (user) => access.operatorGateway(gateway(), user),
    describeConfiguration: () => withoutSecrets(config()),
    stop,
  });
  const rest = new RestAdapter({
    gateway: () => access.restGateway(gateway()),
    clock: systemClock,
    log,
    maxMessageBytes: MAX_MESSAGE_BYTES,
  });
  try {
    const listener = await listenHttp({
      host: admin.host,
      port: admin.port,
      log,
      tls,
      maximumConnections: MAX_CONNECTIONS,
      sites: () => siteRules(config(), admin.host, isConsolePage),
      serve: withRest(rest, (request, response, peer) => server.handle(request, response, peer)),
    });
    const close = (): Promise<void> => {
      server.close();
      return listener.close();
    };
    return { name: NAME, url: adminUrl({ ...admin, port: listener.port }), listener, close };
  } catch (error) {
    server.close();
    if (!(error instanceof ListenError)) throw error;
    throw new StartError(`Cannot open the admin port: ${error.message}. --admin-port picks another`, { cause: error });
  }
}

export function adminUrl({ https, host, port }: AdminConfig): string {
  return addressUrl(https ? "https" : "http", host, port);
}

export function readAdminTls({ https }: AdminConfig, config: Config): TlsSettings | undefined {
  const transport = https ? "tls" : "tcp";
  return readTlsSettings({ name: NAME, transport, clientAuth: "none", sslContext: undefined }, config);
}
