import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import mysql from "mysql2/promise";
import pg from "pg";
import { vi } from "vitest";
import type { Identity } from "../../test-support/certificates.ts";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { temporaryDirectory } from "../../test-support/files.ts";
import { reservePort } from "../../test-support/ports.ts";
import { outputOf, Program, requireFile, requireProgram } from "./programs.ts";

export const DATABASE_USER = "ferrymq";
export const DATABASE_PASSWORD = "s3cret-tide";

export interface DatabaseOptions {
  /** Offers TLS with this certificate. */
  tls?: Identity;
  /** More arguments for the server. */
  args?: string[];
}

/** One of Debian's database servers, on loopback and in a temporary folder. It ends with the test file. */
export abstract class DatabaseServer {
  abstract readonly kind: "postgresql" | "mysql";
  port = 0;
  protected readonly directory = temporaryDirectory();
  protected program!: Program;
  #databaseCount = 0;
  #moreArgs: string[] = [];

  /** As the server's administrator. Returns the rows of a single statement. */
  abstract query(sql: string, database?: string): Promise<Record<string, unknown>[]>;

  /** Ends it with no checkpoint, so that the next start has to recover. */
  abstract crash(): Promise<void>;

  protected abstract install(): Promise<unknown>;
  protected abstract launch(moreArgs: string[]): Program;
  protected abstract createUser(): Promise<unknown>;
  protected abstract grant(database: string): Promise<unknown>;

  async setUp({ tls, args = [] }: DatabaseOptions): Promise<this> {
    this.#moreArgs = args;
    this.port = await reservePort();
    if (tls !== undefined) {
      fs.writeFileSync(this.file("server.crt"), tls.cert);
      fs.writeFileSync(this.file("server.key"), tls.key, { mode: 0o600 });
    }
    await this.install();
    await this.start();
    await this.createUser();
    return this;
  }

  /** Also after `crash`, on the same port. */
  async start(args = this.#moreArgs): Promise<void> {
    const program = this.launch(args);
    this.program = program;
    cleanUpLater(() => program.running && this.crash());
    const isUp = () => this.query("SELECT 1").then(Boolean, () => !program.running);
    await vi.waitUntil(isUp, { timeout: 120_000, interval: 50 });
    if (!program.running) throw new Error(`The database did not start:\n${(await program.exited).stderr}`);
  }

  async stop(): Promise<void> {
    await this.program.end("SIGTERM");
  }

  async restart(): Promise<void> {
    await this.crash();
    await this.start();
  }

  /** The name of a new, empty database that belongs to `DATABASE_USER`, who has no other rights. */
  async newDatabase(): Promise<string> {
    const name = `store_${++this.#databaseCount}`;
    await this.query(`CREATE DATABASE ${name}`);
    await this.grant(name);
    return name;
  }

  /** The value of `persistenceAdapter.database`. The port may be a proxy's. */
  config(database: string, port = this.port) {
    return { url: `${this.kind}://127.0.0.1:${port}/${database}`, user: DATABASE_USER, password: DATABASE_PASSWORD };
  }

  file(name: string): string {
    return path.join(this.directory, name);
  }

  protected get hasTls(): boolean {
    return fs.existsSync(this.file("server.crt"));
  }
}

const IS_ROOT = process.getuid?.() === 0;

class PostgresServer extends DatabaseServer {
  readonly kind = "postgresql";

  async query(sql, database = "postgres") {
    const client = new pg.Client({ host: this.directory, port: this.port, user: "postgres", database });
    client.on("error", () => {});
    await client.connect();
    return (await client.query(sql).finally(() => client.end())).rows;
  }

  async crash() {
    await this.program.end("SIGQUIT");
  }

  protected async install() {
    if (IS_ROOT) execFileSync("chown", ["-R", "postgres", this.directory]);
    const login = ["--username=postgres", "--auth-local=trust", "--auth-host=scram-sha-256"];
    await outputOf(...this.#command("initdb", "--no-sync", "--no-locale", "--encoding=UTF8", ...login), {
      cwd: this.directory,
    });
  }

  protected launch(moreArgs) {
    const listen = ["-h", "127.0.0.1", "-p", String(this.port), "-k", this.directory, ...moreArgs];
    const tls = ["-l", `--ssl_cert_file=${this.file("server.crt")}`, `--ssl_key_file=${this.file("server.key")}`];
    return new Program(...this.#command("postgres", ...listen, ...(this.hasTls ? tls : [])), { cwd: this.directory });
  }

  protected createUser() {
    return this.query(`CREATE USER ${DATABASE_USER} PASSWORD '${DATABASE_PASSWORD}'`);
  }

  protected grant(database) {
    return this.query(`ALTER DATABASE ${database} OWNER TO ${DATABASE_USER}`);
  }

  #command(name: string, ...args: string[]): [string, string[]] {
    const versions = requireFile("/usr/lib/postgresql", "postgresql");
    const newest = Math.max(...fs.readdirSync(versions).map(Number));
    const program = requireFile(`${versions}/${newest}/bin/${name}`, "postgresql");
    const allArgs = ["-D", this.file("data"), ...args];
    // PostgreSQL refuses to run as root.
    if (!IS_ROOT) return [program, allArgs];
    return ["setpriv", ["--reuid=postgres", "--regid=postgres", "--clear-groups", program, ...allArgs]];
  }
}

class MariaDbServer extends DatabaseServer {
  readonly kind = "mysql";

  async query(sql, database?) {
    const socketPath = this.file("socket");
    const connection = await mysql.createConnection({ socketPath, user: "root", database, multipleStatements: true });
    const [rows] = await connection.query(sql).finally(() => connection.end());
    return rows as Record<string, unknown>[];
  }

  async crash() {
    await this.program.end("SIGKILL");
  }

  protected install() {
    const args = [...this.#commonArgs, "--auth-root-authentication-method=normal", "--skip-test-db"];
    return outputOf(requireProgram("mariadb-install-db", "mariadb-server"), args, { cwd: this.directory });
  }

  protected launch(moreArgs) {
    const listen = ["--bind-address=127.0.0.1", `--port=${this.port}`, `--socket=${this.file("socket")}`];
    const tls = this.hasTls ? [`--ssl-cert=${this.file("server.crt")}`, `--ssl-key=${this.file("server.key")}`] : [];
    return new Program(requireProgram("mariadbd", "mariadb-server"), [
      ...this.#commonArgs,
      ...listen,
      ...tls,
      ...moreArgs,
    ]);
  }

  protected createUser() {
    return this.query(`CREATE USER ${DATABASE_USER}@'%' IDENTIFIED BY '${DATABASE_PASSWORD}'`);
  }

  protected grant(database) {
    return this.query(`GRANT ALL ON ${database}.* TO ${DATABASE_USER}@'%'`);
  }

  get #commonArgs(): string[] {
    const user = IS_ROOT ? ["--user=root"] : [];
    const folders = [`--datadir=${this.file("data")}`, `--tmpdir=${this.directory}`];
    return ["--no-defaults", ...folders, "--skip-name-resolve", ...user];
  }
}

export const startPostgres = (options: DatabaseOptions = {}) => new PostgresServer().setUp(options);
export const startMariaDb = (options: DatabaseOptions = {}) => new MariaDbServer().setUp(options);

/** For `describe.each`. */
export const DATABASES = [
  { name: "PostgreSQL", start: startPostgres },
  { name: "MariaDB", start: startMariaDb },
];
