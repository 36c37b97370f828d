import { dirname, join, resolve } from "node:path";
import { describePlace, type Place } from "../problems.ts";
import { hasEmptyValue, readNamedLines } from "../properties.ts";
import type { Beans } from "./beans.ts";
import { type Draft, type Element, Sourced } from "./element.ts";
import { ldapLogins } from "./ldap.ts";
import { type LoginModule, readLoginConfig } from "./login-config.ts";

const PREFIX = "org.apache.activemq.jaas.";
const LDAP_MODULE = `${PREFIX}LDAPLoginModule`;

/** The settings that an authentication plugin maps to. */
export interface Logins {
  readonly authentication: Draft;
  allowAnonymous?: unknown;
  /** A JAAS module asked for its files to be reread when they change. */
  watchesFiles?: boolean;
  /** The cipher of the `ENC(...)` values in those files. */
  algorithm?: string;
}

export function loginConfigFile({ placeholders }: Beans): string {
  const named = placeholders.value("java.security.auth.login.config");
  return resolve(named ?? join(placeholders.confDirectory, "login.config"));
}

/** `attribute` names the plugin's entry in `login.config`. */
export function addJaasDomain(
  logins: Logins,
  plugin: Element,
  attribute: string,
  defaultName: string,
  beans: Beans,
): void {
  const file = loginConfigFile(beans);
  const domains = readLoginConfig(file, beans.sources, plugin.where());
  const name = plugin.text(attribute) ?? defaultName;
  const modules =
    domains.get(name) ??
    plugin.fail(`${file} has no entry "${name}"; it has ${[...domains.keys()].join(", ")}`, attribute);
  plugin.skip("discoverLoginConfig");

  // That one only logs, as the audit log does here.
  const deciding = modules.filter(({ className }) => className !== `${PREFIX}AuditLoginModule`);
  const areAlternatives = deciding.slice(0, -1).every(({ flag }) => flag === "sufficient");
  if (!areAlternatives || new Set(deciding.map(({ className }) => className)).size < deciding.length) {
    plugin.note("blocks", `in ${file}, several modules must be of different kinds, and all but the last "sufficient"`);
  }
  for (const module of deciding) addModule(logins, module, plugin, beans);
  const { ldap, usersFile } = logins.authentication;
  if (!deciding.some(({ className }) => className === LDAP_MODULE) || !(ldap instanceof Sourced)) return;
  // A group that may create queues is often called "admins". It gets no console unless it had ActiveMQ's.
  if (beans.jetty !== undefined && beans.consoleLdapEntry !== name) ldap.value.operators = false;
  if (usersFile !== undefined) plugin.note("differs", "a name that the users file has is never looked up in LDAP");
}

/** ActiveMQ lets such a user in by name alone, even where a variable that was left unset is the cause. */
export function noteEmptyPassword(plugin: Element, place: Place | undefined): void {
  const user = place === undefined ? "a user" : `the user at ${describePlace(place)}`;
  plugin.note("unsupported", `${user} has no password, and so cannot log in`);
}

function skipEmptyPasswords({ authentication }: Logins, usersFile: Sourced, plugin: Element, beans: Beans): void {
  const file = String(usersFile.value);
  for (const line of [...readNamedLines(file, beans.sources, usersFile.where).values()].filter(hasEmptyValue)) {
    noteEmptyPassword(plugin, { file, line: line.startingLineNumber });
    authentication.skipEmptyPasswords = true;
  }
}

function addModule(logins: Logins, module: LoginModule, plugin: Element, beans: Beans): void {
  const where = { place: module.place, key: module.className };
  const asked = new Set(["debug", "decrypt"]);
  const option = (name: string): string | undefined => {
    asked.add(name);
    const text = module.options.get(name);
    return text === undefined ? undefined : beans.expand(text, where);
  };
  const folder = resolve(option("baseDir") ?? dirname(module.place.file));
  const fileOf = (name: string, fallback: string): Sourced =>
    new Sourced(resolve(folder, option(PREFIX + name) ?? fallback), where);
  const { authentication } = logins;

  switch (module.className) {
    case `${PREFIX}PropertiesLoginModule`: {
      const usersFile = fileOf("properties.user", "user");
      authentication.usersFile = usersFile;
      authentication.groupsFile = fileOf("properties.group", "group");
      skipEmptyPasswords(logins, usersFile, plugin, beans);
      break;
    }
    case `${PREFIX}TextFileCertificateLoginModule`:
      authentication.certificateUsersFile = fileOf("textfiledn.user", "user");
      authentication.certificateGroupsFile = fileOf("textfiledn.group", "group");
      break;
    case `${PREFIX}GuestLoginModule`:
      logins.allowAnonymous = true;
      authentication.anonymousUser = option(`${PREFIX}guest.user`) ?? "guest";
      authentication.anonymousGroup = option(`${PREFIX}guest.group`) ?? "guests";
      if (option("credentialsInvalidate") !== "true") {
        plugin.note("differs", "a wrong password is refused, and makes no guest");
      }
      break;
    case LDAP_MODULE: {
      const keys = ldapLogins(option, (message) => plugin.note("blocks", `${describePlace(module.place)}: ${message}`));
      authentication.ldap = new Sourced(keys, where);
      break;
    }
    default:
      plugin.note("blocks", `${module.className} (${describePlace(module.place)}) is not supported`);
      return;
  }
  if (option("reload") === "true") logins.watchesFiles = true;
  logins.algorithm = option("algorithm") ?? logins.algorithm;
  for (const name of [...module.options.keys()].filter((each) => !asked.has(each))) {
    plugin.note(
      "unsupported",
      `the option ${name} of ${module.className} (${describePlace(module.place)}) is unknown, and has no effect`,
    );
  }
}
