import { statSync } from "node:fs";
import { join } from "node:path";
import { isLockedByAnother } from "@ferrymq/store";
import { connect } from "./jdbc/connect.ts";
import { JdbcStore } from "./jdbc/jdbc-store.ts";
import { refuseIfDatabaseLocked } from "./jdbc/lock.ts";
import { journalFilesIn } from "./kahadb/journal.ts";
import { openKahaDb } from "./kahadb/kahadb-store.ts";
import type { Reading } from "./kahadb/recovery.ts";
import { openScheduler } from "./kahadb/scheduler-store.ts";
import { readOutcomes } from "./kahadb/transaction-store.ts";
import type { Locations } from "./locations.ts";
import { ImportError, type Problems } from "./problems.ts";
import type { JobStore, MessageStore, ShowProgress } from "./stored.ts";

/** All that one ActiveMQ has stored. */
export interface Source {
  readonly stores: readonly MessageStore[];
  readonly scheduler: JobStore | undefined;
  /** Rejects if ActiveMQ has been at work on it since it was opened. */
  checkUndisturbed(): Promise<void>;
  close(): void;
}

/** Refuses while ActiveMQ runs, and reports the damage that can be found without decoding messages. It only reads. */
export async function openSource(locations: Locations, problems: Problems, show: ShowProgress): Promise<Source> {
  const { kahaDbs, multiDirectory, transactionDirectory, schedulerDirectory, tables, lockTables } = locations;
  const folders = [...kahaDbs.map(({ directory }) => directory), transactionDirectory, schedulerDirectory];
  const journals = folders.filter((folder) => folder !== undefined);
  if (lockTables !== undefined) await refuseIfDatabaseLocked(lockTables);
  for (const folder of [locations.lockDirectory, multiDirectory, ...journals]) {
    if (folder !== undefined) await refuseIfLocked(join(folder, "lock"));
  }

  const files = surveyFiles(journals);
  const totalBytes = files.reduce((sum, { size }) => sum + size, 0);
  let checkedBytes = 0;
  const reading: Reading = {
    problems,
    onChecked(bytes) {
      checkedBytes += bytes;
      show(checkedBytes, totalBytes);
    },
  };
  const outcomeOf = multiDirectory === undefined ? undefined : readOutcomes(transactionDirectory, reading);
  const stores = kahaDbs.map((folder) => openKahaDb(folder, reading, outcomeOf));
  const scheduler = schedulerDirectory === undefined ? undefined : openScheduler(schedulerDirectory, reading);

  const session = tables && (await connect(tables));
  try {
    if (session && tables) stores.push(await JdbcStore.open(session, tables, problems));
  } catch (error) {
    session?.close();
    throw error;
  }
  return {
    stores,
    scheduler,
    // The lock files say nothing now: the import's own journal may have taken one of them.
    async checkUndisturbed() {
      if (lockTables !== undefined) await refuseIfDatabaseLocked(lockTables);
      if (JSON.stringify(surveyFiles(journals)) === JSON.stringify(files)) return;
      throw new ImportError("ActiveMQ's files changed while they were read. Stop it, and run the import again");
    },
    close: () => session?.close(),
  };
}

async function refuseIfLocked(file: string): Promise<void> {
  if (await isLockedByAnother(file))
    throw new ImportError(`A broker holds ${file}. Stop ActiveMQ, and any standby, first`);
}

function surveyFiles(folders: readonly string[]): { path: string; size: number; mtimeMs: number }[] {
  return folders.flatMap(journalFilesIn).map(({ path }) => {
    const { size, mtimeMs } = statSync(path);
    return { path, size, mtimeMs };
  });
}
