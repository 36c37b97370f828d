import fs from "node:fs";
import path from "node:path";

/** The same from `src` and from `dist`. */
export const BENCH_DIRECTORY = path.dirname(import.meta.dirname);

/** One of the entry points that `tsdown.config.js` lists. */
export function builtFile(name: string): string {
  return path.join(BENCH_DIRECTORY, "dist", `${name}.js`);
}

export function versionIn(packageFile: string): string {
  return JSON.parse(fs.readFileSync(path.join(BENCH_DIRECTORY, packageFile), "utf8")).version;
}
