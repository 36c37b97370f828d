import { beforeAll, expect, test } from "vitest";
import { adminClient, request } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { Inbox } from "../support/inbox.ts";
import { CLIENTS, LISTENERS, logIn, onEveryProtocol } from "./clients.ts";
import { type Received, type Reply, startWebServer } from "./servers.ts";

const PASSWORD = "tide: table";
const ANN = { username: "ann", password: "slack-water" };

/** By the password that asks for them. */
const REPLIES: Record<string, Reply> = {
  [PASSWORD]: { body: { groups: ["devices"] } },
  operator: { body: { groups: ["viewer"] } },
  locked: { status: 403 },
  broken: { status: 500 },
  moved: { status: 307, headers: { location: "/elsewhere" } },
  page: { body: "<html>Welcome</html>" },
  denied: { body: { result: "deny" } },
  huge: { body: { groups: ["x".repeat(2_000_000)] } },
};

let broker: BrokerProcess;
let service: Awaited<ReturnType<typeof startWebServer>>;
/** The means to answer each request whose password is `held`. */
const held = new Inbox<(reply: Reply) => void>("the held requests");

const configWith = (keys: object = {}) => ({
  transportConnectors: LISTENERS,
  admin: {},
  authentication: { users: [ANN], http: { url: `${service.url}/mq-login`, bearerToken: "from-the-broker", ...keys } },
  authorization: { entries: [{ queue: "probe", write: "devices", admin: "devices" }] },
});
const askedAbout = (prefix: string): Received[] =>
  service.requests.all.filter(({ body }) => body.userName?.startsWith(prefix));

beforeAll(async () => {
  service = await startWebServer(({ body: { password } }) =>
    password === "held" ? new Promise(held.push) : (REPLIES[password] ?? { status: 401 }),
  );
  broker = await startBroker({ config: configWith({ concurrency: 4 }) });
});

test("the service is told who asks, and its groups decide what the client may do", async () => {
  const client = await CLIENTS.stomp(broker, "d1", PASSWORD, "desk");
  await client.send("probe", "allowed");
  await expect(client.send("other", "refused")).rejects.toMatchObject({ reason: "not-authorized" });
  await logIn(broker, "d1", PASSWORD, "phone");

  const login = { userName: "d1", password: PASSWORD, address: "127.0.0.1" };
  expect(askedAbout("d1").map(({ body }) => body)).toEqual([
    { ...login, clientId: "desk", protocol: "stomp" },
    { ...login, clientId: "phone", protocol: "mqtt" },
  ]);
  expect(askedAbout("d1")[0]).toMatchObject({
    path: "/mq-login",
    headers: { authorization: "Bearer from-the-broker", "content-type": "application/json" },
  });
});

test.each([
  [PASSWORD, "in"],
  ["guessed", "wrong"],
  ["locked", "wrong"],
  ["broken", "unavailable"],
])("the answer to the password %s means %s on every protocol", async (password, outcome) => {
  expect(await onEveryProtocol(broker, (protocol) => `each-${protocol}`, password)).toBe(outcome);
});

test.each(["moved", "page", "denied", "huge"])("the answer %s lets nobody in", async (password) => {
  expect(await logIn(broker, "odd", password)).toBe("unavailable");
  expect(service.requests.all.filter(({ path }) => path !== "/mq-login")).toEqual([]);
});

test("the name of one of the broker's own users is never passed on", async () => {
  expect([await logIn(broker, "ann", ANN.password), await logIn(broker, "ann", PASSWORD)]).toEqual(["in", "wrong"]);
  expect(askedAbout("ann")).toEqual([]);
});

test("a fleet is asked about a few at a time, holds up no connected client, and is not asked about again", async () => {
  const connected = await CLIENTS.stomp(broker, "d2", PASSWORD);
  const names = Array.from({ length: 40 }, (_, index) => `fleet-${index}`);
  const storm = () => Promise.all(names.map((name) => logIn(broker, name, "held", name)));
  const first = storm();

  const waiting = await held.take(4);
  for (let count = 0; count < 5; count++) await connected.send("probe", "meanwhile");
  expect(askedAbout("fleet")).toHaveLength(4);
  for (const answer of waiting) answer(REPLIES[PASSWORD]);
  for (let count = 4; count < names.length; count++) (await held.next())(REPLIES[PASSWORD]);

  expect(new Set([...(await first), ...(await storm())])).toEqual(new Set(["in"]));
  expect(askedAbout("fleet")).toHaveLength(names.length);
});

test("an operator logs in through the service, unless that is turned off; no secret is shown or logged", async () => {
  const asOperator = { user: "vic", password: "operator" };
  expect(await adminClient(broker, asOperator).call("getSession", {})).toMatchObject({ user: "vic", role: "viewer" });
  expect(askedAbout("vic")[0].body.protocol).toBe("admin");
  expect((await request(broker.ports.admin, "/metrics", { login: { user: "vic", password: "broken" } })).status).toBe(
    503,
  );

  await broker.reload(configWith({ operators: false }));
  await expect(adminClient(broker, asOperator).call("getStatus", {})).rejects.toMatchObject({ status: 401 });
  expect(JSON.stringify(broker.log)).not.toMatch(/tide: table|from-the-broker/);
});

test("a service that is slow or down means unavailable, and connected clients stay", async () => {
  const connected = await CLIENTS.stomp(broker, "d3", PASSWORD);
  await broker.reload(configWith({ timeout: "100ms" }));
  expect(await onEveryProtocol(broker, () => "late", "held")).toBe("unavailable");
  await broker.waitForLog("no answer within 100 ms");

  service.stop();
  expect(await onEveryProtocol(broker, () => "d4", PASSWORD)).toBe("unavailable");
  await connected.send("probe", "still here");
});
