import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Beans } from "./beans.ts";
import { ADAPTER_TUNING, LOCKERS, URL_PROPERTIES } from "./database.ts";
import type { Draft, Element } from "./element.ts";

const EMBEDDED_SOURCE = /^org\.apache\.derby\.jdbc\.(Basic)?Embedded\w*DataSource\d*$/;
/** With `//` after it, the URL names a server. */
const EMBEDDED_URL = /^jdbc:derby:(?!\/\/)/;
/** The database is in an archive, or comes from a backup, where no start could look for it. */
const KEPT_ELSEWHERE = /^(classpath|jar):|(create|restore|rollForwardRecovery)From=/;

/**
 * The journal that stands in for the embedded Derby of a JDBC adapter, or undefined if the adapter has another database.
 * Unless told otherwise, it lies beside that database: on the same volume, and shared by the brokers that shared it.
 */
export function readDerbyAdapter(adapter: Element, beans: Beans, journalDirectory?: string): Draft | undefined {
  const source = adapter.beansOf("dataSource").at(0);
  const database = source === undefined ? defaultDatabaseOf(adapter, beans) : databaseOf(source, beans);
  if (database === undefined) return undefined;
  source?.judge("maps", "the embedded Derby");
  adapter.skip(...ADAPTER_TUNING, "statements");

  const directory = journalDirectory ?? `${resolve(database)}-journal`;
  const existing = placesOf(database, beans).find((place) => existsSync(place));
  if (existing === undefined) {
    adapter.note("differs", `in place of the embedded Derby, FerryMQ keeps its own journal in ${directory}`);
  } else {
    adapter.note(
      "blocks",
      `${existing} is ActiveMQ's Derby database, which FerryMQ cannot read and has not touched. Drain it: run ActiveMQ ` +
        "until its consumers have taken every message, stop it, and move that folder away. FerryMQ then uses its journal",
    );
  }
  return { journal: { directory, waitForLock: readLocking(adapter, beans) } };
}

function defaultDatabaseOf(adapter: Element, { placeholders }: Beans): string {
  const prefix = placeholders.systemProperty("org.apache.activemq.default.directory.prefix") ?? "";
  const home = adapter.text("dataDirectoryFile") ?? adapter.text("dataDirectory") ?? `${prefix}activemq-data`;
  return join(home, "derbydb");
}

/** The folder of an embedded Derby, which may be relative. */
function databaseOf(source: Element, { placeholders }: Beans): string | undefined {
  const url = URL_PROPERTIES.map((name) => source.text(name)?.trim()).find((text) => text !== undefined) ?? "";
  const isEmbedded = EMBEDDED_SOURCE.test(source.name);
  if (!isEmbedded && !EMBEDDED_URL.test(url)) return undefined;
  const address = isEmbedded
    ? `${source.text("databaseName") ?? ""};${source.text("connectionAttributes") ?? ""}`
    : url.replace(EMBEDDED_URL, "");
  const name = address.split(";")[0] || /;databaseName=([^;]+)/.exec(address)?.[1];
  if (name === undefined || KEPT_ELSEWHERE.test(address)) return undefined;

  const folder = name.replace(/^(directory|memory):/, "");
  const home = placeholders.systemProperty("derby.system.home");
  return home === undefined ? folder : resolve(home, folder);
}

/** A relative folder starts at ActiveMQ's working directory, which need not be ours. Its scripts use these. */
function placesOf(database: string, { placeholders }: Beans): string[] {
  const installed = ["activemq.base", "activemq.home"].flatMap((name) => placeholders.systemProperty(name) ?? []);
  const starts = [".", ...installed, ...installed.map((folder) => join(folder, "bin"))];
  return starts.map((start) => resolve(start, database));
}

/** Whether to wait for the lock. One in another database may elect a master among brokers that share no directory. */
function readLocking(adapter: Element, beans: Beans): boolean {
  const lockers = ["locker", "databaseLocker"]
    .flatMap((property) => adapter.beansOf(property))
    .filter(({ name }) => LOCKERS.includes(name));
  const judge = (part: Element, sources: Element[]): void => {
    if (sources.every((source) => databaseOf(source, beans) !== undefined)) {
      part.judge("differs", "the lock is on the journal's directory");
    } else {
      part.judge("blocks", "locks an embedded Derby from another database; put a database locker in a <kahaDB>");
    }
    for (const source of sources.filter(({ isUnread }) => isUnread)) source.judge("skipped", "only serves the lock");
  };
  for (const source of adapter.beansOf("lockDataSource")) judge(source, [source]);
  for (const locker of lockers) judge(locker, locker.beansOf("dataSource"));
  for (const name of ["useLock", "useDatabaseLock"]) {
    adapter.remark(name, "differs", "the directory is always locked", "true");
  }
  return !lockers.some((locker) => locker.flag("failIfLocked"));
}
