import { z } from "zod";
import { httpLogin, jwt, ldap, ldapPermissions } from "./login-sources.ts";
import { exactlyOneOf, flag, integer, names, path, patterns, secret, text } from "./values.ts";

const PASSWORD_FORMS = "A hash from `ferrymq passwd`, a Jasypt `ENC(...)` value, or plain text.";

const user = z
  .strictObject({
    username: text.describe("The login name."),
    password: secret.optional().describe(PASSWORD_FORMS),
    certificate: text
      .optional()
      .describe("The subject of a client certificate that logs in as this user, such as `CN=billing,O=Example`."),
    groups: names.prefault([]).describe("The groups that permissions refer to."),
  })
  .refine((entry) => entry.password !== undefined || entry.certificate !== undefined, {
    error: "expected a password or a certificate",
  });

/** The admin port asks for no client certificate. */
export const operator = z.strictObject({
  username: user.shape.username,
  password: secret.describe(PASSWORD_FORMS),
  groups: names.prefault([]).describe("One of `adminGroups` or `viewerGroups` gives the role."),
});

export const authentication = z.strictObject({
  required: flag.prefault(false).describe("Ask for a login even while there are no users, so that nobody gets in."),
  users: z.array(user).prefault([]).describe("Users, beside those in the files below."),
  usersFile: path.optional().describe("A JAAS `users.properties`, with lines of `user=password`."),
  skipEmptyPasswords: flag
    .optional()
    .describe("A line of `usersFile` such as `guest=` is no error. That user cannot log in."),
  groupsFile: path.optional().describe("A JAAS `groups.properties` for `usersFile`, with lines of `group=user,user`."),
  certificateUsersFile: path.optional().describe("A JAAS file with lines of `user=certificate subject`."),
  certificateGroupsFile: path.optional().describe("The groups of the users in `certificateUsersFile`."),
  commonNameGroups: names
    .optional()
    .describe("If set, any other verified client certificate logs in under its common name, in these groups."),
  jwt: jwt.optional().describe("Lets in whoever gives a JSON Web Token of this issuer."),
  ldap: ldap.optional().describe("Asks a directory about the names that none of the users has."),
  http: httpLogin.optional().describe("Asks a web service about the names that are still unknown."),
  brokerGroups: names.prefault("brokers").describe("The groups whose members may link to this broker as brokers."),
  brokerSecret: secret
    .optional()
    .describe(
      "Brokers that find each other by multicast prove that they share it. Unset, it is `FERRYMQ_BROKER_SECRET`.",
    ),
  anonymousUser: text.prefault("anonymous").describe("The name of a client that does not log in."),
  anonymousGroup: text.prefault("anonymous").describe("The group of a client that does not log in."),
});

export const encryption = z.strictObject({
  algorithm: text.prefault("PBEWithMD5AndDES").describe("That, or one like `PBEWithHmacSHA512AndAES_256`."),
  passwordEnvName: text.prefault("ACTIVEMQ_ENCRYPTION_PASSWORD").describe("The environment variable with the key."),
  password: secret.optional().describe("The key itself, instead."),
  keyObtentionIterations: integer(1, 1_000_000).prefault(1000).describe("As when the values were made."),
});

const grants = {
  read: names.prefault([]).describe("The groups that may consume and browse; `*` is everyone who gets in."),
  write: names.prefault([]).describe("The groups that may send."),
  admin: names.prefault([]).describe("The groups that may create and delete. The first use of a queue creates it."),
};

const authorizationEntry = z
  .strictObject({
    queue: patterns("queue").optional().describe("The queues. A level may be `{user}` or `{clientId}`."),
    topic: patterns("topic").optional().describe("The topics, likewise."),
    ...grants,
  })
  .check(exactlyOneOf("queue", "topic"));

const clientIdRule = z.strictObject({
  groups: names.describe("The groups that this rule binds; `*` is everyone."),
  allow: names.describe("The client ids that they may use. `{user}` is the login name, and a last `*` is any ending."),
});

export const authorization = z
  .strictObject({
    entries: z.array(authorizationEntry).prefault([]).describe("Entries that match add up. No entry means no access."),
    tempDestinations: z
      .strictObject(grants)
      .optional()
      .describe("Who may use temporary destinations. Unset, everyone may. Only the owner ever consumes."),
    ldap: ldapPermissions.optional().describe("More entries, from a directory that is laid out as for ActiveMQ."),
    clientIds: z.array(clientIdRule).prefault([]).describe("Ties client ids to logins. Rules that apply add up."),
  })
  .check(({ value, issues }) => {
    for (const [index, entry] of value.entries.entries()) {
      const key = entry.queue === undefined ? "topic" : "queue";
      const levels = (entry[key] ?? [])
        .flatMap((pattern) => pattern.levels)
        .filter((level) => typeof level === "string");
      const message = problemWithPlaceholders(levels, value.clientIds.length > 0);
      if (message !== undefined) issues.push({ code: "custom", message, input: entry, path: ["entries", index, key] });
    }
  });

function problemWithPlaceholders(levels: readonly string[], clientIdsAreTied: boolean): string | undefined {
  if (levels.some((level) => /\{\w+\}/.test(level) && level !== "{user}" && level !== "{clientId}")) {
    return "a placeholder must be {user} or {clientId}, and a whole level, with dots around it";
  }
  if (levels.includes("{clientId}") && !clientIdsAreTied) {
    return "a client picks its own id, so {clientId} confines nobody until authorization.clientIds ties ids to logins";
  }
  return undefined;
}

export type UserConfig = z.output<typeof user>;
export type AuthorizationConfig = z.output<typeof authorization>;
