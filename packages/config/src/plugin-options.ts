import { type Document, isMap, isNode, isSeq, type Node, Scalar, visit } from "yaml";

const JSON_LITERAL = /^(true|false|null|-?(0|[1-9]\d{0,14})(\.\d+)?)$/;

/**
 * A file's values are all text until the schema reads them, and a plugin's options have no schema. So that `false` is
 * not a true string, they get JSON's types. A value such as `007` stays as it was typed.
 */
export function typePluginOptions(document: Document): void {
  const plugins = document.get("plugins");
  const seen = new Set<Node>();

  function giveTypes(node: unknown): void {
    if (!isNode(node) || seen.has(node)) return;
    seen.add(node);
    visit(node, {
      Alias: (_key, alias) => giveTypes(alias.resolve(document)),
      Scalar(key, scalar) {
        const { type, source = "" } = scalar;
        if (key !== "key" && type === Scalar.PLAIN && JSON_LITERAL.test(source)) scalar.value = JSON.parse(source);
      },
    });
  }

  for (const plugin of isSeq(plugins) ? plugins.items : []) {
    if (isMap(plugin)) giveTypes(plugin.get("options", true));
  }
}
