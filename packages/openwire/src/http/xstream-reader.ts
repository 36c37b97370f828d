import { WireError } from "../wire/bytes.ts";
import type { AnyStructure, Field, Layout, Throwable } from "../wire/schema.ts";
import { LAYOUT_BY_KIND, type Structure } from "../wire/structures.ts";
import { isByteSequence, isDestination, javaFieldOf, LAYOUT_BY_CLASS } from "./java-names.ts";
import { parseXml, textOf, type XmlElement } from "./xml.ts";

const MAX_STRUCTURE_DEPTH = 16;
const MAX_REFERENCES = 256;
/** All that references lead to, and pass on their way, may be this many times the document's size. */
const MAX_EXPANSION = 8;
/** Above the longest string of OpenWire, even if each of its characters is escaped. */
const MAX_TEXT_BYTES = 512 * 1024;
const MAX_NAME_SHOWN = 200;
const TOO_MANY_REFERENCES = "A command has too many references";

/** A message's text and properties as Java objects, each with the field that has the same as bytes. */
const UNMARSHALLED = Object.entries({ text: "content", properties: "marshalledProperties" });

/** Reads a command from XStream's XML. Throws a `WireError` if it is malformed, or names a class that is no command. */
export function readCommand(document: Buffer): Structure {
  const root = parseXml(document);
  return new CommandReader(document.length).structure(root, layoutNamed(root.name), 0) as Structure;
}

class CommandReader {
  #referencesLeft = MAX_REFERENCES;
  #referredBytesLeft: number;

  constructor(documentBytes: number) {
    this.#referredBytesLeft = MAX_EXPANSION * documentBytes;
  }

  /** Elements that the layout lacks are left unread, as ActiveMQ leaves those of a newer client. */
  structure(element: XmlElement, layout: Layout, depth: number): AnyStructure {
    if (depth > MAX_STRUCTURE_DEPTH) throw new WireError("Structures are nested too deeply");
    const structure: AnyStructure & Record<string, unknown> = { ...layout.blank };
    if (isDestination(layout)) {
      structure.name = shortTextOf(requiredChild(element, "string"));
      return structure;
    }
    for (const [asObject, asBytes] of UNMARSHALLED) {
      const wouldBeLost = childOf(element, asObject) !== undefined && childOf(element, asBytes) === undefined;
      if (wouldBeLost) throw new WireError(`A message has ${asObject} but no ${asBytes}`);
    }
    for (const field of layout.fields) {
      const child = childOf(element, javaFieldOf(layout, field));
      if (child !== undefined) structure[field.name] = this.#value(child, field, depth);
    }
    return structure;
  }

  #value(element: XmlElement, field: Field, depth: number): unknown {
    const className = element.attributes.get("class");
    const target = this.#resolved(element);
    switch (field.kind) {
      case "boolean":
        return shortTextOf(target) === "true";
      case "byte":
      case "int":
      case "long":
        return integerOf(target);
      case "string":
        return shortTextOf(target);
      case "bytes":
      case "magic":
        return isByteSequence(field) ? this.#byteSequence(target) : bytesOf(target);
      case "throwable":
        return throwableOf(target, className);
      case "nested":
      case "cached":
        return this.structure(target, layoutFor(field, className), depth + 1);
      case "array":
        return target.children.map((item) =>
          item.name === "null" ? null : this.structure(this.#resolved(item), layoutFor(field, item.name), depth + 1),
        );
    }
  }

  #byteSequence(element: XmlElement): Buffer {
    const data = bytesOf(this.#resolved(requiredChild(element, "data")));
    const offset = integerOf(requiredChild(element, "offset"));
    const length = integerOf(requiredChild(element, "length"));
    if (offset < 0 || length < 0 || offset + length > data.length) {
      throw new WireError(`The ${element.name} of a message has fewer bytes than its length says`);
    }
    return data.subarray(offset, offset + length);
  }

  /** An object that occurs twice is written once, and afterwards as a path such as `../messageId/producerId`. */
  #resolved(element: XmlElement): XmlElement {
    const path = element.attributes.get("reference");
    if (path === undefined) return element;
    if (--this.#referencesLeft < 0) throw new WireError(TOO_MANY_REFERENCES);
    let target = element;
    for (const step of path.split("/")) {
      this.#spend(target.children.length);
      const next = follow(target, step);
      if (next === undefined) throw new WireError(`The reference of a ${element.name} leads nowhere`);
      target = next;
    }
    this.#spend(target.content.length);
    return target;
  }

  #spend(bytes: number): void {
    this.#referredBytesLeft -= bytes;
    if (this.#referredBytesLeft < 0) throw new WireError(TOO_MANY_REFERENCES);
  }
}

function follow(element: XmlElement, step: string): XmlElement | undefined {
  if (step === "..") return element.parent;
  const [name, position = "1"] = step.split(/[[\]]/);
  return element.children.filter((child) => child.name === name)[Number(position) - 1];
}

function layoutNamed(className: string): Layout {
  const layout = LAYOUT_BY_CLASS.get(className);
  if (layout === undefined) throw new WireError(`${className.slice(0, MAX_NAME_SHOWN)} is not a known command`);
  return layout;
}

/** XStream leaves out the class where it is the field's own. */
function layoutFor({ allowed, name }: Field, className: string | undefined): Layout {
  if (className === undefined && allowed.length !== 1) throw new WireError(`A ${name} does not name its class`);
  const layout = className === undefined ? (LAYOUT_BY_KIND.get(allowed[0]) as Layout) : layoutNamed(className);
  if (allowed.length === 0 || allowed.includes(layout.kind)) return layout;
  throw new WireError(`A ${layout.kind} cannot be a ${name}`);
}

/** The class's name is only text here. */
function throwableOf(element: XmlElement, className = "java.lang.Throwable"): Throwable {
  const message = childOf(element, "detailMessage");
  return { className, message: message === undefined ? null : shortTextOf(message) };
}

function childOf({ children }: XmlElement, name: string): XmlElement | undefined {
  return children.find((child) => child.name === name);
}

function requiredChild(element: XmlElement, name: string): XmlElement {
  const child = childOf(element, name);
  if (child === undefined) throw new WireError(`A ${element.name} lacks its ${name}`);
  return child;
}

function shortTextOf(element: XmlElement): string {
  if (element.content.length > MAX_TEXT_BYTES) throw new WireError(`A ${element.name} is too long`);
  return textOf(element);
}

function integerOf(element: XmlElement): number {
  const text = shortTextOf(element);
  if (!/^-?\d{1,19}$/.test(text)) throw new WireError(`A ${element.name} must be a whole number`);
  return Number(text);
}

function bytesOf({ content }: XmlElement): Buffer {
  return Buffer.from(content.toString("latin1"), "base64");
}
