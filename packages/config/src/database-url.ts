import { type DatabaseKind, DatabaseUrlError, UrlOptions } from "./database-url-options.ts";
import { type DatabaseTls, readMysqlTls, readPostgresTls } from "./database-url-tls.ts";

interface Server {
  /** For PostgreSQL it may be the folder of a Unix socket. */
  readonly host: string;
  readonly port: number;
}

export interface DatabaseAddress {
  readonly kind: DatabaseKind;
  readonly servers: readonly Server[];
  readonly database: string;
  readonly user?: string;
  readonly password?: string;
  readonly tls: DatabaseTls;
  /** This and the rest are PostgreSQL's. It is the search path, from `currentSchema` or else from `options`. */
  readonly schema?: string;
  readonly isSchemaFromOptions?: boolean;
  /** The URL's `options`, without the search path. */
  readonly serverOptions?: string;
  readonly applicationName?: string;
  readonly channelBinding?: "disable" | "prefer" | "require";
}

/** What a URL says before its `?`. */
type Location = Pick<DatabaseAddress, "servers" | "database">;

const KINDS: Readonly<Record<string, DatabaseKind>> = {
  postgresql: "postgresql",
  postgres: "postgresql",
  mysql: "mysql",
  mariadb: "mysql",
};
const DEFAULT_PORTS = { postgresql: 5432, mysql: 3306 };
const CHANNEL_BINDINGS = { disable: "disable", prefer: "prefer", require: "require" } as const;
const EXPECTED = "expected a URL such as postgresql://host:5432/database or jdbc:mysql://host/database";

/** Reads the URLs of libpq and of the JDBC drivers for PostgreSQL, MySQL and MariaDB. */
export function readDatabaseUrl(url: string): DatabaseAddress {
  const [, jdbc, name, rest] = /^(jdbc:)?([a-z\d]+):(?:(?:sequential|failover):)?(.*)$/is.exec(url.trim()) ?? [];
  if (name === undefined || (!rest.startsWith("//") && jdbc === undefined)) throw new DatabaseUrlError(EXPECTED);
  const scheme = name.toLowerCase();
  if (!Object.hasOwn(KINDS, scheme)) {
    throw new DatabaseUrlError(`FerryMQ stores in PostgreSQL, MySQL or MariaDB, and not in ${name}`);
  }
  const kind = KINDS[scheme];
  const parts = /^(?:\/\/(?:([^:/?]*)(?::([^/?]*))?@)?([^/?@]*)(?:\/|(?=\?)))?([^/?@:]*)(?:\?(.*))?$/s.exec(rest);
  if (parts === null) throw new DatabaseUrlError(`${EXPECTED}; in a password, write / as %2F and ? as %3F`);
  const [, user, password, hosts = "", database, query = ""] = parts;

  // A plus is a space to the JDBC drivers, and itself to libpq.
  const isForLibpq = kind === "postgresql" && jdbc === undefined;
  const options = new UrlOptions(isForLibpq ? query.replaceAll("+", "%2B") : query);
  const location = {
    servers: hosts.split(",").map((server) => readServer(server, kind)),
    database: decode(database),
  };
  const address = {
    kind,
    user: options.text("user") ?? (user ? decode(user) : undefined),
    password: options.text("password") ?? (password ? decode(password) : undefined),
    ...(kind === "mysql"
      ? { ...location, tls: readMysqlTls(options, scheme) }
      : readPostgresOptions(options, location)),
  };
  if (address.database === "") throw new DatabaseUrlError(`${EXPECTED}; in a password, write / as %2F and ? as %3F`);
  options.refuseTheRest(kind);
  return address;
}

function readPostgresOptions(options: UrlOptions, location: Location): Omit<DatabaseAddress, "kind"> {
  const { searchPath, otherOptions } = splitServerOptions(options.text("options") ?? "");
  const currentSchema = options.text("currentschema");
  const expectedBinding = "a channel_binding of disable, prefer or require";
  return {
    servers: overrideServers(location.servers, options.text("host", "pghost"), options.text("port", "pgport")),
    database: options.text("dbname", "pgdbname") ?? location.database,
    tls: readPostgresTls(options),
    schema: currentSchema ?? searchPath,
    isSchemaFromOptions: currentSchema === undefined && searchPath !== undefined,
    serverOptions: otherOptions || undefined,
    applicationName: options.text("application_name", "applicationname"),
    channelBinding: options.choice(["channel_binding", "channelbinding"], CHANNEL_BINDINGS, expectedBinding),
  };
}

/** As in libpq, each of the two lists replaces that of the URL, and a single port goes with every host. */
function overrideServers(servers: readonly Server[], hostList?: string, portList?: string): Server[] {
  const hosts = hostList?.split(",").map(readHost) ?? servers.map(({ host }) => host);
  const ports = portList?.split(",").map((port) => readPort(port, "postgresql")) ?? servers.map(({ port }) => port);
  if (ports.length !== 1 && ports.length !== hosts.length) {
    throw new DatabaseUrlError(`names ${ports.length} ports for ${hosts.length} hosts`);
  }
  return hosts.map((host, index) => ({ host, port: ports[index] ?? ports[0] }));
}

/**
 * Takes the search path out of a server's command-line options, because a pooler may drop those, and the path decides
 * which store is used. Words are separated by spaces, and a backslash escapes the next character.
 */
function splitServerOptions(text: string): { searchPath: string | undefined; otherOptions: string } {
  let searchPath: string | undefined;
  const others: string[] = [];
  for (const option of text.match(/(?:-c\s+)?(?:\\.|[^\s\\])+/gs) ?? []) {
    const value = /^(?:-c\s*|--)search[_-]path=(.*)$/is.exec(option)?.[1];
    if (value === undefined) others.push(option);
    else searchPath = value.replace(/\\(.)/gs, "$1");
  }
  return { searchPath, otherOptions: others.join(" ") };
}

function readServer(text: string, kind: DatabaseKind): Server {
  const match = /^(?:\[([\da-f:.]+)\]|([\w.%-]*))(?::(\d+))?$/i.exec(text.trim());
  if (match === null) throw new DatabaseUrlError(EXPECTED);
  const host = readHost(match[1] ?? decode(match[2]));
  if (host.startsWith("/") && kind !== "postgresql") throw new DatabaseUrlError(EXPECTED);
  return { host, port: readPort(match[3] ?? "", kind) };
}

function readHost(text: string): string {
  if (!/^(\/.*|[\w.-]*|[\da-f:.]+)$/i.test(text)) throw new DatabaseUrlError(EXPECTED);
  return text || "localhost";
}

function readPort(text: string, kind: DatabaseKind): number {
  const port = text === "" ? DEFAULT_PORTS[kind] : Number(text);
  if (!/^\d*$/.test(text) || port < 1 || port > 65_535) throw new DatabaseUrlError(EXPECTED);
  return port;
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new DatabaseUrlError("has a % that begins no escape; write it as %25");
  }
}
