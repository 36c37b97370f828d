import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { ConfigError, type Finding, type Whereabouts } from "../problems.ts";
import { readProperties } from "../properties.ts";
import { splitNames } from "../schema/values.ts";
import type { Sources } from "../sources.ts";
import type { Element, ElementScope } from "./element.ts";
import { ExpressionError, type ExpressionScope, evaluateExpressions } from "./expressions.ts";
import { parseElements } from "./parse.ts";
import { Placeholders } from "./placeholders.ts";

const CONFIGURERS = /Property(Sources)?PlaceholderConfigurer$|property-placeholder$/;

/** The Spring side of an `activemq.xml`: its top-level beans, those of the files that it imports, and placeholders. */
export class Beans implements ElementScope {
  readonly all: Element[] = [];
  readonly sources: Sources;
  readonly placeholders: Placeholders;
  /** The import of `jetty.xml` or `jetty-spring.xml`, whose beans are not among the others. */
  jetty: { readonly importElement: Element; readonly file: string } | undefined;
  /** The entry of `login.config` that Jetty logs operators in with, if that asks LDAP. */
  consoleLdapEntry: string | undefined;
  readonly #imported = new Set<string>();

  constructor(file: string, sources: Sources) {
    this.sources = sources;
    this.placeholders = new Placeholders(dirname(file), sources.env);
    this.#add(file, {});
  }

  expand(text: string, where: Whereabouts): string {
    return this.placeholders.expand(text, where);
  }

  evaluate(text: string, where: Whereabouts): string | undefined {
    const { placeholders } = this;
    const scope: ExpressionScope = {
      systemProperty: (name) => placeholders.systemProperty(name),
      variable: (name) => placeholders.variable(name),
      environmentProperty: (name) => placeholders.environmentProperty(name),
      propertiesBean: (id) => {
        const bean = this.bean(id);
        return bean?.name === "properties" ? this.readProperties(bean.accept()) : undefined;
      },
    };
    try {
      return evaluateExpressions(this.expand(text, where), scope);
    } catch (error) {
      throw error instanceof ExpressionError ? new ConfigError([{ ...where, message: error.message }]) : error;
    }
  }

  bean(id: string): Element | undefined {
    return this.all.find((bean) => bean.attributes.get("id")?.text === id);
  }

  /** The top-level beans of one file, not added to the others. */
  parse(file: string, namedAt: Whereabouts): Element[] {
    const root = parseElements(this.sources.bytes(file, namedAt), file, this);
    return this.#activeBeans(root);
  }

  /** Call once all readers have run. */
  findings(): Finding[] {
    for (const bean of this.all.filter((each) => each.isUnread && !each.isReferenced)) {
      if (bean.name === "camelContext") bean.judge("unsupported", "Camel routes do not run; run them as a client");
      else bean.judge("skipped", "is a Java bean that the broker does not refer to");
    }
    return this.all.flatMap((bean) => [...bean.findings()]);
  }

  #add(file: string, namedAt: Whereabouts): void {
    if (this.#imported.has(file)) return;
    this.#imported.add(file);
    const beans = this.parse(file, namedAt);
    this.all.push(...beans);
    for (const bean of beans.filter(({ name }) => CONFIGURERS.test(name))) this.#readConfigurer(bean.accept());
    for (const bean of beans.filter(({ name }) => name === "import")) {
      const imported = this.placeholders.pathOf(bean.accept().text("resource") ?? "", dirname(file));
      if (basename(imported).startsWith("jetty")) this.jetty = { importElement: bean, file: imported };
      else this.#add(imported, bean.where("resource"));
    }
  }

  /** `<beans>` may be nested, and may be only for some of Spring's profiles. */
  #activeBeans(element: Element): Element[] {
    if (element.name !== "beans") return [element];
    const active = splitNames(this.placeholders.environmentProperty("spring.profiles.active") ?? "default");
    const profiles = element.attributes.get("profile")?.text.match(/[^\s,;]+/g);
    const holds = (profile: string): boolean => active.includes(profile.replace(/^!/, "")) !== profile.startsWith("!");
    return profiles && !profiles.some(holds) ? [] : element.children.flatMap((child) => this.#activeBeans(child));
  }

  #readConfigurer(configurer: Element): void {
    const { placeholders } = this;
    const mode = configurer.text("systemPropertiesModeName") ?? configurer.text("system-properties-mode");
    const filesOverride = configurer.flag("localOverride") ?? configurer.flag("local-override");
    const asksEnvironment =
      /Sources|property-placeholder/.test(configurer.name) && (mode ?? "ENVIRONMENT") === "ENVIRONMENT";
    if (asksEnvironment) placeholders.relaxesNames = true;
    if (asksEnvironment ? !filesOverride : mode?.endsWith("OVERRIDE")) placeholders.filesComeLast = true;

    const id = configurer.text("properties-ref");
    const referred = id === undefined ? undefined : this.bean(id);
    const own = configurer.beansOf("properties");
    const [inline, inFiles] = [[...(referred ? [referred] : []), ...own], [configurer]];
    for (const bean of filesOverride ? [...inFiles, ...inline] : [...inline, ...inFiles]) {
      for (const [key, value] of this.readProperties(bean.accept())) placeholders.fromFiles.set(key, value);
    }
    configurer.skip("ignoreUnresolvablePlaceholders", "ignore-unresolvable", "order", "fileEncoding", "file-encoding");
    configurer.skip("searchSystemEnvironment", "constructor-arg", "encryptor", "environment", "trimValues");
  }

  /** Those in the files that a bean names, and in its `<prop>`s. */
  readProperties(bean: Element): Map<string, string> {
    const properties = new Map<string, string>();
    for (const prop of bean.named("prop")) {
      // Placeholders in it are filled in when it is used, as they are for a line of a file.
      properties.set(prop.text("key") ?? "", prop.content);
    }
    const mayBeMissing = bean.flag("ignoreResourceNotFound") ?? bean.flag("ignore-resource-not-found");
    for (const attribute of ["location", "locations"]) {
      for (const resource of splitNames(bean.text(attribute) ?? "")) {
        const file = this.placeholders.pathOf(resource);
        if (mayBeMissing && !existsSync(file)) continue;
        for (const [key, { value }] of readProperties(file, this.sources, bean.where(attribute))) {
          properties.set(key, value);
        }
      }
    }
    return properties;
  }
}
