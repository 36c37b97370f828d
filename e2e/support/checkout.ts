import fs from "node:fs";
import path from "node:path";
import { REPOSITORY, temporaryDirectory } from "../../test-support/files.ts";
import { outputOf, type ProgramOptions, requireProgram } from "./programs.ts";

/** Takes away what running under this repository's own npm, pnpm and turbo added to the environment. */
export function newcomerEnvironment(): ProgramOptions["env"] {
  const added =
    /^(FERRYMQ_BOOTSTRAP|NODE_PATH|INIT_CWD|TURBO_.*|PNPM_.*|npm_(?!config_(registry|cache|userconfig)$).*)$/;
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  return {
    ...Object.fromEntries(Object.keys(process.env).flatMap((name) => (added.test(name) ? [[name, undefined]] : []))),
    PATH: folders.filter((folder) => !folder.endsWith("node_modules/.bin")).join(path.delimiter),
  };
}

/** Runs a command as a newcomer would, and returns its output. Fails if it does. */
export function runIn(cwd: string, command: string, ...args: string[]): Promise<string> {
  return outputOf(command, args, { cwd, env: newcomerEnvironment() });
}

/** A git repository of the sources as they are now, with nothing installed or built. */
export async function freshCheckout(): Promise<string> {
  const git = requireProgram("git", "git");
  const checkout = temporaryDirectory();
  const listing = await runIn(REPOSITORY, git, "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of listing.split("\0").filter((name) => name !== "")) {
    if (fs.existsSync(path.join(REPOSITORY, file))) fs.cpSync(path.join(REPOSITORY, file), path.join(checkout, file));
  }
  await runIn(checkout, git, "init", "--quiet");
  await runIn(checkout, git, "add", "--all");
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  await runIn(checkout, git, ...author, "commit", "--quiet", "--message=Sources");
  return checkout;
}
