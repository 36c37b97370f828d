import { dirname, join, resolve } from "node:path";
import { completeConfig } from "../complete.ts";
import { ConfigError } from "../problems.ts";
import type { DatabaseConfig } from "../schema/database.ts";
import { type Environment, Sources } from "../sources.ts";
import { Beans } from "./beans.ts";
import { readDatabaseLocker, readJdbcAdapter } from "./database.ts";
import { type Draft, type Element, Sourced } from "./element.ts";
import { directoriesOf } from "./persistence.ts";

export interface KahaDbFolder {
  readonly directory: string;
  /** Where `db.data` is, if not beside the journal. */
  readonly indexDirectory?: string;
}

/** The names are fit to stand in SQL. */
export interface ActiveMqTables {
  readonly database: Pick<DatabaseConfig, "url" | "user" | "password">;
  readonly messages: string;
  readonly subscriptions: string;
  readonly lock: string;
}

/** Where an ActiveMQ with this configuration keeps what it stores. The folders need not exist. */
export interface ActiveMqStores {
  readonly messages:
    | ({ readonly kind: "kahaDB" } & KahaDbFolder)
    /** Each of `parts` is a store, or has one for each destination in it. So may `directory`. */
    | { readonly kind: "mKahaDB"; readonly directory: string; readonly parts: readonly KahaDbFolder[] }
    | { readonly kind: "jdbc"; readonly tables: ActiveMqTables };
  /** Where its lock is, if not in the store's own directory. */
  readonly lockTables?: ActiveMqTables;
  readonly lockDirectory?: string;
  readonly schedulerDirectory: string;
}

const KAHADB = ["kahaDB", "kahaDBPersistenceAdapter"];
const JDBC = ["jdbcPersistenceAdapter", "jDBCPersistenceAdapter"];

/** Reads only what says where the stores are, so a file that FerryMQ could not run is good enough. Throws a `ConfigError`. */
export function readActiveMqStores(file: string, env: Environment = process.env): ActiveMqStores {
  const beans = new Beans(file, new Sources(env));
  const brokers = beans.all.filter(({ name }) => name === "broker");
  if (brokers.length !== 1) throw new ConfigError([{ place: { file }, message: "expected one <broker> element" }]);
  const [broker] = brokers;
  if (broker.flag("persistent") === false) broker.fail("is false, so ActiveMQ has stored nothing", "persistent");

  const { dataDirectory, brokerDirectory } = directoriesOf(broker);
  const scheduler = broker.text("schedulerDirectory") ?? broker.text("schedulerDirectoryFile");
  const schedulerDirectory = resolve(scheduler ?? join(brokerDirectory, "scheduler"));
  const adapter = [...broker.beansOf("persistenceFactory"), ...broker.beansOf("persistenceAdapter")].at(-1);
  if (adapter === undefined) {
    return { messages: { kind: "kahaDB", directory: join(brokerDirectory, "KahaDB") }, schedulerDirectory };
  }

  const locker = adapter.beansOf("locker").at(0);
  const tablesAt = (connection: Draft | undefined, ...owners: Element[]): ActiveMqTables => {
    if (connection === undefined)
      return adapter.fail("cannot be imported: it names no PostgreSQL, MySQL or MariaDB database");
    const origin = { directory: dirname(file), locate: () => adapter.where() };
    const config = completeConfig({ persistenceAdapter: { database: loginIn(connection) } }, origin, beans.sources);
    const statements = owners.flatMap((owner) => owner.nested("statements")).at(0);
    return { database: config.persistenceAdapter.database as DatabaseConfig, ...tableNamesIn(statements) };
  };
  const tables = JDBC.includes(adapter.name) ? tablesAt(readJdbcAdapter(adapter), adapter) : undefined;
  const hasOwnDatabase = locker !== undefined && locker.beansOf("dataSource").length > 0;
  const lockDirectory = locker?.text("directory");
  return {
    messages: tables === undefined ? readFolders(adapter, dataDirectory) : { kind: "jdbc", tables },
    lockTables: hasOwnDatabase ? tablesAt(readDatabaseLocker(adapter), locker, adapter) : tables,
    lockDirectory: lockDirectory && resolve(lockDirectory),
    schedulerDirectory,
  };
}

function readFolders(adapter: Element, dataDirectory: string): ActiveMqStores["messages"] {
  if (KAHADB.includes(adapter.name)) return { kind: "kahaDB", ...folderOf(adapter, "KahaDB") };
  if (adapter.name !== "mKahaDB") return adapter.fail("cannot be imported: only KahaDB, mKahaDB and JDBC can");
  const { directory } = folderOf(adapter, join(dataDirectory, "mKahaDB"));
  const parts = adapter
    .beansOf("filteredPersistenceAdapters")
    .flatMap((filter) => filter.beansOf("persistenceAdapter"));
  return { kind: "mKahaDB", directory, parts: parts.map((part) => folderOf(part, directory)) };
}

function folderOf(adapter: Element, defaultDirectory: string): KahaDbFolder {
  const index = adapter.text("indexDirectory");
  return { directory: resolve(adapter.text("directory") ?? defaultDirectory), indexDirectory: index && resolve(index) };
}

function loginIn(connection: Draft): object {
  const present = ["url", "user", "password"].filter((key) => connection[key] instanceof Sourced);
  return Object.fromEntries(present.map((key) => [key, (connection[key] as Sourced).value]));
}

function tableNamesIn(statements: Element | undefined): Omit<ActiveMqTables, "database"> {
  const named = (attribute: string, byDefault: string): string => {
    const name = (statements?.text("tablePrefix") ?? "") + (statements?.text(attribute) ?? byDefault);
    if (!/^(\w+\.)?\w+$/.test(name)) statements?.fail(`cannot be imported: "${name}" is not a plain name for a table`);
    return name;
  };
  return {
    messages: named("messageTableName", "ACTIVEMQ_MSGS"),
    subscriptions: named("durableSubAcksTableName", "ACTIVEMQ_ACKS"),
    lock: named("lockTableName", "ACTIVEMQ_LOCK"),
  };
}
