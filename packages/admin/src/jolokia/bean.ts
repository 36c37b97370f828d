import type { Call } from "../operations/call.ts";
import type { ObjectName } from "./object-name.ts";

export const ACTIVEMQ_DOMAIN = "org.apache.activemq";

/** The Java types that `list` reports, under shorter names. */
export const JAVA_TYPES = {
  void: "void",
  boolean: "boolean",
  int: "int",
  long: "long",
  double: "double",
  string: "java.lang.String",
  map: "java.util.Map",
  composite: "javax.management.openmbean.CompositeData",
  composites: "[Ljavax.management.openmbean.CompositeData;",
  names: "[Ljavax.management.ObjectName;",
} as const;

export type JavaType = keyof typeof JAVA_TYPES;

/** It runs only if a request asks for its attribute, and may return a promise or a lazy value. */
export type Getter<Subject> = (subject: Subject) => unknown;

/** The arguments that any operation may have. */
export interface Arguments {
  readonly name: string;
  readonly clientId: string;
  readonly messageId: string;
  readonly selector: string;
  readonly destinationName: string;
  readonly maximumMessages: number;
}

export interface Operation<Subject> {
  /** One list for each of its overloads. */
  readonly signatures: readonly (readonly (keyof Arguments)[])[];
  readonly returns: JavaType;
  /** A change is for an admin, and is audited. Reading messages is for an admin too. */
  readonly effect: "none" | "reads-messages" | "change";
  /** An argument that the overload lacks is empty, or 0. */
  run(subject: Subject, args: Arguments, call: Call): unknown;
}

/** What all beans of one kind have, by ActiveMQ's names. Maps, so that a name such as `constructor` finds nothing. */
export interface BeanType<Subject = unknown> {
  readonly description: string;
  readonly attributes: ReadonlyMap<string, { readonly type: JavaType; get(subject: Subject): unknown }>;
  readonly operations: ReadonlyMap<string, Operation<Subject>>;
}

export interface Bean<Subject = unknown> {
  readonly name: ObjectName;
  readonly type: BeanType<Subject>;
  readonly subject: Subject;
}

/** A bean's keys beside those of its family, and what it stands for. Undefined is a step that found none. */
export type Member<Subject> = readonly [keys: Record<string, string>, subject: Subject] | undefined;

/** The beans of one type whose names have one form. They are made as they are needed, and not kept. */
export interface Family<Subject = unknown> {
  readonly domain: string;
  /** Every key of its names, with its value if that is the same in all. */
  readonly keys: Readonly<Record<string, string | undefined>>;
  readonly type: BeanType<Subject>;
  members(): Iterable<Member<Subject>>;
  /** Those of one destination, found without a look at the others. It is handed a destination's name as it really is. */
  membersOf?(destinationName: string): Iterable<Member<Subject>>;
}

/** The attributes of one Java type may come in several groups. */
export type Getters<Subject> = Partial<Record<JavaType, Record<string, Getter<Subject>>>>;

export function beanType<Subject>(
  description: string,
  groups: readonly Getters<Subject>[],
  operations: Record<string, Operation<Subject>> = {},
): BeanType<Subject> {
  const attributes = groups
    .flatMap((group) => Object.entries(group))
    .flatMap(([type, getters]) =>
      Object.entries(getters).map(([name, get]) => [name, { type: type as JavaType, get }] as const),
    );
  return { description, attributes: new Map(attributes), operations: new Map(Object.entries(operations)) };
}

/** A family of one. */
export function singleBean<Subject>(
  domain: string,
  keys: Record<string, string>,
  type: BeanType<Subject>,
  subject: Subject,
): Family<Subject> {
  return { domain, keys, type, members: () => [[{}, subject]] };
}

/** Attributes for settings that FerryMQ does not have. They read as null, because a missing one would fail a whole read. */
export function absent(...names: string[]): Record<string, () => null> {
  return Object.fromEntries(names.map((name) => [name, () => null]));
}

export function percent(used: number, limit: number): number {
  return Math.floor((used / limit) * 100);
}
