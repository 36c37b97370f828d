import { type BeanType, JAVA_TYPES } from "./bean.ts";
import type { Beans } from "./beans.ts";
import { javaTypeOf } from "./exec.ts";
import { LazyObject } from "./lazy-json.ts";
import { keyList, type ObjectName, parseObjectName } from "./object-name.ts";
import { descend } from "./read.ts";

/** What stands in for all that is deeper than `maxDepth`. */
const TRUNCATED = 1;

const descriptions = new WeakMap<BeanType, object>();

/** The value of a `list` request: by domain and then by name, each bean's attributes and operations. */
export async function list(beans: Beans, path: readonly string[], maxDepth: number): Promise<unknown> {
  const [domain, keys, ...inner] = path;
  if (domain === undefined) {
    return new LazyObject(beans.domains.map((each) => [each, listDomain(beans, each, maxDepth - 1)]));
  }
  if (keys === undefined) return listDomain(beans, domain, maxDepth);
  const name = parseObjectName(`${domain}:${keys}`);
  for await (const { type } of name === undefined ? [] : beans.matching(name)) {
    return truncated(await descend(describe(type), inner), maxDepth);
  }
  return {};
}

function listDomain(beans: Beans, domain: string, maxDepth: number): unknown {
  const pattern: ObjectName = { domain, keys: new Map(), isOpen: true };
  async function* entries(): AsyncIterable<[string, unknown]> {
    for await (const { name, type } of beans.matching(pattern)) {
      yield [keyList(name), truncated(describe(type), maxDepth - 1)];
    }
  }
  return maxDepth === 0 ? TRUNCATED : new LazyObject(entries());
}

function describe(type: BeanType): object {
  const description = descriptions.get(type) ?? {
    desc: type.description,
    class: "FerryMQ",
    attr: Object.fromEntries(
      [...type.attributes].map(([name, attribute]) => [
        name,
        { type: JAVA_TYPES[attribute.type], rw: false, desc: name },
      ]),
    ),
    op: Object.fromEntries(
      [...type.operations].map(([name, { signatures, returns }]) => {
        const overloads = signatures.map((parameters) => ({
          args: parameters.map((parameter) => ({ name: parameter, type: javaTypeOf(parameter), desc: parameter })),
          ret: JAVA_TYPES[returns],
          desc: name,
        }));
        return [name, overloads.length === 1 ? overloads[0] : overloads];
      }),
    ),
  };
  descriptions.set(type, description);
  return description;
}

function truncated(value: unknown, maxDepth: number): unknown {
  if (maxDepth === Infinity || typeof value !== "object" || value === null || Array.isArray(value)) return value;
  if (maxDepth === 0) return TRUNCATED;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, truncated(inner, maxDepth - 1)]));
}
