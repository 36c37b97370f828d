import fs from "node:fs/promises";
import os from "node:os";
import { join } from "node:path";
import type { Log } from "@ferrymq/commands";
import { type Config, importMark } from "@ferrymq/config";
import { MemoryStore, type Operation, Spill, type Store, type StoreContents } from "@ferrymq/store";
import { SqlStore } from "@ferrymq/store-sql";
import { isCounter, refuseUnlessEmpty, UNFINISHED_IMPORT } from "../backup/import.ts";
import { publishFile } from "../backup/publish-file.ts";
import { offlineStore } from "../stores.ts";

/** Stands where an archive's id would, in the record of an unfinished import. */
const FROM_ACTIVEMQ = "activemq";
const OPERATIONS_PER_COMMIT = 5000;

/** The stores that a core is given for an import. */
export interface Target {
  readonly store: Store;
  readonly spill: Store;
  /** Once the core has stopped: lets a broker start on it. */
  finish(): Promise<void>;
  close(): Promise<void>;
}

/** Which of ActiveMQ's stores lie where the target does, and are the ones being imported. */
export interface Neighbours {
  readonly files: boolean;
  readonly tables: boolean;
}

export function dryTarget(): Target {
  return { store: new MemoryStore(), spill: new MemoryStore(), finish: async () => {}, close: async () => {} };
}

/** No broker starts on it until `finish`. What an earlier import left unfinished is removed, since it is all read again. */
export async function openTarget(config: Config, log: Log, neighbours: Neighbours): Promise<Target> {
  const store = await offlineStore(config, log, "any", neighbours);
  const spillDirectory = await fs.mkdtemp(join(os.tmpdir(), "ferrymq-"));
  const close = (): Promise<void> => store.close().finally(() => fs.rm(spillDirectory, { recursive: true }));
  try {
    const contents = await emptied(store, await store.open());
    const finish = async (): Promise<void> => {
      const mark = importMark(config);
      if (mark !== undefined) await publishFile(mark.file, [Buffer.from(mark.text)]);
      if (store instanceof SqlStore) await store.noteActiveMqImported();
      await store.commit([{ kind: "record", key: UNFINISHED_IMPORT, value: undefined }]);
    };
    return { store: lent(store, contents), spill: new Spill({ directory: spillDirectory, log }), finish, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** The counters stay, so that no sequence is used twice. */
async function emptied(store: Store, contents: StoreContents): Promise<StoreContents> {
  refuseUnlessEmpty(contents, FROM_ACTIVEMQ);
  const keys = [...contents.records.keys()].filter((key) => !isCounter(key) && key !== UNFINISHED_IMPORT);
  const operations: Operation[] = [
    { kind: "record", key: UNFINISHED_IMPORT, value: FROM_ACTIVEMQ },
    ...[...contents.backlogs.keys()].map((backlog): Operation => ({ kind: "drop", backlog })),
    ...keys.map((key): Operation => ({ kind: "record", key, value: undefined })),
  ];
  while (operations.length > 0) await store.commit(operations.splice(0, OPERATIONS_PER_COMMIT));
  const counters = [...contents.records].filter(([key]) => isCounter(key));
  return { id: contents.id, records: new Map(counters), backlogs: new Map() };
}

/** An open store, for a core that would open and close it. */
function lent(store: Store, contents: StoreContents): Store {
  return {
    open: async () => contents,
    commit: (operations) => store.commit(operations),
    read: (request) => store.read(request),
    close: async () => {},
    get usedBytes() {
      return store.usedBytes;
    },
    get isFull() {
      return store.isFull;
    },
  };
}
