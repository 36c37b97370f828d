import { createHash } from "node:crypto";
import { LoginSource, type SourceContext } from "./login-source.ts";
import type { HttpSettings, JwtSettings, LdapSettings } from "./settings.ts";

interface Common {
  readonly groups: readonly string[];
}

export function jwtSource(settings: JwtSettings & Common, context: SourceContext): LoginSource {
  const { issuer, audience, jwksUrl, publicKey, secret, algorithms, userClaim, groups } = settings;
  // Whoever replaces a secret that has leaked expects the tokens that were made with it to end.
  const trusted = JSON.stringify([issuer, audience, jwksUrl, publicKey, secret, algorithms, userClaim]);
  const trust = createHash("sha256").update(trusted).digest("base64");
  const load = () => import("./jwt.ts").then(({ jwtLogins }) => jwtLogins(settings, context));
  return new LoginSource({ name: "jwt", groups, trust, load }, context);
}

export function ldapSource(settings: LdapSettings & Common, context: SourceContext): LoginSource {
  const load = () => import("./ldap.ts").then(({ ldapLogins }) => ldapLogins(settings, context));
  return new LoginSource({ name: "ldap", groups: settings.groups, trust: "", load }, context);
}

export function httpSource(settings: HttpSettings & Common, context: SourceContext): LoginSource {
  const load = () => import("./http.ts").then(({ httpLogins }) => httpLogins(settings, context));
  return new LoginSource({ name: "http", groups: settings.groups, trust: "", load }, context);
}
