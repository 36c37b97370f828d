import { ConfigError, describeKeyPath, type KeyPath } from "./problems.ts";
import { readNamedLines, refuseLine } from "./properties.ts";
import type { AdminConfig } from "./schema/admin.ts";
import type { Config } from "./schema/config.ts";
import { authentication, type UserConfig } from "./schema/security.ts";
import { splitNames } from "./schema/values.ts";
import type { Sources } from "./sources.ts";
import { allUsers } from "./users.ts";
import { type Origin, whereabouts } from "./validate.ts";

/** With `users` holding every operator, from whichever file. */
export function completeAdmin(config: Config, sources: Sources, origin: Origin): AdminConfig | undefined {
  const { admin } = config;
  if (admin === undefined) return undefined;
  if (admin.https && !config.sslContext?.certificate && !config.sslContext?.keyStore) {
    const message = "needs an sslContext with the broker's certificate";
    throw new ConfigError([{ ...whereabouts(["admin", "https"], origin), message }]);
  }
  const { usersFile, groupsFile } = admin;
  const users = [...admin.users, ...realmUsers(admin, sources, origin)];
  // Operators are listed as other users are, but under another key.
  const locate = ([, ...rest]: KeyPath): ReturnType<Origin["locate"]> => {
    const path = rest[0] === "users" && Number(rest[1]) >= admin.users.length ? ["realmFile"] : rest;
    return { key: describeKeyPath(["admin", ...path]), ...origin.locate(["admin", ...path]) };
  };
  const listed = { ...authentication.parse({}), users, usersFile, groupsFile };
  return { ...admin, users: allUsers({ ...config, authentication: listed }, sources, { ...origin, locate }) };
}

function realmUsers(admin: AdminConfig, sources: Sources, origin: Origin): UserConfig[] {
  const { realmFile: file, adminGroups } = admin;
  if (file === undefined) return [];
  // ActiveMQ lists `admin` among the roles that may look too. A viewer must not be given that one.
  const viewerGroups = admin.viewerGroups.filter((group) => !adminGroups.includes(group));
  const lines = readNamedLines(file, sources, whereabouts(["admin", "realmFile"], origin));
  return [...lines].map(([username, line]) => {
    const fail = (message: string): never => refuseLine(file, line, message);
    const [password, ...rest] = line.value.split(",").map((part) => part.trim());
    if (password === "") fail("expected user: password, role");
    if (/^(MD5|CRYPT):/.test(password)) fail('MD5: and CRYPT: hashes are too weak; make one with "ferrymq passwd"');
    const roles = splitNames(rest.join(","));
    if (roles.some((role) => /["'#;]/.test(role))) fail("expected roles with commas between, and no quotes or comment");
    // `user` is what ActiveMQ calls the role that may only look.
    const groups = roles.includes("user") ? [...new Set([...roles, ...viewerGroups])] : roles;
    return { username, password: password.startsWith("OBF:") ? deobfuscate(password) : password, groups };
  });
}

/** Jetty's `OBF:` writes each byte as four digits in base 36, mixed with the byte at the other end. */
function deobfuscate(text: string): string {
  const groups = text.slice("OBF:".length).match(/U?[0-9a-z]{4}/g) ?? [];
  const bytes = groups.map((group) => {
    const number = Number.parseInt(group.slice(-4), 36);
    const [high, low] = [number >> 8, number & 0xff];
    return group.startsWith("U") ? high : (high + low - 254) / 2;
  });
  return Buffer.from(bytes).toString();
}
