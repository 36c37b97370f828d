import { type Draft, type Element, Sourced } from "./element.ts";

export const ADAPTER_TUNING =
  `adapter auditRecoveryDepth brokerName changeAutoCommitAllowed cleanupPeriod createTablesOnStartup dataDirectory
  dataDirectoryFile directory enableAudit lockAcquireSleepInterval lockKeepAlivePeriod maxAuditDepth maxProducersToAudit
  maxRows networkTimeout queryTimeout scheduledThreadPoolExecutor transactionIsolation useExternalMessageReferences
  wireFormat journalLogFiles journalLogFileSize journalThreadPriority journalArchiveDirectory useJournal
  useQuickJournal checkpointInterval stopOnError usageManager jdbcAdapter taskRunnerFactory useDedicatedTaskRunner`.split(
    /\s+/,
  );

/** Of Spring's, DBCP's, HikariCP's, c3p0's and the drivers' own data sources. */
export const URL_PROPERTIES = ["url", "URL", "Url", "jdbcUrl"];
const USER_PROPERTIES = ["username", "user"];
const SERVER_PROPERTIES = ["serverName", "serverNames", "portNumber", "portNumbers", "port", "databaseName"];
/** These mean what they mean in a URL, whose reader refuses those that it does not know. */
const OPTION_PROPERTIES =
  /^(currentSchema|options|channelBinding|gssEncMode|sessionVariables|(default)?Catalog)$|initSql|ssl|tls|trust|keystore|cert|socketFactory/i;
/** HikariCP's and DBCP's. PostgreSQL's driver makes it the search path, and the others ignore it. */
const SCHEMA_PROPERTIES = ["schema", "defaultSchema"];

export const LOCKERS = ["lease-database-locker", "leaseDatabaseLocker", "database-locker", "defaultDatabaseLocker"];

/** `jdbcPersistenceAdapter`, and the two elements that put a journal in front of it. */
export function readJdbcAdapter(adapter: Element): Draft | undefined {
  const connection = readDataSourceOf(adapter);
  adapter.note("differs", "FerryMQ makes tables of its own, and reads ActiveMQ's only to import them");
  adapter.skip(...ADAPTER_TUNING);
  for (const name of ["useLock", "useDatabaseLock"]) {
    adapter.remark(name, "differs", "the lease is always taken", "true");
  }
  const leaseIsWithStore = "the lease is in the store's own database, where each write can check it";
  skipDataSource(adapter, "lockDataSource", leaseIsWithStore);

  const readLocker = (locker: Element): Draft => {
    skipDataSource(locker, "dataSource", leaseIsWithStore);
    return readLease(locker);
  };
  const lockers = ["locker", "databaseLocker"].flatMap((name) => adapter.readEach(name, lockerReaders(readLocker)));
  const settings = { ...lockers.at(-1), ...readStatements(adapter) };
  return connection && { ...connection, ...settings };
}

/** A database locker on a store in a directory. */
export function readDatabaseLocker(adapter: Element): Draft | undefined {
  const readLocker = (locker: Element): Draft | undefined => {
    const connection = readDataSourceOf(locker);
    const settings = { ...readLease(locker), ...readStatements(locker), leaseOnly: true };
    return connection && { ...connection, ...settings };
  };
  return adapter.readEach("locker", lockerReaders(readLocker)).at(-1);
}

function lockerReaders<Reader>(read: Reader): Record<string, Reader> {
  return Object.fromEntries(LOCKERS.map((name) => [name, read]));
}

function readLease(locker: Element): Draft {
  locker.skip("name", "queryTimeout", "createTablesOnStartup", "maxAllowableDiffFromDBTime");
  locker.skip("exceptionHandler", "handleStartException");
  const failIfLocked = locker.flag("failIfLocked");
  const waitForLock = failIfLocked === undefined ? undefined : !failIfLocked;
  if (!locker.name.startsWith("lease")) {
    locker.note("differs", "the lock is a lease, which a master must renew, and not an open transaction");
    locker.skip("lockAcquireSleepInterval");
    return { waitForLock };
  }
  // To ActiveMQ, too, that interval is the length of a lease.
  return {
    waitForLock,
    leaseDuration: locker.setting("lockAcquireSleepInterval"),
    ...locker.settings("leaseHolderId"),
  };
}

function readStatements(owner: Element): Draft {
  const [statements] = owner.nested("statements");
  if (statements === undefined) return {};
  const concernsItsTables =
    /(DataType|State?ments?\w*|TableName)$|^use(LockCreateWhereClause|ExternalMessageReferences)$/;
  const names = [...statements.attributes.keys(), ...statements.children.map(({ name }) => name)];
  statements.skip(...new Set(names.filter((name) => name !== "messageTableName" && concernsItsTables.test(name))));
  const table = statements.text("messageTableName") ?? "ACTIVEMQ_MSGS";
  if (table.toUpperCase() === "ACTIVEMQ_MSGS") return statements.settings("tablePrefix");
  // Two brokers that differ only in their tables' names must not come to share one store.
  const prefix = `${statements.text("tablePrefix") ?? ""}${table}_`;
  statements.note("differs", `FerryMQ's own tables get the prefix ${prefix}`, "messageTableName");
  return { tablePrefix: new Sourced(prefix, statements.where("messageTableName")) };
}

function skipDataSource(owner: Element, property: string, why: string): void {
  for (const bean of owner.beansOf(property)) if (bean.isUnread) bean.judge("differs", why);
}

/** Undefined if there is none that can be used, which stops the start. */
function readDataSourceOf(owner: Element): Draft | undefined {
  const source = owner.beansOf("dataSource").at(0)?.accept();
  if (source === undefined) {
    owner.note("blocks", "needs a dataSource");
    return undefined;
  }
  const firstOf = (names: string[]): Sourced | undefined =>
    names.map((name) => source.setting(name, (text) => text || undefined)).find((setting) => setting !== undefined);

  const given = firstOf(URL_PROPERTIES);
  const base = given === undefined ? urlFromProperties(source) : String(given.value).trim();
  if (base === undefined) {
    source.judge("blocks", "is not a data source for PostgreSQL, MySQL or MariaDB, or names no URL");
    return undefined;
  }
  const schema = firstOf(SCHEMA_PROPERTIES);
  const searchPath = schema !== undefined && /^(jdbc:)?postgres/i.test(base) ? String(schema.value) : undefined;
  // Without `jdbc:` in front, a plus would not be read as a space.
  const options = optionsOf(source, searchPath).toString().replaceAll("+", "%20");
  const url = options === "" ? base : `${base}${base.includes("?") ? "&" : "?"}${options}`;

  const read = [...URL_PROPERTIES, ...USER_PROPERTIES, ...SERVER_PROPERTIES, "password", "connectionProperties", "id"];
  source.skip(...[...source.attributes.keys()].filter((name) => !read.includes(name) && !OPTION_PROPERTIES.test(name)));
  return {
    url: new Sourced(url, given?.where ?? source.where()),
    user: firstOf(USER_PROPERTIES),
    password: firstOf(["password"]),
  };
}

function urlFromProperties(source: Element): string | undefined {
  const scheme = /postgres|mysql|mariadb/i.exec(source.name)?.[0].toLowerCase();
  if (scheme === undefined) return undefined;
  const hosts = source.text("serverName") ?? source.text("serverNames") ?? "localhost";
  const ports = (source.text("portNumber") ?? source.text("portNumbers") ?? source.text("port") ?? "").split(",");
  // The drivers take a port of 0 for the standard one.
  const servers = hosts
    .split(",")
    .map((host, index) => (Number(ports[index]) ? `${host}:${Number(ports[index])}` : host));
  return `${scheme}://${servers.join(",")}/${encodeURIComponent(source.text("databaseName") ?? "")}`;
}

function optionsOf(source: Element, searchPath: string | undefined): URLSearchParams {
  const options = new URLSearchParams();
  for (const name of [...source.attributes.keys()].filter((each) => OPTION_PROPERTIES.test(each))) {
    options.set(name, source.text(name) ?? "");
  }
  for (const pair of source.text("connectionProperties")?.split(";") ?? []) {
    const [name, ...text] = pair.trim().split("=");
    if (name !== "") options.set(name, text.join("="));
  }
  if (searchPath !== undefined) {
    const setting = `-c search_path="${searchPath.replace(/[\s\\]/g, "\\$&")}"`;
    options.set("options", `${options.get("options") ?? ""} ${setting}`.trim());
  }
  return options;
}
