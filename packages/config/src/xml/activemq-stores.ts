import { dirname, join, resolve } from "node:path";
import { completeConfig } from "../complete.ts";
import { ConfigError } from "../problems.ts";
import type { DatabaseConfig } from "../schema/database.ts";
import { type Environment, Sources } from "../sources.ts";
import { Beans } from "./beans.ts";
import { readDatabaseLocker, readJdbcAdapter } from "./database.ts";
import { type Draft, type Element, Sourced } from "./element.ts";

export interface KahaDbFolder {
  readonly directory: string;
  /** Where `db.data` is, if not beside the journal. */
  readonly indexDirectory?: string;
}

/** Where an ActiveMQ with this configuration keeps what it stores. The folders need not exist. */
export interface ActiveMqStores {
  readonly messages:
    | ({ readonly kind: "kahaDB" } & KahaDbFolder)
    /** Each of `parts` is a store, or has one for each destination in it. So may `directory`. */
    | { readonly kind: "mKahaDB"; readonly directory: string; readonly parts: readonly KahaDbFolder[] }
    | { readonly kind: "jdbc"; readonly database: DatabaseConfig };
  /** The database that has the lock, if it is not a file's. */
  readonly lockDatabase: DatabaseConfig | undefined;
  readonly schedulerDirectory: string;
}

const KAHADB = ["kahaDB", "kahaDBPersistenceAdapter"];
const JDBC = ["jdbcPersistenceAdapter", "jDBCPersistenceAdapter"];

/** Reads only what says where the stores are, so a file that FerryMQ could not run is good enough. Throws a `ConfigError`. */
export function readActiveMqStores(file: string, env: Environment = process.env): ActiveMqStores {
  const beans = new Beans(resolve(file), new Sources(env));
  const brokers = beans.all.filter(({ name }) => name === "broker");
  if (brokers.length !== 1) throw new ConfigError([{ place: { file }, message: "expected one <broker> element" }]);
  const [broker] = brokers;
  if (broker.flag("persistent") === false) broker.fail("is false, so ActiveMQ has stored nothing", "persistent");

  const dataDirectory = resolve(broker.text("dataDirectory") ?? broker.text("dataDirectoryFile") ?? "activemq-data");
  const brokerDirectory = join(dataDirectory, (broker.text("brokerName") ?? "localhost").replace(/[^\w.:-]/g, "_"));
  const scheduler = broker.text("schedulerDirectory") ?? broker.text("schedulerDirectoryFile");
  const schedulerDirectory = resolve(scheduler ?? join(brokerDirectory, "scheduler"));

  const adapter = [...broker.beansOf("persistenceFactory"), ...broker.beansOf("persistenceAdapter")].at(-1);
  const complete = (draft: Draft): DatabaseConfig => databaseOf(draft, adapter ?? broker, file, beans);
  const readMessages = (): ActiveMqStores["messages"] => {
    if (adapter === undefined) return { kind: "kahaDB", directory: join(brokerDirectory, "KahaDB") };
    if (KAHADB.includes(adapter.name)) return { kind: "kahaDB", ...folderOf(adapter, "KahaDB") };
    if (JDBC.includes(adapter.name)) return { kind: "jdbc", database: complete(readTables(adapter)) };
    if (adapter.name !== "mKahaDB") return adapter.fail("cannot be imported: only KahaDB, mKahaDB and JDBC can");
    const { directory } = folderOf(adapter, join(dataDirectory, "mKahaDB"));
    const filters = adapter.beansOf("filteredPersistenceAdapters");
    const parts = filters.flatMap((filter) => filter.beansOf("persistenceAdapter"));
    return { kind: "mKahaDB", directory, parts: parts.map((part) => folderOf(part, directory)) };
  };
  const messages = readMessages();
  const tables = messages.kind === "jdbc" ? messages.database : undefined;
  const hasOwnLockSource = adapter?.beansOf("locker").some((locker) => locker.beansOf("dataSource").length > 0);
  const lock = hasOwnLockSource ? readDatabaseLocker(adapter as Element) : undefined;
  // A locker with no statements of its own uses the adapter's.
  const lockDatabase = lock === undefined ? tables : { tablePrefix: tables?.tablePrefix, ...complete(lock) };
  return { messages, lockDatabase, schedulerDirectory };
}

function folderOf(adapter: Element, defaultDirectory: string): KahaDbFolder {
  const index = adapter.text("indexDirectory");
  return { directory: resolve(adapter.text("directory") ?? defaultDirectory), indexDirectory: index && resolve(index) };
}

function readTables(adapter: Element): Draft {
  const statements = adapter.nested("statements").at(0);
  const renamed = [...(statements?.attributes.keys() ?? [])].find((name) => name.endsWith("TableName"));
  if (renamed !== undefined) statements?.fail("cannot be imported: give the table its standard name first", renamed);
  return (
    readJdbcAdapter(adapter) ?? adapter.fail("cannot be imported: it names no PostgreSQL, MySQL or MariaDB database")
  );
}

function databaseOf(draft: Draft, adapter: Element, file: string, beans: Beans): DatabaseConfig {
  const present = ["url", "user", "password", "tablePrefix"].filter((key) => draft[key] instanceof Sourced);
  const database = Object.fromEntries(present.map((key) => [key, (draft[key] as Sourced).value]));
  const origin = { directory: dirname(resolve(file)), locate: () => adapter.where() };
  const config = completeConfig({ persistenceAdapter: { database } }, origin, beans.sources);
  return config.persistenceAdapter.database as DatabaseConfig;
}
