import { once } from "node:events";
import { createServer } from "node:http";
import { Destination } from "@ferrymq/commands";
import { FakeClock, SILENT_LOG } from "@ferrymq/commands/testing";
import { configFromObject } from "@ferrymq/config";
import { expect, onTestFinished, test } from "vitest";
import { Security, type SecurityHooks } from "../src/security.ts";

const LOCAL = { address: "127.0.0.1", port: 1 };
const ADMIN = { username: "admin", password: "admin" };
const APP = { username: "app", password: "tide-table" };

/** No socket is opened: the host is only judged. */
function guardsFor(host: string, keys: object = {}, hooks: SecurityHooks = {}) {
  const config = configFromObject({ transportConnectors: [{ uri: `mqtt://${host}:1883` }], ...keys });
  return new Security(new FakeClock(), SILENT_LOG).guardsFor(config, hooks);
}

const loginAs = async (guards: ReturnType<typeof guardsFor>, { username, password } = APP, peer = LOCAL) =>
  guards.authenticator.authenticate({ userName: username, password }, peer);

test.each(["127.0.0.1", "127.8.8.8", "localhost", "[::1]"])("%s needs no login", async (host) => {
  expect(await loginAs(guardsFor(host))).toMatchObject({ anonymous: true });
});

test.each(["0.0.0.0", "[::]", "192.0.2.1", "localhost.example.com"])(
  "%s needs users or allowAnonymous",
  async (host) => {
    expect(() => guardsFor(host)).toThrow(/there are no users.*--allow-anonymous/);
    expect(await loginAs(guardsFor(host, { allowAnonymous: true }))).toMatchObject({ anonymous: true });
    expect(await loginAs(guardsFor(host, { authentication: { users: [APP] } }))).toMatchObject({ name: "app" });
  },
);

test("sample passwords work only while the broker and the client are both on loopback", async () => {
  const both = { authentication: { users: [ADMIN, APP] } };
  expect(await loginAs(guardsFor("127.0.0.1", both), ADMIN)).toMatchObject({ name: "admin" });
  await expect(loginAs(guardsFor("127.0.0.1", both), ADMIN, { address: "192.0.2.1", port: 1 })).rejects.toThrow(
    "sample",
  );
  await expect(loginAs(guardsFor("0.0.0.0", both), ADMIN)).rejects.toThrow("sample");
  expect(() => guardsFor("0.0.0.0", { authentication: { users: [ADMIN] } })).toThrow("every user (admin) has one");
});

test("a login is still needed when the last user has gone", async () => {
  await expect(loginAs(guardsFor("127.0.0.1", { authentication: { required: true } }))).rejects.toThrow("wrong");
});

test("a hook that throws admits nobody, and its message stays out of the refusal", async () => {
  const fail = () => {
    throw new Error("database password tide-table");
  };
  const guards = guardsFor("127.0.0.1", {}, { authenticate: fail, authorize: fail });
  await expect(loginAs(guards)).rejects.toMatchObject({
    reason: "unavailable",
    message: "The broker cannot check logins now",
  });
  const principal = { name: "app", groups: [], anonymous: false };
  expect(guards.authorizer?.allows(principal, undefined, "read", Destination.parse("a"))).toBe(false);
});

test("a promise from the authorize hook is not taken for a yes", () => {
  const { authorizer } = guardsFor("127.0.0.1", {}, { authorize: (async () => false) as never });
  expect(authorizer?.allows({ name: "a", groups: [], anonymous: false }, "a", "read", Destination.parse("a"))).toBe(
    false,
  );
});

test("after a reload that was refused, invalidate still reaches the source that is in force", async () => {
  let status = 200;
  const service = createServer((_request, response) => response.writeHead(status).end('{ "groups": [] }'));
  await once(service.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => service.close().closeAllConnections());
  const url = `http://127.0.0.1:${service.address().port}`;
  const [inForce, refused] = ["1m", "2m"].map((cacheTime) =>
    configFromObject({ authentication: { http: { url, cacheTime } } }),
  );
  const security = new Security(new FakeClock(), SILENT_LOG);
  const guards = security.guardsFor(inForce, {});
  security.apply(inForce);
  await loginAs(guards);

  security.guardsFor(refused, {});
  status = 401;
  await security.invalidate(APP.username);
  await expect(loginAs(guards)).rejects.toMatchObject({ reason: "bad-credentials" });
});
