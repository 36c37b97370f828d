import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import tls from "node:tls";
import { beforeAll, expect, test } from "vitest";
import { Authority, type Identity } from "../../test-support/certificates.ts";
import { temporaryDirectory, temporaryFile } from "../../test-support/files.ts";
import { expectSoon } from "../../test-support/waiting.ts";
import { activeMqXml } from "../support/activemq.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectStomp, INDIVIDUAL } from "../support/stomp.ts";

const PASSWORD = "tide-table";
const folder = temporaryDirectory();
const authority = new Authority();
const sslContext = {
  certificate: path.join(folder, "broker.pem"),
  key: path.join(folder, "broker.key"),
  trustStore: authority.certFile,
  crlPath: path.join(folder, "revoked.pem"),
};
const user = (username: string, groups = "staff", password = PASSWORD) => ({ username, password, groups });
const STAFF = { read: "staff", write: "staff", admin: "staff" };
const BASE = {
  transportConnectors: [
    { name: "stomp", uri: "stomp://127.0.0.1:0" },
    { name: "secure", uri: "stomp+ssl://127.0.0.1:0?wantClientAuth=true" },
  ],
  sslContext,
  authentication: { users: [user("ann"), user("bob"), user("cyd")], commonNameGroups: "staff" },
  authorization: {
    entries: [
      { queue: ">", ...STAFF },
      { topic: ">", ...STAFF },
    ],
  },
  log: { auditFile: path.join(folder, "audit.log") },
};

let broker: BrokerProcess;

function install({ cert, key }: Pick<Identity, "cert" | "key">): void {
  fs.writeFileSync(sslContext.certificate, cert);
  fs.writeFileSync(sslContext.key, key);
}

const reload = (changes: object = {}) => broker.reload({ ...BASE, ...changes });

const login = (name: string, passcode = PASSWORD, target = broker) =>
  connectStomp(target.ports.stomp, { login: name, passcode });

async function openTls(identity?: Identity): Promise<tls.TLSSocket> {
  const socket = tls.connect({
    host: "127.0.0.1",
    port: broker.ports.secure,
    ca: authority.cert,
    cert: identity?.cert,
    key: identity?.key,
  });
  await once(socket, "secureConnect");
  return socket;
}

async function servedName(): Promise<unknown> {
  const socket = await openTls();
  const name = socket.getPeerCertificate().subject.CN;
  socket.destroy();
  return name;
}

beforeAll(async () => {
  install(authority.issueServer("first"));
  fs.writeFileSync(sslContext.crlPath, authority.revocationList());
  broker = await startBroker({ config: BASE });
});

test("a removed user or changed password ends that user's connections, and nobody else's", async () => {
  await reload();
  const [ann, bob, cyd] = await Promise.all(["ann", "bob", "cyd"].map((name) => login(name)));
  await reload({ authentication: { users: [user("ann"), user("bob", "staff", "renewed"), user("dee")] } });

  expect((await bob.closed)?.message).toMatch(/login/i);
  expect((await cyd.closed)?.message).toMatch(/login/i);
  await ann.send("/queue/users");
  await Promise.all([login("bob", "renewed"), login("dee")]);
  await expect(login("cyd")).rejects.toMatchObject({ reason: "bad-credentials" });
});

test("a permission that is taken away stops an open consumer and an open producer", async () => {
  await reload();
  const [ann, consumer, producer] = await Promise.all(["ann", "bob", "bob"].map((name) => login(name)));
  await consumer.subscribe("/queue/permissions");
  await producer.send("/topic/permissions");
  await reload({ authentication: { users: [user("ann"), user("bob", "former-staff")] } });

  await ann.send("/queue/permissions", "not for bob");
  expect(await consumer.closed).toMatchObject({ reason: "not-authorized" });
  await expect(producer.send("/topic/permissions")).rejects.toMatchObject({ reason: "not-authorized" });
  expect(await ann.browse("/queue/permissions")).toHaveLength(1);
});

test("policies and virtual destinations apply to destinations that are in use", async () => {
  await reload();
  const ann = await login("ann");
  const jobs = await ann.subscribe("/queue/jobs", INDIVIDUAL);
  await ann.send("/queue/in", "before");
  await reload({
    destinationPolicy: [{ queue: "jobs", deadLetterStrategy: { deadLetterQueue: "failed" } }],
    compositeDestinations: [{ queue: "in", forwardTo: [{ queue: "jobs" }] }],
  });

  await ann.send("/queue/in", "after");
  await (await jobs.next()).nack();
  expect(await (await ann.subscribe("/queue/failed")).texts(1)).toEqual(["after"]);
});

test("a renewed certificate is served and a revoked client is cut off, while other connections stay", async () => {
  await reload();
  const [kept, lost] = ["kept", "lost"].map((name) => authority.issueClient(name));
  const [keptClient, lostClient] = [await connectStomp(await openTls(kept)), await connectStomp(await openTls(lost))];
  install(authority.issueServer("second"));
  fs.writeFileSync(sslContext.crlPath, authority.revocationList(lost));
  await reload();

  expect(await servedName()).toBe("second");
  await lostClient.closed;
  await keptClient.send("/queue/certificates");
});

test("an invalid file changes nothing, and is reported with its line", async () => {
  await reload();
  const ann = await login("ann");
  const reloading = reload({ authentication: { users: [user("dee")] }, systemUsage: { memoryUsage: "lots" } });
  await expect(reloading).rejects.toThrow(/not reloaded.*ferrymq.yaml:\d+: systemUsage.memoryUsage: expected a size/);
  await ann.send("/queue/invalid");
  await expect(login("dee")).rejects.toMatchObject({ reason: "bad-credentials" });
});

test("a certificate that does not fit its key changes nothing, users included", async () => {
  const working = authority.issueServer("working");
  install(working);
  await reload();
  install({ cert: authority.issueServer("half renewed").cert, key: working.key });
  await expect(reload({ authentication: { users: [user("dee")] } })).rejects.toThrow("not reloaded");
  install(working);
  expect(await servedName()).toBe("working");
  await (await login("ann")).send("/queue/invalid");
});

test("a change that needs a restart says so, and the rest applies", async () => {
  const transportConnectors = [...BASE.transportConnectors, { uri: "mqtt://127.0.0.1:0" }];
  await reload({ brokerName: "other", transportConnectors, authentication: { users: [user("eve")] } });
  expect(broker.log.filter(({ msg }) => msg.includes("need a restart"))).toMatchObject([
    { keys: ["brokerName", "transportConnectors"] },
  ]);
  await login("eve");
});

test("SIGHUP reopens an audit log that was rotated away", async () => {
  fs.renameSync(BASE.log.auditFile, path.join(folder, "audit.log.1"));
  await reload();
  await login("ann");
  await expectSoon(() => fs.readFileSync(BASE.log.auditFile, "utf8")).toContain('"user":"ann"');
});

test("with runtimeConfigurationPlugin, a changed users file is noticed by itself, even after a bad edit", async () => {
  const conf = temporaryDirectory();
  // By renaming, so that the broker never finds a file half written.
  const write = (name: string, text: string) => fs.renameSync(temporaryFile(name, text), path.join(conf, name));
  const elements = '<plugins><jaasAuthenticationPlugin/><runtimeConfigurationPlugin checkPeriod="20"/></plugins>';
  write("activemq.xml", activeMqXml({ stomp: 0 }, { elements }));
  write("login.config", "activemq-domain { org.apache.activemq.jaas.PropertiesLoginModule required; };");
  write("user", `ann=${PASSWORD}`);
  write("group", "");
  const watching = await startBroker({ configFile: path.join(conf, "activemq.xml") });
  const ann = await login("ann", PASSWORD, watching);

  expect(await watching.outcomeOfReload(() => write("user", "bob"))).toContain("user:1: expected user=password");
  await ann.send("/queue/watched");
  await watching.outcomeOfReload(() => write("user", `bob=${PASSWORD}`));
  await ann.closed;
  await login("bob", PASSWORD, watching);
});
