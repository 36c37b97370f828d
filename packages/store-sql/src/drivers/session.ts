import net from "node:net";
import { InterruptedError, UnusableDatabaseError } from "../errors.ts";
import { type DatabaseAddress, describeAddress, type Server } from "../options.ts";
import { type TlsOptions, tlsOptions } from "./tls.ts";

export type Row = Readonly<Record<string, unknown>>;

/** Rows for one table, with a value for each of its columns, in their order. */
export interface Insert {
  readonly table: string;
  readonly rows: readonly (readonly (number | Buffer)[])[];
}

export type Step = string | Insert;

/** Where the databases spell a thing differently. */
export interface Dialect {
  /** The database's clock, in milliseconds since 1970. */
  readonly now: string;
  /** The setting by which a commit is reported before it is on disk, or NULL. */
  readonly unsyncedSetting: string;
  /** Whether the server is a replica, which takes no writes. */
  readonly isReadOnly: string;
  readonly bytesType: string;
  readonly tableOptions: string;
  /** Ends an INSERT into the `store` table. */
  readonly keepExistingRow: string;
  bytesLiteral(bytes: Buffer): string;
}

/**
 * One connection. Its SQL holds only numbers, hexadecimal bytes and checked table names, never a user's text.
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
  #patienceMs = 0;
  #isClosed = false;

  constructor(address: DatabaseAddress, server: Server) {
    this.address = address;
    this.server = server;
  }

  /** The server would take the statement whole or not at all, so a broker that pauses here holds no lock. */
  abstract query(sql: string): Promise<Row[]>;

  /** How many rows it changed. */
  abstract update(sql: string): Promise<number>;

  /** One transaction. `seal` is its last statement, and reaches the server in one piece with the COMMIT. */
  abstract transact(steps: Iterable<Step>, seal: string): Promise<void>;

  abstract hasTable(table: string): Promise<boolean>;

  /** Runs statements that may be repeated, and that another broker may be running too. */
  abstract createTables(statements: readonly string[], tablesWithBytes: readonly string[]): Promise<void>;

  /**
   * Makes this the only session that writes to the store. Whichever did before has ended by then, and its transaction
   * with it, even if its broker is paused or cut off.
   */
  abstract becomeWriter(storeId: string): Promise<void>;

  protected abstract login(tls: TlsOptions | undefined): Promise<void>;

  protected abstract saysServerLacksTls(error: unknown): boolean;

  protected abstract isLasting(error: unknown): boolean;

  async connect(): Promise<void> {
    const { mode } = this.address.tls;
    const tls = mode === "disable" ? undefined : tlsOptions(this.address.tls);
    await this.guard(
      this.login(tls).catch((error) => {
        if (mode === "prefer" && this.saysServerLacksTls(error)) return this.login(undefined);
        throw error;
      }),
    );
  }

  /** Gives up once the connection has been silent for this long; with 0, never. */
  setPatience(ms: number): void {
    this.#patienceMs = ms;
    this.#socket?.setTimeout(ms);
  }

  /** At once: calls that are running reject. */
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
    const socket = new net.Socket().setNoDelay(true).setKeepAlive(true, 10_000).setTimeout(this.#patienceMs);
    socket.on("timeout", () => socket.destroy(new Error(`no answer for ${this.#patienceMs} ms`)));
    socket.on("error", () => {});
    this.#socket = socket;
    return socket;
  }

  /** Keeps only the text of a driver's error, whose fields may hold the login or the messages that were sent. */
  protected async guard<Result>(work: Promise<Result>): Promise<Result> {
    try {
      return await work;
    } catch (error) {
      const { message, code } = error as NodeJS.ErrnoException;
      if (!this.isLasting(error)) throw new InterruptedError(message || code);
      throw new UnusableDatabaseError(`The database ${describeAddress(this.address)} refused: ${message}`);
    }
  }
}
