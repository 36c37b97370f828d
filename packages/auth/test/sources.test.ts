import { generateKeyPairSync } from "node:crypto";
import { Destination, type RefusalError } from "@ferrymq/commands";
import { FakeClock, SILENT_LOG } from "@ferrymq/commands/testing";
import { exportJWK, SignJWT } from "jose";
import { expect, test, vi } from "vitest";
import { nextTurn } from "../../../test-support/waiting.ts";
import { checkedAnswer, type LoginAnswer, LoginMemory, newStopController, UserAuthenticator } from "../src/index.ts";
import { RecentMap } from "../src/recent-map.ts";
import { isUnder, partsOf, valueOfPart } from "../src/sources/dn.ts";
import { HttpClient } from "../src/sources/http-client.ts";
import { jwtLogins } from "../src/sources/jwt.ts";
import { FETCH_INTERVAL_MS, KEYS_FRESH_MS } from "../src/sources/jwt-keys.ts";
import { LoginSource, type SourceHooks } from "../src/sources/login-source.ts";
import { MAX_WAITING_CALLS, RemoteCalls } from "../src/sources/remote-calls.ts";

const CLIENT = { address: "192.0.2.1", port: 1, protocol: "mqtt" };
const CALLS = { timeout: 5000, concurrency: 2, cacheTime: 60_000 };

function newContext() {
  const stopper = newStopController();
  return { clock: new FakeClock(), log: SILENT_LOG, stop: stopper.signal, stopper };
}

function sourceOf(name: string, authenticate: SourceHooks["authenticate"], context = newContext()) {
  return new LoginSource({ name, groups: [`all-${name}`], trust: "", load: async () => ({ authenticate }) }, context);
}

test("each link of the chain is asked only if those before it have no answer", async () => {
  const asked: string[] = [];
  const knowing = (link: string) => (credentials: { userName?: string }) => {
    asked.push(link);
    if (credentials.userName === `down-${link}`) throw new Error("down");
    if (credentials.userName === `not-${link}`) return false;
    return credentials.userName === link || link === "jwt" ? { name: "ann" } : undefined;
  };
  const authenticator = new UserAuthenticator(
    {
      hook: knowing("hook"),
      tokens: sourceOf("jwt", knowing("jwt")),
      users: [{ username: "own", password: "right", groups: [] }],
      directories: ["ldap", "http"].map((name) => sourceOf(name, knowing(name))),
      refusesSamplePasswords: () => false,
    },
    new LoginMemory(new FakeClock()),
  );
  const login = async (userName: string, password = "right") => {
    const outcome = await authenticator.authenticate({ userName, password }, CLIENT).then(
      ({ source, groups }) => `${source} ${groups}`.trim(),
      (error: RefusalError) => error.reason,
    );
    return `${asked.splice(0)}: ${outcome}`;
  };

  expect(await login("hook")).toBe("hook: undefined");
  expect(await login("own", "Bearer eyJh.e30.c2ln\n")).toBe("hook,jwt: jwt all-jwt");
  expect(await login("own")).toBe("hook: undefined");
  expect(await login("own", "wrong")).toBe("hook: bad-credentials");
  expect(await login("ldap")).toBe("hook,ldap: ldap all-ldap");
  expect(await login("not-ldap")).toBe("hook,ldap: bad-credentials");
  expect(await login("down-ldap")).toBe("hook,ldap: unavailable");
  expect(await login("http")).toBe("hook,ldap,http: http all-http");
  expect(await login("nobody")).toBe("hook,ldap,http: bad-credentials");
});

test("guesses at a directory are slowed however the name is spelt; bad tokens and outages slow nobody", async () => {
  const memory = new LoginMemory(new FakeClock());
  const rules = {
    tokens: sourceOf("jwt", () => false),
    directories: [sourceOf("ldap", ({ password }) => (password === "down" ? Promise.reject(new Error()) : false))],
  };
  const authenticator = new UserAuthenticator({ ...rules, users: [], refusesSamplePasswords: () => false }, memory);
  const attempt = (userName: string, password: string) =>
    Promise.race([authenticator.authenticate({ userName, password }, CLIENT).catch(() => "refused"), nextTurn()]);

  for (let count = 0; count < 5; count++) {
    expect([await attempt("ann", "eyJh.e30.c2ln"), await attempt("ann", "down")]).toEqual(["refused", "refused"]);
  }
  for (const name of ["ann", "ANN", " a\u00adnn"]) expect(await attempt(name, "guess")).toBe("refused");
  expect(await attempt("Ann", "guess")).toBeUndefined();
});

test("what a source's user owns is gone with the source, and not with a user of the same name", () => {
  const owner = { name: "ann", groups: ["old"], anonymous: false, source: "ldap" };
  const users = [{ username: "ann", password: "x", groups: ["own"] }];
  const refreshed = (rules: object) =>
    new UserAuthenticator(
      { users: [], refusesSamplePasswords: () => false, ...rules },
      new LoginMemory(new FakeClock()),
    ).refresh(owner);
  expect(refreshed({ directories: [sourceOf("ldap", () => false)] })).toEqual(owner);
  expect(refreshed({ users, directories: [sourceOf("http", () => false)] })).toBeUndefined();
});

test("a login that expires is for clients only, since nothing would end a link at its expiry", async () => {
  const clock = new FakeClock();
  const hook = () => ({ name: "b", expiresAt: clock.now() + 1 });
  const rules = { hook, users: [], refusesSamplePasswords: () => false };
  const authenticator = new UserAuthenticator(rules, new LoginMemory(clock));
  await expect(authenticator.authenticate({}, CLIENT)).rejects.toThrow("a login that does not expire");
  const principal = await authenticator.authenticate({}, CLIENT, CLIENT);
  expect(authenticator.refresh(principal)).toBe(principal);
  clock.advance(1);
  expect(authenticator.refresh(principal)).toBeUndefined();
});

test("a hook's answer is tidied, and a part that cannot be meant is an error", () => {
  const checked = (answer: unknown) => checkedAnswer(answer as LoginAnswer, (text) => [Destination.parse(text)]);
  expect(checked({ name: "a", groups: [7], expiresAt: new Date(5), permissions: { read: ["b.>"] } })).toEqual({
    ...{ name: "a", groups: ["7"], expiresAt: 5 },
    permissions: { read: ["queue://b.>"], write: [], admin: [] },
  });
  expect([true, null, {}, "ann"].map(checked)).toEqual([false, false, false, false]);
  expect(() => checked({ name: "a", expiresAt: "tomorrow" })).toThrow("expiresAt");
  expect(() => checked({ name: "a", permissions: ["b.>"] })).toThrow("permissions");
});

test("10,000 logins reach a server a few at a time, and once each", async () => {
  const calls = new RemoteCalls(CALLS, newContext());
  let [running, most, total] = [0, 0, 0];
  const call = async () => {
    total++;
    most = Math.max(most, ++running);
    await null;
    running--;
    return { name: "d" };
  };
  const storm = () => Array.from({ length: 10_000 }, (_, index) => calls.ask(index, `host-${index % 50}`, call));
  await Promise.all([...storm(), ...storm()]);
  await Promise.all(storm());
  expect({ most, total }).toEqual({ most: 2, total: 10_000 });
});

test("an accepted login is remembered until its time is up or it is invalidated, and a refusal not at all", async () => {
  const context = newContext();
  const calls = new RemoteCalls(CALLS, context);
  const call = vi.fn(async (): Promise<LoginAnswer> => ({ name: "ann" }));
  const callsAfter = async (action: () => void) => {
    action();
    call.mockClear();
    await calls.ask("ann", "here", call);
    return call.mock.calls.length;
  };
  expect(await callsAfter(() => {})).toBe(1);
  expect(await callsAfter(() => context.clock.advance(59_999))).toBe(0);
  expect(await callsAfter(() => calls.invalidate("bob"))).toBe(0);
  expect(await callsAfter(() => context.clock.advance(1))).toBe(1);
  call.mockResolvedValue(false);
  expect(await callsAfter(() => calls.invalidate("ann"))).toBe(1);
  expect(await callsAfter(() => {})).toBe(1);
});

test("logins behind a server that hangs are refused in time, past the bound at once, and all at a stop", async () => {
  const context = newContext();
  const calls = new RemoteCalls(CALLS, context);
  const hang = vi.fn(() => new Promise<never>(() => {}));
  const ask = (question: number) => Promise.resolve(calls.ask(question, "here", hang)).catch((error) => error.message);
  const asked = Array.from({ length: MAX_WAITING_CALLS + 3 }, (_, index) => ask(index));
  expect(await asked.at(-1)).toContain("Too many logins are waiting");

  context.clock.advance(CALLS.timeout);
  expect(new Set(await Promise.all(asked.slice(0, -1)))).toEqual(
    new Set(["it gave no answer within 5000 ms", "a login waited over 5000 ms for its turn"]),
  );
  expect(hang).toHaveBeenCalledTimes(2);

  const late = [1, 2, 3].map(ask);
  context.stopper.abort(new Error("stopping"));
  expect(await Promise.all(late)).toEqual(["stopping", "stopping", "stopping"]);
});

const JWT = {
  issuer: "https://id.example.com",
  audience: ["mq"],
  userClaim: "sub",
  groupsClaim: "groups",
  timeout: 5000,
};

test("published keys are fetched again for a new key, but not too often, and a withdrawn one ends", async ({
  onTestFinished,
}) => {
  const context = newContext();
  const pairs = { old: generateKeyPairSync("ed25519"), new: generateKeyPairSync("ed25519") };
  let published: keyof typeof pairs = "old";
  const fetches = vi.spyOn(HttpClient.prototype, "getObject").mockImplementation(async () => ({
    keys: [{ ...(await exportJWK(pairs[published].publicKey)), kid: published }],
  }));
  onTestFinished(() => fetches.mockRestore());
  const { authenticate } = jwtLogins({ ...JWT, jwksUrl: "https://id.example.com/keys" }, context);
  const tokenBy = (kid: keyof typeof pairs) =>
    new SignJWT({ iss: JWT.issuer, aud: "mq", sub: kid, exp: 2 ** 40 })
      .setProtectedHeader({ alg: "EdDSA", kid })
      .sign(pairs[kid].privateKey);
  const tokens = { old: await tokenBy("old"), new: await tokenBy("new") };
  const login = async (kid: keyof typeof pairs) => authenticate({ password: tokens[kid] }, CLIENT);

  await Promise.all([login("old"), login("old")]);
  published = "new";
  const early = Promise.all([login("new"), login("new")]);
  await nextTurn();
  expect(fetches).toHaveBeenCalledTimes(1);
  context.clock.advance(FETCH_INTERVAL_MS);
  expect(await early).toMatchObject([{ name: "new" }, { name: "new" }]);
  expect(fetches).toHaveBeenCalledTimes(2);

  published = "old";
  context.clock.advance(KEYS_FRESH_MS);
  await expect(login("new")).rejects.toThrow("not signed with one of the issuer's keys");
});

test.for([
  [{ issuer: "https://other.example.com", jwks_uri: "https://id.example.com/keys" }, "says that the issuer is"],
  [{ issuer: JWT.issuer, jwks_uri: "http://id.example.com/keys" }, "no jwks_uri that is as secure"],
] as const)("the discovery document %j is not followed", async ([document, problem], { onTestFinished }) => {
  const fetches = vi.spyOn(HttpClient.prototype, "getObject").mockResolvedValue(document);
  onTestFinished(() => fetches.mockRestore());
  const password = `${Buffer.from('{"alg":"RS256"}').toString("base64url")}.e30.c2ln`;
  await expect(jwtLogins(JWT, newContext()).authenticate({ password }, CLIENT)).rejects.toThrow(problem);
  expect(fetches).toHaveBeenCalledTimes(1);
});

test.each([
  ["groups", { groups: ["a", 7, null, {}] }, ["a", "7"]],
  ["groups", { groups: "not admin" }, ["not admin"]],
  ["scope", { scope: "a b" }, ["a", "b"]],
  ["https://example.com/roles", { "https://example.com/roles": ["a"] }, ["a"]],
  ["access.mq.example.roles", { access: { "mq.example": { roles: ["a"] } } }, ["a"]],
  ["constructor.name", {}, []],
])("the claim %s of %j gives the groups %j", async (groupsClaim, claims, groups) => {
  const secret = "s".repeat(32);
  const password = await new SignJWT({ iss: JWT.issuer, aud: ["shop", "mq"], sub: "d7", exp: 2 ** 40, ...claims })
    .setProtectedHeader({ alg: "HS256" })
    .sign(Buffer.from(secret));
  const { authenticate } = jwtLogins({ ...JWT, secret, groupsClaim }, newContext());
  expect(await authenticate({ password }, CLIENT)).toEqual({ name: "d7", groups, expiresAt: 2 ** 40 * 1000 });
});

test.each([
  ["RS256", "rsa", { modulusLength: 2048 }],
  ["ES384", "ec", { namedCurve: "P-384" }],
] as const)(
  "%s is checked against each public key, also one whose line breaks were lost",
  async (alg, type, options) => {
    const pairs = [1, 2].map(() => generateKeyPairSync(type as "rsa", options as never));
    const publicKey = pairs
      .map((pair) => pair.publicKey.export({ type: "spki", format: "pem" }))
      .join("")
      .replaceAll("\n", " ");
    const password = await new SignJWT({ iss: JWT.issuer, aud: "mq", sub: "d7", exp: 2 ** 40 })
      .setProtectedHeader({ alg, kid: "any" })
      .sign(pairs[1].privateKey);
    const login = async (keys: object) =>
      jwtLogins({ ...JWT, publicKey, ...keys }, newContext()).authenticate({ password }, CLIENT);
    expect(await login({})).toMatchObject({ name: "d7" });
    await expect(login({ algorithms: ["ES256"] })).rejects.toThrow("algorithm");
  },
);

test("a distinguished name is split and unescaped as RFC 4514 says", () => {
  expect(partsOf("cn=a\\,b\\2B\\C3\\B6, ou=x").map(valueOfPart)).toEqual(["a,b+ö", "x"]);
  expect(["cn=a, OU=Groups,dc=x", "cn=a\\,ou=groups,dc=x", "dc=x"].map((dn) => isUnder(dn, "ou=groups,dc=x"))).toEqual([
    true,
    false,
    false,
  ]);
});

test("a map of recent entries drops the oldest and the spent, also after it has been empty", () => {
  const map = new RecentMap<number>(3, (value) => value < 0);
  const held = () => [..."abcde"].filter((key) => map.get(key) !== undefined).join("");
  for (const key of "abcad") map.set(key, 1);
  expect(held()).toBe("acd");
  map.deleteIf(() => true);
  map.set("a", -1);
  for (const key of "bc") map.set(key, 1);
  expect(held()).toBe("bc");
});
