import { unreachable } from "@ferrymq/commands";
import type { Functions } from "./functions.ts";
import type { Evaluator, Identifiers } from "./identifiers.ts";
import { compileLike } from "./like.ts";
import {
  asBoolean,
  calculate,
  calculateConverting,
  compare,
  compareConverting,
  MAX_COMPARED_CHARACTERS,
  type Operand,
  type Truth,
} from "./operands.ts";
import type { Expression } from "./syntax.ts";

type Node<Kind extends Expression["kind"]> = Expression & { readonly kind: Kind };

/** What holds for the whole of one selector. */
interface Settings {
  readonly convertStrings: boolean;
  readonly likeCount: number;
  readonly comparisonCount: number;
  readonly identifiers: Identifiers;
  readonly functions: Functions;
}

/** Anything but a boolean is unknown where a condition is needed. */
export function compileCondition(expression: Expression, settings: Settings): Evaluator<Truth> {
  const evaluate = compile(expression, settings);
  return (message, earlierDeliveries) => {
    const value = evaluate(message, earlierDeliveries);
    const truth = settings.convertStrings ? asBoolean(value) : value;
    return typeof truth === "boolean" ? truth : null;
  };
}

/** Past its share of the characters that one selector may compare, a comparison is unknown. */
function comparerFor({ convertStrings, comparisonCount }: Settings): typeof compare {
  const test = convertStrings ? compareConverting : compare;
  const share = MAX_COMPARED_CHARACTERS / comparisonCount;
  return (operator, left, right) => {
    const areStrings = typeof left === "string" && typeof right === "string";
    return areStrings && Math.min(left.length, right.length) > share ? null : test(operator, left, right);
  };
}

function compile(expression: Expression, settings: Settings): Evaluator {
  switch (expression.kind) {
    case "literal":
      return () => expression.value;
    case "identifier":
      return settings.identifiers.compile(expression.name);
    case "call":
      return settings.functions.compile(expression, {
        compile: (operand) => compile(operand, settings),
        compare: comparerFor(settings),
      });
    case "arithmetic":
      return compileArithmetic(expression, settings);
    case "and":
    case "or": {
      const operands = expression.operands.map((operand) => compileCondition(operand, settings));
      return firstDecisive(operands, expression.kind === "or");
    }
    case "not": {
      const operand = compileCondition(expression.operand, settings);
      return (message, earlierDeliveries) => {
        const truth = operand(message, earlierDeliveries);
        return truth === null ? null : !truth;
      };
    }
    case "is-null": {
      const operand = compile(expression.operand, settings);
      return (message, earlierDeliveries) => operand(message, earlierDeliveries) === null;
    }
    case "comparison":
      return compileComparison(expression, settings);
    case "between":
      return compileBetween(expression, settings);
    case "in":
      return compileIn(expression, settings);
    case "like": {
      const operand = compile(expression.operand, settings);
      const matches = compileLike(expression.pattern, expression.escape, settings.likeCount);
      return (message, earlierDeliveries) => {
        const value = operand(message, earlierDeliveries);
        return value === null ? null : typeof value === "string" && matches(value);
      };
    }
    default:
      return unreachable(expression);
  }
}

/** One true operand decides an OR, and one false operand an AND, whatever else is unknown. */
function firstDecisive(operands: readonly Evaluator<Truth>[], decisive: boolean): Evaluator<Truth> {
  return (message, earlierDeliveries) => {
    let result: Truth = !decisive;
    for (const operand of operands) {
      const truth = operand(message, earlierDeliveries);
      if (truth === decisive) return decisive;
      if (truth === null) result = null;
    }
    return result;
  };
}

function compileArithmetic(expression: Node<"arithmetic">, settings: Settings): Evaluator {
  const apply = settings.convertStrings ? calculateConverting : calculate;
  const first = compile(expression.first, settings);
  const steps = expression.steps.map((step) => ({ ...step, operand: compile(step.operand, settings) }));
  return (message, earlierDeliveries) => {
    let result = first(message, earlierDeliveries);
    for (const { operator, operand } of steps) result = apply(operator, result, operand(message, earlierDeliveries));
    return result;
  };
}

/** An operand that is tested for being one of the `sought` values. */
function compileSeeking(expression: Expression, sought: readonly Operand[], settings: Settings): Evaluator {
  if (expression.kind !== "identifier") return compile(expression, settings);
  return settings.identifiers.compile(expression.name, sought);
}

function compileComparison(expression: Node<"comparison">, settings: Settings): Evaluator {
  const { operator } = expression;
  const isEquality = operator === "=" || operator === "<>";
  const soughtBy = (other: Expression): Operand[] => (isEquality && other.kind === "literal" ? [other.value] : []);
  const test = comparerFor(settings);
  const left = compileSeeking(expression.left, soughtBy(expression.right), settings);
  const right = compileSeeking(expression.right, soughtBy(expression.left), settings);
  return (message, earlierDeliveries) =>
    test(operator, left(message, earlierDeliveries), right(message, earlierDeliveries));
}

/** JMS defines `BETWEEN` as `>= low AND <= high`, and `NOT BETWEEN` as `< low OR > high`. */
function compileBetween(expression: Node<"between">, settings: Settings): Evaluator {
  const { negated } = expression;
  const test = comparerFor(settings);
  const operand = compile(expression.operand, settings);
  const low = compile(expression.low, settings);
  const high = compile(expression.high, settings);
  return (message, earlierDeliveries) => {
    const value = operand(message, earlierDeliveries);
    const first = test(negated ? "<" : ">=", value, low(message, earlierDeliveries));
    const second = test(negated ? ">" : "<=", value, high(message, earlierDeliveries));
    if (first === negated || second === negated) return negated;
    return first === null || second === null ? null : !negated;
  };
}

function compileIn(expression: Node<"in">, settings: Settings): Evaluator {
  const test = comparerFor(settings);
  const all = expression.values;
  const operand = compileSeeking(expression.operand, all, settings);
  const strings = new Set(all.filter((value) => typeof value === "string"));
  const others = all.filter((value) => typeof value !== "string");
  return (message, earlierDeliveries) => {
    const value = operand(message, earlierDeliveries);
    if (value === null) return null;
    if (typeof value === "string" && strings.has(value)) return true;
    const candidates = settings.convertStrings && typeof value !== "string" ? all : others;
    return candidates.some((candidate) => test("=", value, candidate));
  };
}
