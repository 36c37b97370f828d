import { unreachable } from "@ferrymq/commands";
import { type Evaluator, listProperty } from "./identifiers.ts";
import { type compare, MAX_JOINED_LENGTH, type Operand, UNCOMPARABLE } from "./operands.ts";
import {
  expandedSize,
  MAX_PATTERN_CHARACTERS,
  MAX_PATTERN_SIZE,
  Pattern,
  PatternError,
  StepBudget,
} from "./pattern.ts";
import { type Call, type Expression, selectorError } from "./syntax.ts";

/** A pattern that comes from the message is compiled for that message, so it must be small, and it is dear. */
const MAX_VARIABLE_PATTERN_CHARACTERS = 256;
const STEPS_TO_COMPILE = 2 ** 19;

type List = readonly Operand[] | null;

interface Parts {
  compile(expression: Expression): Evaluator;
  readonly compare: typeof compare;
}

/** ActiveMQ's functions, as one selector uses them. A call that fails on a message is unknown. */
export class Functions {
  readonly #budget = new StepBudget();
  #patternCharacters = 0;
  #patternSize = 0;

  compile(call: Call, parts: Parts): Evaluator {
    switch (call.name) {
      case "REGEX":
        return orUnknown(this.#regex(call, parts));
      case "REPLACE":
        return orUnknown(this.#replace(call, parts));
      case "INLIST":
        return orUnknown(this.#inList(call, parts));
      case "SPLIT":
      case "MAKELIST": {
        const list = this.#list(call, parts);
        return orUnknown((message, earlierDeliveries) => list(message, earlierDeliveries) && UNCOMPARABLE);
      }
      default:
        return unreachable(call.name);
    }
  }

  /** To be called after each message. */
  renewBudget(): void {
    this.#budget.renew();
  }

  #regex(call: Call, parts: Parts): Evaluator {
    const patternOf = this.#pattern(call, 0, parts);
    const subject = parts.compile(call.operands[1]);
    return (message, earlierDeliveries) => {
      const text = textOf(subject(message, earlierDeliveries));
      // As in ActiveMQ, a missing value makes it false and not unknown.
      return text !== null && (patternOf(message, earlierDeliveries)?.occursIn(text, this.#budget) ?? false);
    };
  }

  #replace(call: Call, parts: Parts): Evaluator {
    const subject = parts.compile(call.operands[0]);
    const patternOf = this.#pattern(call, 1, parts);
    const replacementOf = parts.compile(call.operands[2]);
    return (message, earlierDeliveries) => {
      const text = subject(message, earlierDeliveries);
      const replacement = replacementOf(message, earlierDeliveries);
      if (typeof text !== "string" || typeof replacement !== "string") return null;
      const result = patternOf(message, earlierDeliveries)?.replaceIn(text, replacement, this.#budget);
      return result === undefined || result.length > MAX_JOINED_LENGTH ? null : result;
    };
  }

  #inList({ operands }: Call, parts: Parts): Evaluator {
    const listOf = this.#list(operands[0], parts);
    const sought = parts.compile(operands[1]);
    return (message, earlierDeliveries) => {
      const list = listOf(message, earlierDeliveries);
      if (list === null) return null;
      const value = sought(message, earlierDeliveries);
      return list.some((item) => {
        this.#budget.spend(typeof item === "string" ? item.length + 1 : 1);
        return parts.compare("=", item, value);
      });
    };
  }

  #list(expression: Expression, parts: Parts): Evaluator<List> {
    if (expression.kind === "identifier") {
      return (message) => listProperty(message, expression.name, (length) => this.#budget.spend(length));
    }
    if (expression.kind !== "call") throw new Error("The parser lets only a name or a call stand for a list");
    if (expression.name === "SPLIT") return this.#split(expression, parts);
    const items = expression.operands.map(parts.compile);
    return (message, earlierDeliveries) => items.map((item) => item(message, earlierDeliveries));
  }

  #split(call: Call, parts: Parts): Evaluator<List> {
    const subject = parts.compile(call.operands[0]);
    const patternOf = this.#pattern(call, 1, parts);
    const limitOf = parts.compile(call.operands[2] ?? { kind: "literal", value: 0n });
    return (message, earlierDeliveries) => {
      const text = subject(message, earlierDeliveries);
      const limit = limitOf(message, earlierDeliveries);
      if (typeof text !== "string" || typeof limit !== "bigint") return null;
      return patternOf(message, earlierDeliveries)?.split(text, Number(limit), this.#budget) ?? null;
    };
  }

  #pattern(call: Call, index: number, parts: Parts): Evaluator<Pattern | null> {
    const operand = call.operands[index];
    if (operand.kind !== "literal") return this.#variablePattern(parts.compile(operand));
    const pattern = this.#literalPattern(textOf(operand.value) ?? "", call.offset);
    return () => pattern;
  }

  #literalPattern(source: string, offset: number): Pattern {
    this.#patternCharacters += source.length;
    this.#patternSize += expandedSize(source);
    if (this.#patternCharacters > MAX_PATTERN_CHARACTERS || this.#patternSize > MAX_PATTERN_SIZE) {
      const limits = `${MAX_PATTERN_CHARACTERS} characters, and ${MAX_PATTERN_SIZE} with their repeats written out`;
      throw selectorError(offset, `a selector's regular expressions may have ${limits}`);
    }
    try {
      return new Pattern(source);
    } catch (error) {
      if (!(error instanceof PatternError)) throw error;
      throw selectorError(offset, `${error.message} (regular expressions have no look-ahead or back references)`);
    }
  }

  #variablePattern(sourceOf: Evaluator): Evaluator<Pattern | null> {
    return (message, earlierDeliveries) => {
      const source = textOf(sourceOf(message, earlierDeliveries));
      if (source === null) return null;
      if (source.length > MAX_VARIABLE_PATTERN_CHARACTERS || expandedSize(source) > MAX_PATTERN_SIZE) {
        throw new PatternError("the pattern is too large");
      }
      this.#budget.spend(STEPS_TO_COMPILE);
      return new Pattern(source);
    };
  }
}

function orUnknown(evaluate: Evaluator): Evaluator {
  return (message, earlierDeliveries) => {
    try {
      return evaluate(message, earlierDeliveries);
    } catch (error) {
      if (error instanceof PatternError) return null;
      throw error;
    }
  };
}

/** As Java prints it, where a whole floating-point number ends in `.0`. */
function textOf(operand: Operand): string | null {
  if (operand === null || operand === UNCOMPARABLE) return null;
  return typeof operand === "number" && Number.isInteger(operand) ? operand.toFixed(1) : String(operand);
}
