import { type Expression, type FunctionName, selectorError } from "./syntax.ts";
import type { Token } from "./tokens.ts";

/** An identifier's type is known only once there is a message. */
export type StaticType = "condition" | "number" | "string" | "list" | "any";

interface Signature {
  /** How it is called, for an error message. */
  readonly usage: string;
  /** The last also stands for any further operands. */
  readonly operands: readonly StaticType[];
  readonly least: number;
  readonly most: number;
  readonly result: StaticType;
}

export const SIGNATURES: Record<FunctionName, Signature> = {
  REGEX: { usage: "pattern, value", operands: ["any"], least: 2, most: 2, result: "condition" },
  REPLACE: { usage: "text, pattern, replacement", operands: ["string"], least: 3, most: 3, result: "string" },
  SPLIT: {
    usage: "text, pattern[, limit]",
    operands: ["string", "string", "number"],
    least: 2,
    most: 3,
    result: "list",
  },
  MAKELIST: { usage: "value, …", operands: ["any"], least: 1, most: Infinity, result: "list" },
  INLIST: { usage: "list, value", operands: ["list", "any"], least: 2, most: 2, result: "condition" },
};

export function isFunctionName(name: string): name is FunctionName {
  return Object.hasOwn(SIGNATURES, name);
}

export function requireType(expression: Expression, start: Token, ...allowed: StaticType[]): Expression {
  const type = staticType(expression);
  if (type === "any" || allowed.includes(type) || allowed.includes("any")) return expression;
  throw selectorError(start.offset, `expected a ${allowed.join(" or a ")}, but found a ${type}`);
}

function staticType(expression: Expression): StaticType {
  switch (expression.kind) {
    case "identifier":
      return "any";
    case "call":
      return SIGNATURES[expression.name].result;
    case "arithmetic":
      return "number";
    case "literal":
      if (typeof expression.value === "boolean") return "condition";
      return typeof expression.value === "string" ? "string" : "number";
    default:
      return "condition";
  }
}
