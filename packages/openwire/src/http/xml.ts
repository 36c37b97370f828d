import { NO_BYTES } from "@ferrymq/commands";
import { WireError } from "../wire/bytes.ts";

// XStream's dialect, which XML parsers refuse because it writes control characters as `&#x0;`. It has only elements,
// attributes and text. The text stays a slice of the request until it is asked for, since a body may be very large.

const MAX_ELEMENTS = 100_000;
const MAX_TAG_BYTES = 4096;
const MAX_CODE_POINT = 0x10_ffff;

const START_TAG = /^([\w.-]+)((?:\s+[\w-]+="[^"]*")*)\s*(\/?)$/;
const ATTRIBUTE = /([\w-]+)="([^"]*)"/g;
const ENTITIES = new Map(Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" }));

export interface XmlElement {
  readonly name: string;
  readonly attributes: ReadonlyMap<string, string>;
  readonly parent: XmlElement | undefined;
  readonly children: XmlElement[];
  /** Where its content starts in the document. */
  readonly start: number;
  /** All that stands between its tags. */
  content: Buffer;
}

/** The document's root. Throws a `WireError` if it is malformed. */
export function parseXml(document: Buffer): XmlElement {
  let open: XmlElement | undefined;
  let count = 0;
  for (const { tag, start, end } of tagsOf(document)) {
    const isEndTag = tag.startsWith("/");
    if (!isEndTag && ++count > MAX_ELEMENTS) {
      throw new WireError(`A command may have at most ${MAX_ELEMENTS} XML elements`);
    }
    if (tag.startsWith("?")) continue;
    let element = open;
    if (isEndTag) {
      if (element?.name !== tag.slice(1).trimEnd()) throw new WireError("The XML has an end tag with no start tag");
      element.content = document.subarray(element.start, start);
    } else {
      element = startElement(tag, open, end);
      open?.children.push(element);
      open = element;
      if (!tag.endsWith("/")) continue;
    }
    open = element.parent;
    if (open === undefined) return element;
  }
  throw new WireError("The request is not one whole XML document");
}

export function textOf({ content }: XmlElement): string {
  return content.toString().replace(/&(#?\w{1,8});/g, (_, entity: string) => characterOf(entity));
}

export function escapeText(text: string): string {
  return text.replace(/[&<>\p{Cc}]/gu, (character) => `&#${character.charCodeAt(0)};`);
}

function* tagsOf(document: Buffer): Generator<{ tag: string; start: number; end: number }> {
  for (let start = document.indexOf("<"); start !== -1; ) {
    const length = document.subarray(start, start + MAX_TAG_BYTES).indexOf(">");
    if (length === -1) throw new WireError("The XML has a tag that does not end");
    const end = start + length + 1;
    yield { tag: document.toString("latin1", start + 1, end - 1), start, end };
    start = document.indexOf("<", end);
  }
}

function startElement(tag: string, parent: XmlElement | undefined, start: number): XmlElement {
  const [, name, attributeText] = START_TAG.exec(tag) ?? [];
  if (name === undefined) throw new WireError("The XML has something other than elements and text");
  const attributes = new Map([...attributeText.matchAll(ATTRIBUTE)].map(([, key, value]) => [key, value]));
  return { name, attributes, parent, children: [], start, content: NO_BYTES };
}

function characterOf(entity: string): string {
  const named = ENTITIES.get(entity);
  if (named !== undefined) return named;
  const code = entity.startsWith("#") ? Number(`0${entity.slice(1)}`) : Number.NaN;
  if (Number.isInteger(code) && code <= MAX_CODE_POINT) return String.fromCodePoint(code);
  throw new WireError(`The XML has an unknown entity, &${entity};`);
}
