import { z } from "zod";
import type { KeyPath } from "./problems.ts";
import { configSchema } from "./schema/config.ts";

/** The part of JSON Schema that is used here. */
export interface SchemaNode {
  readonly type?: string | readonly string[];
  readonly description?: string;
  readonly default?: unknown;
  readonly properties?: Readonly<Record<string, SchemaNode>>;
  readonly required?: readonly string[];
  readonly items?: SchemaNode;
  /** Only single values have one: `size`, `path`, `secret` and so on. */
  readonly "x-kind"?: string;
}

let generated: SchemaNode | undefined;

/** For editors, and for whatever needs to know the keys without validating. */
export function configJsonSchema(): SchemaNode {
  generated ??= {
    title: "FerryMQ configuration",
    ...z.toJSONSchema(configSchema, { io: "input", unrepresentable: "any", target: "draft-7" }),
  } as SchemaNode;
  return generated;
}

export function schemaAt(path: KeyPath): SchemaNode | undefined {
  let node: SchemaNode | undefined = configJsonSchema();
  for (const step of path) node = typeof step === "number" ? node?.items : node?.properties?.[String(step)];
  return node;
}

/** A copy of the input in which each text has gone through `change`. */
export function mapTexts(
  input: unknown,
  change: (text: string, path: KeyPath) => unknown,
  path: KeyPath = [],
): unknown {
  if (typeof input === "string") return change(input, path);
  if (Array.isArray(input)) return input.map((item, index) => mapTexts(item, change, [...path, index]));
  if (typeof input !== "object" || input === null) return input;
  // A program may hand a plugin anything, such as a pool of connections.
  if (path[0] === "plugins" && Object.getPrototypeOf(input) !== Object.prototype) return input;
  return Object.fromEntries(Object.entries(input).map(([key, item]) => [key, mapTexts(item, change, [...path, key])]));
}
