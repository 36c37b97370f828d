import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { isLoopback } from "@ferrymq/auth";
import { DEFAULT_ADMIN } from "../../schema/admin.ts";
import type { Beans } from "../beans.ts";
import type { Draft, Element } from "../element.ts";
import { addJaasDomain, type Logins, loginConfigFile } from "../jaas.ts";
import { readJettyFiles } from "./jetty-files.ts";
import type { ConsoleSetup, LoginSource } from "./setup.ts";
import { readJettyBeans } from "./spring-beans.ts";

const NO_LOGINS_FOUND =
  "FerryMQ found no users for the console in this file. The admin port asks for a login all the same, and only the broker's own users in an admin group get in";

/** Of Jetty's files, only the console's address and who may log in matter. */
export function readConsole(_broker: Element, beans: Beans): Draft {
  if (beans.jetty === undefined) return {};
  const { importElement, file } = beans.jetty;
  const all = existsSync(file) ? beans.parse(file, importElement.where("resource")).flatMap(withDescendants) : [];
  const server = all.find(({ name }) => name === "jettyServerBean");
  const setup = server === undefined ? readJettyBeans(all, beans) : readJettyFiles(server, beans);

  const address = readAddresses(setup, importElement);
  if (setup.logins?.kind === "none") return { admin: importElement.entry(address) };

  const files = setup.logins === undefined ? usualRealm(file) : userFiles(setup.logins, importElement, beans);
  if (files === undefined) importElement.note("differs", NO_LOGINS_FOUND);
  const { adminGroups, viewerGroups } = setup;
  return {
    admin: importElement.entry({ ...address, ...(files ?? { loginRequired: true }), adminGroups, viewerGroups }),
  };
}

function readAddresses(setup: ConsoleSetup, importElement: Element): Draft {
  const { plain } = setup;
  const secure = setup.secure?.sslContext === undefined ? undefined : setup.secure;
  const main = secure ?? plain ?? setup.secure;
  const restriction = whyLoopbackOnly(setup, main?.host?.value);
  const port = main?.port?.value ?? DEFAULT_ADMIN.port;
  const summary = `FerryMQ's console, REST and Jolokia open on port ${port}${secure ? ", with HTTPS" : ""}`;
  if (restriction === undefined) importElement.judge("maps", summary);
  else importElement.judge("differs", `${summary}, on loopback only: ${restriction}`);

  const host = restriction !== undefined || allowsOnlyLoopback(setup) ? undefined : main?.host;
  const isExposed = host !== undefined && !isLoopback(host.value);
  const keys = { host, port: main?.port, fallBackToLoopback: isExposed ? true : undefined };
  if (secure === undefined) return keys;
  const plainHttp = plain && {
    host: isExposed && !secure.isRedirectedTo ? plain.host : undefined,
    port: plain.port ?? DEFAULT_ADMIN.port,
  };
  return { ...keys, https: true, sslContext: secure.sslContext, plainHttp };
}

/** Set if Jetty guards the port in a way that FerryMQ does not take over, so that it must not open to the network. */
function whyLoopbackOnly(setup: ConsoleSetup, host: string | undefined): string | undefined {
  const { secure, includedAddresses: included, excludedAddresses: excluded } = setup;
  if (secure !== undefined && secure.sslContext === undefined) return "Jetty has TLS, but its key store was not found";
  if (host === undefined || isLoopback(host) || allowsOnlyLoopback(setup)) return undefined;
  if (secure?.needsClientCertificate) return "Jetty asks for client certificates, and the admin port cannot";
  const allowsAll = excluded.length === 0 && (included.length === 0 || included.includes("0.0.0.0/0"));
  return allowsAll
    ? undefined
    : "FerryMQ does not filter by address. Use a firewall, and remove the InetAccessHandler's rules";
}

function allowsOnlyLoopback({ includedAddresses }: ConsoleSetup): boolean {
  return includedAddresses.length > 0 && includedAddresses.every(isLoopback);
}

function userFiles(logins: LoginSource, importElement: Element, beans: Beans): Draft | undefined {
  if (logins.kind === "realm") return logins.file === undefined ? undefined : { realmFile: logins.file };
  if (logins.kind !== "jaas") return undefined;
  if (logins.entry === undefined || !existsSync(loginConfigFile(beans))) {
    const inConf = (name: string): string => join(beans.placeholders.confDirectory, name);
    return { usersFile: inConf("users.properties"), groupsFile: inConf("groups.properties") };
  }
  // Guests and certificates do not log in to the admin port, so only the files of passwords are taken.
  const domain: Logins = { authentication: {} };
  addJaasDomain(domain, importElement, "loginModuleName", logins.entry, beans);
  const { usersFile, groupsFile, ldap } = domain.authentication;
  if (ldap !== undefined) beans.consoleLdapEntry = logins.entry;
  return (usersFile ?? ldap) === undefined ? undefined : { usersFile, groupsFile };
}

function usualRealm(jettyFile: string): Draft | undefined {
  const realmFile = join(dirname(jettyFile), "jetty-realm.properties");
  return existsSync(realmFile) ? { realmFile } : undefined;
}

function withDescendants(element: Element): Element[] {
  return [element, ...element.children.flatMap(withDescendants)];
}
