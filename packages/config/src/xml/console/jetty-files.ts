import { join, resolve } from "node:path";
import { XmlElement, XmlText } from "@rgrove/parse-xml";
import { ConfigError, type Whereabouts } from "../../problems.ts";
import { readProperties } from "../../properties.ts";
import { splitNames } from "../../schema/values.ts";
import type { Beans } from "../beans.ts";
import { type Element, Sourced } from "../element.ts";
import { parseDocument } from "../parse.ts";
import {
  type ConsoleAddress,
  type ConsoleSetup,
  type LoginSource,
  type SecureConnector,
  UNKNOWN_LOGIN_SERVICE,
} from "./setup.ts";
import { readSslFactory } from "./ssl-factory.ts";

const CONSOLE_PATHS = ["/admin/*", "/*", "/"];

/** An element of Jetty's own XML format. */
interface Node {
  readonly element: XmlElement;
  readonly where: Whereabouts;
}

/** From ActiveMQ 6.3 on, a `JettyServerBean` loads the files that `jetty-spring.properties` lists. */
export function readJettyFiles(server: Element, beans: Beans): ConsoleSetup {
  const files = new JettyFiles(server, beans);
  const connectors = files.instancesOf(/\.ServerConnector$/);
  const isSecure = ({ element }: Node): boolean => /ssl|tls|https|secure/i.test(element.attributes.id ?? "");
  // A connector with no host listens on every address.
  const addressOf = (connector: Node | undefined): ConsoleAddress | undefined =>
    connector && {
      host: files.setting(connector, "host") ?? new Sourced("0.0.0.0", connector.where),
      port: files.setting(connector, "port"),
    };
  const filters = files.instancesOf(/\.InetAccessHandler$/);
  const addressRules = (method: string): string[] =>
    filters.flatMap((filter) => childrenOf(filter, "Call", method)).flatMap((call) => files.arguments(call));
  const roles = files.rolesByPath();
  const consoleRoles = roles.get(CONSOLE_PATHS.find((path) => roles.has(path)) ?? "");
  return {
    plain: addressOf(connectors.find((connector) => !isSecure(connector))),
    secure: readSecureConnector(files, addressOf(connectors.find(isSecure)), beans),
    includedAddresses: addressRules("include"),
    excludedAddresses: addressRules("exclude"),
    logins: loginSource(files, beans),
    adminGroups: roles.get("*.action") ?? consoleRoles,
    viewerGroups: roles.has("*.action") ? consoleRoles : [],
  };
}

function readSecureConnector(
  files: JettyFiles,
  address: ConsoleAddress | undefined,
  beans: Beans,
): SecureConnector | undefined {
  if (address === undefined && !files.isEnabled("httpsEnabled", false)) return undefined;
  const factory = address && files.instancesOf(/\.SslContextFactory(\$Server)?$/).at(0);
  return {
    host: address?.host,
    port: address?.port,
    ...readSslFactory((name) => factory && files.setting(factory, name), beans),
    isRedirectedTo: files.instancesOf(/\.SecuredRedirectHandler$/).length > 0,
  };
}

function loginSource(files: JettyFiles, { placeholders }: Beans): LoginSource | undefined {
  const service = files.instancesOf(/\.\w*LoginService$/).at(0);
  if (service === undefined) return undefined;
  const className = service.element.attributes.class;
  if (className.endsWith(".JAASLoginService")) {
    return { kind: "jaas", entry: files.setting(service, "loginModuleName")?.value };
  }
  if (!className.endsWith(".HashLoginService")) {
    throw new ConfigError([{ ...service.where, key: className, message: UNKNOWN_LOGIN_SERVICE }]);
  }
  const realm = files.setting(service, "config");
  const base = placeholders.value("activemq.base");
  return { kind: "realm", file: realm && new Sourced(placeholders.pathOf(realm.value, base), realm.where) };
}

class JettyFiles {
  readonly #server: Element;
  readonly #beans: Beans;
  readonly #properties: ReadonlyMap<string, { readonly value: string }>;
  /** Every element of every file that Jetty would load, in that order. */
  readonly #nodes: readonly Node[];

  constructor(server: Element, beans: Beans) {
    const { placeholders, sources } = beans;
    const folder = (attribute: string, fallback: string): string =>
      resolve(server.text(attribute) ?? join(placeholders.confDirectory, fallback));
    this.#server = server;
    this.#beans = beans;
    const propertiesFile = join(folder("jettyConfDirectory", ""), "jetty-spring.properties");
    this.#properties = readProperties(propertiesFile, sources, server.where());
    const lists = [
      "jettyXmlFiles",
      this.isEnabled("httpEnabled", true) ? "jettyHttpXmlFiles" : "",
      this.isEnabled("httpsEnabled", false) ? "jettyHttpsXmlFiles" : "",
      "jettyExtraXmlFiles",
    ];
    const names = lists.flatMap((key) => splitNames(this.#properties.get(key)?.value ?? ""));
    this.#nodes = names.flatMap((name) => {
      const file = resolve(folder("jettyXmlDirectory", "jetty"), name);
      const { root, text } = parseDocument(sources.bytes(file, { place: { file: propertiesFile } }), file);
      const lineOf = ({ start }: XmlElement): number => text.slice(0, start).split("\n").length;
      return withDescendants(root).map((element) => ({ element, where: { place: { file, line: lineOf(element) } } }));
    });
  }

  isEnabled(key: string, byDefault: boolean): boolean {
    const text = this.#properties.get(key)?.value;
    return text === undefined ? (this.#server.flag(key) ?? byDefault) : text.trim().toLowerCase() === "true";
  }

  instancesOf(className: RegExp): Node[] {
    return this.#nodes.filter(({ element }) => element.name === "New" && className.test(element.attributes.class));
  }

  /** What `<Set name>` gives an object, unless that is nothing. */
  setting(object: Node, name: string): Sourced<string> | undefined {
    const setter = childrenOf(object, "Set", name).at(-1);
    const value = setter === undefined ? "" : this.#textOf(setter);
    const { where } = this.#nodes.find(({ element }) => element === setter) ?? object;
    return value === "" ? undefined : new Sourced(value, { ...where, key: `<Set name="${name}">` });
  }

  /** The texts that a call is given, with those of an array one by one. */
  arguments(call: XmlElement): string[] {
    const values = withDescendants(call).filter(({ name }) => name === "Arg" || name === "Item");
    const isInnermost = (value: XmlElement): boolean =>
      !withDescendants(value)
        .slice(1)
        .some((each) => values.includes(each));
    return values.filter(isInnermost).map((value) => this.#textOf(value));
  }

  /** From calls such as `put("/admin/*", Constraint.from("admins"))`. Any other kind of constraint names no role. */
  rolesByPath(): Map<string, string[]> {
    const handlers = this.instancesOf(/\.SecurityHandler\$Path\w*Mapped$/);
    const calls = handlers.flatMap((handler) => childrenOf(handler, "Call", "put"));
    const constraints = calls.map((call) => this.arguments(call)).filter((texts) => texts.length > 0);
    return new Map(constraints.map(([path, ...roles]) => [path, roles.filter((role) => role !== "")]));
  }

  /** With the values of `<Property>` and its like filled in. */
  #textOf(element: XmlElement): string {
    const { name, property, default: fallback = "" } = element.attributes;
    const isReference = ["Property", "SystemProperty", "Env"].includes(element.name);
    if (isReference || property !== undefined) return this.#valueOf(property ?? name)?.trim() ?? fallback;
    if (element.name === "Call" && name === "resolvePath") return resolve(...this.arguments(element));
    const parts = element.children.map((child) => {
      if (child instanceof XmlElement) return this.#textOf(child);
      return child instanceof XmlText ? child.text.trim() : "";
    });
    return parts.join("");
  }

  #valueOf(name: string): string | undefined {
    return (
      this.#properties.get(name)?.value ??
      this.#beans.placeholders.value(name.replace(/^jetty\.(?=base$|home$)/, "activemq."))
    );
  }
}

function withDescendants(element: XmlElement): XmlElement[] {
  return [element, ...element.children.flatMap((child) => (child instanceof XmlElement ? withDescendants(child) : []))];
}

/** Jetty takes `name="Port"` for `name="port"`. */
function childrenOf({ element }: Node, kind: "Set" | "Call", name: string): XmlElement[] {
  const children = element.children.filter((child) => child instanceof XmlElement);
  return children.filter((child) => child.name === kind && child.attributes.name?.toLowerCase() === name.toLowerCase());
}
