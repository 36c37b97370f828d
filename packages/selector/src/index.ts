import type { Message } from "@ferrymq/commands";
import { compileCondition } from "./compile.ts";
import { Functions } from "./functions.ts";
import { Identifiers } from "./identifiers.ts";
import { parse } from "./parser.ts";
import { MAX_SELECTOR_LENGTH, selectorError } from "./syntax.ts";
import { tokenize } from "./tokens.ts";

/** Never throws. `earlierDeliveries` is one less than `JMSXDeliveryCount`. */
export type Selector = (message: Message, earlierDeliveries: number) => boolean;

interface SelectorOptions {
  /** Read a string as a number or a boolean wherever one is needed. */
  readonly convertStrings?: boolean;
}

const CONVERT_STRINGS = "convert_string_expressions:";
const HYPHENATED = "hyphenated_props:";
const PREFIXES = new RegExp(`^(?:${CONVERT_STRINGS}|${HYPHENATED}){0,2}`);
const COMPARISON = /^(?:[<=>]+|BETWEEN)$/;

/** Throws a `RefusalError` whose reason is `invalid-selector`. A blank selector matches everything. */
export function compileSelector(text: string, options: SelectorOptions = {}): Selector {
  if (text.length > MAX_SELECTOR_LENGTH) {
    throw selectorError(MAX_SELECTOR_LENGTH, `a selector may have at most ${MAX_SELECTOR_LENGTH} characters`);
  }
  const prefixes = PREFIXES.exec(text)?.[0] ?? "";
  const tokens = tokenize(text, prefixes.length, prefixes.includes(HYPHENATED));
  if (tokens[0].kind === "end") return () => true;

  const convertStrings = options.convertStrings === true || prefixes.includes(CONVERT_STRINGS);
  const symbols = tokens.filter((token) => token.kind === "symbol").map((token) => token.text);
  const likeCount = symbols.filter((symbol) => symbol === "LIKE").length;
  const comparisonCount = symbols.filter((symbol) => COMPARISON.test(symbol)).length;
  const identifiers = new Identifiers();
  const functions = new Functions();
  const settings = { convertStrings, likeCount, comparisonCount, identifiers, functions };
  const condition = compileCondition(parse(tokens), settings);
  return (message, earlierDeliveries) => {
    try {
      return condition(message, earlierDeliveries) === true;
    } catch {
      // The sender's headers are malformed, which is no fault of this consumer's.
      return false;
    } finally {
      identifiers.forget();
      functions.renewBudget();
    }
  };
}
