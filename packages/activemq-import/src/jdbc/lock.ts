import type { ActiveMqTables } from "@ferrymq/config";
import { type DatabaseAddress, describeAddress, InterruptedError, type Row, type Session } from "@ferrymq/store-sql";
import { ImportError } from "../problems.ts";
import { connect } from "./connect.ts";

/** ActiveMQ's default locker keeps a transaction open on the lock table. Its lease locker writes a time there. */
export async function refuseIfDatabaseLocked(tables: ActiveMqTables): Promise<void> {
  const { database, lock: table } = tables;
  const refusal = (detail: string): ImportError =>
    new ImportError(
      `ActiveMQ holds ${table} in ${describeAddress(database.url)} (${detail}). Stop it, and any standby, first`,
    );
  const session = await connect(tables);
  try {
    if (!(await session.hasTable(table))) return;
    const rows = await lockRows(session, table, database.url.kind).catch((error) => {
      throw error instanceof InterruptedError ? refusal(error.message) : error;
    });
    const lease = rows.find(({ holder, left_ms }) => holder !== null && Number(left_ms) > 0);
    if (lease === undefined) return;
    throw refusal(`the lease of ${lease.holder} has ${Math.ceil(Number(lease.left_ms) / 1000)} s to run`);
  } finally {
    session.close();
  }
}

/** The lock ends with the statement, and nothing is changed. */
async function lockRows(session: Session, table: string, kind: DatabaseAddress["kind"]): Promise<Row[]> {
  const select = `SELECT BROKER_NAME AS holder, TIME - ${session.dialect.now} AS left_ms FROM ${table} FOR UPDATE`;
  if (kind === "postgresql") return session.query(`${select} NOWAIT`);
  // MySQL 5.7 has no NOWAIT.
  await session.query("SET innodb_lock_wait_timeout = 1, lock_wait_timeout = 1");
  return session.query(select);
}
