import net from "node:net";
import { InterruptedError, UnusableDatabaseError } from "../errors.ts";
import { type DatabaseAddress, describeAddress, type Server } from "../options.ts";

export type Row = Readonly<Record<string, unknown>>;

/** Rows for one table, with a value for each of its columns, in their order. */
export interface Insert {
  readonly table: string;
  readonly rows: readonly (readonly (number | Buffer)[])[];
}

export type Step = string | Insert;

/** Statements that fail a write transaction unless this broker is still master and the store is where it expects. */
export interface Fence {
  /** Changes and locks nothing. */
  readonly check: string;
  /** Also counts the batch, and so locks the row that holds the lease. */
  readonly advance: string;
}

/** Where the databases spell a thing differently. */
export interface Dialect {
  /** The database's clock, in milliseconds since 1970. */
  readonly now: string;
  /** The setting by which a commit is reported before it is on disk, or NULL. */
  readonly unsyncedSetting: string;
  readonly bytesType: string;
  readonly tableOptions: string;
  /** Ends an INSERT into the `store` table. */
  readonly keepExistingRow: string;
  bytesLiteral(bytes: Buffer): string;
}

/**
 * One connection. Its SQL holds only numbers, hexadecimal bytes and checked or quoted names, never a client's text.
 * Once a call has failed, it is fit only to be closed.
 */
export abstract class Session {
  abstract readonly dialect: Dialect;
  /** The most that one value of an `Insert` may hold. */
  maxPartBytes = 1024 * 1024;
  /** The most numbers that one statement may list. */
  maxListLength = 4096;
  protected readonly address: DatabaseAddress;
  protected readonly server: Server;
  #socket: net.Socket | undefined;
  #idleTimeoutMs = 0;
  #isClosed = false;

  constructor(address: DatabaseAddress, server: Server) {
    this.address = address;
    this.server = server;
  }

  /** One statement, sent in one piece and committed by itself, so a broker that pauses here holds no lock. */
  abstract query(sql: string): Promise<Row[]>;

  /** How many rows it changed. */
  abstract update(sql: string): Promise<number>;

  /** One transaction. `fence.advance` is its last statement, and reaches the server in one piece with the COMMIT. */
  abstract transact(steps: Iterable<Step>, fence: Fence): Promise<void>;

  /** From now on each `query` sees the database as it is at this moment, and nothing can be written. */
  abstract beginSnapshot(): Promise<void>;

  /** Whether the server takes no writes, as a replica does not. */
  abstract isReadOnly(): Promise<boolean>;

  abstract hasTable(table: string): Promise<boolean>;

  /** Whether the table would be found if the URL's `options` named no search path. */
  async hasTableOutsideOptions(_table: string): Promise<boolean> {
    return false;
  }

  /** Runs statements that may be repeated, and that another broker may be running too. */
  abstract createTables(statements: readonly string[], tablesWithBytes: readonly string[]): Promise<void>;

  /**
   * Prepares this session to write to the store. Any write transaction that an earlier session left open has ended by
   * then, even if its broker is paused or cut off.
   */
  abstract becomeWriter(storeId: string): Promise<void>;

  protected abstract login(): Promise<void>;

  protected abstract isPermanent(error: unknown): boolean;

  connect(): Promise<void> {
    return this.withSafeErrors(this.login());
  }

  /** Gives up once the connection has been silent for this long; with 0, never. */
  setIdleTimeout(ms: number): void {
    this.#idleTimeoutMs = ms;
    this.#socket?.setTimeout(ms);
  }

  /** Closes it at once. Calls that are running reject. */
  close(): void {
    this.#isClosed = true;
    this.#socket?.destroy(new Error("the connection was closed"));
  }

  get isBroken(): boolean {
    return this.#socket?.destroyed === true;
  }

  /** The drivers are handed their socket, because their own ways of closing wait for the server. */
  protected newSocket(): net.Socket {
    if (this.#isClosed) throw new Error("the connection was closed");
    this.#socket?.destroy();
    const socket = new net.Socket().setNoDelay(true).setKeepAlive(true, 10_000).setTimeout(this.#idleTimeoutMs);
    socket.on("timeout", () => socket.destroy(new Error(`no answer for ${this.#idleTimeoutMs} ms`)));
    socket.on("error", () => {});
    this.#socket = socket;
    return socket;
  }

  /** Keeps only the text of a driver's error, whose fields may hold the login or the messages that were sent. */
  protected async withSafeErrors<Result>(work: Promise<Result>): Promise<Result> {
    try {
      return await work;
    } catch (error) {
      if (error instanceof UnusableDatabaseError) throw error;
      const { message, code } = error as NodeJS.ErrnoException;
      if (!this.isPermanent(error)) throw new InterruptedError(message || code);
      throw new UnusableDatabaseError(`The database ${describeAddress(this.address)} refused: ${message}`);
    }
  }
}
