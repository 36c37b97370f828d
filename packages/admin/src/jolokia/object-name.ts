/** A JMX name such as `org.apache.activemq:type=Broker,brokerName=localhost`, or a pattern of them. */
export interface ObjectName {
  readonly domain: string;
  readonly keys: ReadonlyMap<string, string>;
  /** It has a `*` among its keys, so a name may have more. */
  readonly isOpen: boolean;
}

/** Undefined if it is malformed. */
export function parseObjectName(text: string): ObjectName | undefined {
  const colon = text.indexOf(":");
  if (colon === -1) return undefined;
  const parts = text.slice(colon + 1).split(",");
  const pairs = parts.filter((part) => part !== "*").map((part) => part.split("="));
  if (pairs.some((pair) => pair.length !== 2)) return undefined;
  return { domain: text.slice(0, colon), keys: new Map(pairs as [string, string][]), isOpen: parts.includes("*") };
}

/** With its keys in order, as Jolokia writes a name. */
export function canonical(name: ObjectName): string {
  return `${name.domain}:${keyList(name)}`;
}

export function keyList({ keys }: ObjectName): string {
  const pairs = [...keys.keys()].sort().map((key) => `${key}=${keys.get(key)}`);
  return pairs.join(",");
}

export function isPattern(name: ObjectName): boolean {
  return name.isOpen || hasWildcard(canonical(name));
}

export function hasWildcard(text: string): boolean {
  return /[*?]/.test(text);
}

/** A key whose value is undefined may have any. */
export function mayMatch(pattern: ObjectName, domain: string, keys: ReadonlyMap<string, string | undefined>): boolean {
  if (!matchesGlob(pattern.domain, domain)) return false;
  if (!pattern.isOpen && pattern.keys.size !== keys.size) return false;
  return [...pattern.keys].every(([key, glob]) => {
    const value = keys.get(key);
    return value === undefined ? keys.has(key) : matchesGlob(glob, value);
  });
}

const ESCAPES: Record<string, string> = { "?": "&qe;", "=": "&amp;", "*": "&ast;" };

/** How ActiveMQ spells a broker's or a destination's name inside an object name. */
export function namePart(text: string): string {
  return text.replace(/[:,'"?=*]/g, (character) => ESCAPES[character] ?? "_");
}

/** Undoes `namePart`, but for the characters that it turns into an underscore. */
export function unescaped(part: string): string {
  return Object.entries(ESCAPES).reduce((text, [character, entity]) => text.replaceAll(entity, character), part);
}

/** Not a regular expression, which a pattern with many stars would keep busy for ever. */
function matchesGlob(glob: string, text: string): boolean {
  let [inGlob, inText] = [0, 0];
  let [afterStar, starEnd] = [-1, 0];
  while (inText < text.length) {
    if (glob[inGlob] === "*") [afterStar, starEnd] = [++inGlob, inText];
    else if (glob[inGlob] === "?" || glob[inGlob] === text[inText]) [inGlob, inText] = [inGlob + 1, inText + 1];
    else if (afterStar === -1) return false;
    else [inGlob, inText] = [afterStar, ++starEnd];
  }
  return /^\**$/.test(glob.slice(inGlob));
}
