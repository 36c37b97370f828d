import type { Message } from "@ferrymq/commands";
import { compileCondition } from "./compile.ts";
import { parse } from "./parser.ts";
import { MAX_SELECTOR_LENGTH, selectorError } from "./syntax.ts";
import { tokenize } from "./tokens.ts";

/** Never throws. `failures` is how many earlier deliveries were charged to the message. */
export type Selector = (message: Message, failures: number) => boolean;

interface SelectorOptions {
  /** Read a string as a number or a boolean wherever one is needed. */
  readonly convertStrings?: boolean;
}

const CONVERT_STRINGS = "convert_string_expressions:";
const HYPHENATED = "hyphenated_props:";
const PREFIXES = new RegExp(`^(?:${CONVERT_STRINGS}|${HYPHENATED}){0,2}`);

/** Throws a `RefusalError` whose reason is `invalid-selector`. A blank selector matches everything. */
export function compileSelector(text: string, options: SelectorOptions = {}): Selector {
  if (text.length > MAX_SELECTOR_LENGTH) {
    throw selectorError(MAX_SELECTOR_LENGTH, `a selector may have at most ${MAX_SELECTOR_LENGTH} characters`);
  }
  const prefixes = PREFIXES.exec(text)?.[0] ?? "";
  const tokens = tokenize(text, prefixes.length, prefixes.includes(HYPHENATED));
  if (tokens[0].kind === "end") return () => true;

  const convertStrings = options.convertStrings === true || prefixes.includes(CONVERT_STRINGS);
  const likeCount = tokens.filter((token) => token.kind === "symbol" && token.text === "LIKE").length;
  const condition = compileCondition(parse(tokens), { convertStrings, likeCount });
  return (message, failures) => {
    try {
      return condition(message, failures) === true;
    } catch {
      // The sender's headers are malformed, which is no fault of this consumer's.
      return false;
    }
  };
}
