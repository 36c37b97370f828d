import type { Bean, BeanType } from "./bean.ts";
import type { Beans } from "./beans.ts";
import { notFound } from "./jmx-error.ts";
import { isLazy, LazyObject, partOf } from "./lazy-json.ts";
import { canonical, isPattern, type ObjectName } from "./object-name.ts";

type Entry = [string, unknown];

/** The value of a `read` request. With no attribute, it reads them all. */
export async function read(
  beans: Beans,
  name: ObjectName,
  attribute: string | string[] | null | undefined,
  ignoresErrors: boolean,
): Promise<unknown> {
  const wanted = new Set([attribute ?? []].flat().filter((each) => each !== "*"));
  if (isPattern(name)) return readPattern(beans, name, wanted);
  const isSingle = typeof attribute === "string" && wanted.size === 1;
  for await (const bean of beans.matching(name)) {
    const missing = [...wanted].filter((each) => !bean.type.attributes.has(each));
    if (missing.length > 0 && (isSingle || !ignoresErrors)) {
      throw notFound("Attribute", `No such attribute: ${missing[0]}`);
    }
    const values = await pick(bean, wanted);
    const errors = missing.map((each): Entry => [each, `ERROR: No such attribute: ${each}`]);
    return isSingle ? values[0][1] : objectOf([...values, ...errors]);
  }
  throw notFound("Instance", canonical(name));
}

/** Follows a request's inner path, such as `0/objectName`. */
export async function descend(value: unknown, path: readonly string[]): Promise<unknown> {
  let inner = value;
  for (const step of path) {
    inner = await partOf(inner, step);
    if (inner === undefined) throw notFound("Attribute", step);
  }
  return inner;
}

/** Beans that have none of the wanted attributes are left out. */
async function readPattern(beans: Beans, name: ObjectName, wanted: ReadonlySet<string>): Promise<LazyObject> {
  const isOfUse = ({ attributes }: BeanType): boolean =>
    wanted.size === 0 || [...attributes.keys()].some((each) => wanted.has(each));
  async function* readings(): AsyncGenerator<Entry> {
    for await (const bean of beans.matching(name, isOfUse)) {
      yield [canonical(bean.name), objectOf(await pick(bean, wanted))];
    }
  }
  // Whether this is an answer or an error must be known before anything is written.
  const rest = readings();
  const first = await rest.next();
  if (!first.done) return new LazyObject(prepended(first.value, rest));
  for await (const _ of beans.matching(name, (type) => !isOfUse(type))) {
    throw notFound("Attribute", `No bean has ${[...wanted].join(", ")}`);
  }
  throw notFound("Instance", canonical(name));
}

async function* prepended(first: Entry, rest: AsyncIterable<Entry>): AsyncIterable<Entry> {
  yield first;
  yield* rest;
}

async function pick({ type, subject }: Bean, wanted: ReadonlySet<string>): Promise<Entry[]> {
  const picked: Entry[] = [];
  for (const [name, attribute] of type.attributes) {
    if (wanted.size > 0 && !wanted.has(name)) continue;
    const value = attribute.get(subject);
    picked.push([name, value instanceof Promise ? await value : value]);
  }
  return picked;
}

function objectOf(entries: readonly Entry[]): object {
  return entries.some(([, value]) => isLazy(value)) ? new LazyObject(entries) : Object.fromEntries(entries);
}
