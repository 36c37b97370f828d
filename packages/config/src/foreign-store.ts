import { createHash } from "node:crypto";
import { closeSync, existsSync, openSync, readdirSync, readFileSync, readSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import type { Config } from "./schema/config.ts";

const KAHADB = "KahaDB";

const STORE_FILES: readonly (readonly [RegExp, string])[] = [
  [/^(db\.data|db\.redo|db-\d+\.log)$/, KAHADB],
  [/^(kr-store|data-control|data-\d+)$/, "AMQ store"],
  [/^([0-9a-f]{16}\.(log|index)|dirty\.index)$/, "LevelDB"],
  [/^(control\.dat|derbydb)$/, "journal and Derby"],
];

/** Where ActiveMQ's stores put their files, below the directory that they are given. mKahaDB escapes names with `#`. */
const STORE_FOLDERS = /^(journal|kahadb|leveldb|txStore|0|.*#.*)$/i;

/** In the journal's directory. It has a line for each folder of ActiveMQ's that was imported, with its fingerprint. */
const IMPORT_MARK = "imported-from-activemq";
/** The header of `db.data` and its first page, which ActiveMQ rewrites each time that it starts or stops. */
const INDEX_START_BYTES = 8192;

/** A folder with ActiveMQ's files, where this broker is to keep its own. */
export interface ForeignStore {
  readonly folder: string;
  readonly problem: string;
  readonly canBeImported: boolean;
}

/** Why the broker may not start, if its store's directory holds ActiveMQ's messages. Writes nothing. */
export function foreignStoreProblem(config: Config): string | undefined {
  return foreignStores(config).at(0)?.problem;
}

/** Those that have not been imported, or have changed since. */
export function foreignStores(config: Config): ForeignStore[] {
  const markFile = markFileOf(config);
  const marks = existsSync(markFile) ? readFileSync(markFile, "utf8").split("\n") : undefined;
  const unmarked = foldersWithFiles(config).filter(({ folder }) => !marks?.includes(markOf(config, folder)));
  return unmarked.map(({ folder, kind }) => {
    const canBeImported = kind === KAHADB && marks === undefined;
    return { folder, canBeImported, problem: `${folder} holds ActiveMQ's ${kind} files, ${adviceFor(kind, markFile)}` };
  });
}

/** What to write so that the broker starts beside these files, for as long as they stay as they are. */
export function importMark(config: Config): { file: string; text: string } | undefined {
  const marks = foldersWithFiles(config).map(({ folder }) => `${markOf(config, folder)}\n`);
  return marks.length === 0 ? undefined : { file: markFileOf(config), text: marks.join("") };
}

function adviceFor(kind: string, markFile: string): string {
  if (kind !== KAHADB) {
    return (
      "which FerryMQ cannot read and has not touched. Drain them: run ActiveMQ until its consumers have taken every " +
      "message, stop it, and move the files away. Or leave them, and name another store with --data DIR"
    );
  }
  if (existsSync(markFile)) {
    return (
      "which have changed since they were imported, so ActiveMQ has run again. To go on with FerryMQ's store, move " +
      "ActiveMQ's files away. To import them again, name a new store with --data DIR"
    );
  }
  return (
    'which FerryMQ has not touched. Stop ActiveMQ and bring them along with "ferrymq store import --from-activemq", ' +
    "or leave them, and name another store with --data DIR"
  );
}

function storeDirectoryOf({ persistenceAdapter, dataDirectory }: Config): string {
  return persistenceAdapter.journal.directory ?? dataDirectory;
}

function markFileOf({ persistenceAdapter, dataDirectory }: Config): string {
  return join(persistenceAdapter.journal.directory ?? join(dataDirectory, "journal"), IMPORT_MARK);
}

function foldersWithFiles(config: Config): { folder: string; kind: string }[] {
  const { journal, database } = config.persistenceAdapter;
  if (!config.persistent || (database?.leaseOnly === false && journal.directory === undefined)) return [];
  const directory = storeDirectoryOf(config);
  const below = namesIn(directory).filter((name) => STORE_FOLDERS.test(name));
  return [directory, ...below.map((name) => join(directory, name))].flatMap((folder) => {
    const names = namesIn(folder);
    const kind = STORE_FILES.find(([pattern]) => names.some((name) => pattern.test(name)))?.[1];
    return kind === undefined ? [] : [{ folder, kind }];
  });
}

/** It rests on contents and a relative path, so that the directory may be copied or moved. */
function markOf(config: Config, folder: string): string {
  const logs = namesIn(folder).filter((name) => /^db-\d+\.log$/.test(name));
  const hash = createHash("sha256").update(logs.sort().join());
  const index = join(folder, "db.data");
  if (existsSync(index)) {
    const [descriptor, start] = [openSync(index, "r"), Buffer.alloc(INDEX_START_BYTES)];
    readSync(descriptor, start);
    closeSync(descriptor);
    hash.update(start);
  }
  return `${hash.digest("hex")} ${relative(storeDirectoryOf(config), folder) || "."}`;
}

function namesIn(directory: string): string[] {
  return statSync(directory, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(directory) : [];
}
