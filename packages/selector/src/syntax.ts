import { RefusalError } from "@ferrymq/commands";

export const MAX_SELECTOR_LENGTH = 256 * 1024;
export const MAX_NESTING = 200;
export const MAX_LIKE_LENGTH = 4096;

/** An exact number is a 64-bit `bigint`; an approximate one is a `number`. */
export type Literal = boolean | string | bigint | number;

export type ComparisonOperator = "=" | "<>" | "<" | "<=" | ">" | ">=";
export type ArithmeticOperator = "+" | "-" | "*" | "/" | "%";

export interface ArithmeticStep {
  readonly operator: ArithmeticOperator;
  readonly operand: Expression;
}

export type FunctionName = "REGEX" | "REPLACE" | "SPLIT" | "MAKELIST" | "INLIST";

export interface Call {
  readonly kind: "call";
  readonly name: FunctionName;
  readonly operands: readonly Expression[];
  /** Where it stands in the selector. */
  readonly offset: number;
}

/** Chains are flat lists, so that only parentheses and prefixes make the tree deep. */
export type Expression =
  | Call
  | { readonly kind: "literal"; readonly value: Literal }
  | { readonly kind: "identifier"; readonly name: string }
  | { readonly kind: "arithmetic"; readonly first: Expression; readonly steps: readonly ArithmeticStep[] }
  | { readonly kind: "and" | "or"; readonly operands: readonly Expression[] }
  | { readonly kind: "not" | "is-null"; readonly operand: Expression }
  | {
      readonly kind: "comparison";
      readonly operator: ComparisonOperator;
      readonly left: Expression;
      readonly right: Expression;
    }
  | {
      readonly kind: "between";
      readonly negated: boolean;
      readonly operand: Expression;
      readonly low: Expression;
      readonly high: Expression;
    }
  | { readonly kind: "in"; readonly operand: Expression; readonly values: readonly Literal[] }
  | { readonly kind: "like"; readonly operand: Expression; readonly pattern: string; readonly escape?: string };

export function selectorError(offset: number, problem: string): RefusalError {
  return new RefusalError("invalid-selector", `Invalid selector at position ${offset + 1}: ${problem}`);
}
