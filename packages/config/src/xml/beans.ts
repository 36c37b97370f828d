import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import type { Finding, Whereabouts } from "../problems.ts";
import { readProperties } from "../properties.ts";
import { splitNames } from "../schema/values.ts";
import type { Sources } from "../sources.ts";
import type { Element, ElementScope } from "./element.ts";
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

  bean(id: string): Element | undefined {
    return this.all.find((bean) => bean.attributes.get("id")?.text === id);
  }

  /** The top-level beans of one file, not added to the others. */
  parse(file: string, namedAt: Whereabouts): Element[] {
    const root = parseElements(this.sources.bytes(file, namedAt), file, this);
    return root.name === "beans" ? root.children : [root];
  }

  /** Call once all readers have run. */
  findings(): Finding[] {
    for (const bean of this.all.filter((each) => each.isUnread && !each.isReferenced && each.name !== "beans")) {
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
    for (const bean of beans.filter(({ name }) => CONFIGURERS.test(name))) this.#readPropertiesFiles(bean.accept());
    for (const bean of beans.filter(({ name }) => name === "import")) {
      const imported = this.placeholders.pathOf(bean.accept().text("resource") ?? "", dirname(file));
      if (basename(imported).startsWith("jetty")) this.jetty = { importElement: bean, file: imported };
      else this.#add(imported, bean.where("resource"));
    }
  }

  #readPropertiesFiles(configurer: Element): void {
    const mayBeMissing = configurer.flag("ignoreResourceNotFound") ?? configurer.flag("ignore-resource-not-found");
    for (const attribute of ["location", "locations"]) {
      for (const resource of splitNames(configurer.text(attribute) ?? "")) {
        const file = this.placeholders.pathOf(resource);
        if (mayBeMissing && !existsSync(file)) continue;
        for (const [key, { value }] of readProperties(file, this.sources, configurer.where(attribute))) {
          this.placeholders.fromFiles.set(key, value);
        }
      }
    }
    configurer.skip("ignoreUnresolvablePlaceholders", "ignore-unresolvable", "order", "fileEncoding");
    configurer.skip("searchSystemEnvironment", "constructor-arg", "encryptor");
    const mode = configurer.text("systemPropertiesModeName") ?? configurer.text("system-properties-mode");
    if (mode?.endsWith("OVERRIDE")) this.placeholders.filesComeLast = true;
  }
}
