import { realpathSync } from "node:fs";
import {
  type DestinationCounts,
  ImportError,
  type Locations,
  load,
  locateStores,
  openSource,
  Problems,
} from "@ferrymq/activemq-import";
import type { Log } from "@ferrymq/commands";
import { type ActiveMqTables, type Config, foreignStores } from "@ferrymq/config";
import { activeMqTablesBeside, type DatabaseAddress, describeAddress, InterruptedError } from "@ferrymq/store-sql";
import { CommandError } from "../command-error.ts";
import { tuneEngine } from "../engine-settings.ts";
import { journalDirectory } from "../stores.ts";
import { printJson, printLine, printTable, withProgress } from "../terminal/output.ts";
import { formatCount } from "../terminal/text.ts";
import { withImportCore } from "./import-core.ts";
import { dryTarget, type Neighbours, openTarget } from "./target.ts";

export interface ActiveMqImportOptions {
  readonly dryRun?: boolean;
  readonly skipDamaged?: boolean;
  readonly json?: boolean;
}

/** `from` is an `activemq.xml` or a data directory. */
export async function importActiveMq(
  from: string,
  config: Config,
  log: Log,
  options: ActiveMqImportOptions,
): Promise<void> {
  const { dryRun = false, skipDamaged = false, json } = options;
  tuneEngine();
  const problems = new Problems({ skips: skipDamaged });
  const destinations = await importAll(from, config, log, dryRun, problems).catch((error) => {
    if (error instanceof InterruptedError) throw new CommandError(`The database did not answer: ${error.message}`);
    throw error instanceof ImportError ? new CommandError(error.message) : error;
  });
  const { notes, skipped, skippedCount, lostMessages } = problems;
  if (json) printJson({ dryRun, destinations, notes, skipped, skippedCount, lostMessages });
  else printSummary(destinations, problems, dryRun ? undefined : placeOfStore(config));
}

async function importAll(
  from: string,
  config: Config,
  log: Log,
  isDryRun: boolean,
  problems: Problems,
): Promise<DestinationCounts[]> {
  const locations = locateStores(from, problems);
  const source = await withProgress("Checked", (show) => openSource(locations, problems, show));
  try {
    const target = isDryRun ? dryTarget() : await openTarget(config, log, neighboursOf(config, locations));
    try {
      const counts = await withImportCore(config, target, log, (gateway, { virtualTopics, compositeDestinations }) => {
        const forwarding = [...virtualTopics, ...compositeDestinations].map(({ name }) => name);
        const label = isDryRun ? "Read" : "Imported";
        return withProgress(label, (show) => load(source, { gateway, forwarding, isDryRun, problems, show }));
      });
      await source.checkUndisturbed();
      await target.finish();
      return counts;
    } finally {
      await target.close();
    }
  } finally {
    source.close();
  }
}

function neighboursOf(config: Config, { kahaDbs, transactionDirectory, tables }: Locations): Neighbours {
  const folders = [...kahaDbs.map(({ directory }) => directory), transactionDirectory ?? []].flat();
  const imported = new Set(folders.map((folder) => realpathSync(folder)));
  return {
    files: foreignStores(config).every(({ folder }) => imported.has(realpathSync(folder))),
    tables: tables !== undefined && isBeside(config, tables),
  };
}

function isBeside({ persistenceAdapter: { database: own } }: Config, { database, messages }: ActiveMqTables): boolean {
  const schemaAt = (url: DatabaseAddress): string => `${describeAddress(url)} ${url.schema}`;
  if (own === undefined || schemaAt(own.url) !== schemaAt(database.url)) return false;
  return activeMqTablesBeside(own.tablePrefix).includes(messages);
}

function placeOfStore(config: Config): string {
  const { database } = config.persistenceAdapter;
  return database === undefined || database.leaseOnly ? journalDirectory(config) : describeAddress(database.url);
}

/** A dry run has no `place`. */
function printSummary(rows: readonly DestinationCounts[], problems: Problems, place: string | undefined): void {
  if (rows.length > 0) {
    printTable(rows, {
      DESTINATION: (row) => row.destination,
      MESSAGES: (row) => row.messages,
      EXPIRED: (row) => row.expired,
      SUBSCRIPTIONS: (row) => row.subscriptions,
      SCHEDULED: (row) => row.scheduled,
      PREPARED: (row) => row.prepared,
    });
  }
  for (const note of problems.notes) printLine(`Note: ${note}.`);
  for (const problem of problems.skipped) printLine(`Skipped: ${problem}.`);
  if (problems.skippedCount > 0) {
    const lost = formatCount(problems.lostMessages, "message");
    printLine(`Skipped ${formatCount(problems.skippedCount, "problem")} in all, and with them at least ${lost}.`);
  }
  const total = (column: "messages" | "subscriptions" | "scheduled", noun: string): string =>
    formatCount(
      rows.reduce((sum, row) => sum + row[column], 0),
      noun,
    );
  const totals = `${total("messages", "message")}, ${total("subscriptions", "subscription")} and ${total("scheduled", "scheduled message")}`;
  printLine(place === undefined ? `Would import ${totals}. Nothing was written.` : `Imported ${totals} into ${place}.`);
}
