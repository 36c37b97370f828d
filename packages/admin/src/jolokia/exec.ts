import { audited } from "../audit.ts";
import type { Call } from "../operations/call.ts";
import { type Arguments, type Bean, JAVA_TYPES, type Operation } from "./bean.ts";
import type { Beans } from "./beans.ts";
import { illegal, JmxError, notFound, unsupported } from "./jmx-error.ts";
import { canonical, isPattern, type ObjectName } from "./object-name.ts";

const NO_ARGUMENTS: Arguments = {
  name: "",
  clientId: "",
  messageId: "",
  selector: "",
  destinationName: "",
  maximumMessages: 0,
};

export function javaTypeOf(parameter: keyof Arguments): string {
  return typeof NO_ARGUMENTS[parameter] === "number" ? JAVA_TYPES.int : JAVA_TYPES.string;
}

/** `signature` is an operation's name, with or without its types. The number of arguments picks the overload. */
export async function exec(
  call: Call,
  beans: Beans,
  name: ObjectName,
  signature: string,
  values: readonly unknown[],
): Promise<unknown> {
  const [operationName] = signature.split("(", 1);
  const bean = await onlyBeanNamed(beans, name);
  const operation = bean.type.operations.get(operationName);
  if (operation === undefined) {
    const known = [...bean.type.operations.keys()].join(", ") || "none";
    throw unsupported(`There is no operation ${operationName}. This bean has: ${known}`);
  }
  if (operation.effect === "change") checkIntended(call);
  if (operation.effect !== "none") call.logins.check(call.caller, "admin", operationName);

  const given = argumentsFor(operation, values);
  const run = async (): Promise<unknown> => operation.run(bean.subject, { ...NO_ARGUMENTS, ...given }, call);
  const input = { mbean: canonical(name), ...given, through: "jolokia" };
  const result = await (operation.effect === "change" ? audited(call, operationName, input, run) : run());
  return operation.returns === "void" ? null : (result ?? null);
}

/** A link or an image can make a browser send a GET, but never one with an `Origin`, as ActiveMQ's scripts do. */
function checkIntended({ context }: Call): void {
  const { method } = context.env.incoming;
  if (method === "POST" || (method === "GET" && context.req.header("origin") !== undefined)) return;
  throw new JmxError(405, "java.lang.Exception", "A change needs a POST, or a GET with an Origin");
}

async function onlyBeanNamed(beans: Beans, name: ObjectName): Promise<Bean> {
  const named: Bean[] = [];
  for await (const bean of isPattern(name) ? [] : beans.matching(name)) named.push(bean);
  if (named.length === 0) throw notFound("Instance", canonical(name));
  if (named.length > 1) throw illegal("Several things have this object name; use the command line or the console");
  return named[0];
}

function argumentsFor({ signatures }: Operation<unknown>, values: readonly unknown[]): Partial<Arguments> {
  const parameters = signatures.find(({ length }) => length === values.length);
  if (parameters === undefined) {
    throw illegal(`The operation takes ${signatures.map((each) => `(${each.join(", ")})`).join(" or ")}`);
  }
  return Object.fromEntries(parameters.map((parameter, index) => [parameter, converted(parameter, values[index])]));
}

function converted(parameter: keyof Arguments, value: unknown): string | number {
  if (typeof value === "object" && value !== null) throw illegal(`${parameter} cannot be a list or an object`);
  const text = String(value ?? "");
  if (javaTypeOf(parameter) === JAVA_TYPES.string) return text;
  if (!/^-?\d{1,15}$/.test(text)) throw illegal(`${parameter} must be a whole number`);
  return Number(text);
}
