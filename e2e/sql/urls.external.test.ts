// What a database URL's options do against real servers. Where psql has the option, it must agree.

import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { add, record, sequencesIn, stamped } from "../../packages/store/test/samples.ts";
import { Authority } from "../../test-support/certificates.ts";
import { temporaryDirectory } from "../../test-support/files.ts";
import { reservePort } from "../../test-support/ports.ts";
import { eventually } from "../../test-support/waiting.ts";
import {
  DATABASE_PASSWORD,
  DATABASE_USER,
  type DatabaseServer,
  startMariaDb,
  startPostgres,
} from "../support/databases.ts";
import { Program, requireProgram } from "../support/programs.ts";
import { countRows, openStore, storeAt, urlOf } from "./stores.ts";
import { Wiretap } from "./wiretap.ts";

const authority = new Authority();
const stranger = new Authority();

/** Each has a database of that name. */
const ACCESS_RULES = {
  either: "host scram-sha-256",
  only_tls: "hostssl scram-sha-256",
  only_plain: "hostnossl scram-sha-256",
  cleartext: "host password",
  trusting: "host trust",
};

async function psqlConnects(url: string): Promise<boolean> {
  const args = ["--no-psqlrc", "--no-password", "--command=SELECT 1", url];
  const psql = new Program(requireProgram("psql", "postgresql"), args, { env: { HOME: temporaryDirectory() } });
  return (await psql.exited).code === 0;
}

async function storeOpens(url: string): Promise<boolean> {
  const store = storeAt(url);
  const opens = await store.open().then(Boolean, () => false);
  await store.close();
  return opens;
}

describe("PostgreSQL", () => {
  let server: DatabaseServer;
  beforeAll(async () => {
    server = await startPostgres({ tls: authority.issueServer("database", ["127.0.0.1"]) });
    const lines = ["local all all trust"];
    for (const [database, rule] of Object.entries(ACCESS_RULES)) {
      const [type, method] = rule.split(" ");
      await server.query(`CREATE DATABASE ${database} OWNER ${DATABASE_USER}`);
      lines.push(`${type} ${database} all 127.0.0.1/32 ${method}`, `host ${database} all 127.0.0.1/32 reject`);
    }
    fs.writeFileSync(server.file("data/pg_hba.conf"), [...lines, "host all all 127.0.0.1/32 scram-sha-256"].join("\n"));
    await server.restart();
  });

  async function newDatabaseWithSchemas(): Promise<string> {
    const database = await server.newDatabase();
    for (const schema of ["prod", "staging"]) {
      await server.query(`CREATE SCHEMA ${schema} AUTHORIZATION ${DATABASE_USER}`, database);
    }
    return database;
  }

  const searchPath = (schema: string) => `options=-c%20search_path%3D${schema}`;

  test.each([
    ["either", "sslmode=require&sslrootcert=OURS", true],
    ["either", "sslmode=require&sslrootcert=FOREIGN", false],
    ["either", "sslmode=prefer&sslrootcert=FOREIGN", true],
    ["only_tls", "sslmode=prefer&sslrootcert=FOREIGN", false],
    ["only_plain", "sslmode=prefer", true],
    ["only_plain", "sslmode=allow", true],
    ["only_plain", "sslmode=require", false],
    ["only_tls", "sslmode=allow", true],
    ["only_tls", "sslmode=disable", false],
    ["either", "channel_binding=require", true],
    ["either", "channel_binding=require&sslmode=disable", false],
    ["only_plain", "channel_binding=require", false],
    ["only_plain", "channel_binding=prefer", true],
    ["cleartext", "channel_binding=require", false],
    ["trusting", "channel_binding=require", false],
    ["either", "options=-c%20work_mem%3D8MB", true],
    ["either", "options=-c%20no_such_setting%3D1", false],
  ])("on %s with %s, the store and psql both connect: %s", async (database, query, connects) => {
    const url = urlOf(
      server,
      database,
      query.replace("OURS", authority.certFile).replace("FOREIGN", stranger.certFile),
    );
    expect({ psql: await psqlConnects(url), store: await storeOpens(url) }).toEqual({
      psql: connects,
      store: connects,
    });
  });

  test("where channel binding is required, a server that asks for the password in clear does not get it", async () => {
    const wiretap = await Wiretap.start(server.port);
    const url = urlOf(server, "cleartext", "channel_binding=require&sslmode=disable", wiretap.port);
    await expect(storeAt(url, { waitForDatabase: true }).open()).rejects.toThrow("channel binding is required");
    expect(String(Buffer.concat(wiretap.requests))).not.toContain(DATABASE_PASSWORD);
  });

  test.each(["only_tls", "only_plain"])("a wrong password on %s is reported as that", async (database) => {
    const url = urlOf(server, database, "password=wrong");
    await expect(storeAt(url, { waitForDatabase: true }).open()).rejects.toThrow("password authentication failed");
  });

  test("host, port and dbname replace those before the question mark", async () => {
    const database = await server.newDatabase();
    const query = `host=127.0.0.1&port=${server.port}&dbname=${database}`;
    const url = urlOf(server, "none", query, await reservePort()).replace("@127.0.0.1", "@127.0.0.2");
    expect([await psqlConnects(url), await storeOpens(url)]).toEqual([true, true]);
    expect(await countRows(server, database, "ferrymq_store")).toBe(1);
  });

  test("a host may be the folder of a Unix socket", async () => {
    const url = urlOf(server, "only_tls", `host=${server.file("")}&sslmode=disable`);
    expect([await psqlConnects(url), await storeOpens(url)]).toEqual([true, true]);
  });

  test("two search paths in options are two stores", async () => {
    const database = await newDatabaseWithSchemas();
    const prod = storeAt(urlOf(server, database, searchPath("prod")));
    await prod.open();
    await prod.commit([add(stamped(1), 1)]);
    await prod.close();
    expect((await storeAt(urlOf(server, database, searchPath("staging"))).open()).backlogs.size).toBe(0);
    expect(await countRows(server, database, "prod.ferrymq_messages")).toBe(1);
  });

  test("a store that lies outside the search path in options is not left behind in silence", async () => {
    const database = await newDatabaseWithSchemas();
    const before = await openStore(server, database);
    await before.commit([add(stamped(1), 1)]);
    await before.close();
    const url = urlOf(server, database, searchPath("prod"));
    await expect(storeAt(url).open()).rejects.toThrow("ALTER TABLE … SET SCHEMA");
    expect(await storeOpens(urlOf(server, database, "currentSchema=staging"))).toBe(true);

    for (const table of ["store", "messages", "placements", "records"]) {
      await server.query(`ALTER TABLE public.ferrymq_${table} SET SCHEMA prod`, database);
    }
    const moved = storeAt(url);
    await moved.open();
    expect(await sequencesIn(moved, 1)).toEqual([1]);
  });

  describe("behind PgBouncer in transaction mode", () => {
    // The server keeps "session" as the source of the isolation level, which each transaction sets afresh.
    const SESSION_STATE = `
      SELECT name, setting FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'transaction_isolation')
      UNION ALL SELECT locktype, objid::text FROM pg_locks WHERE locktype = 'advisory'`;

    async function startPooler(poolSize: number): Promise<number> {
      const [folder, port] = [temporaryDirectory(), await reservePort()];
      fs.chmodSync(folder, 0o755);
      const [settings, users] = [path.join(folder, "pgbouncer.ini"), path.join(folder, "users")];
      fs.writeFileSync(users, `"${DATABASE_USER}" "${DATABASE_PASSWORD}"`);
      const lines = [
        ...["[databases]", `* = host=127.0.0.1 port=${server.port}`, "[pgbouncer]"],
        ...["listen_addr = 127.0.0.1", `listen_port = ${port}`, "unix_socket_dir ="],
        ...["auth_type = scram-sha-256", `auth_file = ${users}`, "ignore_startup_parameters = options"],
        ...["pool_mode = transaction", `default_pool_size = ${poolSize}`, "server_round_robin = 1"],
      ];
      fs.writeFileSync(settings, lines.join("\n"));
      // It refuses to run as root.
      const user = process.getuid?.() === 0 ? ["--user=postgres"] : [];
      const pooler = new Program(requireProgram("pgbouncer", "pgbouncer"), [...user, settings]);
      onTestFinished(async () => void (await pooler.end("SIGKILL")));
      await eventually(async () => expect(await psqlConnects(urlOf(server, "either", "", port))).toBe(true));
      return port;
    }

    test("the next program to get the connection finds no setting or lock, and can write", async () => {
      const [database, port] = [await newDatabaseWithSchemas(), await startPooler(1)];
      await server.query(`ALTER DATABASE ${database} SET default_transaction_isolation = serializable`);
      const store = storeAt(urlOf(server, database, "currentSchema=prod", port));
      await store.open();
      await store.commit([add(stamped(1), 1), record("a", "1")]);
      expect(await sequencesIn(store, 1)).toEqual([1]);

      const commands = [SESSION_STATE, "SHOW transaction_isolation", "CREATE TABLE others (a integer)"].map(
        (sql) => `--command=${sql}`,
      );
      const args = ["--no-psqlrc", "--tuples-only", "--no-align", ...commands, urlOf(server, database, "", port)];
      const { stdout, stderr } = await new Program("psql", args).exited;
      expect({ stdout, stderr }).toEqual({ stdout: "serializable\nCREATE TABLE\n", stderr: "" });
      expect(await countRows(server, database, "public.others")).toBe(0);
    });

    test("two stores share the pool, and each keeps to its own search path through a takeover", async () => {
      const [database, port] = [await newDatabaseWithSchemas(), await startPooler(3)];
      const urls = ["prod", "staging"].map((schema) => urlOf(server, database, searchPath(schema), port));
      const fill = async (url: string, first: number) => {
        const master = storeAt(url);
        await master.open();
        for (const sequence of [first, first + 1]) await master.commit([add(stamped(sequence), 1)]);
        await master.close();
        const successor = storeAt(url);
        await successor.open();
        await successor.commit([add(stamped(first + 2), 1)]);
        return sequencesIn(successor, 1);
      };
      expect(await Promise.all([fill(urls[0], 1), fill(urls[1], 11)])).toEqual([
        [1, 2, 3],
        [11, 12, 13],
      ]);
    });
  });
});

test("a MariaDB server with only innodb_read_only is skipped for the next in the list", async () => {
  const [reader, writer] = [await startMariaDb(), await startMariaDb()];
  const [database] = [await reader.newDatabase(), await writer.newDatabase()];
  await (await openStore(reader, database)).close();
  await reader.stop();
  await reader.start(["--innodb-read-only"]);

  const store = storeAt(urlOf(writer, database).replace("@", `@127.0.0.1:${reader.port},`));
  await store.open();
  await store.commit([add(stamped(1), 1)]);
  expect(await countRows(writer, database, "ferrymq_messages")).toBe(1);
});
