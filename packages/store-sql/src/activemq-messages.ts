import type { Session } from "./drivers/session.ts";
import { ActiveMqMessagesError, UnusableDatabaseError } from "./errors.ts";
import type { Tables } from "./schema.ts";

/** Holds the fingerprint of ActiveMQ's table, as it was when it was imported into the store beside it. */
export const IMPORTED_TABLE = "import/activemq-table";

/** Undefined if ActiveMQ has no messages here. It changes when ActiveMQ stores or removes one. */
export async function activeMqFingerprint(session: Session, tables: Tables): Promise<string | undefined> {
  const table = tables.activeMqMessages;
  if (!(await session.hasTable(table))) return undefined;
  const [{ messages, last }] = await session.query(`SELECT COUNT(*) AS messages, MAX(ID) AS last FROM ${table}`);
  return Number(messages) === 0 ? undefined : `${messages}:${last}`;
}

export function activeMqMessagesError(database: string, tables: Tables, wasImported = false): UnusableDatabaseError {
  const table = tables.activeMqMessages;
  if (wasImported) {
    return new UnusableDatabaseError(
      `ActiveMQ has changed ${table} in ${database} since it was imported. To go on with FerryMQ's store, ` +
        "rename or empty that table. To import it again, first drop FerryMQ's four tables",
    );
  }
  return new ActiveMqMessagesError(
    `${database} has ActiveMQ's messages in ${table}, which FerryMQ has not touched. ` +
      'Stop ActiveMQ and bring them along with "ferrymq store import --from-activemq", ' +
      "or leave them, and name another database",
  );
}
