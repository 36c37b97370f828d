import mysql from "mysql2/promise";
import { InterruptedError, isLastingSqlState } from "../errors.ts";
import { type Dialect, type Insert, type Row, Session, type Step } from "./session.ts";
import type { TlsOptions } from "./tls.ts";

const DIALECT: Dialect = {
  now: "FLOOR(UNIX_TIMESTAMP(NOW(3)) * 1000)",
  // With a binary log, recovery rolls back whatever that log lacks.
  unsyncedSetting: `(CASE
    WHEN @@innodb_flush_log_at_trx_commit NOT IN (1, 3)
      THEN CONCAT('innodb_flush_log_at_trx_commit = ', @@innodb_flush_log_at_trx_commit)
    WHEN @@log_bin AND @@sync_binlog <> 1 THEN CONCAT('sync_binlog = ', @@sync_binlog) END)`,
  isReadOnly: "(CONCAT(@@read_only) NOT IN ('0', 'OFF'))",
  bytesType: "MEDIUMBLOB",
  tableOptions: "ENGINE = InnoDB",
  keepExistingRow: "ON DUPLICATE KEY UPDATE slot = slot",
  bytesLiteral: (bytes) => `x'${bytes.toString("hex")}'`,
};

// Strictness is what makes a seal fail. With a local time zone, an hour would repeat each autumn.
const SESSION_SETTINGS = `
  SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION', time_zone = '+00:00', autocommit = 1,
    completion_type = 'NO_CHAIN', sql_safe_updates = 0, sql_select_limit = 18446744073709551615;
  SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ`;

/** By their SQL states these would last. A NULL is how a seal fails, and the next connection finds out why. */
const PASSING_ERRORS = ["ER_BAD_NULL_ERROR", "ER_TOO_MANY_USER_CONNECTIONS", "ER_USER_LIMIT_REACHED"];
const LASTING_ERRORS = ["ER_KILL_DENIED_ERROR", "ER_HOST_NOT_PRIVILEGED", "ER_NOT_SUPPORTED_AUTH_MODE"];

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
  async transact(steps: Iterable<Step>, seal: string): Promise<void> {
    let packet = "BEGIN";
    for (const statement of this.#statements(steps, seal)) {
      if (packet.length + statement.length < this.#roomBytes) {
        packet += `;${statement}`;
      } else {
        await this.#send(packet);
        packet = statement;
      }
    }
    await this.#send(packet);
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

  protected async login(tls: TlsOptions | undefined): Promise<void> {
    const { database, user, password } = this.address;
    const connection = await mysql.createConnection({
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
    // Whoever uses the session next is told.
    connection.on("error", () => {});
    this.#connection = connection;
    await connection.query(SESSION_SETTINGS);

    const [[{ bytes }]] = await connection.query<mysql.RowDataPacket[]>("SELECT @@max_allowed_packet AS bytes");
    this.#roomBytes = Math.min(Number(bytes), MAX_PACKET_BYTES) - HEADROOM_BYTES;
    this.maxPartBytes = Math.min(this.maxPartBytes, Math.floor(this.#roomBytes / 2));
    this.maxListLength = Math.min(this.maxListLength, Math.floor(this.#roomBytes / LISTED_NUMBER_BYTES));
  }

  protected saysServerLacksTls(error: unknown): boolean {
    return (error as mysql.QueryError).code === "HANDSHAKE_NO_SSL_SUPPORT";
  }

  protected isLasting(error: unknown): boolean {
    const { code, sqlState } = error as mysql.QueryError;
    return LASTING_ERRORS.includes(code) || (isLastingSqlState(sqlState) && !PASSING_ERRORS.includes(code));
  }

  *#statements(steps: Iterable<Step>, seal: string): Iterable<string> {
    for (const step of steps) {
      if (typeof step === "string") yield step;
      else yield* this.#inserts(step);
    }
    yield `${seal};COMMIT`;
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
    const [result] = await this.guard(this.#connection.query<Result>(sql));
    return result;
  }
}
