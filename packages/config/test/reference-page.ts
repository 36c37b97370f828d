import type { SchemaNode } from "../src/json-schema.ts";

const INTRODUCTION = `# Configuration reference

<!-- Generated from packages/config/src/schema; see that package's README. -->

Every key of the YAML file and of \`createBroker\`'s options. [Configuration](configuration.md) explains the kinds of value.
`;

/** These repeat the keys of another section, which is described once. */
const REPEATED = [
  "transportConnectors[].sslContext",
  "transportConnectors[].webSocket",
  "networkConnectors[].sslContext",
  "admin.sslContext",
  "destinationPolicy[].timeStamping",
  "networkConnectors[].dynamicallyIncludedDestinations[]",
  "networkConnectors[].staticallyIncludedDestinations[]",
];

export function referencePage(schema: SchemaNode): string {
  return [INTRODUCTION, ...sections("", schema)].join("\n");
}

function* sections(path: string, node: SchemaNode): Iterable<string> {
  const properties = Object.entries(node.properties ?? {});
  const rows = properties.map(([key, child]) => {
    const fallback = node.required?.includes(key) ? "required" : defaultOf(child);
    return `| \`${key}\` | ${kindOf(child)} | ${fallback} | ${child.description} |\n`;
  });
  yield `## ${path === "" ? "Top level" : `\`${path}\``}\n\n| Key | Kind | Default | Meaning |\n|---|---|---|---|\n${rows.join("")}`;

  for (const [key, child] of properties.filter(([, each]) => each["x-kind"] === undefined)) {
    const childPath = `${path === "" ? "" : `${path}.`}${key}${child.items ? "[]" : ""}`;
    if (!REPEATED.includes(childPath)) yield* sections(childPath, child.items ?? child);
  }
}

function kindOf(node: SchemaNode): string {
  return node["x-kind"] ?? (node.items ? "list" : "map");
}

function defaultOf(node: SchemaNode): string {
  const values = [node.default ?? []].flat().filter((value) => value !== "" && typeof value !== "object");
  return values.map((value) => `\`${value}\``.replaceAll("|", "\\|")).join(", ");
}
