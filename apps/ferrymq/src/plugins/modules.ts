import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import type { PluginConfig } from "@ferrymq/config";
import type { Plugin, PluginFactory } from "./types.ts";

const HOOK_NAMES: readonly string[] = ["authenticate", "authorize", "onPublish", "start", "stop"];

/** Node keeps a module for good, so each version of the file gets a URL of its own. What it imports is not read again. */
export async function importFactory({ file, digest }: PluginConfig): Promise<PluginFactory<unknown>> {
  const require = createRequire(file);
  delete require.cache[require.resolve(file)];
  const { default: exported } = await import(`${pathToFileURL(file)}?version=${encodeURIComponent(digest)}`);
  // TypeScript compiles a default export to CommonJS as `exports.default`.
  const factory = exported?.default ?? exported;
  if (typeof factory !== "function") {
    throw new TypeError("its default export must be a function that takes (options, broker) and returns hooks");
  }
  return factory;
}

/** A misspelt hook would silently check nothing. */
export function checkHooks(hooks: unknown = {}): Plugin {
  if (typeof hooks !== "object" || hooks === null) throw new TypeError("it must return an object of hooks, or nothing");
  for (const [name, value] of Object.entries(hooks)) {
    if (HOOK_NAMES.includes(name)) {
      if (value !== undefined && typeof value !== "function") throw new TypeError(`${name} must be a function`);
    } else if (typeof value === "function") {
      throw new TypeError(`there is no hook "${name}"; the hooks are ${HOOK_NAMES.join(", ")}`);
    }
  }
  return hooks;
}
