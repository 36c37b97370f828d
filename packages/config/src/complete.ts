import { resolve } from "node:path";
import { completeAdmin } from "./admin-users.ts";
import { checkCertificateFiles, convertCertificateFiles } from "./certificate-files.ts";
import { reveal } from "./jasypt.ts";
import { withLoginSources } from "./login-sources.ts";
import { findPlugins } from "./plugins.ts";
import { ConfigError, type KeyPath, type Whereabouts } from "./problems.ts";
import type { BridgeConfig } from "./schema/bridge.ts";
import type { Config } from "./schema/config.ts";
import type { DatabaseConfig } from "./schema/database.ts";
import type { ReplicationConfig } from "./schema/replication.ts";
import type { SslContextConfig } from "./schema/ssl-context.ts";
import type { Sources } from "./sources.ts";
import { allUsers } from "./users.ts";
import { type Origin, parseConfig, whereabouts } from "./validate.ts";

/** The secret may come from the environment, because an activemq.xml has no attribute for it. */
const BROKER_SECRET_VARIABLE = "FERRYMQ_BROKER_SECRET";
/** A peer sees a hash made with the secret, so a short one could be guessed offline. */
const MIN_SECRET_LENGTH = 16;

/** Validates, reads users from their files, opens `ENC(...)` values and checks certificate files. */
export function completeConfig(input: unknown, origin: Origin, sources: Sources): Config {
  const config = withLoginSources(parseConfig(input, origin), sources, origin);
  const completer = new Completer(config, origin, sources);
  const { persistenceAdapter, replication } = config;
  const { database } = persistenceAdapter;
  const admin = completeAdmin(config, sources, origin);
  return {
    ...config,
    persistenceAdapter: { ...persistenceAdapter, ...(database && { database: completer.database(database) }) },
    replication: replication && completer.replication(replication),
    admin: admin && { ...admin, sslContext: completer.tls(admin.sslContext, ["admin", "sslContext"]) },
    authentication: {
      ...config.authentication,
      users: allUsers(config, sources, origin),
      brokerSecret: completer.brokerSecret(),
    },
    networkConnectors: config.networkConnectors.map((connector, index) => ({
      ...completer.login(connector, ["networkConnectors", index]),
      sslContext: completer.tls(connector.sslContext, ["networkConnectors", index, "sslContext"]),
    })),
    bridges: config.bridges.map((bridge, index) => completer.bridge(bridge, ["bridges", index])),
    plugins: findPlugins(config.plugins, origin, sources),
    sslContext: completer.tls(config.sslContext, ["sslContext"]),
    transportConnectors: config.transportConnectors.map((listener, index) => ({
      ...listener,
      sslContext: completer.tls(listener.sslContext, ["transportConnectors", index, "sslContext"]),
    })),
  };
}

/** Each method gives a part of the configuration with its secrets opened, and throws if a file of it cannot be used. */
class Completer {
  readonly #config: Config;
  readonly #origin: Origin;
  readonly #sources: Sources;

  constructor(config: Config, origin: Origin, sources: Sources) {
    this.#config = config;
    this.#origin = origin;
    this.#sources = sources;
  }

  login<Keys extends { userName?: string; password?: string }>(keys: Keys, path: KeyPath): Keys {
    return {
      ...keys,
      userName: this.#open(keys.userName, this.#at(...path, "userName")),
      password: this.#open(keys.password, this.#at(...path, "password")),
    };
  }

  tls(context: SslContextConfig | undefined, path: KeyPath): SslContextConfig | undefined {
    if (context === undefined) return undefined;
    const at = (key: string): Whereabouts => this.#at(...path, key);
    const opened = {
      ...context,
      keyStorePassword: this.#open(context.keyStorePassword, at("keyStorePassword")),
      keyStoreKeyPassword: this.#open(context.keyStoreKeyPassword, at("keyStoreKeyPassword")),
      trustStorePassword: this.#open(context.trustStorePassword, at("trustStorePassword")),
    };
    return { ...opened, converted: convertCertificateFiles(opened, this.#sources, at) };
  }

  bridge(keys: BridgeConfig, path: KeyPath): BridgeConfig {
    return {
      ...this.login(keys, path),
      sslContext: this.tls(keys.sslContext, [...path, "sslContext"]),
      token: this.#open(keys.token, this.#at(...path, "token")),
      secret: this.#open(keys.secret, this.#at(...path, "secret")),
    };
  }

  brokerSecret(): string | undefined {
    const { brokerSecret } = this.#config.authentication;
    const given = brokerSecret ?? this.#sources.env[BROKER_SECRET_VARIABLE];
    const where =
      brokerSecret === undefined ? { key: BROKER_SECRET_VARIABLE } : this.#at("authentication", "brokerSecret");
    return this.#sharedSecret(given, where);
  }

  replication(keys: ReplicationConfig): ReplicationConfig {
    const { etcd, masterConnector } = keys;
    if (etcd !== undefined) checkCertificateFiles(etcd, this.#sources, (key) => this.#at("replication", "etcd", key));
    return {
      ...keys,
      secret: this.#sharedSecret(keys.secret, this.#at("replication", "secret")),
      etcd: etcd && this.login(etcd, ["replication", "etcd"]),
      masterConnector: masterConnector && this.login(masterConnector, ["replication", "masterConnector"]),
    };
  }

  database(database: DatabaseConfig): DatabaseConfig {
    const at = (key: string): Whereabouts => this.#at("persistenceAdapter", "database", key);
    const { mode, ...files } = database.url.tls;
    const [caFile, certificateFile, keyFile] = [files.caFile, files.certificateFile, files.keyFile].map((name) => {
      const file = name && resolve(this.#origin.directory, name);
      if (file) this.#sources.bytes(file, at("url"));
      return file;
    });
    return {
      ...database,
      url: { ...database.url, tls: { mode, caFile, certificateFile, keyFile } },
      user: this.#open(database.user, at("user")),
      password: this.#open(database.password, at("password")),
    };
  }

  #sharedSecret(given: string | undefined, where: Whereabouts): string | undefined {
    if (!given) return undefined;
    const secret = this.#open(given, where)?.trim() ?? "";
    if (secret.length >= MIN_SECRET_LENGTH) return secret;
    const message = `expected at least ${MIN_SECRET_LENGTH} characters; "openssl rand -hex 16" makes a good one`;
    throw new ConfigError([{ ...where, message }]);
  }

  #open(text: string | undefined, where: Whereabouts): string | undefined {
    return text && reveal(text, this.#config.encryption, this.#sources.env, where);
  }

  #at(...path: KeyPath): Whereabouts {
    return whereabouts(path, this.#origin);
  }
}
