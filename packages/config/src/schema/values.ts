import { Destination, type DestinationKind, RefusalError } from "@ferrymq/commands";
import { z } from "zod";
import { spellingMistake } from "./destination-spelling.ts";

/** Files hand every value over as text, so that a password like `007` stays as typed. Each kind reads its own. */
export interface ValueKind<Output> {
  /** For the reference page. */
  readonly name: string;
  /** Completes "expected …". */
  readonly expected: string;
  readonly jsonTypes: readonly string[];
  /** Undefined if the text is no such value. */
  read(text: string): Output | undefined;
  /** Names a common mistake in the text, which is then refused. */
  mistakeIn?(text: string): string | undefined;
}

export type Value<Output, Input> = z.ZodType<Output, Input>;

export function value<Output, Input>(kind: ValueKind<Output>, jsonSchema: object = {}): Value<Output, Input> {
  return z
    .custom<Input>()
    .transform((input, context) => {
      const isScalar = ["string", "number", "boolean"].includes(typeof input);
      const mistake = isScalar ? kind.mistakeIn?.(String(input)) : undefined;
      const output = isScalar && mistake === undefined ? kind.read(String(input)) : undefined;
      if (output !== undefined) return output;
      const found = isScalar && input !== "" && kind.name !== "secret" ? `, but found "${input}"` : "";
      const message =
        input === undefined ? `is missing; expected ${kind.expected}` : `expected ${kind.expected}${found}`;
      context.issues.push({ code: "custom", message: mistake ?? message, input });
      return z.NEVER;
    })
    .meta({ type: kind.jsonTypes, "x-kind": kind.name, ...jsonSchema });
}

const SIZE_UNITS = "kmgt";

/** As in ActiveMQ, a kilobyte is 1024 bytes. */
function readSize(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?)\s*(?:([kmgt])(?:i?b)?|b|bytes)?$/.exec(text.trim().toLowerCase());
  if (match === null || (match[2] === undefined && match[1].includes("."))) return undefined;
  const power = match[2] === undefined ? 0 : SIZE_UNITS.indexOf(match[2]) + 1;
  return Math.round(Number(match[1]) * 1024 ** power);
}

/** A default as the reference page shows it, such as `256mb`. */
export function sizeText(bytes: number): string {
  const power = [4, 3, 2, 1].find((each) => bytes % 1024 ** each === 0);
  return power === undefined ? `${bytes}b` : `${bytes / 1024 ** power}${SIZE_UNITS[power - 1]}b`;
}

/** A default as the reference page shows it, such as `30s`. */
export function durationText(ms: number): string | number {
  return ms > 0 && ms % 1000 === 0 ? `${ms / 1000}s` : ms;
}

const DURATION_UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(ms|millis|milliseconds?)?$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
];

export function readDuration(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?)\s*([a-z]*)$/.exec(text.trim().toLowerCase());
  if (match === null || (match[2] === "" && match[1].includes("."))) return undefined;
  const unit = DURATION_UNITS.find(([spelling]) => spelling.test(match[2]));
  return unit && Math.round(Number(match[1]) * unit[1]);
}

export function readFlag(text: string): boolean | undefined {
  if (/^(true|yes|on|1)$/i.test(text.trim())) return true;
  return /^(false|no|off|0)$/i.test(text.trim()) ? false : undefined;
}

const unlessEmpty = (input: string): string | undefined => (input === "" ? undefined : input);

function textOf(name: string, expected: string): Value<string, string> {
  return value({ name, expected, jsonTypes: ["string", "number"], read: unlessEmpty });
}

export const text = textOf("text", "some text");
/** Never repeated in a message. */
export const secret = textOf("secret", "a password");
export const path = textOf("path", "a path");

export const textOrEmpty = value<string, string>({
  name: "text",
  expected: "some text",
  jsonTypes: ["string"],
  read: (input) => input,
});

export const flag = value<boolean, boolean | string>({
  name: "true or false",
  expected: "true or false",
  jsonTypes: ["boolean", "string"],
  read: readFlag,
});

export function sizeBetween(least: string, most?: string): Value<number, number | string> {
  const [leastBytes, mostBytes] = [readSize(least) ?? 0, readSize(most ?? "") ?? Infinity];
  return value({
    name: "size",
    expected: `a size such as 64mb, from ${least} ${most === undefined ? "up" : `to ${most}`}`,
    jsonTypes: ["string", "integer"],
    read(input) {
      const bytes = readSize(input);
      return bytes !== undefined && bytes >= leastBytes && bytes <= mostBytes ? bytes : undefined;
    },
  });
}

export const size = sizeBetween("1b");

const DURATION: ValueKind<number> = {
  name: "duration",
  expected: "a duration such as 30s, or a number of milliseconds",
  jsonTypes: ["string", "integer"],
  read: readDuration,
};

export const duration = value<number, number | string>(DURATION);

/** Where a subscriber starts in a history, `1M` is a month. */
export const historyAge = value<number, number | string>({
  ...DURATION,
  mistakeIn: (input) =>
    /\d\s*M$/.test(input.trim())
      ? `"${input}" may mean minutes or months; write m for minutes, or days such as 31d`
      : undefined,
});

export function integer(least: number, most = Number.MAX_SAFE_INTEGER): Value<number, number | string> {
  return value({
    name: "whole number",
    expected: `a whole number from ${least}${most === Number.MAX_SAFE_INTEGER ? " up" : ` to ${most}`}`,
    jsonTypes: ["integer", "string"],
    read(input) {
      const number = /^[+-]?\d+(_\d{3})*$/.test(input.trim()) ? Number(input.replaceAll("_", "")) : Number.NaN;
      return number >= least && number <= most ? number : undefined;
    },
  });
}

export function decimal(least: number): Value<number, number | string> {
  return value({
    name: "number",
    expected: `a number from ${least} up`,
    jsonTypes: ["number", "string"],
    read: (input) => (/^\d+(\.\d+)?$/.test(input.trim()) && Number(input) >= least ? Number(input) : undefined),
  });
}

export function oneOf<const Choice extends string>(...choices: Choice[]): Value<Choice, Choice> {
  const kind: ValueKind<Choice> = {
    name: choices.map((choice) => `\`${choice}\``).join(", "),
    expected: `one of ${choices.join(", ")}`,
    jsonTypes: ["string"],
    read: (input) => choices.find((choice) => choice.toLowerCase() === input.trim().toLowerCase()),
  };
  return value(kind, { examples: choices });
}

export function splitNames(list: string): string[] {
  return list
    .split(",")
    .map((name) => name.trim())
    .filter((name) => name !== "");
}

/** A list, or one text with commas as ActiveMQ has it. */
export const names: Value<string[], string | readonly string[]> = z
  .custom<string | readonly string[]>()
  .transform((input, context) => {
    if (typeof input === "string") return splitNames(input);
    if (Array.isArray(input) && input.every((name) => typeof name === "string")) return [...input];
    context.issues.push({ code: "custom", message: "expected a list of names, or names with commas between", input });
    return z.NEVER;
  })
  .meta({ type: ["array", "string"], items: { type: "string" }, "x-kind": "names" });

/** Regular expressions, each of which must match a whole name. */
export function wholeNameExpressions(between: "commas" | "spaces"): Value<RegExp[], string> {
  return value({
    name: "text",
    expected: `regular expressions with ${between} between`,
    jsonTypes: ["string"],
    read(input) {
      const sources = between === "commas" ? splitNames(input) : (input.match(/\S+/g) ?? []);
      try {
        return sources.map((source) => new RegExp(`^(?:${source})$`));
      } catch {
        return undefined;
      }
    },
  });
}

function readDestinations(kind: DestinationKind, input: string): Destination[] | undefined {
  try {
    const destinations = Destination.parseList(input.trim(), kind);
    // A `>` before the end matches nothing, so the rule that holds it would silently never apply.
    const isSound = destinations.every((each) => each.kind === kind && !/(^|\.)>\./.test(each.name));
    return isSound ? destinations : undefined;
  } catch (error) {
    if (error instanceof RefusalError) return undefined;
    throw error;
  }
}

/** One name or pattern, or several with commas between. */
export function patterns(kind: DestinationKind): Value<Destination[], string> {
  return value({
    name: "pattern",
    expected: `a ${kind} name, or a pattern such as orders.*.eu or orders.> (with > only at the end; in YAML a lone > needs quotes)`,
    jsonTypes: ["string"],
    read: (input) => readDestinations(kind, input),
    mistakeIn: spellingMistake,
  });
}

export function destinationName(kind: DestinationKind): Value<Destination, string> {
  return value({
    name: "name",
    expected: `the name of one ${kind}, with no wildcard`,
    jsonTypes: ["string", "number"],
    mistakeIn: spellingMistake,
    read(input) {
      const destinations = readDestinations(kind, input);
      return destinations?.length === 1 && !destinations[0].isPattern ? destinations[0] : undefined;
    },
  });
}

/** A check that a map names its destination in exactly one of the given keys. */
export function exactlyOneOf(...keys: string[]): (payload: z.core.ParsePayload<Record<string, unknown>>) => void {
  return ({ value: entry, issues }) => {
    if (keys.filter((key) => entry[key] !== undefined && entry[key] !== false).length === 1) return;
    issues.push({ code: "custom", message: `expected exactly one of the keys ${keys.join(", ")}`, input: entry });
  };
}
