import { z } from "zod";
import { text } from "./values.ts";

const pluginKeys = z.strictObject({
  module: text.describe("A file, such as `./checks.mjs`, or an installed package. Both are looked for from this file."),
  options: z
    .custom<unknown>()
    .meta({ "x-kind": "anything" })
    .optional()
    .describe("Handed to the plugin. Numbers, `true`, `false` and `null` keep their types unless they have quotes."),
});

/** `findPlugins` fills in the file and the digest. */
export const plugin = pluginKeys.transform((keys): PluginConfig => ({ ...keys, file: "", digest: "" }));

export interface PluginConfig extends z.output<typeof pluginKeys> {
  /** The module's main file. */
  readonly file: string;
  /** Of that file, so that a reload can tell whether it has changed. */
  readonly digest: string;
}
