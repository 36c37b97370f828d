import { SILENT_LOG } from "@ferrymq/commands/testing";
import { configFromObject } from "@ferrymq/config";
import { SqlStore, type SqlStoreOptions } from "@ferrymq/store-sql";
import { onTestFinished } from "vitest";
import { DATABASE_PASSWORD, DATABASE_USER, type DatabaseServer } from "../support/databases.ts";

export interface TestStoreOptions extends Partial<Omit<SqlStoreOptions, "address">> {
  /** A proxy's, or several servers'. */
  ports?: number[];
  address?: Partial<SqlStoreOptions["address"]>;
}

/** The lease is long, so that a slow machine loses it only where a test means it to. */
export function optionsFor(server: DatabaseServer, database: string, options: TestStoreOptions = {}): SqlStoreOptions {
  const { ports = [server.port], address, ...rest } = options;
  return {
    address: {
      kind: server.kind,
      servers: ports.map((port) => ({ host: "127.0.0.1", port })),
      database,
      user: DATABASE_USER,
      password: DATABASE_PASSWORD,
      tls: { mode: "prefer" },
      ...address,
    },
    holder: "a test",
    leaseMs: 600_000,
    log: SILENT_LOG,
    ...rest,
  };
}

/** Not yet open. It is closed when the test ends. */
export function newStore(server: DatabaseServer, database: string, options: TestStoreOptions = {}): SqlStore {
  const store = new SqlStore(optionsFor(server, database, options));
  onTestFinished(() => store.close());
  return store;
}

export async function openStore(server: DatabaseServer, database: string, options: TestStoreOptions = {}) {
  const store = newStore(server, database, options);
  await store.open();
  return store;
}

/** Not yet open. It does not wait for the database, and is closed when the test ends. */
export function storeAt(url: string, options: Partial<SqlStoreOptions> = {}): SqlStore {
  const address = configFromObject({ persistenceAdapter: { database: { url } } }).persistenceAdapter.database.url;
  const defaults = { holder: "a test", leaseMs: 600_000, waitForDatabase: false, log: SILENT_LOG };
  const store = new SqlStore({ address, ...defaults, ...options });
  onTestFinished(() => store.close());
  return store;
}

export function urlOf(server: DatabaseServer, database: string, query = "", port = server.port): string {
  return `${server.kind}://${DATABASE_USER}:${DATABASE_PASSWORD}@127.0.0.1:${port}/${database}?${query}`;
}

/** To the database, it is as if the master had been silent for the whole of its lease. */
export const expireLease = (server: DatabaseServer, database: string) =>
  server.query("UPDATE ferrymq_store SET lease_until = 1", database);

export async function countRows(server: DatabaseServer, database: string, table: string): Promise<number> {
  const [{ found }] = await server.query(`SELECT count(*) AS found FROM ${table}`, database);
  return Number(found);
}

export async function tablesIn(server: DatabaseServer, database: string): Promise<string[]> {
  const schema = server.kind === "postgresql" ? "public" : database;
  const sql = `SELECT table_name AS name FROM information_schema.tables WHERE table_schema = '${schema}'`;
  return (await server.query(sql, database)).map(({ name }) => String(name).toLowerCase()).sort();
}
