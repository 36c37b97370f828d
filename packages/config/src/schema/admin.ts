import { z } from "zod";
import { operator, type UserConfig } from "./security.ts";
import { sslContext } from "./ssl-context.ts";
import { flag, integer, names, path, text } from "./values.ts";

const plainHttp = z.strictObject({
  host: text.prefault("127.0.0.1").describe("It may be off loopback only if `admin.host` is."),
  port: integer(0, 65_535).describe("Another than `admin.port`."),
});

export const admin = z.strictObject({
  host: text.prefault("127.0.0.1").describe("Any other address than loopback needs users."),
  port: integer(0, 65_535).prefault(8161).describe("`--admin-port` overrides it."),
  https: flag.prefault(false).describe("Serve HTTPS, with the certificate of `sslContext`."),
  sslContext: sslContext.optional().describe("This port's own certificate, with the keys of `sslContext`."),
  plainHttp: plainHttp.optional().describe("With `https`: a second port that serves the same without TLS."),
  fallBackToLoopback: flag
    .prefault(false)
    .describe("If no operator could log in from `host`, open on loopback and say why, instead of refusing to start."),
  loginRequired: flag.prefault(false).describe("Ask for a login even on loopback and while there are no users."),
  users: z
    .array(operator)
    .prefault([])
    .describe("The operators. With none here or in the files below, the users of `authentication` log in."),
  realmFile: path.optional().describe("ActiveMQ's `jetty-realm.properties`, with lines of `user: password, role`."),
  usersFile: path.optional().describe("A JAAS `users.properties` of operators."),
  groupsFile: path.optional().describe("A JAAS `groups.properties` for `usersFile`."),
  adminGroups: names.prefault(["admin", "admins"]).describe("The groups that may change things."),
  viewerGroups: names.prefault(["viewer", "viewers"]).describe("The groups that may only look, at messages too."),
});

export const http = z.strictObject({
  allowedHosts: names
    .prefault([])
    .describe(
      "The names that a port with no login answers to, beside IP addresses, `localhost` and this machine's name.",
    ),
  allowedOrigins: names.prefault([]).describe("Sites whose pages may use REST, such as `https://app.example.com`."),
});

export const DEFAULT_ADMIN: AdminConfig = admin.parse({});

export type AdminConfig = Omit<z.output<typeof admin>, "users"> & {
  users: UserConfig[];
  /** Where the port does not do what its configuration asks, and why. */
  warnings?: readonly string[];
};
