import { type Principal, RefusalError } from "@ferrymq/commands";
import { FakeClock } from "@ferrymq/commands/testing";
import { expect, test } from "vitest";
import { Admissions, BanManagement, LoginRecords, RateLimits, UserManagement } from "../src/index.ts";
import { MAX_BANS } from "../src/limits/ban-management.ts";
import type { RateLimit } from "../src/limits/rate-limits.ts";

const HERE = { address: "192.0.2.1", port: 1 };
const MQTT = { protocol: "mqtt" };
const HASH = `scrypt:10:${"s".repeat(22)}:${"k".repeat(43)}`;
const user = (name: string, ...groups: string[]): Principal => ({ name, groups, anonymous: false });
const DEVICE = user("d7", "devices");

function setUp(...limits: RateLimit[]) {
  const clock = new FakeClock();
  const records = new LoginRecords(clock);
  const saved = new Map<string, string>();
  const store = {
    saveLoginRecord: async (name: string, value?: string) => void (value ? saved.set(name, value) : saved.delete(name)),
    recheckLogins: async () => {},
  };
  const host = { clock, records, store: () => store };
  const logins = { authenticate: ({ userName }) => user(userName, userName), refresh: (principal) => principal };
  const guard = new Admissions(clock, records.bans).guard(logins, new RateLimits(limits));
  const users = new UserManagement({ ...host, hash: async () => HASH, isListed: () => false, checkKeepsAccess() {} });
  const admit = (principal = DEVICE, clientId?: string, peer = HERE) =>
    guard.admit(principal, peer, { ...MQTT, clientId });
  return { clock, saved, store, guard, admit, users, bans: new BanManagement(host) };
}

function reasonOf(action: () => unknown): string {
  try {
    action();
    return "ok";
  } catch (error) {
    if (error instanceof RefusalError) return error.reason;
    throw error;
  }
}

test.each([
  [{ messagesPerSecond: 20 }, 100, 20, 20],
  [{ messagesPerSecond: 5000 }, 100, 5000, 5000],
  [{ messagesPerSecond: 0.5 }, 100, 1, 0.5],
  [{ messagesPerSecond: 20, bytesPerSecond: 1000 }, 100, 10, 10],
  [{ bytesPerSecond: 1000 }, 5000, 1, 0.2],
])("at %j, messages of %i bytes get a burst of %i and then %f a second", (limit, bytes, burst, rate) => {
  const { clock, admit } = setUp(limit);
  const { sendLimit } = admit();
  clock.advance(60_000);
  let sent = 0;
  while (sendLimit.take(bytes) === 0) sent++;
  expect(sent).toBe(burst);

  for (sent = 0; clock.monotonic() < 70_000; ) {
    const waitMs = sendLimit.take(bytes);
    if (waitMs === 0) sent++;
    clock.advance(waitMs);
  }
  expect(Math.abs(sent - rate * 10)).toBeLessThanOrEqual(Math.max(1, rate * 0.02));
});

test("each client has its own allowance, and keeps its debt over a reconnect", () => {
  const { admit } = setUp({ messagesPerSecond: 1 });
  const first = admit(DEVICE, "a");
  for (let count = 0; count < 3; count++) expect(first.sendLimit.take(1, true)).toBe(0);
  first.release();
  expect(
    [admit(DEVICE, "a"), admit(DEVICE, "b"), admit(user("d8"), "a")].map(({ sendLimit }) => sendLimit.take(1)),
  ).toEqual([3000, 0, 0]);
});

test("for each kind of limit, the first entry that applies and sets it counts", () => {
  const { admit } = setUp(
    { groups: ["gateways"], messagesPerSecond: 0 },
    { addresses: ["2001:db8::/32"], bytesPerSecond: 5 },
    { groups: ["devices"], messagesPerSecond: 20, bytesPerSecond: 1000 },
  );
  const limitOf = (principal: Principal, peer = HERE) => admit(principal, "a", peer)?.sendLimit?.description;
  expect(limitOf(DEVICE)).toBe("20 messages and 1000 bytes a second");
  expect(limitOf(user("g", "devices", "gateways"))).toBe("1000 bytes a second");
  expect(limitOf(DEVICE, { address: "2001:db8::7", port: 1 })).toBe("20 messages and 5 bytes a second");
  expect(limitOf(user("service"))).toBeUndefined();
});

test("connections count by user and source, and once for each client id", () => {
  const { admit } = setUp({ connectionsPerUser: 1 });
  const [old, successor] = [admit(DEVICE, "a"), admit(DEVICE, "a")];
  old.release();
  expect(reasonOf(() => admit(DEVICE, "b"))).toBe("limit-exceeded");
  expect(reasonOf(() => admit({ ...DEVICE, source: "jwt" }, "b"))).toBe("ok");
  successor.release();
  expect([reasonOf(admit), reasonOf(admit)]).toEqual(["ok", "limit-exceeded"]);
});

test("connects count by address, by groups once those are known, and not for other brokers", () => {
  const { clock, guard } = setUp({ groups: ["devices"], connectsPerSecond: 1 }, { connectsPerSecond: 2 });
  const thrice = (userName: string, peer = HERE) =>
    [1, 2, 3].map(() => reasonOf(() => guard.authenticate({ userName }, peer, MQTT))).filter((each) => each === "ok")
      .length;
  expect([thrice("devices"), thrice("others"), thrice("others", { address: "192.0.2.2", port: 1 })]).toEqual([1, 2, 2]);
  expect(reasonOf(() => guard.authenticate({ userName: "others" }, HERE))).toBe("ok");
  clock.advance(500);
  expect([thrice("devices"), thrice("others")]).toEqual([0, 1]);
});

test("a ban matches however its address was spelt, ends on time, and then leaves the store", async () => {
  const { clock, saved, admit, bans } = setUp();
  const fromThere = () => reasonOf(() => admit(DEVICE, "a", { address: "2001:db8::7", port: 1 }));
  await bans.add("address", "2001:DB8:0::0007", 1000, undefined);
  expect((await bans.add("address", "::ffff:192.0.2.9", 1000, undefined)).value).toBe("192.0.2.9");
  clock.advance(999);
  expect(fromThere()).toBe("not-authorized");
  clock.advance(1);
  expect(fromThere()).toBe("ok");
  await bans.add("user", "ann", 1000, "why");
  expect([...saved.keys()]).toEqual(['ban/["user","ann"]']);
});

test("past the most bans, a new one is refused and an old one can still be renewed", async () => {
  const { bans } = setUp();
  for (let count = 0; count < MAX_BANS; count++) await bans.add("clientId", `c${count}`, 1000, undefined);
  await expect(bans.add("clientId", "more", 1000, undefined)).rejects.toMatchObject({ reason: "limit-exceeded" });
  await bans.add("clientId", "c7", 2000, undefined);
});

test("what is saved comes back, and a name is not given out while its last user is being removed", async () => {
  const { clock, saved, store, users } = setUp();
  const adding = await Promise.allSettled([
    users.add("a/b", "one", ["x"]),
    users.add("a/b", "two", []),
    users.add("gone", "x", []),
  ]);
  expect(adding.map(({ status }) => status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
  store.recheckLogins = () => new Promise(() => {});
  void users.remove("gone");
  await expect(users.add("gone", "x", [])).rejects.toThrow("still being removed");

  const restored = new LoginRecords(clock);
  for (const [name, value] of saved) restored.restore(name, value);
  expect([...restored.users.all()]).toEqual([
    { username: "a/b", password: HASH, groups: ["x"], createdAt: clock.now() },
  ]);
  expect(() => restored.restore("user/odd", "{}")).toThrow();
});
