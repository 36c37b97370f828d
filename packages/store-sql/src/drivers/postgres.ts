import pg from "pg";
import { isPermanentSqlState } from "../errors.ts";
import { SliceTimer } from "../slices.ts";
import { ChannelBindingError } from "./channel-binding.ts";
import { logIn } from "./postgres-login.ts";
import { type Dialect, type Fence, type Insert, type Row, Session, type Step } from "./session.ts";

const DIALECT: Dialect = {
  now: "(extract(epoch FROM clock_timestamp()) * 1000)::bigint",
  unsyncedSetting: "(CASE WHEN NOT current_setting('fsync')::boolean THEN 'fsync = off' END)",
  bytesType: "bytea",
  tableOptions: "",
  keepExistingRow: "ON CONFLICT DO NOTHING",
  bytesLiteral: (bytes) => `decode('${bytes.toString("hex")}', 'hex')`,
};

/**
 * Made anew in each transaction, and never for the session: behind a pooler, the session goes on to other programs.
 * A queue's tables are tiny when they are analysed and huge a minute later, so the planner must keep to the indexes.
 * A stronger synchronous_commit than "off" is the operator's choice, and stays.
 */
const SETTINGS = {
  enable_seqscan: "'off'",
  jit: "'off'",
  statement_timeout: "'0'",
  lock_timeout: "'0'",
  synchronous_commit: "replace(current_setting('synchronous_commit'), 'off', 'on')",
};

/**
 * Divides by zero unless the transaction already has an id, which a batch's gets at its start. If a BEGIN ever failed,
 * this keeps the statements that were sent behind it from being committed one by one.
 */
const IS_IN_BATCH = "1 / (txid_current_if_assigned() IS NOT NULL)::integer = 1";

const ISOLATION = "ISOLATION LEVEL READ COMMITTED";
const BEGIN = `BEGIN READ WRITE, ${ISOLATION}`;
const NOT_NULL_VIOLATION = "23502";
const DIVISION_BY_ZERO = "22012";
const BIGINT_TYPE = 20;
const BYTEA_TYPE = 17;
/** Advisory locks are named by two numbers. This first one spells "FeMQ". */
const LOCK_CLASS = 0x46654d51;
const SCHEMA_LOCK = 0;
/** A transaction waits for the server each time that it has sent this much, so that little is buffered. */
const MAX_UNANSWERED_BYTES = 4 * 1024 * 1024;

export class PostgresSession extends Session {
  readonly dialect = DIALECT;
  readonly #settings = settingCalls(this.address.schema);
  #client: pg.Client | undefined;
  #takeWriterLock = "";
  #isInSnapshot = false;

  async query(sql: string): Promise<Row[]> {
    return (await this.#run(sql)).rows;
  }

  async update(sql: string): Promise<number> {
    return (await this.#run(sql)).rowCount ?? 0;
  }

  /** Statements are pipelined. If one fails, the server refuses all that follow it. */
  async transact(steps: Iterable<Step>, fence: Fence): Promise<void> {
    const timer = new SliceTimer();
    const answers: Promise<unknown>[] = [];
    // A request may arrive long after its sender gave up on it, so the fence is checked before anything is written.
    let statements = [BEGIN, `SELECT ${this.#settings}, ${this.#takeWriterLock}, txid_current()`, fence.check];
    let unansweredBytes = 0;
    const send = (text: string, values?: Buffer[]): void => {
      const answer = this.#send(text, values);
      // It may fail between two slices, before it is awaited.
      answer.catch(() => {});
      answers.push(answer);
    };
    const sendStatements = (): void => {
      if (statements.length === 0) return;
      const isFirst = statements[0] === BEGIN;
      send((isFirst ? statements : [`SELECT ${IS_IN_BATCH}`, ...statements]).join(";"));
      statements = [];
    };
    for (const step of steps) {
      if (typeof step === "string") {
        statements.push(step);
        unansweredBytes += step.length;
      } else {
        sendStatements();
        const { text, values } = insertQuery(step);
        send(text, values);
        for (const value of values) unansweredBytes += value.length;
      }
      if (unansweredBytes >= MAX_UNANSWERED_BYTES) {
        sendStatements();
        await Promise.all(answers.splice(0));
        unansweredBytes = 0;
      }
      if (timer.isSliceOver) await timer.startNextSlice();
    }
    statements.push(fence.advance, "COMMIT");
    sendStatements();
    await Promise.all(answers);
  }

  async beginSnapshot(): Promise<void> {
    const mayIdle = "set_config('idle_in_transaction_session_timeout', '0', true)";
    await this.#send(`BEGIN READ ONLY, ISOLATION LEVEL REPEATABLE READ;SELECT ${this.#settings}, ${mayIdle}`);
    this.#isInSnapshot = true;
  }

  async isReadOnly(): Promise<boolean> {
    const [row] = await this.query(
      "SELECT pg_is_in_recovery() OR current_setting('transaction_read_only')::boolean AS yes",
    );
    return row.yes === true;
  }

  async hasTable(table: string): Promise<boolean> {
    return (await this.#run(findTable(table))).rows[0].found;
  }

  override async hasTableOutsideOptions(table: string): Promise<boolean> {
    return this.address.isSchemaFromOptions === true && (await this.#send(findTable(table))).rows[0].found;
  }

  async createTables(statements: readonly string[], tablesWithBytes: readonly string[]): Promise<void> {
    // IF NOT EXISTS alone does not keep two creators apart. Compressing each body would halve the rate.
    const lock = `SELECT pg_advisory_xact_lock(${LOCK_CLASS}, ${SCHEMA_LOCK})`;
    const tuning = tablesWithBytes.map((table) => `ALTER TABLE ${table} ALTER bytes SET STORAGE EXTERNAL`);
    await this.#run([lock, ...statements, ...tuning].join(";"));
  }

  /** Each write transaction holds the store's advisory lock, so that is how an open one is found. */
  async becomeWriter(storeId: string): Promise<void> {
    const lock = Number.parseInt(storeId.slice(0, 7), 16) + 1;
    this.#takeWriterLock = `pg_advisory_xact_lock(${LOCK_CLASS}, ${lock})`;
    await this.#run(`
      SELECT pg_terminate_backend(pid) FROM pg_locks
      WHERE locktype = 'advisory' AND classid = ${LOCK_CLASS} AND objid = ${lock} AND pid <> pg_backend_pid()
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
      SELECT ${this.#takeWriterLock}`);
  }

  protected async login(): Promise<void> {
    this.#client = await logIn(this.address, this.server, () => this.newSocket());
  }

  protected isPermanent(error: unknown): boolean {
    if (!(error instanceof pg.DatabaseError)) return error instanceof ChannelBindingError;
    // These two are a failed fence and a failed BEGIN, whose cause the next connection finds.
    return error.code !== NOT_NULL_VIOLATION && error.code !== DIVISION_BY_ZERO && isPermanentSqlState(error.code);
  }

  /** Statements that are sent together are one transaction. Returns the result of the last. */
  async #run(sql: string): Promise<pg.QueryResult> {
    if (this.#isInSnapshot) return this.#send(sql);
    const results = [await this.#send(`SET TRANSACTION ${ISOLATION};SELECT ${this.#settings};${sql}`)].flat();
    return results[results.length - 1];
  }

  #send(text: string, values?: Buffer[]): Promise<pg.QueryResult> {
    if (this.#client === undefined) throw new Error("The session is not connected");
    return this.withSafeErrors(this.#client.query(text, values));
  }
}

/** The list of a SELECT that applies them. */
function settingCalls(searchPath: string | undefined): string {
  const settings = searchPath === undefined ? SETTINGS : { ...SETTINGS, search_path: pg.escapeLiteral(searchPath) };
  const calls = Object.entries(settings).map(([name, value]) => `set_config('${name}', ${value}, true)`);
  return calls.join(", ");
}

function findTable(table: string): string {
  return `SELECT to_regclass('${table}') IS NOT NULL AS found`;
}

/** One array for each column, so that the statement is short however many rows there are. */
function insertQuery({ table, rows }: Insert): { text: string; values: Buffer[] } {
  const arrays = rows[0].map((value, column) => `$${column + 1}::${typeof value === "number" ? "bigint" : "bytea"}[]`);
  const values = rows[0].map((_, column) => binaryArray(rows.map((row) => row[column])));
  return { text: `INSERT INTO ${table} SELECT * FROM unnest(${arrays.join(", ")}) WHERE ${IS_IN_BATCH}`, values };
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
