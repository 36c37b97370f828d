import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Beans } from "./beans.ts";
import type { Draft, Element } from "./element.ts";

/** Of Jetty's file, only the console's address and who may log in matter. */
export function readConsole(_broker: Element, beans: Beans): Draft {
  if (beans.jetty === undefined) return {};
  const { importElement, file } = beans.jetty;
  const all = existsSync(file) ? beans.parse(file, importElement.where("resource")).flatMap(withDescendants) : [];
  const named = (pattern: RegExp): Element | undefined => all.find(({ name }) => pattern.test(name));
  const withId = (id: string): Element | undefined => all.find((bean) => bean.attributes.get("id")?.text === id);

  const address = named(/^webConsolePort$/);
  // Passwords that Jetty kept inside TLS must not cross the network without it.
  const hasTls = named(/sslContextFactory/i) !== undefined;
  const summary = `FerryMQ's console, REST and Jolokia open on port ${address?.text("port") ?? 8161}`;
  if (hasTls) importElement.judge("differs", `${summary}, on loopback only: for HTTPS, use YAML and admin.https`);
  else importElement.judge("maps", summary);
  const place = { host: hasTls ? undefined : address?.setting("host"), port: address?.setting("port") };

  const [viewing, changing] = [withId("securityConstraint"), withId("adminSecurityConstraint")];
  const isOpen = viewing?.flag("authenticate") === false && changing?.flag("authenticate") !== true;
  if (isOpen) return { admin: importElement.entry(place) };
  const logins = {
    ...loginFiles(named(/\.\w*LoginService$/), beans, file),
    adminGroups: changing?.setting("roles"),
    viewerGroups: viewing?.setting("roles"),
  };
  return { admin: importElement.entry({ ...place, ...logins }) };
}

function loginFiles(service: Element | undefined, beans: Beans, jettyFile: string): Draft {
  const { placeholders } = beans;
  if (service?.name.endsWith(".HashLoginService")) {
    return { realmFile: service.setting("config", (text) => placeholders.pathOf(text)) };
  }
  if (service?.name.endsWith(".JAASLoginService")) {
    const inConf = (name: string): string => join(placeholders.confDirectory, name);
    return { usersFile: inConf("users.properties"), groupsFile: inConf("groups.properties") };
  }
  service?.fail("FerryMQ cannot ask this for logins; use a HashLoginService with jetty-realm.properties");
  const usualRealm = join(dirname(jettyFile), "jetty-realm.properties");
  return existsSync(usualRealm) ? { realmFile: usualRealm } : {};
}

function withDescendants(element: Element): Element[] {
  return [element, ...element.children.flatMap(withDescendants)];
}
