import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { Inbox } from "./inbox.ts";

/** Debian's Python packages are for this interpreter, whichever is first on the PATH. */
const DEBIAN_PYTHON = "/usr/bin/python3";

function missing(what: string, debianPackage: string): Error {
  return new Error(`This test needs ${what}. Install it: apt-get install ${debianPackage}`);
}

/** The full path of a program from outside npm. */
export function requireProgram(name: string, debianPackage: string): string {
  const folders = [...(process.env.PATH ?? "").split(path.delimiter), "/usr/sbin"];
  const found = folders.map((folder) => path.resolve(folder, name)).find((file) => fs.existsSync(file));
  if (found === undefined) throw missing(name, debianPackage);
  return found;
}

export function requireFile(file: string, debianPackage: string): string {
  if (!fs.existsSync(file)) throw missing(file, debianPackage);
  return file;
}

/** The path of a Python interpreter that can import the module. */
export function requirePython(module: string, debianPackage: string): string {
  const { status } = spawnSync(DEBIAN_PYTHON, ["-c", `import ${module}`]);
  if (status !== 0) throw missing(`the Python module ${module}`, debianPackage);
  return DEBIAN_PYTHON;
}

export interface ProgramOptions {
  cwd?: string;
  /** Added to this process's. An undefined value removes the variable. */
  env?: Record<string, string | undefined>;
  /** Written to standard input, which is then closed. */
  input?: string;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
}

/** A child process that is killed when the test file ends, if it still runs. */
export class Program {
  readonly child: ChildProcessWithoutNullStreams;
  /** Its standard output. Waiting for a line fails, with its standard error, once it has ended. */
  readonly lines: Inbox<string>;
  readonly exited: Promise<Exit>;

  constructor(command: string, args: string[], options: ProgramOptions = {}) {
    const name = [command, ...args].join(" ");
    this.child = spawn(command, args, { cwd: options.cwd, env: { ...process.env, ...options.env } });
    this.lines = new Inbox(`the output of ${name}`);
    // A program may end without reading its input.
    this.child.stdin.on("error", () => {});
    if (options.input !== undefined) this.child.stdin.end(options.input);

    let stdout = "";
    let stderr = "";
    this.child.stdout.setEncoding("utf8").on("data", (text) => {
      stdout += text;
    });
    this.child.stderr.setEncoding("utf8").on("data", (text) => {
      stderr += text;
    });
    this.child.on("error", (error) => {
      stderr += error.message;
    });
    readline.createInterface({ input: this.child.stdout }).on("line", this.lines.push);
    this.exited = new Promise((resolve) => {
      this.child.on("close", (code, signal) => {
        this.lines.fail(new Error(`${name} ended with ${signal ?? `exit code ${code}`}\n${stderr}`));
        resolve({ code, signal, stdout, stderr });
      });
    });
    cleanUpLater(() => this.end("SIGKILL"));
  }

  get running(): boolean {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  /** Sends the signal, unless it has ended already, and waits for its end. */
  end(signal: NodeJS.Signals = "SIGTERM"): Promise<Exit> {
    this.child.kill(signal);
    return this.exited;
  }
}

/** Runs a program to its end, whatever its exit code. */
export function runProgram(command: string, args: string[], options: ProgramOptions = {}): Promise<Exit> {
  return new Program(command, args, { input: "", ...options }).exited;
}

/** Runs a program to its end, and returns its output. Fails if it does. */
export async function outputOf(command: string, args: string[], options: ProgramOptions = {}): Promise<string> {
  const { code, stdout, stderr } = await runProgram(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(" ")} ended with ${code}\n${stdout}\n${stderr}`);
  return stdout;
}
