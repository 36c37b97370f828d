import { splitNames } from "../../schema/values.ts";
import type { Beans } from "../beans.ts";
import { type Element, Sourced } from "../element.ts";
import type { ConsoleAddress, ConsoleSetup } from "./setup.ts";
import { readSslFactory } from "./ssl-factory.ts";

const CONNECTOR = /\.jetty\..*Connector$/;
/** Jetty 7's secure connectors hold the key store's settings themselves. */
const HOLDS_KEY_STORE = /\.SslContextFactory(\$Server)?$|\.Ssl\w+Connector$/;

/** Where the `jetty.xml` of ActiveMQ up to 6.2 listens. `all` has the nested beans too. */
export function readSpringConnectors(all: readonly Element[], beans: Beans): Pick<ConsoleSetup, "plain" | "secure"> {
  const usual = readWebConsolePort(all, beans);
  const connectors = all.filter(({ name }) => CONNECTOR.test(name));
  const factoriesOf = (connector: Element): Element[] =>
    partsOf(connector, all).filter(({ name }) => HOLDS_KEY_STORE.test(name));
  const plain = connectors.find((connector) => factoriesOf(connector).length === 0);
  const secure = connectors.find((connector) => factoriesOf(connector).length > 0);
  const isRedirectedTo = all.some(({ name }) => name.endsWith(".SecuredRedirectHandler"));

  // A connector with no host listens on every address.
  const addressOf = (connector: Element, host = new Sourced("0.0.0.0", connector.where())): ConsoleAddress => ({
    host: connector.attributes.has("host") ? sourcedText(connector, "host") : host,
    port: sourcedText(connector, "port"),
  });
  const plainAddress = plain === undefined ? usual : addressOf(plain, usual.host);
  if (secure === undefined) {
    const hasTls = all.some(({ name }) => HOLDS_KEY_STORE.test(name));
    const unknown = { ...usual, sslContext: undefined, needsClientCertificate: false, isRedirectedTo };
    return { plain: plainAddress, secure: hasTls ? unknown : undefined };
  }
  const setting = (name: string): Sourced<string> | undefined =>
    sourcedText(
      factoriesOf(secure).find(({ attributes }) => attributes.has(name)),
      name,
    );
  return {
    plain: plain && plainAddress,
    secure: { ...addressOf(secure), ...readSslFactory(setting, beans), isRedirectedTo },
  };
}

/** This bean sets the properties `jetty.host` and `jetty.port` for the connectors, unless the command line has. */
function readWebConsolePort(all: readonly Element[], { placeholders }: Beans): ConsoleAddress {
  const bean = all.find(({ name }) => name === "webConsolePort");
  const [host, port] = ["host", "port"].map((attribute) => {
    const property = `jetty.${attribute}`;
    const given = placeholders.systemProperty(property);
    const setting = given === undefined ? sourcedText(bean, attribute) : new Sourced(given, { key: `-D${property}` });
    if (setting !== undefined) placeholders.setDefaultSystemProperty(property, setting.value);
    return setting;
  });
  return { host, port };
}

/** A bean, those inside it, and those that they refer to; but not the server, which has everything. */
function partsOf(bean: Element, all: readonly Element[]): Element[] {
  const parts = new Set([bean]);
  for (const part of parts) {
    const texts = [...part.attributes.values()].flatMap(({ text }) => splitNames(text));
    const ids = part.name === "ref" ? texts : texts.filter((text) => text[0] === "#").map((text) => text.slice(1));
    const referred = all.filter(({ attributes }) => ids.includes(attributes.get("id")?.text ?? ""));
    for (const next of [...part.children, ...referred]) {
      if (!next.name.endsWith(".Server")) parts.add(next);
    }
  }
  return [...parts];
}

function sourcedText(bean: Element | undefined, attribute: string): Sourced<string> | undefined {
  const text = bean?.text(attribute);
  return bean === undefined || text === undefined ? undefined : new Sourced(text, bean.where(attribute));
}
