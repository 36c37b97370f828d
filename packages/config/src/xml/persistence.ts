import { join, resolve } from "node:path";
import type { Beans } from "./beans.ts";
import { readDatabaseLocker, readJdbcAdapter } from "./database.ts";
import { readDerbyAdapter } from "./derby.ts";
import type { Draft, Element } from "./element.ts";
import { refuseReplicatedLevelDb } from "./replication.ts";

const TUNING =
  `archiveCorruptedIndex checkForCorruptJournalFiles checkpointInterval checksumJournalFiles cleanupInterval
  cleanupOnStop compactAcksAfterNoGC compactAcksIgnoresStoreGrowth concurrentStoreAndDispatchQueues directoryArchive
  concurrentStoreAndDispatchTopics databaseLockedWaitDelay enableAckCompaction enableIndexDiskSyncs enableIndexPageCaching
  enableIndexRecoveryFile enableIndexWriteAsync enableSubscriptionStatistics failoverProducersAuditDepth forceRecoverIndex
  indexCacheSize indexDirectory indexLFUEvictionFactor indexWriteBatchSize journalDiskSyncInterval journalMaxWriteBatchSize
  maxAsyncJobs maxFailoverProducersToTrack preallocationScope preallocationStrategy useIndexLFRUEviction lockKeepAlivePeriod
  useNio persistentIndex indexBinSize indexKeySize indexPageSize indexMaxBinSize maxCheckpointMessageAddSize
  maxReferenceFileLength recoverReferenceStore forceRecoverReferenceStore logWriteBufferSize verifyChecksums paranoidChecks
  indexFactory indexMaxOpenFiles indexBlockRestartInterval indexWriteBufferSize indexBlockSize indexCompression
  logCompression journalLogFiles journalThreadPriority useQuickJournal useJournal brokerName stopOnError usageManager
  rewriteOnRedelivery transactionIdTransformer dataFileFactory journalCleanupInterval journalWriteBatchSize
  checkForCorruption indexLoadFactor disableLocking useDedicatedTaskRunner taskRunnerFactory checkpointPriority
  asyncBufferSize autoCompactionRatio failIfDatabaseIsLocked flushDelay monitorStats adapter
  createTablesOnStartup useDatabaseLock journalArchiveDirectory`.split(/\s+/);

const ALWAYS_SYNCS = "a message is always synced to disk before it is confirmed";

export function directoriesOf(broker: Element): { dataDirectory: string; brokerDirectory: string } {
  // Java resolves relative directories against the working directory.
  const dataDirectory = resolve(broker.text("dataDirectory") ?? broker.text("dataDirectoryFile") ?? "activemq-data");
  const brokerDirectory = join(dataDirectory, (broker.text("brokerName") ?? "localhost").replace(/[^\w.:-]/g, "_"));
  return { dataDirectory, brokerDirectory };
}

export function readPersistence(broker: Element, beans: Beans): Draft {
  const { dataDirectory, brokerDirectory } = directoriesOf(broker);
  broker.skip("tmpDataDirectory", "storeOpenWireVersion", "persistenceThreadPriority", "ioExceptionHandler");
  broker.remark("deleteAllMessagesOnStartup", "differs", "stored messages are never deleted at start", "false");

  const inMemory = broker.beansOf("persistenceAdapter").find(({ name }) => name === "memoryPersistenceAdapter");
  if (inMemory !== undefined) {
    inMemory.judge("maps", "nothing outlives the process");
    broker.flag("persistent");
    return { dataDirectory, persistent: false };
  }
  if (broker.flag("persistent") === false) {
    for (const name of ["persistenceAdapter", "persistenceFactory"]) {
      broker.remark(name, "skipped", "persistent is false");
    }
    return { dataDirectory, persistent: false };
  }
  const stores = [
    ...broker.readEach("persistenceAdapter", {
      kahaDB: (adapter) => readJournal(adapter, "journalMaxFileLength", "KahaDB"),
      kahaDBPersistenceAdapter: (adapter) => readJournal(adapter, "journalMaxFileLength", "KahaDB"),
      mKahaDB: (adapter) => readMultiKahaDb(adapter, join(dataDirectory, "mKahaDB")),
      amqPersistenceAdapter: (adapter) => readJournal(adapter, "maxFileLength", brokerDirectory),
      levelDB: (adapter) => readJournal(adapter, "logSize", "LevelDB"),
      jdbcPersistenceAdapter: (adapter) => readJdbc(adapter, beans),
      jDBCPersistenceAdapter: (adapter) => readJdbc(adapter, beans),
      journaledJDBC: (adapter) => readJournaledJdbc(adapter, beans, dataDirectory),
      replicatedLevelDB: refuseReplicatedLevelDb,
    }),
    ...broker.readEach("persistenceFactory", {
      journalPersistenceAdapterFactory: (factory) =>
        factory.beansOf("dataSource").length > 0
          ? readJournaledJdbc(factory, beans, dataDirectory)
          : readJournal(factory, "journalLogFileSize", factory.text("dataDirectory") ?? dataDirectory),
    }),
  ];
  const journal = { directory: join(brokerDirectory, "KahaDB"), waitForLock: true };
  return { dataDirectory, persistenceAdapter: stores.at(-1) ?? { journal } };
}

function readJournal(adapter: Element, fileLengthAttribute: string, defaultDirectory: string): Draft {
  const directory = resolve(adapter.text("directory") ?? defaultDirectory);
  adapter.note(
    "differs",
    `FerryMQ keeps its own journal in ${directory}, and reads ActiveMQ's files only to import them`,
  );
  adapter.skip(...TUNING);
  for (const name of ["enableJournalDiskSyncs", "syncOnWrite", "syncOnTransaction", "sync"]) {
    adapter.remark(name, "differs", ALWAYS_SYNCS, "true");
  }
  adapter.remark("journalDiskSyncStrategy", "differs", ALWAYS_SYNCS, "always");
  adapter.remark("ignoreMissingJournalfiles", "differs", "a missing or damaged file always stops the start", "false");
  adapter.remark("useLock", "differs", "the directory is always locked", "true");
  adapter.remark("archiveDataLogs", "unsupported", "used journal files are deleted, never archived", "false");
  adapter.remark(
    "purgeRecoveredXATransactionStrategy",
    "differs",
    "a prepared transaction waits for its coordinator, or for an operator",
    "never",
  );

  const failIfLocked = adapter.readEach("locker", {
    "shared-file-locker": (locker) => readFileLocker(locker, directory),
    sharedFileLocker: (locker) => readFileLocker(locker, directory),
  });
  const journal = {
    directory,
    journalMaxFileLength: adapter.setting(fileLengthAttribute),
    waitForLock: !failIfLocked.includes(true) && adapter.flag("failIfLocked") !== true,
  };
  return { journal, database: readDatabaseLocker(adapter) };
}

function readFileLocker(locker: Element, journalDirectory: string): boolean | undefined {
  locker.skip("lockAcquireSleepInterval", "name");
  if (resolve(locker.text("directory") ?? journalDirectory) !== journalDirectory) {
    locker.remark("directory", "blocks", "the lock is always in the journal's directory");
  }
  return locker.flag("failIfLocked");
}

function readMultiKahaDb(adapter: Element, defaultDirectory: string): Draft {
  adapter.remark("filteredPersistenceAdapters", "differs", "one journal serves all destinations");
  return readJournal(adapter, "journalMaxFileLength", defaultDirectory);
}

function readJdbc(adapter: Element, beans: Beans): Draft {
  return readDerbyAdapter(adapter, beans) ?? { database: readJdbcAdapter(adapter) };
}

/** ActiveMQ's journal may hold messages that its database does not, so the start checks that directory too. */
function readJournaledJdbc(adapter: Element, beans: Beans, dataDirectory: string): Draft {
  const directory = resolve(adapter.text("dataDirectory") ?? dataDirectory);
  return readDerbyAdapter(adapter, beans, directory) ?? { journal: { directory }, database: readJdbcAdapter(adapter) };
}
