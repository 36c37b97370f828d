import { isLoopback } from "@ferrymq/auth";
import { revealObfuscated } from "./jetty-password.ts";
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
  checkPorts(admin, config, origin);
  const { usersFile, groupsFile } = admin;
  const inRealm = realmUsers(admin, sources, origin);
  const hasWeakHash = ({ password = "" }: UserConfig): boolean => /^(MD5|CRYPT):/.test(password);
  const users = [...admin.users, ...inRealm.filter((user) => !hasWeakHash(user))];
  const lockedOut = inRealm.filter(hasWeakHash).map(({ username }) => username);
  const weakHashes = `These operators cannot log in: ${lockedOut.join(", ")}. MD5: and CRYPT: hashes are too weak; make others with "ferrymq passwd"`;
  // Operators are listed as other users are, but under another key.
  const locate = ([, ...rest]: KeyPath): ReturnType<Origin["locate"]> => {
    const path = rest[0] === "users" && Number(rest[1]) >= admin.users.length ? ["realmFile"] : rest;
    return { key: describeKeyPath(["admin", ...path]), ...origin.locate(["admin", ...path]) };
  };
  const listed = { ...authentication.parse({}), users, usersFile, groupsFile };
  return {
    ...admin,
    users: allUsers({ ...config, authentication: listed }, sources, { ...origin, locate }),
    warnings: lockedOut.length > 0 ? [weakHashes] : undefined,
  };
}

function checkPorts(admin: AdminConfig, config: Config, origin: Origin): void {
  const fail = (key: string, message: string): never => {
    throw new ConfigError([{ ...whereabouts(["admin", key], origin), message }]);
  };
  const context = admin.sslContext ?? config.sslContext;
  if (admin.https && !context?.certificate && !context?.keyStore) {
    fail("https", "needs an sslContext with the broker's certificate");
  }
  for (const key of ["sslContext", "plainHttp"] as const) {
    if (!admin.https && admin[key] !== undefined) fail(key, "has no effect without https: true");
  }
  // Who may log in is decided by `admin.host`.
  if (admin.plainHttp !== undefined && isLoopback(admin.host) && !isLoopback(admin.plainHttp.host)) {
    fail("plainHttp", "may be off loopback only if admin.host is");
  }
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
    const roles = splitNames(rest.join(","));
    if (roles.some((role) => /["'#;]/.test(role))) fail("expected roles with commas between, and no quotes or comment");
    // `user` is what ActiveMQ calls the role that may only look.
    const groups = roles.includes("user") ? [...new Set([...roles, ...viewerGroups])] : roles;
    return { username, password: revealObfuscated(password), groups };
  });
}
