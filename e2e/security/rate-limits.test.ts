import net from "node:net";
import { beforeAll, expect, test } from "vitest";
import { expectSoon } from "../../test-support/waiting.ts";
import { ADMIN, adminClient, OPERATORS, operate, request } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";
import { CLIENTS, LISTENERS, logIn, onEveryProtocol, outcomeOf } from "./clients.ts";

const PASSWORD = "slack-water";
/** One message, and then none while the test runs. */
const CRAWL = 0.001;
const users = [
  ...["d1", "d2", "d3"].map((username) => ({ username, password: PASSWORD, groups: ["devices"] })),
  { username: "service", password: PASSWORD },
];

let broker: BrokerProcess;
const configWith = (...rateLimits: object[]) => ({
  transportConnectors: LISTENERS,
  admin: OPERATORS,
  authentication: { users },
  rateLimits,
});
const api = () => adminClient(broker, ADMIN);
const asService = () => connectStomp(broker.ports.stomp, { login: "service", passcode: PASSWORD });
const numbers = (count: number) => Array.from({ length: count }, (_, index) => String(index));
const run = (...args: string[]) => operate(broker, [...args, "-u", `${ADMIN.user}:${ADMIN.password}`]);

const SENDERS = {
  ...CLIENTS,
  rest: async (_broker: BrokerProcess, user: string, password: string) => ({
    send: (queue: string, body: string) =>
      request(broker.ports.http, `/api/message/${queue}?type=queue`, { login: { user, password }, body }),
  }),
};

beforeAll(async () => {
  broker = await startBroker({ config: configWith() });
});

test("on every protocol a device is held at its limit, is shown as slowed, and loses nothing when a reload lifts it", async () => {
  await broker.reload(configWith({ groups: ["devices"], messagesPerSecond: CRAWL }));
  const names = Object.keys(SENDERS);
  const confirmations = await Promise.all(
    names.map(async (name) => {
      const device = await SENDERS[name](broker, "d1", PASSWORD, `id-${name}`);
      await device.send(`held.${name}`, "0");
      const rest = numbers(name === "rest" ? 2 : 6).slice(1);
      return rest.map((body) => device.send(`held.${name}`, body));
    }),
  );
  await expectSoon(async () => (await api().call("getStats", {})).rateLimitedConnections).toBe(names.length);

  const service = await asService();
  await service.sendAll("/queue/free", numbers(50));
  for (const name of names) expect(await service.held(`/queue/held.${name}`)).toEqual(["0"]);
  expect((await run("why", "held.mqtt5")).stdout).toMatch(/id-mqtt5.* user d1 .* 0\.001 messages a second/);
  expect((await request(broker.ports.admin, "/metrics", { login: ADMIN })).text).toContain(
    `ferrymq_rate_limited_connections ${names.length}\n`,
  );
  const { items } = await api().call("listConnections", {});
  expect(new Set(items.filter(({ rateLimited }) => rateLimited).map(({ user }) => user))).toEqual(new Set(["d1"]));

  await broker.reload(configWith());
  await Promise.all(confirmations.flat());
  for (const name of names) expect(await service.held(`/queue/held.${name}`)).toEqual(numbers(name === "rest" ? 2 : 6));
});

test.each([
  [{ messagesPerSecond: 200 }, 260, 0],
  [{ bytesPerSecond: "200kb" }, 260, 1024],
])("at %j, %i unconfirmed messages all arrive in order, but not before their time", async (limit, count, padding) => {
  await broker.reload(configWith({ groups: ["devices"], ...limit }));
  const readings = await (await asService()).subscribe("/topic/readings");
  const { client } = await connectMqtt(broker.ports.mqtt, { username: "d2", password: PASSWORD });
  const startedAt = performance.now();
  for (const body of numbers(count)) client.publish("readings", body.padEnd(padding));

  expect((await readings.texts(count)).map((text) => text.trim())).toEqual(numbers(count));
  // A lower bound, which a slow machine cannot break: 60 messages are past the burst.
  expect(performance.now() - startedAt).toBeGreaterThan(250);
});

test("a slowed device that hangs up loses nothing, and gains nothing by coming back", async () => {
  await broker.reload(configWith({ groups: ["devices"], messagesPerSecond: CRAWL }));
  const parting = await (await asService()).subscribe("/topic/parting");
  const connect = () => connectMqtt(broker.ports.mqtt, { username: "d2", password: PASSWORD, clientId: "leaver" });
  const { client } = await connect();
  for (const body of numbers(5)) client.publish("parting", body);
  await client.endAsync();
  expect(await parting.texts(5)).toEqual(numbers(5));

  (await connect()).client.publish("parting", "again");
  await expectSoon(async () => (await api().call("getStats", {})).rateLimitedConnections).toBe(1);
});

test("a user has only so many connections, but a client can still replace itself", async () => {
  await broker.reload(configWith({ groups: ["devices"], connectionsPerUser: 2 }));
  const desk = await CLIENTS.stomp(broker, "d3", PASSWORD);
  const phone = await CLIENTS.mqtt5(broker, "d3", PASSWORD, "phone");
  // MQTT 3.1.1 has no code for a quota.
  expect(await onEveryProtocol(broker, () => "d3", PASSWORD)).toEqual({
    ...{ mqtt3: "unavailable", mqtt5: "too many", stomp: "too many" },
    ...{ ws: "too many", amqp: "too many", rest: "too many" },
  });

  const successor = await CLIENTS.mqtt5(broker, "d3", PASSWORD, "phone");
  await phone.closed;
  await desk.close();
  await expectSoon(() => logIn(broker, "d3", PASSWORD)).toBe("in");
  await successor.close();
});

test("an address that connects too often is told to come back, while other addresses and operators get in", async () => {
  await broker.reload(configWith({ addresses: "127.0.0.2/31", connectsPerSecond: 0 }, { connectsPerSecond: CRAWL }));
  expect([await logIn(broker, "d1", PASSWORD), await logIn(broker, "d2", PASSWORD)]).toEqual(["in", "unavailable"]);
  expect(await outcomeOf(CLIENTS.amqp(broker, "d2", PASSWORD))).toBe("unavailable");

  for (const localAddress of ["127.0.0.2", "127.0.0.2", "127.0.0.4"]) {
    await connectStomp(net.connect({ port: broker.ports.stomp, host: "127.0.0.1", localAddress }), {
      login: "d1",
      passcode: PASSWORD,
    });
  }
  await api().call("send", { destination: "probe" });
  await broker.reload(configWith());
});

test.each([
  ["user", "d3"],
  ["address", "127.0.0.1"],
] as const)("a ban of the %s %s closes its connections and keeps it out, until it is lifted", async (kind, value) => {
  const sessions = await Promise.all(Object.values(CLIENTS).map((open) => open(broker, "d3", PASSWORD)));
  await api().call("ban", { kind, value, durationMs: 3_600_000 });
  await Promise.all(sessions.map(({ closed }) => closed));

  // SASL has one code for every refusal that is not temporary.
  expect(await onEveryProtocol(broker, () => "d3", PASSWORD)).toEqual({
    ...{ mqtt3: "forbidden", mqtt5: "forbidden", stomp: "forbidden" },
    ...{ ws: "forbidden", amqp: "wrong", rest: "forbidden" },
  });
  expect(await logIn(broker, "d1", PASSWORD)).toBe(kind === "user" ? "in" : "forbidden");
  await api().call("send", { destination: "probe" });

  await api().call("unban", { kind, value });
  expect(await logIn(broker, "d3", PASSWORD)).toBe("in");
});

test("the command line bans a client id, lists the ban and lifts it; a ban also ends by itself", async () => {
  const [rogue, other] = await Promise.all(["rogue", "other"].map((id) => CLIENTS.stomp(broker, "d3", PASSWORD, id)));
  await run("ban", "client-id", "rogue", "--for", "2h", "--reason", "floods us");
  expect(await rogue.closed).toMatchObject({ message: expect.stringContaining("This client id is banned until") });
  await other.send("probe", "unharmed");
  for (const open of Object.values(CLIENTS))
    expect(await outcomeOf(open(broker, "d3", PASSWORD, "rogue"))).toBe("forbidden");
  expect((await run("bans")).stdout).toMatch(/^client-id +rogue .* floods us$/m);
  expect(await run("unban", "client-id", "rogue")).toMatchObject({ code: 0 });

  await api().call("ban", { kind: "clientId", value: "rogue", durationMs: 50 });
  await expectSoon(() => logIn(broker, "d3", PASSWORD, "rogue")).toBe("in");
  expect(await api().call("listBans", {})).toMatchObject({ total: 0 });
  await expect(api().call("ban", { kind: "address", value: "gateway", durationMs: 1 })).rejects.toThrow(
    "not an IP address",
  );
});
