import { checkServerIdentity } from "node:tls";
import pg from "pg";
import { isLastingSqlState } from "../errors.ts";
import { type Dialect, type Insert, type Row, Session, type Step } from "./session.ts";
import type { TlsOptions } from "./tls.ts";

const DIALECT: Dialect = {
  now: "(extract(epoch FROM clock_timestamp()) * 1000)::bigint",
  unsyncedSetting: "(CASE WHEN NOT current_setting('fsync')::boolean THEN 'fsync = off' END)",
  isReadOnly: "(pg_is_in_recovery() OR current_setting('transaction_read_only')::boolean)",
  bytesType: "bytea",
  tableOptions: "",
  keepExistingRow: "ON CONFLICT DO NOTHING",
  bytesLiteral: (bytes) => `decode('${bytes.toString("hex")}', 'hex')`,
};

// A queue's tables are tiny when they are analysed and huge a minute later, so the planner must keep to the indexes.
// A stronger synchronous_commit than "off" is the operator's choice, and stays.
const SESSION_SETTINGS = `
  SET enable_seqscan = off; SET jit = off; SET statement_timeout = 0; SET lock_timeout = 0;
  SET default_transaction_isolation = 'read committed';
  SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), false)`;

const NOT_NULL_VIOLATION = "23502";
const BIGINT_TYPE = 20;
const BYTEA_TYPE = 17;
/** Advisory locks are named by two numbers. This first one spells "FeMQ". */
const LOCK_CLASS = 0x46654d51;
const SCHEMA_LOCK = 0;
/** A transaction waits for the server each time that it has sent this much, so that little is buffered. */
const MAX_UNANSWERED_BYTES = 4 * 1024 * 1024;

export class PostgresSession extends Session {
  readonly dialect = DIALECT;
  #client: pg.Client | undefined;

  async query(sql: string): Promise<Row[]> {
    return (await this.#send(sql)).rows;
  }

  async update(sql: string): Promise<number> {
    return (await this.#send(sql)).rowCount ?? 0;
  }

  /** Statements are pipelined. If one fails, the server refuses all that follow it. */
  async transact(steps: Iterable<Step>, seal: string): Promise<void> {
    const answers: Promise<unknown>[] = [];
    let statements = ["BEGIN READ WRITE"];
    let unansweredBytes = 0;
    const sendStatements = (): void => {
      if (statements.length > 0) answers.push(this.#send(statements.join(";")));
      statements = [];
    };
    for (const step of steps) {
      if (typeof step === "string") {
        statements.push(step);
        unansweredBytes += step.length;
      } else {
        sendStatements();
        const { text, values } = insertQuery(step);
        answers.push(this.#send(text, values));
        for (const value of values) unansweredBytes += value.length;
      }
      if (unansweredBytes < MAX_UNANSWERED_BYTES) continue;
      sendStatements();
      await Promise.all(answers.splice(0));
      unansweredBytes = 0;
    }
    statements.push(seal, "COMMIT");
    sendStatements();
    await Promise.all(answers);
  }

  async hasTable(table: string): Promise<boolean> {
    const [row] = await this.query(`SELECT to_regclass('${table}') IS NOT NULL AS found`);
    return row.found === true;
  }

  async createTables(statements: readonly string[], tablesWithBytes: readonly string[]): Promise<void> {
    // IF NOT EXISTS alone does not keep two creators apart. Compressing each body would halve the rate.
    const lock = `SELECT pg_advisory_xact_lock(${LOCK_CLASS}, ${SCHEMA_LOCK})`;
    const tuning = tablesWithBytes.map((table) => `ALTER TABLE ${table} ALTER bytes SET STORAGE EXTERNAL`);
    await this.#send([lock, ...statements, ...tuning].join(";"));
  }

  async becomeWriter(storeId: string): Promise<void> {
    const lock = Number.parseInt(storeId.slice(0, 7), 16) + 1;
    await this.#send(`
      SELECT pg_terminate_backend(pid) FROM pg_locks
      WHERE locktype = 'advisory' AND classid = ${LOCK_CLASS} AND objid = ${lock} AND pid <> pg_backend_pid()
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
      SELECT pg_advisory_lock(${LOCK_CLASS}, ${lock})`);
    // Should a BEGIN ever fail, the statements that were sent behind it must not commit one by one.
    await this.#send("SET default_transaction_read_only = on");
  }

  protected async login(tls: TlsOptions | undefined): Promise<void> {
    const { database, schema, user, password } = this.address;
    const checksName = this.address.tls.mode === "verify-full";
    const client = new pg.Client({
      ...this.server,
      database,
      user,
      password,
      ssl: tls !== undefined && { ...tls, checkServerIdentity: checksName ? checkServerIdentity : () => undefined },
      application_name: "ferrymq",
      pipeline: true,
      stream: () => this.newSocket(),
    });
    // Whoever uses the session next is told.
    client.on("error", () => {});
    this.#client = client;
    await client.connect();
    await client.query(SESSION_SETTINGS);
    if (schema !== undefined) await client.query("SELECT set_config('search_path', $1, false)", [schema]);
  }

  protected saysServerLacksTls(error: unknown): boolean {
    // The driver gives this error no code.
    return error instanceof Error && error.message.includes("does not support SSL");
  }

  protected isLasting(error: unknown): boolean {
    // That is how a seal fails. The next connection finds out why.
    return error instanceof pg.DatabaseError && error.code !== NOT_NULL_VIOLATION && isLastingSqlState(error.code);
  }

  #send(text: string, values?: Buffer[]): Promise<pg.QueryResult> {
    if (this.#client === undefined) throw new Error("The session is not connected");
    return this.guard(this.#client.query(text, values));
  }
}

/** One array for each column, so that the statement is short however many rows there are. */
function insertQuery({ table, rows }: Insert): { text: string; values: Buffer[] } {
  const arrays = rows[0].map((value, column) => `$${column + 1}::${typeof value === "number" ? "bigint" : "bytea"}[]`);
  const values = rows[0].map((_, column) => binaryArray(rows.map((row) => row[column])));
  return { text: `INSERT INTO ${table} SELECT * FROM unnest(${arrays.join(", ")})`, values };
}

/** PostgreSQL's binary form of an array. The driver would send it as text, at twice the size. */
function binaryArray(values: readonly (number | Buffer)[]): Buffer {
  const [dimensions, hasNulls, lowerBound] = [1, 0, 1];
  const type = typeof values[0] === "number" ? BIGINT_TYPE : BYTEA_TYPE;
  const header = [dimensions, hasNulls, type, values.length, lowerBound];
  let length = header.length * 4;
  for (const value of values) length += 4 + (typeof value === "number" ? 8 : value.length);

  const array = Buffer.allocUnsafe(length);
  let offset = 0;
  for (const field of header) offset = array.writeInt32BE(field, offset);
  for (const value of values) {
    if (typeof value === "number") {
      offset = array.writeInt32BE(8, offset);
      offset = array.writeUInt32BE(Math.floor(value / 2 ** 32), offset);
      offset = array.writeUInt32BE(value >>> 0, offset);
    } else {
      offset = array.writeInt32BE(value.length, offset);
      offset += value.copy(array, offset);
    }
  }
  return array;
}
