import type { Bean } from "./beans.ts";
import { notFound } from "./jmx-error.ts";
import { isLazy, LazyObject, partOf } from "./lazy-json.ts";
import { canonical, isPattern, type ObjectName } from "./object-name.ts";

export type BeanList = AsyncIterable<Bean> | Iterable<Bean>;
type Entry = [string, unknown];

/** The value of a `read` request, given the beans that its name matches. With no attribute, it reads them all. */
export async function read(
  name: ObjectName,
  beans: BeanList,
  attribute: string | string[] | null | undefined,
): Promise<unknown> {
  const wanted = new Set([attribute ?? []].flat().filter((each) => each !== "*"));
  if (isPattern(name)) return readPattern(name, beans, wanted);
  for await (const bean of beans) {
    const values = new Map(await pick(bean, wanted));
    const missing = [...wanted].find((each) => !values.has(each));
    if (missing !== undefined) throw notFound("Attribute", `No such attribute: ${missing}`);
    return typeof attribute === "string" && wanted.has(attribute) ? values.get(attribute) : objectOf([...values]);
  }
  throw notFound("Instance", canonical(name));
}

/** Follows a request's inner path, such as `0/objectName`. */
export async function descend(value: unknown, path: string | null | undefined): Promise<unknown> {
  let inner = value;
  for (const step of path?.split("/").filter(Boolean) ?? []) {
    inner = await partOf(inner, step);
    if (inner === undefined) throw notFound("Attribute", step);
  }
  return inner;
}

async function readPattern(name: ObjectName, beans: BeanList, wanted: ReadonlySet<string>): Promise<LazyObject> {
  let hasMatch = false;
  async function* readings(): AsyncGenerator<Entry> {
    for await (const bean of beans) {
      hasMatch = true;
      const values = await pick(bean, wanted);
      if (values.length > 0) yield [canonical(bean.name), objectOf(values)];
    }
  }
  // Whether this is an answer or an error must be known before anything is written.
  const rest = readings();
  const first = await rest.next();
  if (!hasMatch) throw notFound("Instance", canonical(name));
  if (first.done) throw notFound("Attribute", `No bean has ${[...wanted].join(", ")}`);
  return new LazyObject(prepended(first.value, rest));
}

async function* prepended(first: Entry, rest: AsyncIterable<Entry>): AsyncIterable<Entry> {
  yield first;
  yield* rest;
}

async function pick(bean: Bean, wanted: ReadonlySet<string>): Promise<Entry[]> {
  const picked: Entry[] = [];
  for (const [name, value] of Object.entries(bean.attributes())) {
    if (wanted.size === 0 || wanted.has(name)) picked.push([name, typeof value === "function" ? await value() : value]);
  }
  return picked;
}

function objectOf(entries: readonly Entry[]): object {
  return entries.some(([, value]) => isLazy(value)) ? new LazyObject(entries) : Object.fromEntries(entries);
}
