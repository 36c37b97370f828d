import { createHash } from "node:crypto";
import { LoginSource, type SourceContext } from "./login-source.ts";
import type { HttpSettings, JwtSettings, LdapSettings } from "./settings.ts";

interface Common {
  readonly groups: readonly string[];
}

export function jwtSource(settings: JwtSettings & Common, context: SourceContext): LoginSource {
  const { issuer, audience, jwksUrl, publicKey, secret, algorithms, userClaim, groupsClaim, groups } = settings;
  // Whoever replaces a secret that has leaked expects the tokens that were made with it to end.
  const trust = trustOf([issuer, audience, jwksUrl, publicKey, secret, algorithms, userClaim, groupsClaim, groups]);
  const load = () => import("./jwt.ts").then(({ jwtLogins }) => jwtLogins(settings, context));
  return new LoginSource({ name: "jwt", groups, trust, load }, context);
}

export function ldapSource(settings: LdapSettings & Common, context: SourceContext): LoginSource {
  const { userBase, userFilter, userSubtree, userGroupsAttribute, groups } = settings;
  const { groupBase, groupFilter, groupSubtree, groupNameAttribute, nestedGroupFilter } = settings;
  const trust = trustOf([
    [userBase, userFilter, userSubtree, userGroupsAttribute],
    [groupBase, groupFilter, groupSubtree, groupNameAttribute, nestedGroupFilter],
    groups,
  ]);
  const load = () => import("./ldap.ts").then(({ ldapLogins }) => ldapLogins(settings, context));
  return new LoginSource({ name: "ldap", groups, trust, load }, context);
}

export function httpSource(settings: HttpSettings & Common, context: SourceContext): LoginSource {
  const { groups } = settings;
  const load = () => import("./http.ts").then(({ httpLogins }) => httpLogins(settings, context));
  return new LoginSource({ name: "http", groups, trust: trustOf(groups), load }, context);
}

/** Takes the settings that decide who gets in, and in which groups. A server may move without ending a login. */
function trustOf(settings: readonly unknown[]): string {
  return createHash("sha256").update(JSON.stringify(settings)).digest("base64");
}
