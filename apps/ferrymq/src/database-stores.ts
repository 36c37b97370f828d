import os from "node:os";
import { join } from "node:path";
import type { Log } from "@ferrymq/commands";
import type { Config, DatabaseConfig } from "@ferrymq/config";
import { StoreCandidate } from "@ferrymq/ha";
import { Journal } from "@ferrymq/store";
import { LeasedStore, SqlStore, type SqlStoreOptions } from "@ferrymq/store-sql";
import type { Stores } from "./broker-stores.ts";
import { spillOfOwn } from "./own-spill.ts";

function sqlStoreOptions(config: Config, database: DatabaseConfig, log: Log): SqlStoreOptions {
  const { url, user = url.user, password = url.password, tablePrefix, waitForLock, allowUnsyncedCommits } = database;
  return {
    address: { ...url, user, password },
    holder: database.leaseHolderId ?? `${config.brokerName} (${os.hostname()}, process ${process.pid})`,
    leaseMs: database.leaseDuration,
    tablePrefix,
    waitForLock,
    allowUnsyncedCommits,
    log,
  };
}

/** For export and import, which wait neither for a broker nor for the database. */
export function offlineDatabaseStore(
  config: Config,
  database: DatabaseConfig,
  log: Log,
  options: Pick<SqlStoreOptions, "mustExist" | "importsActiveMq">,
): SqlStore {
  return new SqlStore({
    ...sqlStoreOptions(config, database, log),
    waitForLock: false,
    waitForDatabase: false,
    ...options,
  });
}

export function createDatabaseStores(config: Config, database: DatabaseConfig, log: Log): Stores {
  const options = sqlStoreOptions(config, database, log);
  let store: SqlStore;
  return {
    candidate: new StoreCandidate({
      mode: "shared-database",
      newStore: (events) => {
        store = new SqlStore({ ...options, ...events });
        return store;
      },
    }),
    location: { kind: "database", address: options.address, tablePrefix: options.tablePrefix },
    // Brokers of other stores may have the same data directory.
    newSpill: () => spillOfOwn(join(config.dataDirectory, "spill", store.id), log),
    cleanUp: async () => {},
  };
}

/** The journal's own lock is still taken, so a deposed master must have closed it before its successor can start. */
export function createLeasedJournalStores(
  config: Config,
  database: DatabaseConfig,
  directory: string,
  log: Log,
): Stores {
  const options = sqlStoreOptions(config, database, log);
  const segmentBytes = config.persistenceAdapter.journal.journalMaxFileLength;
  return {
    candidate: new StoreCandidate({
      mode: "shared-database",
      newStore: (events) => {
        const journal = new Journal({ directory, log, segmentBytes, waitForLock: true, ...events });
        return new LeasedStore(journal, { ...options, ...events });
      },
    }),
    location: { kind: "journal", directory },
    newSpill: () => spillOfOwn(join(directory, "spill"), log),
    cleanUp: async () => {},
  };
}
