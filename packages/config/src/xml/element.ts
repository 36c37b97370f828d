import { ConfigError, type Finding, type Place, type Verdict, type Whereabouts } from "../problems.ts";
import { readFlag } from "../schema/values.ts";
import { suggestion } from "../suggest.ts";

/** A value on its way into the configuration, with where it stood, so that an error about it names the XML's line. */
export class Sourced<Value = unknown> {
  readonly value: Value;
  readonly where: Whereabouts;

  constructor(value: Value, where: Whereabouts) {
    this.value = value;
    this.where = where;
  }
}

/** Keys of the YAML's shape. Any value in it may be `Sourced`, and one that is undefined is left out. */
export type Draft = Record<string, unknown>;

/** What the elements of one configuration share. */
export interface ElementScope {
  /** Fills in `${...}` and `#{...}`. Undefined if that comes to null. */
  evaluate(text: string, where: Whereabouts): string | undefined;
  bean(id: string): Element | undefined;
}

export interface Attribute {
  readonly text: string;
  readonly place: Place;
}

const UNKNOWN = "FerryMQ does not know this, and to ignore it could change who gets in or what is kept";
/** ActiveMQ's schema allows these on many elements, but they only tie its own objects together. */
const WIRING = /^(broker(Service)?|adminConnectionContext|next|lockable|limiter|scheduledThreadPoolExecutor)$/;
const NO_EFFECT = "only concerns the JVM, or tunes something that FerryMQ does not have";

/**
 * An element of an `activemq.xml` that remembers what was read of it. Whatever no reader asked for stops the start,
 * so nothing in a file is ever ignored in silence.
 */
export class Element {
  /** Without its namespace prefix. */
  readonly name: string;
  readonly place: Place;
  readonly attributes = new Map<string, Attribute>();
  readonly children: Element[] = [];
  /** The text in an element that has no children. */
  content = "";
  /** A top-level bean that the broker uses must be understood; one that nothing uses need not be. */
  isReferenced = false;
  readonly #scope: ElementScope;
  readonly #asked = new Set<string>();
  readonly #askedChildren = new Set<string>();
  readonly #remarked = new Set<string>();
  readonly #notes: Finding[] = [];
  #state: "unread" | "read" | "judged" = "unread";

  constructor(name: string, place: Place, scope: ElementScope) {
    this.name = name;
    this.place = place;
    this.#scope = scope;
  }

  get isUnread(): boolean {
    return this.#state === "unread";
  }

  /** Says that a reader knows this element. Its attributes and children must still be read. */
  accept(): this {
    if (this.#state === "unread") this.#state = "read";
    return this;
  }

  where(attribute?: string): Whereabouts {
    if (attribute === undefined) return { place: this.place, key: `<${this.name}>` };
    return { place: this.attributes.get(attribute)?.place ?? this.place, key: `<${this.name} ${attribute}>` };
  }

  text(attribute: string): string | undefined {
    this.#asked.add(attribute);
    const text = this.attributes.get(attribute)?.text;
    return text === undefined ? undefined : this.#scope.evaluate(text, this.where(attribute));
  }

  flag(attribute: string): boolean | undefined {
    const text = this.text(attribute);
    if (text === undefined) return undefined;
    return readFlag(text) ?? this.fail(`expected true or false, but found "${text}"`, attribute);
  }

  /** `convert` may return undefined, for a value that means "not set". */
  setting(attribute: string, convert: (text: string) => unknown = (text) => text): Sourced | undefined {
    const text = this.text(attribute);
    const value = text === undefined ? undefined : convert(text);
    return value === undefined ? undefined : new Sourced(value, this.where(attribute));
  }

  /** Those attributes that have the same name in the YAML. */
  settings(...attributes: string[]): Draft {
    const present = attributes.map((attribute) => [attribute, this.setting(attribute)] as const);
    return Object.fromEntries(present.filter(([, setting]) => setting !== undefined));
  }

  entry(draft: Draft): Sourced<Draft> {
    return new Sourced(draft, this.where());
  }

  /** The beans of a property: those inside the child of that name, or those that an attribute such as `#id` names. */
  beansOf(property: string): Element[] {
    const inside = this.named(property).flatMap((wrapper) => wrapper.items());
    const isReference = /^#(?!\{)/.test(this.attributes.get(property)?.text ?? "");
    const references = isReference ? this.text(property)?.split(",") : [];
    return [...inside, ...(references ?? []).map((id) => this.#bean(id.trim().slice(1), property))];
  }

  /** The beans of a property that have this name. The others stay unread. */
  nested(property: string, name = property): Element[] {
    const beans = this.beansOf(property).filter((bean) => bean.name === name);
    // A list's items may also stand without their wrapper.
    return [...beans.map((bean) => bean.accept()), ...(name === property ? [] : this.named(name))];
  }

  /** Hands each bean of a property to the reader for its name, if there is one. */
  readEach<Result>(property: string, readers: Readonly<Record<string, (bean: Element) => Result>>): Result[] {
    const known = this.beansOf(property).filter((bean) => Object.hasOwn(readers, bean.name));
    return known.map((bean) => readers[bean.name](bean.accept()));
  }

  /** The beans that stand directly inside, as they do in an entry of a map. */
  items(): Element[] {
    return this.children.map((child) => child.#dereference());
  }

  named(name: string): Element[] {
    this.#askedChildren.add(name);
    return this.children.filter((child) => child.name === name).map((child) => child.accept());
  }

  /** Attributes, or children with all that is in them, that change nothing here. */
  skip(...names: string[]): void {
    for (const name of names) this.remark(name, "skipped", NO_EFFECT);
  }

  /** Judges an attribute or child, unless it has the value that FerryMQ behaves by anyway. */
  remark(name: string, verdict: Verdict, message: string, harmlessValue?: string): void {
    for (const child of this.named(name)) child.judge(verdict, message);
    if (!this.attributes.has(name)) return;
    if (harmlessValue !== undefined && this.text(name)?.trim().toLowerCase() === harmlessValue) return;
    this.#remarked.add(name);
    this.note(verdict, message, name);
  }

  note(verdict: Verdict, message: string, attribute?: string): void {
    this.#notes.push({ ...this.where(attribute), verdict, message });
  }

  /** One verdict for the element and all that is in it. */
  judge(verdict: Verdict, message = NO_EFFECT): void {
    this.#state = "judged";
    this.note(verdict, message);
  }

  fail(message: string, attribute?: string): never {
    throw new ConfigError([{ ...this.where(attribute), message }]);
  }

  /** Call once all readers have run. */
  *findings(knownSiblings: ReadonlySet<string> = new Set()): Iterable<Finding> {
    if (this.#state === "unread") {
      yield { ...this.where(), verdict: "blocks", message: UNKNOWN + suggestion(this.name, [...knownSiblings]) };
      return;
    }
    if (this.#state === "judged") {
      yield* this.#notes;
      return;
    }
    const names = [...this.attributes.keys()].filter((name) => name !== "id" && !this.#remarked.has(name));
    const mapped = names.filter((name) => this.#asked.has(name));
    const isBare = this.children.length === 0 && this.attributes.size === 0 && this.#notes.length === 0;
    if (mapped.length > 0 || isBare) yield { ...this.where(), verdict: "maps", message: mapped.join(", ") };
    yield* this.#notes;
    for (const name of names.filter((each) => !this.#asked.has(each))) {
      if (WIRING.test(name)) yield { ...this.where(name), verdict: "skipped", message: NO_EFFECT };
      else yield { ...this.where(name), verdict: "blocks", message: UNKNOWN + suggestion(name, [...this.#asked]) };
    }
    for (const child of this.children) {
      yield* child.findings(this.#askedChildren);
    }
  }

  #dereference(): Element {
    if (this.name !== "ref") return this;
    return this.accept().#bean(this.text("bean") ?? this.text("local") ?? "");
  }

  #bean(id: string, attribute?: string): Element {
    const bean = this.#scope.bean(id) ?? this.fail(`there is no bean with the id "${id}"`, attribute);
    bean.isReferenced = true;
    return bean;
  }
}
