import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { cleanUpLater } from "./cleanup.ts";

export const REPOSITORY = path.resolve(import.meta.dirname, "..");

/** Contents by path. */
export type Files = Record<string, string | Buffer>;

/** A new folder that is removed when the test file ends. */
export function temporaryDirectory(files: Files = {}): string {
  const directory = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "ferrymq-test-")));
  cleanUpLater(() => fs.rmSync(directory, { recursive: true, force: true }));
  writeFiles(directory, files);
  return directory;
}

/** The path of a new file, in a temporary folder of its own. */
export function temporaryFile(name: string, contents: string | Buffer): string {
  return path.join(temporaryDirectory({ [name]: contents }), name);
}

export function writeFiles(directory: string, files: Files): void {
  for (const [name, contents] of Object.entries(files)) {
    const file = path.join(directory, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, contents);
  }
}
