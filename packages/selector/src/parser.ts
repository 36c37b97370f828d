import { isFunctionName, requireType, SIGNATURES, type StaticType } from "./static-types.ts";
import {
  type ArithmeticOperator,
  type ArithmeticStep,
  type ComparisonOperator,
  type Expression,
  type Literal,
  MAX_LIKE_LENGTH,
  MAX_NESTING,
  selectorError,
} from "./syntax.ts";
import { numberValue, type Token } from "./tokens.ts";

const EQUALITIES: readonly ComparisonOperator[] = ["=", "<>"];
const COMPARISONS: readonly ComparisonOperator[] = [...EQUALITIES, "<", "<=", ">", ">="];

export function parse(tokens: readonly Token[]): Expression {
  return new Parser(tokens).selector();
}

/** Recursive descent, with one method for each level of precedence, loosest first. */
class Parser {
  readonly #tokens: readonly Token[];
  #index = 0;
  #depth = 0;

  constructor(tokens: readonly Token[]) {
    this.#tokens = tokens;
  }

  selector(): Expression {
    const start = this.#next;
    const expression = this.#or();
    if (this.#next.kind !== "end") throw this.#expected("an operator");
    return requireType(expression, start, "condition");
  }

  #or(): Expression {
    return this.#logicalChain("or", () => this.#logicalChain("and", () => this.#not()));
  }

  #logicalChain(kind: "and" | "or", operand: () => Expression): Expression {
    const keyword = kind.toUpperCase();
    const start = this.#next;
    const first = operand();
    if (!this.#at(keyword)) return first;
    const operands = [requireType(first, start, "condition")];
    while (this.#accept(keyword)) operands.push(this.#typed(operand, "condition"));
    return { kind, operands };
  }

  #not(): Expression {
    if (!this.#accept("NOT")) return this.#truthTest(this.#predicate());
    return { kind: "not", operand: this.#nested(() => this.#typed(() => this.#not(), "condition")) };
  }

  /** As in ActiveMQ, a predicate may be compared without parentheses: `a LIKE 'x%' = TRUE`. */
  #truthTest(left: Expression): Expression {
    const operator = EQUALITIES.find((candidate) => this.#accept(candidate));
    return operator === undefined ? left : { kind: "comparison", operator, left, right: this.#predicate() };
  }

  #predicate(): Expression {
    const start = this.#next;
    const operand = this.#sum();

    const operator = COMPARISONS.find((candidate) => this.#accept(candidate));
    if (operator === "=" || operator === "<>") {
      return { kind: "comparison", operator, left: operand, right: this.#sum() };
    }
    if (operator !== undefined) {
      const left = requireType(operand, start, "number", "string");
      return { kind: "comparison", operator, left, right: this.#ordered() };
    }
    if (this.#accept("IS")) {
      const negated = this.#accept("NOT");
      this.#require("NULL");
      return negateIf(negated, { kind: "is-null", operand });
    }

    const negated = this.#accept("NOT");
    if (this.#accept("IN")) return negateIf(negated, { kind: "in", operand, values: this.#list() });
    if (this.#accept("LIKE")) return negateIf(negated, this.#like(requireType(operand, start, "string")));
    if (this.#accept("BETWEEN")) {
      requireType(operand, start, "number", "string");
      const low = this.#ordered();
      this.#require("AND");
      return { kind: "between", negated, operand, low, high: this.#ordered() };
    }
    if (negated) throw this.#expected("BETWEEN, IN or LIKE");
    return operand;
  }

  #ordered(): Expression {
    return this.#typed(() => this.#sum(), "number", "string");
  }

  #list(): Literal[] {
    this.#require("(");
    const values: Literal[] = [];
    do {
      const start = this.#next;
      const item = this.#signed();
      if (item.kind !== "literal") throw selectorError(start.offset, "an IN list may hold only literals");
      values.push(item.value);
    } while (this.#accept(","));
    this.#require(")");
    return values;
  }

  #like(operand: Expression): Expression {
    const pattern = this.#string();
    if (pattern.text.length > MAX_LIKE_LENGTH) {
      throw selectorError(pattern.offset, `a LIKE pattern may have at most ${MAX_LIKE_LENGTH} characters`);
    }
    if (!this.#accept("ESCAPE")) return { kind: "like", operand, pattern: pattern.text };
    const mark = this.#string();
    if ([...mark.text].length !== 1) throw selectorError(mark.offset, "ESCAPE takes exactly one character");
    return { kind: "like", operand, pattern: pattern.text, escape: mark.text };
  }

  #sum(): Expression {
    return this.#arithmeticChain(["+", "-"], () => this.#arithmeticChain(["*", "/", "%"], () => this.#signed()));
  }

  #arithmeticChain(operators: readonly ArithmeticOperator[], operand: () => Expression): Expression {
    const start = this.#next;
    const first = operand();
    const steps: ArithmeticStep[] = [];
    for (;;) {
      const operator = operators.find((candidate) => this.#accept(candidate));
      if (operator === undefined) break;
      const types: StaticType[] = operator === "+" ? ["number", "string"] : ["number"];
      requireType(first, start, ...types);
      steps.push({ operator, operand: this.#typed(operand, ...types) });
    }
    return steps.length === 0 ? first : { kind: "arithmetic", first, steps };
  }

  #signed(): Expression {
    const negative = this.#accept("-");
    if (!negative && !this.#accept("+")) return this.#primary();
    if (this.#next.kind === "number") return { kind: "literal", value: numberValue(this.#take(), negative) };
    const operand = this.#nested(() => this.#typed(() => this.#signed(), "number"));
    const sign: Expression = { kind: "literal", value: negative ? -1n : 1n };
    return { kind: "arithmetic", first: sign, steps: [{ operator: "*", operand }] };
  }

  #primary(): Expression {
    if (this.#accept("(")) {
      const inner = this.#nested(() => this.#or());
      this.#require(")");
      return inner;
    }
    if (this.#accept("TRUE")) return { kind: "literal", value: true };
    if (this.#accept("FALSE")) return { kind: "literal", value: false };
    if (this.#at("NULL")) throw selectorError(this.#next.offset, "test for NULL with IS NULL or IS NOT NULL");
    switch (this.#next.kind) {
      case "string":
        return { kind: "literal", value: this.#take().text };
      case "number":
        return { kind: "literal", value: numberValue(this.#take(), false) };
      case "identifier":
        return this.#identifier();
      default:
        throw this.#expected("a value");
    }
  }

  #identifier(): Expression {
    const { text: name, offset } = this.#take();
    if (this.#accept("(")) return this.#nested(() => this.#call(name.toUpperCase(), offset));
    if (this.#next.kind === "string" && /^(?:XPATH|XQUERY)$/i.test(name)) {
      throw selectorError(offset, "XPATH and XQUERY are not supported");
    }
    return { kind: "identifier", name };
  }

  #call(name: string, offset: number): Expression {
    if (!isFunctionName(name)) throw selectorError(offset, `the functions are ${Object.keys(SIGNATURES).join(", ")}`);
    const { usage, operands: types, least, most } = SIGNATURES[name];
    const operands: Expression[] = [];
    do {
      operands.push(this.#typed(() => this.#or(), types[Math.min(operands.length, types.length - 1)]));
    } while (this.#accept(","));
    this.#require(")");
    if (operands.length < least || operands.length > most) throw selectorError(offset, `write ${name}(${usage})`);
    return { kind: "call", name, operands, offset };
  }

  #nested(inner: () => Expression): Expression {
    if (++this.#depth > MAX_NESTING) {
      throw selectorError(this.#next.offset, `a selector may nest at most ${MAX_NESTING} deep`);
    }
    const expression = inner();
    this.#depth--;
    return expression;
  }

  #typed(inner: () => Expression, ...types: StaticType[]): Expression {
    const start = this.#next;
    return requireType(inner(), start, ...types);
  }

  get #next(): Token {
    return this.#tokens[this.#index];
  }

  #take(): Token {
    return this.#tokens[this.#index++];
  }

  #at(symbol: string): boolean {
    return this.#next.kind === "symbol" && this.#next.text === symbol;
  }

  #accept(symbol: string): boolean {
    const found = this.#at(symbol);
    if (found) this.#index++;
    return found;
  }

  #require(symbol: string): void {
    if (!this.#accept(symbol)) throw this.#expected(symbol);
  }

  #string(): Token {
    if (this.#next.kind !== "string") throw this.#expected("a string in single quotes");
    return this.#take();
  }

  #expected(what: string): Error {
    const { kind, text, offset } = this.#next;
    const found = kind === "end" ? "the end" : JSON.stringify(text.slice(0, 40));
    return selectorError(offset, `expected ${what}, but found ${found}`);
  }
}

function negateIf(negated: boolean, operand: Expression): Expression {
  return negated ? { kind: "not", operand } : operand;
}
