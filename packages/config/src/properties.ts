import { Properties, type PropertyNode } from "properties-file/parser";
import { ConfigError, type Whereabouts } from "./problems.ts";
import type { Sources } from "./sources.ts";

/** A Java properties file. Of a repeated key the last counts, as in Java. */
export function readProperties(file: string, sources: Sources, namedAt: Whereabouts): Map<string, PropertyNode> {
  return new Map(linesOf(file, sources, namedAt).map((line) => [line.key, line]));
}

/** A file of users or groups. Here a repeated or quoted name would change who gets in unnoticed, so it is refused. */
export function readNamedLines(file: string, sources: Sources, namedAt: Whereabouts): Map<string, PropertyNode> {
  const lines = new Map<string, PropertyNode>();
  for (const line of linesOf(file, sources, namedAt)) {
    const earlier = lines.get(line.key);
    if (earlier !== undefined && earlier.value !== line.value) {
      refuseLine(file, line, `"${line.key}" is on line ${earlier.startingLineNumber} too; make one line of the two`);
    }
    if (/^["']/.test(line.escapedKey)) refuseLine(file, line, "the quotes would be part of the name; remove them");
    lines.set(line.key, line);
  }
  return lines;
}

export function refuseLine(file: string, line: PropertyNode, message: string): never {
  throw new ConfigError([{ place: { file, line: line.startingLineNumber }, message }]);
}

function linesOf(file: string, sources: Sources, namedAt: Whereabouts): PropertyNode[] {
  const text = sources.text(file, namedAt);
  try {
    return new Properties(text).getProperties();
  } catch {
    throw new ConfigError([{ place: { file }, message: "has a malformed \\u escape; write a backslash as \\\\" }]);
  }
}

/** As in `guest=`. A line with no separator at all is more likely a mistake. */
export function hasEmptyValue({ value, separatorChar }: PropertyNode): boolean {
  return value === "" && separatorChar !== undefined;
}
