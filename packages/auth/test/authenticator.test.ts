import type { Peer, RefusalError } from "@ferrymq/commands";
import { FakeClock } from "@ferrymq/commands/testing";
import { expect, test } from "vitest";
import { hashPassword, LoginMemory, type LoginRules, MIN_COST, UserAuthenticator } from "../src/index.ts";
import { LoginQueue } from "../src/login-queue.ts";
import { MAX_WAITING_HASHES } from "../src/password-checker.ts";

const HERE: Peer = { address: "192.0.2.1", port: 1 };
const ELSEWHERE: Peer = { address: "192.0.2.2", port: 1 };
const APP = { username: "app", password: "right", groups: ["staff"] };

function setUp(rules: Partial<LoginRules> = {}) {
  const clock = new FakeClock();
  const memory = new LoginMemory(clock);
  const reload = (changes: Partial<LoginRules>) =>
    new UserAuthenticator({ users: [APP], refusesSamplePasswords: () => false, ...rules, ...changes }, memory);
  const authenticator = reload({});
  /** The user's name, or the reason for the refusal. */
  const login = (userName?: string, password?: string, peer = HERE) =>
    authenticator.authenticate({ userName, password }, peer).then(
      ({ name }) => name,
      (error: RefusalError) => error.reason,
    );
  return { clock, memory, reload, authenticator, login };
}

function withCertificate(subject: string, commonName?: string): Peer {
  return { ...HERE, certificate: { subject, commonName, fingerprint256: "" } };
}

/** Its result if that comes without timers or I/O. */
function resultOrWaiting(promise: Promise<string>): Promise<string> {
  return Promise.race([promise, new Promise<string>((resolve) => setImmediate(resolve, "waiting"))]);
}

test.each([
  ["plain", async () => "Grüße"],
  ["hashed", () => hashPassword("Grüße", MIN_COST)],
])("a %s password admits only its user, however its accents are composed", async (_, stored) => {
  const { login } = setUp({ users: [{ ...APP, password: await stored() }] });
  expect(await login("app", "Grüße")).toBe("app");
  expect(await login("app", "Grüße".normalize("NFD"))).toBe("app");
  expect(await login("app", "grüße")).toBe("bad-credentials");
  expect(await login("app")).toBe("bad-credentials");
  expect(await login("other", "Grüße")).toBe("bad-credentials");
  expect(await login("other", "")).toBe("bad-credentials");
  expect(await login()).toBe("bad-credentials");
});

test("a hash is no password", async () => {
  const password = await hashPassword("right", MIN_COST);
  expect(await setUp({ users: [{ ...APP, password }] }).login("app", password)).toBe("bad-credentials");
});

test("anonymous access admits a client without credentials, but not one with wrong ones", async () => {
  const { login } = setUp({ anonymous: { name: "visitor" } });
  expect(await login()).toBe("visitor");
  expect(await login("", "")).toBe("visitor");
  expect(await login("app", "wrong")).toBe("bad-credentials");
});

test("a sample password is refused where the rules say so, even if it is stored as a hash", async () => {
  const users = [{ ...APP, password: await hashPassword("manager", MIN_COST) }];
  const { login } = setUp({ users, refusesSamplePasswords: (peer) => peer.address === ELSEWHERE.address });
  expect(await login("app", "manager")).toBe("app");
  expect(await login("app", "manager", ELSEWHERE)).toBe("bad-credentials");
});

test.each([
  ["CN=gate,O=Example", "CN=gate, o=Example", "gate"],
  ["CN=gate,O=Example\\, Inc.", 'CN=gate, O="Example, Inc."', "gate"],
  ["CN=gate\\, O=Example", "CN=gate, O=Example", "bad-credentials"],
  ["CN=gate,O=Other", "CN=gate, O=Example", "bad-credentials"],
  ["CN=gate-7,O=Example", "/CN=gate-\\d+, O=Example/", "gate"],
  ["CN=gate-7,O=Example2", "/CN=gate-\\d+, O=Example/", "bad-credentials"],
])("the certificate %s, against the entry %s, gives %s", async (subject, certificate, outcome) => {
  const { login } = setUp({ users: [{ username: "gate", certificate, groups: [] }] });
  expect(await login(undefined, undefined, withCertificate(subject))).toBe(outcome);
});

test("a certificate logs in under its common name, whatever name it claims, but never as a listed user", async () => {
  const { login } = setUp({ commonNameGroups: ["devices"] });
  expect(await login("app", undefined, withCertificate("CN=d7", "d7"))).toBe("d7");
  expect(await login(undefined, undefined, withCertificate("CN=app", "app"))).toBe("bad-credentials");
});

test("after three failures a user's attempts from that address wait ever longer, right or wrong", async () => {
  const { login, clock } = setUp();
  for (let count = 0; count < 3; count++) expect(await resultOrWaiting(login("app", "wrong"))).toBe("bad-credentials");
  for (const [delayMs, password, outcome] of [
    [100, "wrong", "bad-credentials"],
    [200, "wrong", "bad-credentials"],
    [400, "right", "app"],
  ] as const) {
    const attempt = login("app", password);
    expect(await resultOrWaiting(login("app", "right", ELSEWHERE))).toBe("app");
    clock.advance(delayMs - 1);
    expect(await resultOrWaiting(attempt)).toBe("waiting");
    clock.advance(1);
    expect(await attempt).toBe(outcome);
  }
  expect(await resultOrWaiting(login("app", "right"))).toBe("app");
});

test("guesses made at once take turns, and those that would wait too long are not judged", async () => {
  const { login } = setUp();
  const guesses = Array.from({ length: 200 }, (_, index) => login("app", index === 199 ? "right" : `guess-${index}`));
  const outcomes = await Promise.all(guesses.map(resultOrWaiting));
  expect(outcomes.filter((outcome) => outcome === "bad-credentials")).toHaveLength(3);
  expect(outcomes.at(-1)).toBe("unavailable");
});

test("a step of the date neither forgives failures nor locks a user out", async () => {
  const { login, clock } = setUp();
  for (let count = 0; count < 3; count++) await login("app", "wrong");
  clock.stepWallClock(3_600_000);
  const guess = login("app", "wrong");
  expect(await resultOrWaiting(guess)).toBe("waiting");
  clock.advance(100);
  await guess;
  clock.stepWallClock(-7_200_000);
  const attempt = login("app", "right");
  clock.advance(200);
  expect(await attempt).toBe("app");
});

test("an address that fails under many names is answered late, and its good logins are not", async () => {
  const { login, clock } = setUp();
  for (let count = 0; count < 100; count++) await login(`user-${count}`, "wrong");
  const attempt = login("one-more", "wrong");
  expect(await resultOrWaiting(attempt)).toBe("waiting");
  expect(await resultOrWaiting(login("app", "right"))).toBe("app");
  clock.advance(100);
  expect(await attempt).toBe("bad-credentials");
});

test("a proven password is not hashed again, even after a reload, and a shared login is hashed once", async () => {
  const stored = await hashPassword("right", MIN_COST);
  const { memory, reload } = setUp({ users: [{ ...APP, password: stored }] });
  const first = memory.passwords.matches("right", stored, "a");
  expect(memory.passwords.matches("right", stored, "b")).toBe(first);
  await expect(first).resolves.toBe(true);
  reload({});
  expect(memory.passwords.matches("right", stored, "c")).toBe(true);
});

test("in a storm, logins past the queue's bound are told to come back, and proven users go straight in", async () => {
  const password = await hashPassword("right", MIN_COST);
  const { login } = setUp({ users: [{ ...APP, password }] });
  await login("app", "right");
  const storm = Array.from({ length: MAX_WAITING_HASHES + 10 }, (_, index) =>
    login("app", `stale-${index}`, { address: `device-${index}`, port: 1 }),
  );
  expect(await resultOrWaiting(login("app", "right"))).toBe("app");
  expect(await resultOrWaiting(storm[storm.length - 1])).toBe("unavailable");
  expect(new Set(await Promise.all(storm.slice(0, MAX_WAITING_HASHES)))).toEqual(new Set(["bad-credentials"]));
});

test("closing refuses the logins that wait for a turn or for a hash", async () => {
  const users = [APP, { username: "hashed", password: await hashPassword("right", MIN_COST), groups: [] }];
  const { login, memory } = setUp({ users });
  for (let count = 0; count < 3; count++) await login("app", "wrong");
  const waiting = [login("app", "right"), ...["a", "b", "c"].map((guess) => login("hashed", guess))];
  memory.close();
  expect(await Promise.all([waiting[0], waiting[3]].map(resultOrWaiting))).toEqual(["unavailable", "unavailable"]);
});

test("addresses take turns at hashing, and a full queue sheds from the one that has the most", async () => {
  const queue = new LoginQueue(1, 4);
  const order: string[] = [];
  const add = (name: string) =>
    queue.add(name[0], async () => order.push(name)).catch(() => order.push(`shed ${name}`));
  await Promise.all(["a1", "a2", "a3", "a4", "a5", "b1"].map(add));
  expect(order.filter((name) => !name.startsWith("shed"))).toEqual(["a1", "a2", "b1", "a3", "a4"]);
  expect(order).toContain("shed a5");
});

test("a reload updates a login's groups, and ends it if its user, password or certificate has changed", async () => {
  const gate = { username: "gate", certificate: "CN=gate", groups: [] };
  const { authenticator, reload } = setUp({ users: [APP, gate], anonymous: { name: "visitor" } });
  const app = await authenticator.authenticate({ userName: "app", password: "right" }, HERE);
  const device = await authenticator.authenticate({}, withCertificate("CN=gate"));
  const visitor = await authenticator.authenticate({}, HERE);

  expect(reload({ users: [{ ...APP, groups: ["ops"] }] }).refresh(app)?.groups).toEqual(["ops"]);
  expect(reload({ users: [{ ...APP, groups: ["ops"] }] }).refresh({ ...app })?.groups).toEqual(["ops"]);
  expect(reload({}).refresh(device)?.name).toBe("gate");
  expect(reload({ users: [{ ...APP, password: "new" }] }).refresh(app)).toBeUndefined();
  expect(reload({ users: [] }).refresh(app)).toBeUndefined();
  expect(reload({ users: [{ ...gate, certificate: "CN=other" }] }).refresh(device)).toBeUndefined();
  expect(reload({ anonymous: undefined }).refresh(visitor)).toBeUndefined();
});

test("after a restart, a session's owner is gone only if that name can no longer log in", () => {
  const { reload } = setUp();
  const owner = { name: "sensor-7", groups: ["old"], anonymous: false };

  expect(reload({}).refresh(owner)).toBeUndefined();
  expect(reload({ commonNameGroups: ["devices"] }).refresh(owner)).toEqual({ ...owner, groups: ["devices"] });
  expect(reload({ hook: () => false }).refresh(owner)).toEqual(owner);
});

test("a login by certificate does not clear the failures of the name that it claims", async () => {
  const { login } = setUp({ commonNameGroups: ["devices"] });
  for (let count = 0; count < 2; count++) await login("app", "wrong");
  expect(await login("app", "", withCertificate("CN=gate", "gate"))).toBe("gate");
  await login("app", "wrong");

  expect(await resultOrWaiting(login("app", "wrong"))).toBe("waiting");
});

test("failures are forgotten after ten minutes, or once 100,000 newer ones are remembered", async () => {
  const { clock, memory } = setUp();
  const { throttle } = memory;
  const failThrice = () => Promise.all([1, 2, 3].map(() => throttle.failed(HERE.address, "app")));
  const isSlowed = () => throttle.delayFor(HERE.address, "app") !== undefined;

  await failThrice();
  clock.advance(599_999);
  expect(isSlowed()).toBe(true);
  clock.advance(1);
  expect(isSlowed()).toBe(false);

  await failThrice();
  // Each failure is remembered twice: for its name, and for its address.
  for (let count = 1; count < 50_000; count++) void throttle.failed(`host-${count}`, "app");
  expect(isSlowed()).toBe(true);
  void throttle.failed("one-more", "app");
  expect(isSlowed()).toBe(false);
});
