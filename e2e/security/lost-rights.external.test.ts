// A right that a login never had, or has lost, is gone everywhere: on links, in the console and in requests under way.

import { once } from "node:events";
import http from "node:http";
import { beforeAll, expect, test } from "vitest";
import { temporaryFile } from "../../test-support/files.ts";
import { embed } from "../plugins/support.ts";
import { ADMIN, adminClient, OPERATORS, request } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectorTo, untilLinked } from "../support/network.ts";
import { connectStomp } from "../support/stomp.ts";
import { LISTENERS } from "./clients.ts";
import { secretKey, signToken, startWebServer } from "./servers.ts";

const JWT = { issuer: "ours", audience: "mq", secret: "0123456789abcdef".repeat(2) };
const TOKEN = signToken(secretKey(JWT.secret), { iss: JWT.issuer, sub: "d7" });
const PASSWORD = "spring-tide";
const JSON_TYPE = { "content-type": "application/json" };

let broker: BrokerProcess;
const api = () => adminClient(broker, ADMIN);
const configWith = (sources: object = {}) => ({
  transportConnectors: LISTENERS,
  admin: OPERATORS,
  authentication: { jwt: JWT, ...sources },
  authorization: { entries: [] },
});

beforeAll(async () => {
  broker = await startBroker({ config: configWith() });
});

test("a device's token under an admin's name gets none of the admin's rights", async () => {
  const send = async (password: string) => {
    const login = { user: ADMIN.user, password };
    return (await request(broker.ports.admin, "/api/message/payroll?type=queue", { login, body: "hi" })).status;
  };
  expect([await send(ADMIN.password), await send(TOKEN)]).toEqual([200, 403]);
});

test("removing a user closes the link that it has opened", async () => {
  await api().call("addUser", { name: "spoke", password: PASSWORD, groups: ["brokers"] });
  const connector = connectorTo(broker.ports.openwire, { userName: "spoke", password: PASSWORD });
  const spoke = await startBroker({ config: { brokerName: "spoke", networkConnectors: [connector] } });
  await untilLinked(broker);

  await api().call("removeUser", { name: "spoke" });
  await broker.untilLogged("A link is down");
  await broker.waitForLog(({ event, msg }) => event === "link-refused" && msg === "Its login no longer holds");
  await spoke.stop();
});

test("an operator who is removed cannot finish a request that it had begun", async () => {
  await api().call("addUser", { name: "leaver", password: PASSWORD, groups: ["admin"] });
  const leaver = adminClient(broker, { user: "leaver", password: PASSWORD });
  await leaver.call("getStatus", {});
  const target = { host: "127.0.0.1", port: broker.ports.admin, path: "/api/v1/users", method: "POST", agent: false };
  const begun = http.request({
    ...target,
    auth: `leaver:${PASSWORD}`,
    headers: { ...JSON_TYPE, expect: "100-continue" },
  });
  await once(begun, "continue");

  await api().call("removeUser", { name: "leaver" });
  begun.end(JSON.stringify({ name: "leaver2", password: PASSWORD, groups: ["admin"] }));
  const [response] = await once(begun, "response");
  expect(response.resume().statusCode).toBe(401);
});

test.each(["jwt", "http"])(
  "a reload that takes groups from the source %s ends the logins that had them",
  async (name) => {
    const service = await startWebServer(() => ({ body: { groups: [] } }));
    const [source, password] = name === "jwt" ? [JWT, TOKEN] : [{ url: service.url }, PASSWORD];
    await broker.reload(configWith({ [name]: { ...source, groups: ["admin"] } }));
    const client = await connectStomp(broker.ports.stomp, { login: "d7", passcode: password });
    const body = JSON.stringify({ username: "d7", password });
    const { headers } = await request(broker.ports.admin, "/api/v1/session", { headers: JSON_TYPE, body });
    const withCookie = { headers: { cookie: headers["set-cookie"][0].split(";")[0] } };
    const status = async () => (await request(broker.ports.admin, "/api/v1/status", withCookie)).status;
    await broker.reload();
    expect(await status()).toBe(200);

    await broker.reload(configWith({ [name]: source }));
    expect(await status()).toBe(401);
    expect(await client.closed).toMatchObject({ reason: "not-authorized" });
  },
);

test("taking a plugin away ends the logins that it vouched for, rather than their confinement", async () => {
  const module = temporaryFile(
    "logins.mjs",
    'export default () => ({ authenticate: () => ({ name: "d7", permissions: {} }) });',
  );
  const authentication = { users: [{ username: "ann", password: PASSWORD }] };
  const { broker } = await embed({ authentication, plugins: [{ module }] });
  const client = await connectStomp(broker.ports.stomp, { login: "d7", passcode: PASSWORD });

  await broker.reconfigure({ authentication });
  await expect(client.send("/queue/payroll")).rejects.toThrow();
  expect(await client.closed).toMatchObject({ reason: "not-authorized" });
});

test("an ActiveMQ that tries to link over http:// is refused, and the broker goes on", async () => {
  const headers = { clientID: "bridge" };
  const call = (options: object) => request(broker.ports.http, "/", { headers, ...options });
  const post = async (name: string, xml: string) => {
    const element = `org.apache.activemq.command.${name}`;
    return (await call({ body: `<${element}>${xml}</${element}>` })).status;
  };
  await call({ method: "HEAD" });
  await post("BrokerInfo", "<brokerId><value>old</value></brokerId><brokerName>old</brokerName>");
  await post("ConnectionInfo", "<clientId>NC_old_outbound</clientId>");

  expect((await call({})).text).toContain("BrokerInfo");
  expect((await call({})).text).toContain("No network bridge from ActiveMQ can start here");
  expect((await request(broker.ports.admin, "/health/ready")).status).toBe(200);
});
