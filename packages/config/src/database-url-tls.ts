// What the TLS options of a database URL mean to libpq and to the three JDBC drivers.
import { DatabaseUrlError, type UrlOptions } from "./database-url-options.ts";

export type TlsMode = "disable" | "allow" | "prefer" | "require" | "verify-ca" | "verify-full";

export interface DatabaseTls {
  readonly mode: TlsMode;
  readonly caFile?: string;
  readonly certificateFile?: string;
  readonly keyFile?: string;
}

const EXPECTED_MODE = "an sslmode of disable, prefer, require, verify-ca or verify-full";

/** PostgreSQL's names, then MySQL's and MariaDB's. */
const MODES: Readonly<Record<string, TlsMode>> = {
  disable: "disable",
  allow: "allow",
  prefer: "prefer",
  require: "require",
  "verify-ca": "verify-ca",
  "verify-full": "verify-full",
  disabled: "disable",
  preferred: "prefer",
  required: "require",
  verify_ca: "verify-ca",
  verify_identity: "verify-full",
  trust: "require",
};

/** Whom each of the JDBC driver's own socket factories trusts. */
const FACTORIES = {
  "org.postgresql.ssl.libpqfactory": "sslrootcert",
  "org.postgresql.ssl.jdbc4.libpqfactory": "sslrootcert",
  "org.postgresql.ssl.defaultjavasslfactory": "system",
  "org.postgresql.ssl.nonvalidatingfactory": "anyone",
} as const;

function clientCertificate(options: UrlOptions): Pick<DatabaseTls, "certificateFile" | "keyFile"> {
  return { certificateFile: options.text("sslcert"), keyFile: options.text("sslkey") };
}

export function readPostgresTls(options: UrlOptions): DatabaseTls {
  const trusts = options.choice(["sslfactory"], FACTORIES, "one of the driver's own classes as sslfactory");
  const rootCert = options.text("sslrootcert") || undefined;
  const named = options.choice(["sslmode"], MODES, EXPECTED_MODE);
  const isOn = options.flag("ssl") === true;
  const files = clientCertificate(options);

  if (rootCert === "system") {
    if ((named ?? "verify-full") !== "verify-full") throw new DatabaseUrlError("sslrootcert=system needs verify-full");
    return { mode: "verify-full", ...files };
  }
  const modeIfOn = trusts === "anyone" ? "require" : "verify-full";
  const mode = named ?? (isOn ? modeIfOn : "prefer");
  const ignoresRootCert = trusts === "system" || (trusts === "anyone" && !mode.startsWith("verify"));
  if (mode === "verify-ca" && rootCert === undefined && trusts !== "system") {
    throw new DatabaseUrlError("verify-ca needs sslrootcert: anyone can get a certificate from a public authority");
  }
  return { mode, caFile: ignoresRootCert ? undefined : rootCert, ...files };
}

export function readMysqlTls(options: UrlOptions, scheme: string): DatabaseTls {
  const modes = {
    ...MODES,
    allow: "prefer",
    true: "verify-full",
    1: "verify-full",
    false: "disable",
    0: "disable",
  } as const;
  const named = options.choice<TlsMode>(["sslmode", "ssl-mode"], modes, EXPECTED_MODE);
  const olderMode = readOlderMysqlOptions(options, scheme);
  return {
    mode: named ?? olderMode,
    caFile: options.text("sslrootcert", "serversslcert"),
    ...clientCertificate(options),
  };
}

/** The drivers had these before `sslMode`. MariaDB's checks the certificate by default, and MySQL's does not. */
function readOlderMysqlOptions(options: UrlOptions, scheme: string): TlsMode {
  const usesTls = options.flag("usessl");
  const isOn = options.flag("ssl");
  const isRequired = options.flag("requiressl");
  const verifies = options.flag("verifyservercertificate");
  const trustsAll = options.flag("trustservercertificate");
  const skipsName = options.flag("disablesslhostnameverification");
  const isForMariaDb = scheme === "mariadb" || options.text("serversslcert") !== undefined;

  if (isOn || (usesTls && isForMariaDb)) {
    if (trustsAll) return "require";
    return skipsName ? "verify-ca" : "verify-full";
  }
  if (usesTls === false) return "disable";
  if (verifies) return "verify-ca";
  return usesTls || isRequired ? "require" : "prefer";
}
