import type { Session } from "./drivers/session.ts";
import { ActiveMqMessagesError, UnusableDatabaseError } from "./errors.ts";

/** Holds the fingerprint of ActiveMQ's table, as it was when it was imported into the store beside it. */
export const IMPORTED_TABLE = "import/activemq-table";

export interface ActiveMqMessages {
  readonly table: string;
  /** It changes when ActiveMQ stores or removes a message. */
  readonly fingerprint: string;
}

/** What ActiveMQ's table of messages may be called. An `activemq.xml` that renames it makes that name our prefix. */
export function activeMqTablesBeside(tablePrefix = ""): string[] {
  const renamed = /\w_$/.test(tablePrefix) ? [tablePrefix.slice(0, -1)] : [];
  return [`${tablePrefix}ACTIVEMQ_MSGS`, ...renamed];
}

/** Undefined if ActiveMQ has no messages beside the store with this prefix. */
export async function findActiveMqMessages(
  session: Session,
  tablePrefix?: string,
): Promise<ActiveMqMessages | undefined> {
  const [usual, ...renamed] = activeMqTablesBeside(tablePrefix);
  for (const table of [usual, ...renamed]) {
    if (!(await session.hasTable(table)) || (table !== usual && !(await hasActiveMqColumns(session, table)))) continue;
    const [{ messages, last }] = await session.query(`SELECT COUNT(*) AS messages, MAX(ID) AS last FROM ${table}`);
    if (Number(messages) > 0) return { table, fingerprint: `${messages}:${last}` };
  }
  return undefined;
}

async function hasActiveMqColumns(session: Session, table: string): Promise<boolean> {
  const rows = await session.query(`
    SELECT 1 FROM information_schema.columns
    WHERE LOWER(table_name) = LOWER('${table.split(".").at(-1)}') AND LOWER(column_name) = 'msgid_prod'`);
  return rows.length > 0;
}

export function activeMqMessagesError(
  database: string,
  { table }: ActiveMqMessages,
  wasImported = false,
): UnusableDatabaseError {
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
