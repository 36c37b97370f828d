import { statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { moduleResolve } from "import-meta-resolve";
import { ConfigError, type Whereabouts } from "./problems.ts";
import type { PluginConfig } from "./schema/plugin.ts";
import type { Sources } from "./sources.ts";
import { type Origin, whereabouts } from "./validate.ts";

const PATH_START = /^(\.{0,2}|~)\//;

/** Finds each plugin's file, which is then watched like the configuration's others. Runs none of them. */
export function findPlugins(plugins: readonly PluginConfig[], origin: Origin, sources: Sources): PluginConfig[] {
  return plugins.map((plugin, index) => {
    const where = whereabouts(["plugins", index, "module"], origin);
    const file = fileOf(plugin.module, resolve(origin.directory), where);
    sources.bytes(file, where);
    return { ...plugin, file, digest: sources.digests.get(file) ?? "" };
  });
}

function fileOf(name: string, directory: string, where: Whereabouts): string {
  const path = resolve(directory, name.replace(/^~(?=\/)/, homedir));
  if (PATH_START.test(name) || statSync(path, { throwIfNoEntry: false })?.isFile()) return path;
  try {
    return fileURLToPath(moduleResolve(name, pathToFileURL(join(directory, "/"))));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const isMissing = code === "ERR_MODULE_NOT_FOUND";
    const problem = isMissing ? `"${name}" is neither a file in ${directory} nor a package installed there` : message;
    throw new ConfigError([{ ...where, message: problem }]);
  }
}
