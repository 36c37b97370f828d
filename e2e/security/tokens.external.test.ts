import { beforeAll, expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { temporaryFile } from "../../test-support/files.ts";
import { request } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { startNetwork, untilDemandKnown } from "../support/network.ts";
import { connectStomp } from "../support/stomp.ts";
import { openStompWebSocket } from "../support/websocket.ts";
import { CLIENTS, LISTENERS, logIn, onEveryProtocol } from "./clients.ts";
import { inSeconds, newKey, pemOf, secretKey, signToken, startIssuer } from "./servers.ts";

const ANN = { username: "ann", password: "slack-water", groups: ["devices"] };
const DEVICE = { sub: "d7", groups: ["devices"] };
const everything = { read: "devices", write: "devices", admin: "devices" };

let broker: BrokerProcess;
let issuer: Awaited<ReturnType<typeof startIssuer>>;
let discovered: object;

const configWith = (jwt: object | undefined) => ({
  transportConnectors: LISTENERS,
  admin: {},
  authentication: { users: [ANN], jwt },
  authorization: {
    entries: ["probe", "own.{user}"]
      .map((queue) => ({ queue, ...everything }))
      .concat({ topic: "news", ...everything } as never),
  },
});
const withToken = (passcode: string, headers = {}) =>
  connectStomp(broker.ports.stomp, { login: "-", passcode, ...headers });
const bearer = (token: string) => ({ headers: { authorization: `Bearer ${token}` } });

beforeAll(async () => {
  const authority = new Authority();
  issuer = await startIssuer(authority.issueServer());
  discovered = { issuer: issuer.url, audience: "mq", trustStore: authority.certFile };
  broker = await startBroker({ config: configWith(discovered) });
});

test("a token is the password on every protocol, and its issuer's keys are discovered once", async () => {
  expect(await onEveryProtocol(broker, () => "anything", issuer.token(DEVICE))).toBe("in");
  expect(await onEveryProtocol(broker, () => "anything", issuer.token({ ...DEVICE, aud: "shop" }))).toBe("wrong");
  expect(issuer.requests.all.map(({ path }) => path)).toEqual(["/.well-known/openid-configuration", "/keys"]);
  expect(await broker.waitForLog('"event":"login"')).toMatchObject({ user: "d7", source: "jwt" });
  expect(JSON.stringify(broker.log)).not.toContain("eyJ");
});

test("the token's user and groups decide what it may do", async () => {
  const client = await withToken(issuer.token(DEVICE));
  await client.send("/queue/own.d7");
  await expect(client.send("/queue/own.d8")).rejects.toMatchObject({ reason: "not-authorized" });
  const ungrouped = await withToken(issuer.token({ sub: "d7" }));
  await expect(ungrouped.send("/queue/own.d7")).rejects.toMatchObject({ reason: "not-authorized" });
});

test("a bearer header logs in on WebSocket and REST", async () => {
  const overWebSocket = async (token: string) =>
    connectStomp(await openStompWebSocket(`ws://127.0.0.1:${broker.ports.ws}`, bearer(token)));
  const overRest = async (token: string) =>
    (await request(broker.ports.http, "/api/message/own.d7?type=queue", { ...bearer(token), body: "hi" })).status;
  const [good, bad] = [issuer.token(DEVICE), issuer.token({ ...DEVICE, iss: "other" })];

  await (await overWebSocket(good)).send("/queue/own.d7");
  await connectMqtt(`ws://127.0.0.1:${broker.ports.ws}`, { wsOptions: bearer(good) });
  await expect(overWebSocket(bad)).rejects.toMatchObject({ reason: "bad-credentials" });
  expect([await overRest(good), await overRest(bad)]).toEqual([200, 401]);
});

test.each<[string, () => string, string]>([
  ["from another issuer", () => issuer.token({ ...DEVICE, iss: "https://other.example.com" }), "another issuer"],
  ["with no issuer", () => issuer.token({ ...DEVICE, iss: undefined }), "another issuer"],
  ["with no audience", () => issuer.token({ ...DEVICE, aud: undefined }), "another audience"],
  ["with no expiry", () => issuer.token({ ...DEVICE, exp: undefined }), "no expiry"],
  ["that has just expired", () => issuer.token({ ...DEVICE, exp: inSeconds(-1) }), "has expired"],
  ["for later", () => issuer.token({ ...DEVICE, nbf: inSeconds(600) }), "not valid yet"],
  ["with no user", () => issuer.token({ groups: ["devices"] }), 'claim "sub"'],
  ["signed by another key", () => issuer.token(DEVICE, { ...newKey(), kid: issuer.keys[0].kid }), "issuer's keys"],
  ["with no signature", () => issuer.token(DEVICE, { alg: "none", sign: () => Buffer.alloc(0) }), "algorithm"],
  ["whose secret is the public key", () => issuer.token(DEVICE, secretKey(pemOf(issuer.keys[0]))), "algorithm"],
  ["that is cut short", () => "eyJhbGci.e30.AAAA", "malformed"],
])("a token %s is refused, with the cause", async (_, token, cause) => {
  await expect(withToken(token())).rejects.toMatchObject({
    reason: "bad-credentials",
    message: expect.stringContaining(cause),
  });
});

test("ann with a token is not the ann of the configuration", async () => {
  const own = { login: "ann", passcode: ANN.password, "client-id": "desk" };
  const letters = { "activemq.subscriptionName": "letters" };
  const first = await connectStomp(broker.ports.stomp, own);
  await first.subscribe("/topic/news", letters);
  await first.disconnect();

  const token = issuer.token({ ...DEVICE, sub: "ann" });
  await expect((await withToken(token, { "client-id": "desk" })).subscribe("/topic/news", letters)).rejects.toThrow(
    "another user",
  );
  await expect((await withToken(token)).send("/queue/own.ann")).rejects.toMatchObject({ reason: "not-authorized" });
});

test("a REST subscription belongs to the token's user, whatever name comes with it", async () => {
  const poll = async (sub: string) => {
    const login = { user: "same", password: issuer.token({ ...DEVICE, sub }) };
    const path = "/api/message/news?type=topic&clientId=reader&readTimeout=0";
    return (await request(broker.ports.http, path, { login, method: "DELETE" })).text;
  };
  await poll("d7");
  await (await withToken(issuer.token(DEVICE))).send("/topic/news", "for d7");
  expect([await poll("d8"), await poll("d7")]).toEqual(["", "for d7"]);
});

test("an operator's token works on the admin port, by the roles of its groups", async () => {
  const statusFor = async (claims: object, path: string) =>
    (await request(broker.ports.admin, `/api/v1/${path}`, bearer(issuer.token({ sub: "op", ...claims })))).status;
  expect(await statusFor({ groups: ["admin"] }, "diagnostics")).toBe(200);
  expect(await statusFor({ groups: ["viewer"] }, "status")).toBe(200);
  expect(await statusFor({ groups: ["viewer"] }, "diagnostics")).toBe(403);
  expect(await statusFor({ groups: ["devices"] }, "status")).toBe(403);
  expect(await statusFor({ groups: ["admin"], aud: "shop" }, "status")).toBe(401);
});

test("when a token expires its connections and its console login end, and a new key is fetched meanwhile", async () => {
  const token = issuer.token({ sub: "brief", groups: ["admin"], exp: inSeconds(6) });
  const headers = { "content-type": "application/json" };
  const body = JSON.stringify({ username: "", password: token });
  const [login, ...sessions] = await Promise.all([
    request(broker.ports.admin, "/api/v1/session", { headers, body }),
    ...Object.values(CLIENTS).map((open) => open(broker, "-", token)),
  ]);
  const cookie = login.headers["set-cookie"][0].split(";")[0];
  const lasting = await withToken(issuer.token(DEVICE));

  issuer.keys[0] = newKey("EdDSA");
  expect(await logIn(broker, "-", issuer.token(DEVICE))).toBe("in");

  await Promise.all(sessions.map(({ closed }) => closed));
  expect(await sessions[2].closed).toMatchObject({ message: "This login has expired" });
  expect((await request(broker.ports.admin, "/api/v1/status", { headers: { cookie } })).status).toBe(401);
  await lasting.send("/queue/probe");
});

test("a reload switches to a public key, a secret or no tokens, and ends the logins that it no longer trusts", async () => {
  const [key, secret] = [newKey(), "0123456789abcdef".repeat(2)];
  const claims = { iss: "ours", name: "d7", realm: { roles: ["devices"] } };
  const common = { issuer: "ours", audience: "mq", userClaim: "name", groupsClaim: "realm.roles" };

  await broker.reload(configWith({ ...common, publicKey: temporaryFile("issuer.pem", pemOf(key)) }));
  const byKey = await withToken(signToken(key, claims));
  await broker.reload();
  await byKey.send("/queue/own.d7");

  await broker.reload(configWith({ ...common, secret }));
  expect(await byKey.closed).toMatchObject({ reason: "not-authorized" });
  expect(await logIn(broker, "-", signToken(key, claims))).toBe("wrong");
  const bySecret = await withToken(signToken(secretKey(secret), claims));

  await broker.reload(configWith(undefined));
  await bySecret.closed;
});

test("while the issuer is down or not trusted, every protocol says unavailable, and other users get in", async () => {
  await broker.reload(configWith({ ...discovered, trustStore: undefined }));
  expect(await onEveryProtocol(broker, () => "-", issuer.token(DEVICE))).toBe("unavailable");
  await broker.waitForLog(/login source jwt is unavailable.*certificate/);
  expect(await logIn(broker, ANN.username, ANN.password)).toBe("in");
});

test("a token user's session follows it to another broker, and is not a namesake's there", async () => {
  const link = { username: "link", password: "spring-tide", groups: ["brokers"] };
  const config = { authentication: { users: [ANN, link], jwt: discovered } };
  const connector = { duplex: true, userName: link.username, password: link.password };
  const { A, B } = await startNetwork({ A: { to: ["B"], config }, B: { config } }, { connector });
  const phone = ({ ports }: BrokerProcess, password: string) =>
    connectMqtt(ports.mqtt, { username: "ann", password, clientId: "phone", clean: false });
  const token = issuer.token({ sub: "ann" });
  const { client } = await phone(A, token);
  await client.subscribeAsync("mail", { qos: 1 });
  await client.endAsync();
  await untilDemandKnown(B, A, { login: "ann", passcode: token });

  await expect(phone(B, ANN.password)).rejects.toThrow("Not authorized");
  expect((await phone(B, token)).connack.sessionPresent).toBe(true);
});
