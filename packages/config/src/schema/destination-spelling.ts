const STOMP_PREFIX = /^\/(queue|topic)\//;
/** `#` or `+` as a whole level, or any wildcard beside a slash. */
const MQTT_WILDCARD = /(^|[./])[#+]($|[./])|\/[*>]($|\/)|(^|\.)[*>]\//;
const PARTIAL_WILDCARD = /[^.][*>]|[*>][^.]/;
const DOTTED_MARKS: Readonly<Record<string, string>> = { "/": ".", "+": "*", "#": ">" };

/** Finds a name that is spelt as some client spells it. It would be valid here, and match nothing that was meant. */
export function spellingMistake(list: string): string | undefined {
  const names = list.split(",").map((name) => name.trim().replace(/^(queue|topic):\/\//, ""));
  return names.map(mistakeInName).find((mistake) => mistake !== undefined);
}

function mistakeInName(name: string): string | undefined {
  const bare = name.replace(STOMP_PREFIX, "");
  if (MQTT_WILDCARD.test(bare)) {
    const dotted = bare.replace(/[/+#]/g, (mark) => DOTTED_MARKS[mark]);
    return `"${name}" would match nothing: levels have dots between them here, and the wildcards are * and >. Write "${dotted}"`;
  }
  if (bare !== name) return `"${name}" has STOMP's prefix, which is no part of the name. Write "${bare}"`;
  if (!PARTIAL_WILDCARD.test(name)) return undefined;
  return `"${name}" would match nothing: a wildcard is a whole level, as in orders.* or orders.>`;
}
