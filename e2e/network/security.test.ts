import { beforeAll, expect, test } from "vitest";
import { Authority, type Identity } from "../../test-support/certificates.ts";
import { eventually } from "../../test-support/waiting.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { type ConnectorKeys, connectorTo, QUICK_RETRY } from "../support/network.ts";
import { linksAt, stompAt } from "./setup.ts";

const authority = new Authority();
const trustStore = authority.certFile;
const filesOf = ({ certFile, keyFile }: Identity) => ({ certificate: certFile, key: keyFile, trustStore });

const APP = { username: "app", password: "app's password", groups: ["apps"] };
const SPOKE = { username: "spoke", password: "spoke's password", groups: ["brokers"] };
const hubConfig = (...users: unknown[]) => ({
  allowAnonymous: true,
  transportConnectors: [
    { name: "openwire", uri: "auto://127.0.0.1:0" },
    { name: "ssl", uri: "ssl://127.0.0.1:0", wantClientAuth: true },
    { name: "stomp", uri: "stomp://127.0.0.1:0" },
  ],
  sslContext: filesOf(authority.issueServer()),
  authentication: { users: [APP, { username: "branch", certificate: "CN=branch", groups: ["brokers"] }, ...users] },
});

let hub: BrokerProcess;
let spoke: BrokerProcess;
let dialCount = 0;

beforeAll(async () => {
  [hub, spoke] = await Promise.all([startBroker({ config: hubConfig(SPOKE) }), startBroker({ admin: true })]);
});

const plain = (userName?: string, password?: string) => connectorTo(hub.ports.openwire, { userName, password });
const secure = (sslContext: unknown) => ({
  uri: `static:(ssl://localhost:${hub.ports.ssl})?${QUICK_RETRY}`,
  sslContext,
});
const dial = (keys: ConnectorKeys) => spoke.reload({ networkConnectors: [{ ...keys, name: `try${++dialCount}` }] });

function expectRefusal(reason: RegExp): Promise<unknown> {
  const link = { state: "down", lastError: expect.stringMatching(reason) };
  return eventually(async () => expect(await linksAt(spoke)).toMatchObject([link]));
}

async function expectLink(): Promise<void> {
  const queue = `/queue/try${dialCount}`;
  await (await stompAt(spoke)).send(queue, "hello");
  expect(await (await (await stompAt(hub)).subscribe(queue)).texts(1)).toEqual(["hello"]);
}

test("where there are logins, being let in anonymously or as a user does not make a peer a broker", async () => {
  await dial(plain());
  await expectRefusal(/A peer with no login may not act as a broker.*: brokers/);
  await dial(plain(APP.username, APP.password));
  await expectRefusal(/User app may not act as a broker/);
  await hub.waitForLog(({ event, user }) => event === "link-refused" && user === "app");
});

test("a user in the group brokers links, until a reload takes the grant away", async () => {
  await dial(plain(SPOKE.username, SPOKE.password));
  await expectLink();
  await hub.waitForLog(({ event, user }) => event === "link" && user === "spoke");
  await hub.reload(hubConfig({ ...SPOKE, groups: ["apps"] }));
  await hub.untilLogged("A link is down");
  await expectRefusal(/User spoke may not act as a broker/);
  expect(JSON.stringify([hub.log, spoke.log, await linksAt(spoke)])).not.toContain(SPOKE.password);
});

test("a wrong password is refused", async () => {
  await dial(plain("branch", "a guess"));
  await expectRefusal(/user name or password is wrong/);
});

test("over TLS a certificate is a login, and the hub's own is checked", async () => {
  await dial(secure(filesOf(authority.issueClient("branch"))));
  await expectLink();
  await dial(secure({ trustStore }));
  await expectRefusal(/may not act as a broker/);
  await dial(secure(undefined));
  await expectRefusal(/Cannot connect .*certificate/);
});

test("permissions without logins close the broker to links too, since a link would pass them by", async () => {
  const guarded = await startBroker({ config: { authorization: { entries: [{ queue: "open", read: "*" }] } } });
  await dial(connectorTo(guarded.ports.openwire));
  await expectRefusal(/may not act as a broker/);
});
