import { Destination, type Permission } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { type AccessRules, RuleAuthorizer } from "../src/index.ts";

const user = (name: string, ...groups: string[]) => ({ name, groups, anonymous: false });
const ANONYMOUS = { name: "anonymous", groups: ["devices"], anonymous: true };

function granting(pattern: string, more: Partial<AccessRules> = {}) {
  const entry = { patterns: [Destination.parse(pattern)], read: ["devices"], write: ["devices"], admin: [] };
  return new RuleAuthorizer({ entries: [entry], clientIds: [], ...more });
}

test.each<[string, Permission, string, boolean]>([
  ["a.>", "read", "a", true],
  ["a.>", "read", "a.b.>", true],
  ["a.>", "read", "topic://a.b", false],
  ["a.>", "admin", "a.b", false],
  ["a.>", "read", ">", false],
  ["a.*", "read", "a.>", false],
  ["a.*", "read", "a.b.c", false],
  ["a.b", "read", "a", false],
  ["a.b", "read", "a.*", true],
  ["a.b", "write", "a.*", false],
])("an entry for %s, asked to %s %s, says %s", (pattern, permission, asked, allowed) => {
  expect(granting(pattern).allows(user("u", "devices"), undefined, permission, Destination.parse(asked))).toBe(allowed);
});

test.each([
  ["d7", "d/d7/x", true],
  ["d7", "d/d8/x", false],
  ["10.0.0.7", "d/10.0.0.7/x", true],
  ["d7/x", "d/d7/x", false],
  ["*", "d/d8/x", false],
  ["+", "d/d8/x", false],
  [">", "d/d8/x", false],
  ["#", "d/#", false],
  ["d7", "d/{user}/x", false],
])("the user name %s is one literal level, so %s gives %s", (name, path, allowed) => {
  const authorizer = granting("topic://d.{user}.>");
  expect(authorizer.allows(user(name, "devices"), undefined, "read", Destination.fromPath("topic", path))).toBe(
    allowed,
  );
});

test("the shared name of anonymous clients is nobody's own", () => {
  expect(granting("d.{user}").allows(ANONYMOUS, undefined, "read", Destination.parse("d.anonymous"))).toBe(false);
});

test("a client id counts in a pattern only for users whose ids are tied to their login", () => {
  const authorizer = granting("d.{clientId}", { clientIds: [{ groups: ["tied"], allow: ["{user}", "{user}:*"] }] });
  const tied = user("d7", "devices", "tied");
  const free = user("other", "devices");
  const ids = ["d7", "d7:a", "d70", "d8"];
  expect(ids.map((id) => authorizer.allowsClientId(tied, id))).toEqual([true, true, false, false]);
  expect(authorizer.allows(tied, "d7:a", "read", Destination.parse("d.d7:a"))).toBe(true);
  expect(authorizer.allowsClientId(free, "d7")).toBe(true);
  expect(authorizer.allows(free, "d7", "read", Destination.parse("d.d7"))).toBe(false);
});

test("a wildcard in a user's name widens no client id rule", () => {
  const authorizer = granting("a", { clientIds: [{ groups: ["*"], allow: ["{user}"] }] });
  expect(authorizer.allowsClientId(user("*"), "d7")).toBe(false);
});

test("temporary destinations are open to all until they have an entry of their own", () => {
  const asks = (authorizer: RuleAuthorizer, ...groups: string[]) =>
    authorizer.allows(user("u", ...groups), undefined, "write", Destination.parse("temp-queue://x"));
  const restricted = granting(">", { tempDestinations: [{ read: [], write: ["services"], admin: [] }] });
  expect([asks(granting("a")), asks(restricted, "devices"), asks(restricted, "services")]).toEqual([true, false, true]);
});

test("a client's own permissions replace the entries, and hold where there are none", () => {
  const own = { ...user("d7", "devices"), permissions: { read: ["queue://own.{user}.>"], write: [], admin: [] } };
  for (const authorizer of [granting("a"), new RuleAuthorizer({ entries: undefined, clientIds: [] })]) {
    const mayRead = (name: string) => authorizer.allows(own, undefined, "read", Destination.parse(name));
    expect(["own.d7.x", "own.d8.x", "a"].map(mayRead)).toEqual([true, false, false]);
  }
});

test("a namesake from another source gets neither the destinations nor the client ids of the broker's own user", () => {
  const authorizer = granting("d.{user}", {
    clientIds: [{ groups: ["*"], allow: ["{user}"] }],
    isOwnUser: (name) => name === "ann",
  });
  const answers = (name: string) => {
    const principal = { ...user(name, "devices"), source: "jwt" };
    return [
      authorizer.allows(principal, name, "read", Destination.parse(`d.${name}`)),
      authorizer.allowsClientId(principal, name),
    ];
  };
  expect([answers("ann"), answers("bob")]).toEqual([
    [false, false],
    [true, true],
  ]);
});
