export type DestinationKind = "queue" | "topic";

const PREFIX = /^(temp-)?(queue|topic):\/\//;
const MQTT_CHARACTERS: Readonly<Record<string, string>> = { ".": "/", "/": ".", "*": "+", ">": "#" };

export function kindOf(key: string): DestinationKind {
  return PREFIX.exec(key)?.[2] === "topic" ? "topic" : "queue";
}

/** A temporary destination keeps its prefix, without which the name would be another's. */
export function nameOf(key: string): string {
  const name = key.replace(/^(queue|topic):\/\//, "");
  return PREFIX.test(name) ? key : name;
}

/**
 * A name as people know it, and its other spelling if the two are hard to tell for the same. A slash in a level is a dot
 * over MQTT, so a name with both was most likely made there: `plant.10/0/0/7.temp` is `plant/10.0.0.7/temp`.
 */
export function spellingsOf(key: string): { readonly usual: string; readonly other?: string } {
  const name = nameOf(key);
  // The rules for escapes, and for wildcards within a level, are left to the broker.
  const isPlain = name.split(".").every((level) => /^([*>]|[^%*>+#]*)$/.test(level));
  if (!key.startsWith("topic://") || !name.includes("/") || !isPlain) return { usual: name };
  const path = name.replace(/[./*>]/g, (character) => MQTT_CHARACTERS[character]);
  if (name.includes(".")) return { usual: path, other: `${name} over other protocols` };
  return { usual: name, other: `${path} over MQTT` };
}

export function isPattern(key: string): boolean {
  return nameOf(key)
    .split(".")
    .some((level) => level === "*" || level === ">");
}

/** Only the broker may send to these. */
export function isReserved(key: string): boolean {
  return /^topic:\/\/(\$SYS|ActiveMQ\.Advisory)(\.|$)/.test(key);
}
