import driver from "mysql2";
import type mysql from "mysql2/promise";
import { InterruptedError, isPermanentSqlState } from "../errors.ts";
import { SliceTimer } from "../slices.ts";
import { type Dialect, type Fence, type Insert, type Row, Session, type Step } from "./session.ts";
import { type TlsOptions, tlsOptions } from "./tls.ts";

const DIALECT: Dialect = {
  now: "FLOOR(UNIX_TIMESTAMP(NOW(3)) * 1000)",
  // With a binary log, recovery rolls back whatever that log lacks.
  unsyncedSetting: `(CASE
    WHEN @@innodb_flush_log_at_trx_commit NOT IN (1, 3)
      THEN CONCAT('innodb_flush_log_at_trx_commit = ', @@innodb_flush_log_at_trx_commit)
    WHEN @@log_bin AND @@sync_binlog <> 1 THEN CONCAT('sync_binlog = ', @@sync_binlog) END)`,
  bytesType: "MEDIUMBLOB",
  tableOptions: "ENGINE = InnoDB",
  keepExistingRow: "ON DUPLICATE KEY UPDATE slot = slot",
  bytesLiteral: (bytes) => `x'${bytes.toString("hex")}'`,
};

// A fence fails by writing NULL, which is an error only in strict mode. A local time zone would repeat an hour each autumn.
const SESSION_SETTINGS = `
  SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', time_zone = '+00:00', autocommit = 1,
    completion_type = 'NO_CHAIN', sql_safe_updates = 0, sql_select_limit = 18446744073709551615;
  SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ`;

/** Each server has only some of these. Aurora marks its readers by the second alone. */
const READ_ONLY_SETTINGS = "'read_only', 'innodb_read_only', 'tx_read_only', 'transaction_read_only'";

/** Their SQL states would make these permanent. The first is a failed fence, whose cause the next connection finds. */
const TRANSIENT_ERRORS = ["ER_BAD_NULL_ERROR", "ER_TOO_MANY_USER_CONNECTIONS", "ER_USER_LIMIT_REACHED"];
const PERMANENT_ERRORS = ["ER_KILL_DENIED_ERROR", "ER_HOST_NOT_PRIVILEGED", "ER_NOT_SUPPORTED_AUTH_MODE"];

const MAX_PACKET_BYTES = 4 * 1024 * 1024;
/** For a packet's header, and the words around a statement's values. */
const HEADROOM_BYTES = 256;
const LISTED_NUMBER_BYTES = 17;
const WRITER_LOCK_SECONDS = 5;

export class MysqlSession extends Session {
  readonly dialect = DIALECT;
  #connection: mysql.Connection | undefined;
  /** What the values in one packet may take. */
  #roomBytes = 0;

  query(sql: string): Promise<Row[]> {
    return this.#send<mysql.RowDataPacket[]>(sql);
  }

  async update(sql: string): Promise<number> {
    return (await this.#send<mysql.ResultSetHeader>(sql)).affectedRows;
  }

  /** As many statements as fit go in one packet. The server runs none behind one that fails. */
  async transact(steps: Iterable<Step>, fence: Fence): Promise<void> {
    const timer = new SliceTimer();
    let packet = "BEGIN";
    for (const statement of this.#statements(steps, fence)) {
      if (timer.isSliceOver) await timer.startNextSlice();
      if (packet.length + statement.length < this.#roomBytes) {
        packet += `;${statement}`;
      } else {
        await this.#send(packet);
        packet = statement;
      }
    }
    await this.#send(packet);
  }

  async beginSnapshot(): Promise<void> {
    await this.#send("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
  }

  async isReadOnly(): Promise<boolean> {
    const settings = await this.query(`SHOW VARIABLES WHERE Variable_name IN (${READ_ONLY_SETTINGS})`);
    return settings.some(({ Value }) => Value !== "OFF");
  }

  async hasTable(table: string): Promise<boolean> {
    const [name, schema] = table.split(".").reverse();
    const rows = await this.query(`
      SELECT 1 FROM information_schema.tables
      WHERE table_schema = ${schema === undefined ? "DATABASE()" : `'${schema}'`} AND table_name = '${name}'`);
    return rows.length > 0;
  }

  async createTables(statements: readonly string[]): Promise<void> {
    for (const statement of statements) await this.#send(statement);
  }

  async becomeWriter(storeId: string): Promise<void> {
    // These locks belong to the whole server, where a copy of this store may lie in another database.
    const lock = `CONCAT('ferrymq-${storeId}-', CRC32(DATABASE()))`;
    const [{ writer }] = await this.query(`SELECT IS_USED_LOCK(${lock}) AS writer`);
    if (writer !== null) await this.#send(`KILL ${Number(writer)}`);
    const [{ taken }] = await this.query(`SELECT GET_LOCK(${lock}, ${WRITER_LOCK_SECONDS}) AS taken`);
    if (Number(taken) !== 1) throw new InterruptedError("an earlier connection has not yet ended");
  }

  protected async login(): Promise<void> {
    const { mode } = this.address.tls;
    try {
      await this.#loginWith(mode === "disable" ? undefined : tlsOptions(this.address));
    } catch (error) {
      if (mode !== "prefer" || (error as mysql.QueryError).code !== "HANDSHAKE_NO_SSL_SUPPORT") throw error;
      await this.#loginWith(undefined);
    }
  }

  async #loginWith(tls: TlsOptions | undefined): Promise<void> {
    const { database, user, password } = this.address;
    const connecting = driver.createConnection({
      ...this.server,
      database,
      user,
      password,
      ssl: tls && { ...tls, verifyIdentity: this.address.tls.mode === "verify-full" },
      multipleStatements: true,
      flags: ["-LOCAL_FILES"],
      trace: false,
      // The driver tells TLS no name if the host is an IP address. Node then takes the socket's, or else "localhost".
      stream: () => Object.assign(this.newSocket().connect(this.server), { _host: this.server.host }),
    });
    // The next call on this session reports a failure. One can follow even a login that was refused.
    connecting.on("error", () => {});
    const connection = connecting.promise();
    await connection.connect();
    this.#connection = connection;
    await connection.query(SESSION_SETTINGS);

    const [[{ bytes }]] = await connection.query<mysql.RowDataPacket[]>("SELECT @@max_allowed_packet AS bytes");
    this.#roomBytes = Math.min(Number(bytes), MAX_PACKET_BYTES) - HEADROOM_BYTES;
    this.maxPartBytes = Math.min(this.maxPartBytes, Math.floor(this.#roomBytes / 2));
    this.maxListLength = Math.min(this.maxListLength, Math.floor(this.#roomBytes / LISTED_NUMBER_BYTES));
  }

  protected isPermanent(error: unknown): boolean {
    const { code, sqlState } = error as mysql.QueryError;
    return PERMANENT_ERRORS.includes(code) || (isPermanentSqlState(sqlState) && !TRANSIENT_ERRORS.includes(code));
  }

  *#statements(steps: Iterable<Step>, fence: Fence): Iterable<string> {
    for (const step of steps) {
      if (typeof step === "string") yield step;
      else yield* this.#inserts(step);
    }
    yield `${fence.advance};COMMIT`;
  }

  *#inserts({ table, rows }: Insert): Iterable<string> {
    let values = "";
    for (const row of rows) {
      const tuple = `(${row.map((value) => (typeof value === "number" ? value : DIALECT.bytesLiteral(value))).join()})`;
      if (values !== "" && values.length + tuple.length >= this.#roomBytes) {
        yield `INSERT INTO ${table} VALUES ${values}`;
        values = "";
      }
      values += values === "" ? tuple : `,${tuple}`;
    }
    yield `INSERT INTO ${table} VALUES ${values}`;
  }

  async #send<Result extends mysql.QueryResult>(sql: string): Promise<Result> {
    if (this.#connection === undefined) throw new Error("The session is not connected");
    const [result] = await this.withSafeErrors(this.#connection.query<Result>(sql));
    return result;
  }
}
