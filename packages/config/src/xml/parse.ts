import { parseXml, XmlElement, XmlError } from "@rgrove/parse-xml";
import { ConfigError, type Place } from "../problems.ts";
import { decode } from "../sources.ts";
import { Element, type ElementScope } from "./element.ts";

/** Spring's wrappers around the items of a collection. */
const COLLECTIONS = new Set(["list", "set", "array"]);
/** Spring's own words on a bean, which say nothing to the broker. */
const SPRING_ATTRIBUTES =
  /^(xmlns(:.*)?|.*:schemaLocation|class|init-method|destroy-method|depends-on|lazy-init|scope|autowire|primary)$/;
/** The classes whose element is not named after them. */
const ELEMENT_OF_CLASS: Readonly<Record<string, string>> = {
  ActiveMQQueue: "queue",
  ActiveMQTopic: "topic",
  BrokerService: "broker",
  XBeanBrokerService: "broker",
  XBeanAuthorizationEntry: "authorizationEntry",
  XBeanAuthorizationMap: "authorizationMap",
  DefaultAuthorizationMap: "authorizationMap",
  DestinationPathSeparatorBroker: "destinationPathSeparatorPlugin",
  DiscardingDeadLetterStrategy: "discarding",
  DiscoveryNetworkConnector: "networkConnector",
  FilePendingQueueMessageStoragePolicy: "fileQueueCursor",
  MultiKahaDBPersistenceAdapter: "mKahaDB",
  SpringSslContext: "sslContext",
  StorePendingQueueMessageStoragePolicy: "storeCursor",
  SubQueueSelectorCacheBrokerPlugin: "virtualSelectorCacheBrokerPlugin",
  VMPendingQueueMessageStoragePolicy: "vmQueueCursor",
};

/** The root element. Spring's long forms, `<bean class>` and `<property>`, come out as the short ones would. */
export function parseElements(bytes: Buffer, file: string, scope: ElementScope): Element {
  const { root, text } = parseDocument(bytes, file);
  return new Converter(text, file, scope).convert(root);
}

export function parseDocument(bytes: Buffer, file: string): { root: XmlElement; text: string } {
  const declared = /^<\?xml[^>]*encoding\s*=\s*["']([\w-]+)/.exec(bytes.toString("latin1", 0, 200))?.[1];
  const text = decode(bytes, declared ?? "utf-8", file);
  return { root: parseRoot(text, file), text };
}

function parseRoot(text: string, file: string): XmlElement {
  try {
    return parseXml(text, { includeOffsets: true }).root as XmlElement;
  } catch (error) {
    if (!(error instanceof XmlError)) throw error;
    // The rest of the message quotes the line, which may hold a password.
    const [reason] = error.message.split(/: | \(line /);
    const hint = /reference|entity/i.test(reason) ? "; write & as &amp;" : "";
    throw new ConfigError([{ place: { file, line: error.line }, message: `is not valid XML: ${reason}${hint}` }]);
  }
}

function localName(name: string): string {
  return name.slice(name.indexOf(":") + 1);
}

function childElements(node: XmlElement): XmlElement[] {
  const children = node.children.filter((child) => child instanceof XmlElement);
  return children.flatMap((child) => (COLLECTIONS.has(localName(child.name)) ? childElements(child) : child));
}

/** ActiveMQ's own classes go by their element's name; others keep the class, so that a message names it. */
function nameOf(node: XmlElement): string {
  const name = localName(node.name);
  if (name === "property") return node.attributes.name ?? name;
  if (name === "brokerService" && localName((node.parent as XmlElement).name ?? "beans") === "beans") return "broker";
  if (name !== "bean" || node.attributes.class === undefined) return name;
  const own = /^org\.apache\.activemq\.(?:\w+\.)*(\w+)$/.exec(node.attributes.class)?.[1];
  if (own === undefined) return node.attributes.class;
  return Object.hasOwn(ELEMENT_OF_CLASS, own) ? ELEMENT_OF_CLASS[own] : own[0].toLowerCase() + own.slice(1);
}

function simpleValueOf(property: XmlElement): string | undefined {
  const { value, ref } = property.attributes;
  if (ref !== undefined) return `#${ref}`;
  const children = childElements(property);
  const areValues = children.length > 0 && children.every((child) => localName(child.name) === "value");
  return value ?? (areValues ? children.map((child) => child.text.trim()).join(",") : undefined);
}

/** The expression `#{id}` means what `#id` does. */
function withPlainReference(text: string): string {
  return text.replace(/^#\{\s*@?(?!(?:null|true|false)\b)([A-Za-z_]\w*)\s*\}$/, "#$1");
}

class Converter {
  /** With one unit for each character, which is how the parser counts. */
  readonly #text: string;
  readonly #file: string;
  readonly #scope: ElementScope;
  #offset = 0;
  #line = 1;

  constructor(text: string, file: string, scope: ElementScope) {
    this.#text = text.replace(/[\u{10000}-\u{10FFFF}]/gu, "_");
    this.#file = file;
    this.#scope = scope;
  }

  convert(node: XmlElement): Element {
    const element = new Element(nameOf(node), this.#placeAt(node.start), this.#scope);
    if (localName(node.name) !== "property") this.#copyAttributes(node, element);
    for (const child of childElements(node)) {
      const value = ["property", "constructor-arg"].includes(localName(child.name)) ? simpleValueOf(child) : undefined;
      if (value !== undefined) {
        // A constructor may have several arguments.
        const earlier = localName(child.name) === "property" ? undefined : element.attributes.get(nameOf(child));
        const text = earlier === undefined ? withPlainReference(value) : `${earlier.text},${value}`;
        element.attributes.set(nameOf(child), { text, place: this.#placeAt(child.start) });
      } else if (localName(child.name) !== "description") {
        element.children.push(this.convert(child));
      }
    }
    if (element.children.length === 0) element.content = node.text.trim();
    return element;
  }

  #copyAttributes(node: XmlElement, element: Element): void {
    let offset = node.start;
    for (const [name, text] of Object.entries(node.attributes)) {
      const assignment = new RegExp(`(?<=\\s)${name.replaceAll(".", "\\.")}\\s*=`, "g");
      assignment.lastIndex = offset;
      offset = assignment.exec(this.#text)?.index ?? offset;
      if (SPRING_ATTRIBUTES.test(name) || text === "#null") continue;
      // To ActiveMQ a # at the start names a bean, so a value that starts with one has it twice.
      // An entry of a map is Spring's, and has no such rule.
      const isDoubled = text.startsWith("##") && localName(node.name) !== "entry";
      const value = isDoubled ? text.slice(1) : withPlainReference(text);
      element.attributes.set(localName(name), { text: value, place: this.#placeAt(offset) });
    }
  }

  /** Offsets come in rising order, so lines are counted only once. */
  #placeAt(offset: number): Place {
    for (; this.#offset < offset; this.#offset++) {
      if (this.#text[this.#offset] === "\n") this.#line++;
    }
    return { file: this.#file, line: this.#line };
  }
}
