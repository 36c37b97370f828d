// Debian's database servers with their default settings, which sync each commit.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import type { Command } from "../child.ts";
import { findProgram } from "../machine.ts";
import type { Host, Mode } from "./mode.ts";

const POSTGRES_VERSIONS = "/usr/lib/postgresql";
const IS_ROOT = process.getuid?.() === 0;

function runToEnd({ program, args }: Command, cwd: string): void {
  execFileSync(program, args, { cwd, stdio: "pipe" });
}

function postgresCommand(name: string, ...args: string[]): Command {
  const newest = Math.max(...fs.readdirSync(POSTGRES_VERSIONS).map(Number));
  const program = `${POSTGRES_VERSIONS}/${newest}/bin/${name}`;
  if (!IS_ROOT) return { program, args };
  // PostgreSQL refuses to run as root.
  return { program: "setpriv", args: ["--reuid=postgres", "--regid=postgres", "--clear-groups", program, ...args] };
}

async function startPostgres(host: Host, directory: string, port: number): Promise<string> {
  if (IS_ROOT) {
    fs.chmodSync(host.directory, 0o755);
    execFileSync("chown", ["postgres", directory]);
  }
  runToEnd(
    postgresCommand("initdb", "-D", directory, "--username=bench", "--auth=trust", "--no-locale"),
    host.directory,
  );
  const server = postgresCommand("postgres", "-D", directory, "-h", "127.0.0.1", "-p", String(port), "-k", "");
  await host.startHelper(server, /ready to accept connections/);
  return `postgresql://bench@127.0.0.1:${port}/postgres`;
}

async function startMariaDb(host: Host, directory: string, port: number): Promise<string> {
  const args = ["--no-defaults", `--datadir=${directory}`, ...(IS_ROOT ? ["--user=root"] : [])];
  const program = findProgram("mariadbd") ?? "mariadbd";
  runToEnd({ program: "mariadb-install-db", args: [...args, "--auth-root-authentication-method=normal"] }, directory);
  const listen = ["--bind-address=127.0.0.1", `--port=${port}`, "--socket=socket"];
  await host.startHelper({ program, args: [...args, ...listen] }, /ready for connections/);
  return `mariadb://root@127.0.0.1:${port}/test`;
}

function sharedDatabase(start: typeof startPostgres): Pick<Mode, "standbyReady" | "setUp"> {
  return {
    standbyReady: /Waiting for the database's lease/,
    async setUp(host) {
      const directory = path.join(host.directory, "database");
      fs.mkdirSync(directory);
      const port = await host.portClaims.claim();
      const config = { persistenceAdapter: { database: { url: await start(host, directory, port) } } };
      return { master: { config, dataName: "master" }, standby: { config, dataName: "standby" } };
    },
  };
}

export const postgresql: Mode = {
  name: "postgresql",
  title: "a shared PostgreSQL",
  missingPackage: () => (fs.existsSync(POSTGRES_VERSIONS) ? undefined : "postgresql"),
  ...sharedDatabase(startPostgres),
};

export const mariadb: Mode = {
  name: "mariadb",
  title: "a shared MariaDB",
  missingPackage: () => (findProgram("mariadbd") === undefined ? "mariadb-server" : undefined),
  ...sharedDatabase(startMariaDb),
};
