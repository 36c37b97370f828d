import type { ArithmeticOperator, ComparisonOperator, Literal } from "./syntax.ts";

/** Bytes, a list or a map: it is not NULL, but compares with nothing. */
export const UNCOMPARABLE: unique symbol = Symbol("uncomparable");

export type Operand = Literal | null | typeof UNCOMPARABLE;
/** Three-valued logic, in which null is unknown. */
export type Truth = boolean | null;

type Numeric = bigint | number;

/** What one selector's comparisons may read of a message, in equal shares, and likewise its `LIKE`s. */
export const MAX_COMPARED_CHARACTERS = 2 ** 28;

/** No number that a sender prints is longer, and `+` and `REPLACE` make strings only up to the other limit. */
const MAX_NUMBER_TEXT_LENGTH = 400;
export const MAX_JOINED_LENGTH = 65_536;

const INTEGER_TEXT = /^[+-]?\d+$/;
const DECIMAL_TEXT = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

function isNumeric(operand: Operand): operand is Numeric {
  return typeof operand === "bigint" || typeof operand === "number";
}

/** The number that a string spells. Any other operand comes back as it is. */
function asNumber(operand: Operand): Operand {
  if (typeof operand !== "string" || operand.length > MAX_NUMBER_TEXT_LENGTH) return operand;
  const text = operand.trim();
  if (INTEGER_TEXT.test(text)) return BigInt(text);
  return DECIMAL_TEXT.test(text) ? Number(text) : operand;
}

/** The boolean that a string spells. Any other operand comes back as it is. */
export function asBoolean(operand: Operand): Operand {
  if (typeof operand !== "string") return operand;
  if (/^true$/i.test(operand)) return true;
  return /^false$/i.test(operand) ? false : operand;
}

export function compare(operator: ComparisonOperator, left: Operand, right: Operand): Truth {
  if (left === null || right === null) return null;
  if (left === UNCOMPARABLE || right === UNCOMPARABLE) return false;
  if (typeof left === typeof right) {
    if (typeof left === "boolean" && operator !== "=" && operator !== "<>") return false;
    return compareAlike(operator, left, right);
  }
  // JMS 1.1, 3.8.1.1: exact and approximate numbers compare by Java's promotion; other unlike types yield false.
  return isNumeric(left) && isNumeric(right) && compareAlike(operator, Number(left), Number(right));
}

/** Like `compare`, after reading a string as whatever the other side is. */
export function compareConverting(operator: ComparisonOperator, left: Operand, right: Operand): Truth {
  if (left === null || right === null) return null;
  const convertedLeft = convertToMatch(left, right);
  const convertedRight = convertToMatch(right, left);
  // A string that spells no such value certainly differs from it.
  if ((typeof convertedLeft === "string") !== (typeof convertedRight === "string")) return operator === "<>";
  return compare(operator, convertedLeft, convertedRight);
}

function convertToMatch(operand: Operand, other: Operand): Operand {
  if (isNumeric(other)) return asNumber(operand);
  return typeof other === "boolean" ? asBoolean(operand) : operand;
}

function compareAlike(operator: ComparisonOperator, left: Literal, right: Literal): boolean {
  switch (operator) {
    case "=":
      return left === right;
    case "<>":
      return left !== right;
    case "<":
      return left < right;
    case "<=":
      return left <= right;
    case ">":
      return left > right;
    case ">=":
      return left >= right;
  }
}

/** Unknown, unless both sides are numbers or, as in ActiveMQ, `+` follows a string. */
export function calculate(operator: ArithmeticOperator, left: Operand, right: Operand): Operand {
  if (operator === "+" && typeof left === "string" && right !== null && right !== UNCOMPARABLE) {
    const joined = left + right;
    return joined.length > MAX_JOINED_LENGTH ? null : joined;
  }
  if (typeof left === "bigint" && typeof right === "bigint") return calculateExactly(operator, left, right);
  return isNumeric(left) && isNumeric(right) ? calculateApproximately(operator, Number(left), Number(right)) : null;
}

/** Like `calculate`, after reading strings as numbers if both sides can be. */
export function calculateConverting(operator: ArithmeticOperator, left: Operand, right: Operand): Operand {
  const leftNumber = asNumber(left);
  const rightNumber = asNumber(right);
  if (isNumeric(leftNumber) && isNumeric(rightNumber)) return calculate(operator, leftNumber, rightNumber);
  return calculate(operator, left, right);
}

function calculateExactly(operator: ArithmeticOperator, left: bigint, right: bigint): Numeric {
  switch (operator) {
    case "+":
      return BigInt.asIntN(64, left + right);
    case "-":
      return BigInt.asIntN(64, left - right);
    case "*":
      return BigInt.asIntN(64, left * right);
    case "/":
      // As in ActiveMQ, 7 / 2 is 3.5.
      return right !== 0n && left % right === 0n ? BigInt.asIntN(64, left / right) : Number(left) / Number(right);
    case "%":
      return right === 0n ? Number.NaN : left % right;
  }
}

function calculateApproximately(operator: ArithmeticOperator, left: number, right: number): number {
  switch (operator) {
    case "+":
      return left + right;
    case "-":
      return left - right;
    case "*":
      return left * right;
    case "/":
      return left / right;
    case "%":
      return left % right;
  }
}
