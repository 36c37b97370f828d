import { hostname } from "node:os";

type Value = string | number | boolean | null;

/** Where an expression looks things up. */
export interface ExpressionScope {
  systemProperty(name: string): string | undefined;
  variable(name: string): string | undefined;
  environmentProperty(name: string): string | undefined;
  /** Undefined if no `<util:properties>` has that id. */
  propertiesBean(id: string): ReadonlyMap<string, string> | undefined;
}

/** It names no part of the expression, which may be a password. */
export class ExpressionError extends Error {
  override readonly name = "ExpressionError";
}

const EXPRESSION = /#\{((?:'[^']*'|"[^"]*"|[^{}'"])*)\}/g;
const TOKEN = /'(?:[^']|'')*'|"(?:[^"]|"")*"|\d+L?|[A-Za-z_]\w*|\?:|[=!]=|\S/g;
const NOT_UNDERSTOOD =
  "only Java could work out this #{…} expression. FerryMQ reads those that look up systemProperties, systemEnvironment, environment or the host's name";

/** Works out the `#{…}` in a text. Undefined if it is one expression, and that is null: Spring then sets nothing. */
export function evaluateExpressions(text: string, scope: ExpressionScope): string | undefined {
  let isNull = false;
  const result = text.replace(EXPRESSION, (whole, source: string) => {
    const value = new Evaluator(source, scope).all();
    isNull = value === null && whole === text;
    return String(value ?? "");
  });
  return isNull ? undefined : result;
}

/** The part of Spring's expression language that configurations use: look-ups, defaults, conditions and arithmetic. */
class Evaluator {
  readonly #tokens: string[];
  readonly #scope: ExpressionScope;

  constructor(source: string, scope: ExpressionScope) {
    this.#tokens = source.match(TOKEN) ?? [];
    this.#scope = scope;
  }

  all(): Value {
    const value = this.#conditional();
    if (this.#tokens.length > 0) throw new ExpressionError(NOT_UNDERSTOOD);
    return value;
  }

  #conditional(): Value {
    const value = this.#comparison();
    if (this.#takes("?:")) {
      const fallback = this.#conditional();
      return value === null || value === "" ? fallback : value;
    }
    if (!this.#takes("?")) return value;
    const [ifTrue, ifFalse] = [this.#before(":"), this.#conditional()];
    return String(value) === "true" ? ifTrue : ifFalse;
  }

  #comparison(): Value {
    const left = this.#sum();
    if (this.#takes("==")) return left === this.#sum();
    return this.#takes("!=") ? left !== this.#sum() : left;
  }

  #sum(): Value {
    let value = this.#product();
    while (["+", "-"].includes(this.#tokens[0])) {
      const [sign, right] = [this.#next(), this.#product()];
      const isText = typeof value === "string" || typeof right === "string";
      if (sign === "+" && isText) value = `${value}${right}`;
      else value = asNumber(value) + (sign === "+" ? asNumber(right) : -asNumber(right));
    }
    return value;
  }

  #product(): Value {
    let value = this.#operand();
    while (this.#takes("*")) value = asNumber(value) * asNumber(this.#operand());
    return value;
  }

  #operand(): Value {
    const token = this.#next();
    if (token === "(") return this.#before(")");
    if (/^['"]./s.test(token)) return token.slice(1, -1).replaceAll(token[0].repeat(2), token[0]);
    if (/^\d/.test(token)) return Number.parseInt(token, 10);
    if (token === "null") return null;
    if (token === "true" || token === "false") return token === "true";
    if (token === "T") return this.#staticCall();
    return this.#lookUp(this.#mapNamed(token === "@" ? this.#next() : token));
  }

  #mapNamed(name: string): (key: string) => string | undefined {
    if (name === "systemProperties") return (key) => this.#scope.systemProperty(key);
    if (name === "systemEnvironment") return (key) => this.#scope.variable(key);
    if (name === "environment") return (key) => this.#scope.environmentProperty(key);
    const properties = this.#scope.propertiesBean(name);
    if (properties === undefined) throw new ExpressionError(NOT_UNDERSTOOD);
    return (key) => properties.get(key);
  }

  /** `['key']`, `.key`, or a call such as `.getProperty('key', 'default')`. */
  #lookUp(find: (key: string) => string | undefined): Value {
    if (this.#takes("[")) {
      const isBareKey = /^[A-Za-z_]/.test(this.#tokens[0]) && this.#tokens[1] === "]";
      if (isBareKey) this.#tokens[0] = `'${this.#tokens[0]}'`;
      return find(String(this.#before("]"))) ?? null;
    }
    this.#expect(".");
    const member = this.#next();
    if (this.#tokens[0] !== "(") return find(member) ?? null;
    if (!["get", "getProperty", "getOrDefault"].includes(member)) throw new ExpressionError(NOT_UNDERSTOOD);
    const [key, fallback = null] = this.#arguments();
    return find(String(key)) ?? fallback;
  }

  /** What follows `T`, as in `T(java.lang.System).getenv('HOME')`. */
  #staticCall(): Value {
    this.#expect("(");
    let className = this.#next();
    while (this.#takes(".")) className = this.#next();
    this.#expect(")");
    this.#expect(".");
    const member = `${className}.${this.#next()}`;
    const [first, fallback = null] = this.#arguments();
    if (member === "System.getProperty") return this.#scope.systemProperty(String(first)) ?? fallback;
    if (member === "System.getenv") {
      const variable = this.#mapNamed("systemEnvironment");
      return first === undefined ? this.#lookUp(variable) : (variable(String(first)) ?? null);
    }
    if (/^Integer\.(parseInt|valueOf)$/.test(member)) return asNumber(Number.parseInt(String(first), 10));
    if (/^InetAddress\.(getL|l)ocalHost$/.test(member) && this.#takes(".") && /^(getH|h)ostName$/.test(this.#next())) {
      this.#arguments();
      return hostname();
    }
    throw new ExpressionError(NOT_UNDERSTOOD);
  }

  #arguments(): Value[] {
    if (!this.#takes("(") || this.#takes(")")) return [];
    const values = [this.#conditional()];
    while (this.#takes(",")) values.push(this.#conditional());
    this.#expect(")");
    return values;
  }

  #before(closer: string): Value {
    const value = this.#conditional();
    this.#expect(closer);
    return value;
  }

  #next(): string {
    const token = this.#tokens.shift();
    if (token === undefined) throw new ExpressionError(NOT_UNDERSTOOD);
    return token;
  }

  #takes(token: string): boolean {
    return this.#tokens[0] === token && this.#tokens.shift() !== undefined;
  }

  #expect(token: string): void {
    if (!this.#takes(token)) throw new ExpressionError(NOT_UNDERSTOOD);
  }
}

function asNumber(value: Value): number {
  if (typeof value === "number" && !Number.isNaN(value)) return value;
  throw new ExpressionError("its #{…} expression does arithmetic on what is not set, or is not a number");
}
