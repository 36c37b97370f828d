import { unescape as decodePercents } from "node:querystring";
import type { Draft, Element } from "./element.ts";

/** Gives an option of a login module, or an attribute of an element. */
type Option = (name: string) => string | undefined;
type Block = (message: string) => void;

interface Server {
  readonly keys: Draft;
  /** JNDI reads names as relative to the path of the URL. */
  fullName(name: string): string | undefined;
}

/** Of `LDAPLoginModule`. As in Java, only `true` is true. */
export function ldapLogins(option: Option, block: Block): Draft {
  const isOn = (name: string): boolean => option(name)?.trim().toLowerCase() === "true";
  const filter = (name: string, ...placeholders: string[]): string | undefined =>
    (option(name) || undefined)
      ?.replace(/\{(\d)\}/g, (text, index) => placeholders[index] ?? text)
      .replaceAll("''", "'");
  const { keys, fullName } = readServer(option, block);
  const groupNameAttribute = option("roleName") || undefined;
  const groups = {
    groupBase: fullName(option("roleBase") ?? ""),
    groupFilter: filter("roleSearchMatching", "{dn}", "{user}"),
    groupSubtree: isOn("roleSearchSubtree"),
    groupNameAttribute,
  };
  const nestedGroupFilter = filter("expandRolesMatching", "{dn}");
  const expandsRoles = isOn("expandRoles");
  return {
    ...keys,
    userBase: fullName(option("userBase") ?? ""),
    userFilter: filter("userSearchMatching", "{user}") ?? "",
    userSubtree: isOn("userSearchSubtree"),
    userGroupsAttribute: option("userRoleName") || undefined,
    ...(groupNameAttribute !== undefined && groups),
    nestedGroupFilter: expandsRoles ? nestedGroupFilter : undefined,
  };
}

/** Of `<cachedLDAPAuthorizationMap>`, with ActiveMQ's defaults. */
export function ldapPermissions(map: Element): Draft {
  const defaults: Readonly<Record<string, string>> = {
    connectionURL: "ldap://localhost:1024",
    connectionUsername: "uid=admin,ou=system",
  };
  const { keys, fullName } = readServer(
    (name) => map.text(name) ?? defaults[name],
    (message) => map.note("blocks", message),
  );
  const base = (attribute: string, unit: string): string | undefined =>
    fullName(map.text(attribute) ?? `ou=${unit},ou=Destination,ou=ActiveMQ,ou=system`);
  map.skip("groupClass");
  return {
    ...keys,
    queueBase: base("queueSearchBase", "Queue"),
    topicBase: base("topicSearchBase", "Topic"),
    tempBase: base("tempSearchBase", "Temp"),
    readFilter: map.setting("readPermissionGroupSearchFilter"),
    writeFilter: map.setting("writePermissionGroupSearchFilter"),
    adminFilter: map.setting("adminPermissionGroupSearchFilter"),
    memberAttribute: map.setting("permissionGroupMemberAttribute"),
    legacyGroupMapping: map.setting("legacyGroupMapping") ?? true,
    ...map.settings("groupObjectClass", "groupNameAttribute", "userObjectClass", "userNameAttribute"),
    refreshPeriod: refreshPeriodOf(map),
  };
}

function refreshPeriodOf(map: Element): unknown {
  const interval = map.setting("refreshInterval", (text) => (Number(text) <= 0 ? undefined : text));
  if (map.flag("refreshDisabled")) return 0;
  if (interval === undefined) map.note("differs", "the directory is read every 30 s, and not told to report changes");
  return interval;
}

function readServer(option: Option, block: Block): Server {
  option("initialContextFactory");
  const mechanism = option("authentication")?.trim().toLowerCase() || "simple";
  if (mechanism !== "simple" && mechanism !== "none") block(`LDAP's ${mechanism} binds are not supported; use simple`);
  const usesTls = option("connectionProtocol")?.trim().toLowerCase() === "ssl";
  const given = option("connectionURL")?.trim().split(/\s+/) ?? [];
  const parts = given.map((url) => /^(ldaps?):\/\/([^/]+)\/?(.*)$/i.exec(url));
  const url = parts.map((part, index) => {
    if (part === null) return given[index];
    return `${usesTls ? "ldaps" : part[1]}://${part[2]}`;
  });
  const suffix = decodePercents(parts[0]?.[3] ?? "");
  const account = {
    bindDn: option("connectionUsername") || undefined,
    bindPassword: option("connectionPassword") || undefined,
  };
  return {
    keys: { url, ...(mechanism === "simple" && account) },
    fullName: (name) => [name, suffix].filter(Boolean).join(",") || undefined,
  };
}
