import { PUBLIC_KEY_ALGORITHMS, SECRET_ALGORITHMS } from "@ferrymq/auth";
import { z } from "zod";
import { duration, flag, integer, names, path, secret, text, value } from "./values.ts";

type Check<Keys> = (payload: z.core.ParsePayload<Keys>) => void;

/** `findProblem` gives the key that is wrong, and what is wrong with it. */
function check<Keys>(findProblem: (keys: Keys) => [key: string, message: string] | undefined): Check<Keys> {
  return ({ value: keys, issues }) => {
    const problem = issues.length === 0 ? findProblem(keys) : undefined;
    if (problem !== undefined) issues.push({ code: "custom", path: [problem[0]], message: problem[1], input: keys });
  };
}

function isWebUrl(input: string): boolean {
  return /^https?:\/\//.test(input) && URL.canParse(input);
}

const webUrl = value<string, string>({
  name: "URL",
  expected: "a URL that starts with https:// or http://",
  jsonTypes: ["string"],
  read: (input) => (isWebUrl(input.trim()) ? input.trim() : undefined),
});

const ldapUrls = names
  .transform((list) => list.flatMap((item) => item.trim().split(/\s+/)).map((url) => url.toLowerCase()))
  .refine((urls) => urls.length > 0 && urls.every((url) => /^ldaps?:\/\/[^/@]+\/?$/.test(url) && URL.canParse(url)), {
    error: "expected URLs such as ldaps://ldap.example.com, with no path",
  })
  .meta({ type: ["array", "string"], items: { type: "string" }, "x-kind": "names" });

function ldapFilter(...placeholders: string[]): z.ZodType<string, string> {
  return value({
    name: "filter",
    expected: "an LDAP filter such as (cn=Read)",
    jsonTypes: ["string"],
    read: (input) => input.trim() || undefined,
    mistakeIn(input) {
      if (input.split("(").length !== input.split(")").length) return "its brackets do not pair up";
      const used = input.match(/\{\w*\}/g) ?? [];
      const isSound =
        used.every((each) => placeholders.includes(each)) && used.length >= Math.min(1, placeholders.length);
      return isSound ? undefined : `expected a filter with ${placeholders.join(" or ") || "no placeholder"} in it`;
    },
  });
}

const remote = {
  trustStore: path.optional().describe("The authorities of the server's certificate, as PEM. Unset, Node's own."),
  timeout: duration
    .refine((ms) => ms > 0, { error: "expected more than 0" })
    .prefault("5s")
    .describe("How long the server has to answer."),
};

const calls = {
  concurrency: integer(1, 1000).prefault(32).describe("How many logins the server is asked about at once."),
  cacheTime: duration.prefault("60s").describe("How long an accepted login is not asked about again; 0 always asks."),
};

const membership = {
  groups: names.prefault([]).describe("Groups that all its users are in, beside their own."),
  operators: flag.prefault(true).describe("Its users may log in to the admin port, if their groups give them a role."),
};

export const jwt = z
  .strictObject({
    issuer: text.describe(
      "What a token's `iss` must be. With none of the next three keys, its keys are found from it.",
    ),
    jwksUrl: webUrl.optional().describe("Where the issuer publishes its keys."),
    publicKey: text.optional().describe("Keys or certificates as PEM, or the path of a file with them."),
    secret: secret.optional().describe("For tokens that are signed with HMAC. At least 32 characters."),
    audience: names
      .refine((list) => list.length > 0, { error: "expected at least one name" })
      .describe("A token's `aud` must hold one of these."),
    algorithms: names.optional().describe("Unset, all that suit the kind of key, such as `RS256` and `ES256`."),
    userClaim: text.prefault("sub").describe("The claim with the user's name."),
    groupsClaim: text
      .prefault("groups")
      .describe("The claim with the groups, such as `realm_access.roles` or `scope`."),
    ...membership,
    ...remote,
  })
  .check(
    check((keys) => {
      const [first, second] = (["jwksUrl", "publicKey", "secret"] as const).filter((key) => keys[key] !== undefined);
      if (second !== undefined) return [second, `cannot be used together with ${first}`];
      if (first === undefined && !isWebUrl(keys.issuer)) {
        return ["issuer", "is no URL, so its keys cannot be found; give jwksUrl, publicKey or secret"];
      }
      const suitable = first === "secret" ? SECRET_ALGORITHMS : PUBLIC_KEY_ALGORITHMS;
      const { algorithms = suitable } = keys;
      const isSuitable = algorithms.length > 0 && algorithms.every((algorithm) => suitable.includes(algorithm));
      return isSuitable ? undefined : ["algorithms", `expected some of ${suitable.join(", ")}`];
    }),
  );

const ldapServer = {
  url: ldapUrls.describe("Such as `ldaps://ldap.example.com`. Several are tried in turn."),
  startTls: flag.prefault(false).describe("On `ldap://`, start TLS before anything is sent."),
  bindDn: text.optional().describe("The account with which the broker searches. Unset, it searches anonymously."),
  bindPassword: secret.optional().describe("That account's password."),
};

const checkAccount = check(({ bindDn, bindPassword }: { bindDn?: string; bindPassword?: string }) => {
  if ((bindDn === undefined) === (bindPassword === undefined)) return undefined;
  return bindDn === undefined ? ["bindPassword", "needs a bindDn"] : ["bindDn", "needs a bindPassword"];
});

export const ldap = z
  .strictObject({
    ...ldapServer,
    userBase: text.describe("Where users are, such as `ou=people,dc=example,dc=com`."),
    userFilter: ldapFilter("{user}").prefault("(uid={user})").describe("Finds the entry of `{user}`."),
    userSubtree: flag.prefault(true).describe("Search all levels under `userBase`, and not only the first."),
    userGroupsAttribute: text.optional().describe("An attribute of a user that names its groups, such as `memberOf`."),
    groupBase: text.optional().describe("Where groups are. Unset, none are searched for."),
    groupFilter: ldapFilter("{dn}", "{user}")
      .prefault("(|(member={dn})(uniqueMember={dn})(memberUid={user}))")
      .describe("Finds the groups of `{user}`, whose entry is `{dn}`."),
    groupSubtree: flag.prefault(true).describe("Search all levels under `groupBase`, and not only the first."),
    groupNameAttribute: text.prefault("cn").describe("The attribute with a group's name."),
    nestedGroupFilter: ldapFilter("{dn}")
      .optional()
      .describe("Finds the groups that hold the group `{dn}`, such as `(member={dn})`."),
    ...membership,
    ...calls,
    ...remote,
  })
  .check(checkAccount);

export const httpLogin = z.strictObject({
  url: webUrl.describe("Gets a POST for each login."),
  bearerToken: secret.optional().describe("Sent in `Authorization`, so that the service knows the broker."),
  ...membership,
  ...calls,
  ...remote,
});

export const ldapPermissions = z
  .strictObject({
    ...ldapServer,
    queueBase: text.optional().describe("Holds an entry for each pattern of queues, with `$` for `>`."),
    topicBase: text.optional().describe("The same for topics."),
    tempBase: text.optional().describe("Holds the permissions of temporary destinations."),
    readFilter: ldapFilter().prefault("(cn=Read)").describe("Finds the entries whose members may read."),
    writeFilter: ldapFilter().prefault("(cn=Write)").describe("Those whose members may write."),
    adminFilter: ldapFilter().prefault("(cn=Admin)").describe("Those whose members may create and delete."),
    memberAttribute: text.prefault("member").describe("The attribute of those entries that lists the members."),
    legacyGroupMapping: flag.prefault(false).describe("A member is written `cn=GROUP`, and is not looked up."),
    groupObjectClass: text.prefault("groupOfNames").describe("The class of a member that is a group."),
    groupNameAttribute: text.prefault("cn").describe("The attribute with its name."),
    userObjectClass: text.prefault("person").describe("The class of a member that is a user."),
    userNameAttribute: text.prefault("uid").describe("The attribute with its name."),
    refreshPeriod: duration.prefault("30s").describe("How often they are read again; 0 is only at a reload."),
    ...remote,
  })
  .check(checkAccount)
  .check(
    check(({ queueBase, topicBase }) =>
      (queueBase ?? topicBase) ? undefined : ["queueBase", "is missing, and so is topicBase"],
    ),
  );
