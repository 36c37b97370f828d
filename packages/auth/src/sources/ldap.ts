import { Filter } from "ldapts";
import type { LoginAnswer } from "../identity.ts";
import { isUnder, partsOf, valueOfPart } from "./dn.ts";
import { type Entry, type LdapConnection, valuesOf } from "./ldap-connection.ts";
import { LdapPool } from "./ldap-pool.ts";
import type { SourceContext, SourceHooks } from "./login-source.ts";
import { RemoteCalls } from "./remote-calls.ts";
import type { LdapSettings } from "./settings.ts";

const MAX_CREDENTIAL_LENGTH = 1024;
/** RFC 4511, 4.5.1.8: asks for no attributes. An empty list would ask for all. */
const NO_ATTRIBUTES = "1.1";

/** Finds the user's entry, binds as it with the password, and then looks up its groups. */
export function ldapLogins(settings: LdapSettings, context: SourceContext): SourceHooks {
  const pool = new LdapPool(settings, context);
  const calls = new RemoteCalls(settings, context);
  const nameAttribute = /([\w-]+)=\{user\}(\)|$)/.exec(settings.userFilter)?.[1];

  async function logIn(connection: LdapConnection, userName: string, password: string): Promise<LoginAnswer> {
    const { userBase, userFilter, userSubtree, userGroupsAttribute } = settings;
    const [entry, namesake] = await connection.search(userBase, {
      filter: fillIn(userFilter, { user: userName }),
      scope: userSubtree ? "sub" : "one",
      attributes: [nameAttribute ?? NO_ATTRIBUTES, ...(userGroupsAttribute === undefined ? [] : [userGroupsAttribute])],
      sizeLimit: 2,
    });
    if (entry === undefined) return undefined;
    if (namesake !== undefined) {
      context.log.warn(
        { entries: [entry.dn, namesake.dn] },
        "An LDAP user is refused, since two entries have that name",
      );
      return false;
    }
    if (!(await connection.acceptsPassword(entry.dn, password))) return false;
    const name = canonicalName(userName, valuesOf(entry, nameAttribute ?? NO_ATTRIBUTES));
    const searched = await searchGroups(connection, settings, { user: name, dn: entry.dn });
    return { name, groups: [...listedGroups(entry, settings), ...searched] };
  }

  return {
    authenticate({ userName = "", password = "" }, { address }) {
      // RFC 4513, 5.1.2: many servers take a bind with no password for an anonymous one, and report success.
      if (password === "" || password.includes("\0")) return undefined;
      // A server hangs up on a request that it finds too large, which would look as if it were down.
      if (Math.max(userName.length, password.length) > MAX_CREDENTIAL_LENGTH) return undefined;
      return calls.ask([userName, password], address, (signal) =>
        pool.use(signal, (connection) => logIn(connection, userName, password)),
      );
    },
    invalidate: (user) => calls.invalidate(user),
  };
}

/** The directory ignores case and spaces, but sessions, bans and limits need one name for each user. */
function canonicalName(typed: string, inEntry: readonly string[]): string {
  const folded = typed.normalize("NFKC").trim().replace(/\s+/g, " ").toLowerCase();
  return inEntry.find((name) => name.toLowerCase() === folded) ?? inEntry.at(0) ?? folded;
}

/** In one pass, so that a name which holds a placeholder stays as it is. */
function fillIn(filter: string, values: Readonly<Record<string, string>>): string {
  return filter.replace(/\{(user|dn)\}/g, (_placeholder, name) => Filter.escape(values[name] ?? ""));
}

/** Those that the user's own entry names, as `memberOf` does. */
function listedGroups(entry: Entry, { userGroupsAttribute, groupBase = "" }: LdapSettings): string[] {
  return valuesOf(entry, userGroupsAttribute ?? NO_ATTRIBUTES).flatMap((value) => {
    if (!value.includes("=")) return [value];
    return isUnder(value, groupBase) ? [valueOfPart(partsOf(value)[0])] : [];
  });
}

async function searchGroups(
  connection: LdapConnection,
  { groupBase, groupFilter, groupSubtree, groupNameAttribute, nestedGroupFilter }: LdapSettings,
  member: { readonly user: string; readonly dn: string },
): Promise<string[]> {
  if (groupBase === undefined) return [];
  const namesByDn = new Map<string, string[]>();
  const filters = [fillIn(groupFilter, member)];
  // The list grows as it is walked. Groups may hold each other, so each is followed once.
  for (const filter of filters) {
    const scope = groupSubtree ? "sub" : "one";
    for (const group of await connection.search(groupBase, { filter, scope, attributes: [groupNameAttribute] })) {
      if (namesByDn.has(group.dn)) continue;
      namesByDn.set(group.dn, valuesOf(group, groupNameAttribute));
      if (nestedGroupFilter !== undefined) filters.push(fillIn(nestedGroupFilter, { dn: group.dn }));
    }
  }
  return [...namesByDn.values()].flat();
}
