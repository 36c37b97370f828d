import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { type ActiveMqTables, findConfigFile, type KahaDbFolder, readActiveMqStores } from "@ferrymq/config";
import { journalFilesIn } from "./kahadb/journal.ts";
import { SCHEDULER_INDEX } from "./kahadb/scheduler-store.ts";
import { ImportError, type Problems } from "./problems.ts";

const TRANSACTION_STORE = "txStore";
/** Deep enough for `data/BROKER/mKahaDB/DESTINATION` below an installation. */
const MAX_DEPTH = 4;
/** These have journal files too: copies of deleted ones, and messages that were not persistent. */
const IGNORED_FOLDERS = ["data-archive", "tmp_storage"];

/** Where one ActiveMQ keeps what it has stored. Each folder has journal files. */
export interface Locations {
  /** One KahaDB, or each of an mKahaDB's. */
  readonly kahaDbs: readonly KahaDbFolder[];
  /** The directory of the mKahaDB that they belong to. */
  readonly multiDirectory?: string;
  readonly transactionDirectory?: string;
  readonly tables?: ActiveMqTables;
  /** Where the lock is, if not in the store's own directory. */
  readonly lockTables?: ActiveMqTables;
  readonly lockDirectory?: string;
  readonly schedulerDirectory?: string;
}

/** From an `activemq.xml`, the folder that holds one, or a data directory. */
export function locateStores(given: string, problems: Problems): Locations {
  const { file } = findConfigFile(given);
  if (existsSync(file)) return fromConfiguration(file);
  if (existsSync(given)) return fromDirectory(resolve(given), problems);
  throw new ImportError(`There is no ${given}. Name an activemq.xml or a data directory`);
}

function fromConfiguration(file: string): Locations {
  const { messages, schedulerDirectory, ...locks } = readActiveMqStores(file);
  const common = { ...locks, schedulerDirectory: ifJournal(schedulerDirectory) };
  if (messages.kind === "jdbc") return { ...common, kahaDbs: [], tables: messages.tables };

  const locations =
    messages.kind === "kahaDB"
      ? { ...common, kahaDbs: hasJournal(messages.directory) ? [messages] : [] }
      : { ...common, ...multiKahaDb(messages.directory, messages.parts) };
  if (locations.kahaDbs.length > 0 || locations.transactionDirectory !== undefined) return locations;
  throw new ImportError(
    `${file} names the store ${messages.directory}, which has no KahaDB files. A relative path starts at the working ` +
      "directory, and ACTIVEMQ_DATA sets activemq.data. Or name the data directory instead",
  );
}

function multiKahaDb(directory: string, parts: readonly KahaDbFolder[]): Locations {
  const folders = new Map<string, KahaDbFolder>();
  for (const part of [{ directory }, ...parts]) {
    if (hasJournal(part.directory)) folders.set(part.directory, part);
    for (const child of foldersIn(part.directory).filter(isKahaDb)) {
      const indexDirectory = part.indexDirectory && join(part.indexDirectory, basename(child));
      folders.set(child, { directory: child, indexDirectory: ifExists(indexDirectory) ?? part.indexDirectory });
    }
  }
  const transactionDirectory = ifJournal(join(directory, TRANSACTION_STORE));
  return { kahaDbs: [...folders.values()], multiDirectory: directory, transactionDirectory };
}

function fromDirectory(directory: string, problems: Problems): Locations {
  const journals = journalsBelow(directory, MAX_DEPTH);
  const multis = journals.filter((folder) => basename(folder) === TRANSACTION_STORE).map((folder) => dirname(folder));
  const singles = journals.filter((folder) => isKahaDb(folder) && !multis.includes(dirname(folder)));
  const schedulers = journals.filter(isScheduler);
  for (const found of [[...multis, ...singles], schedulers]) {
    if (found.length <= 1) continue;
    throw new ImportError(
      `${directory} holds several stores (${found.join(", ")}). Name the broker's activemq.xml, or one of them`,
    );
  }
  if (journals.length === 0) {
    throw new ImportError(`There are no KahaDB files in ${directory}. For a JDBC store, name the activemq.xml`);
  }
  if (singles.length + multis.length === 0) {
    problems.note(`${directory} has only scheduled messages. For the others, name the activemq.xml`);
  } else if (schedulers.length === 0) {
    problems.note(`${directory} has no scheduler's store. If ActiveMQ has scheduled messages, name its activemq.xml`);
  }
  const stores =
    multis.length > 0 ? multiKahaDb(multis[0], []) : { kahaDbs: singles.map((each) => ({ directory: each })) };
  return { ...stores, schedulerDirectory: schedulers.at(0) };
}

function journalsBelow(directory: string, depth: number): string[] {
  const below = depth === 0 ? [] : foldersIn(directory).flatMap((folder) => journalsBelow(folder, depth - 1));
  return hasJournal(directory) ? [directory, ...below] : below;
}

/** Follows symbolic links, since a store is often one. */
function foldersIn(directory: string): string[] {
  if (!existsSync(directory)) return [];
  const names = readdirSync(directory).filter((name) => !IGNORED_FOLDERS.includes(name) && name !== "lost+found");
  const paths = names.sort().map((name) => join(directory, name));
  return paths.filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory());
}

function hasJournal(directory: string): boolean {
  return existsSync(directory) && journalFilesIn(directory).length > 0;
}

function ifJournal(directory: string): string | undefined {
  return hasJournal(directory) ? directory : undefined;
}

function ifExists(path: string | undefined): string | undefined {
  return path !== undefined && existsSync(path) ? path : undefined;
}

function isScheduler(directory: string): boolean {
  return basename(directory) === "scheduler" || existsSync(join(directory, `${SCHEDULER_INDEX}.data`));
}

function isKahaDb(directory: string): boolean {
  return hasJournal(directory) && basename(directory) !== TRANSACTION_STORE && !isScheduler(directory);
}
