import fs from "node:fs";
import path from "node:path";
import { createBroker } from "@ferrymq/app";
import { expect, onTestFinished, test } from "vitest";
import { temporaryDirectory } from "../../test-support/files.ts";
import { runFerrymq, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { connectStomp } from "../support/stomp.ts";

const PASSWORD = "tïde: table";

test("a line from passwd logs its user in; logins, refusals and reloads are audited; no log holds a password", async () => {
  const folder = temporaryDirectory();
  const [usersFile, auditFile] = ["users.properties", "audit.log"].map((name) => path.join(folder, name));
  const { stdout: line } = await runFerrymq(["passwd", "night shift"], { input: `${PASSWORD}\r\n` });
  expect(line).toMatch(/^night\\ shift=scrypt:14:\S+\n$/);
  fs.writeFileSync(usersFile, line);
  const config = { authentication: { usersFile }, authorization: {}, log: { level: "debug", auditFile } };
  const broker = await startBroker({ config });
  const login = (passcode: string) => connectStomp(broker.ports.stomp, { login: "night shift", passcode });

  await expect(login("guessed-word")).rejects.toMatchObject({ reason: "bad-credentials" });
  await expect((await login(PASSWORD)).send("/queue/a")).rejects.toMatchObject({ reason: "not-authorized" });
  await broker.reload();
  await broker.stop();

  const audit = fs.readFileSync(auditFile, "utf8");
  expect(
    audit
      .trimEnd()
      .split("\n")
      .map((entry) => JSON.parse(entry)),
  ).toMatchObject([
    { event: "login-refused", user: "night shift", protocol: "stomp", address: "127.0.0.1" },
    { event: "login", user: "night shift" },
    { event: "not-authorized", user: "night shift", msg: expect.stringContaining("queue://a") },
    { event: "reload", cause: "SIGHUP" },
  ]);
  expect(audit + JSON.stringify(broker.log)).not.toMatch(/tïde|guessed-word|scrypt:/);
});

test.each([
  ["", "the password is empty"],
  ["a\nb\n", "several lines"],
  ["admin\n", "sample passwords"],
])("passwd refuses %j", async (input, message) => {
  expect(await runFerrymq(["passwd"], { input })).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test("while a storm of logins is being hashed, a connected client is served and a known device gets back in", async () => {
  const { stdout: hash } = await runFerrymq(["passwd", "--cost", "16"], { input: PASSWORD });
  const devices = Array.from({ length: 100 }, (_, index) => `device-${index}`);
  const users = ["service", ...devices].map((username) => ({ username, password: hash.trim() }));
  const broker = await startBroker({ config: { authentication: { users } } });
  const asService = { login: "service", passcode: PASSWORD };
  const service = await connectStomp(broker.ports.stomp, asService);
  const work = await service.subscribe("/queue/work");

  // Stale passwords, so that each one costs a whole hash.
  const storm = await Promise.all(devices.map(() => RawMqtt.open(broker.ports.mqtt)));
  for (const [index, client] of storm.entries()) {
    client.send(client.connectPacket({ username: devices[index], password: Buffer.from(`stale-${index}`) }));
  }
  await Promise.any(storm.map((client) => client.closed));

  // Persistent, since the journal's syncs share Node's thread pool with the hashing.
  for (let count = 0; count < 5; count++) await service.send("/queue/work", `job ${count}`, { persistent: true });
  expect(await work.texts(5)).toHaveLength(5);
  await connectStomp(broker.ports.stomp, asService);
  expect(storm.filter((client) => client.packets.length === 0).length).toBeGreaterThan(devices.length / 2);
  await broker.stop();
});

test("a program that embeds the broker decides logins and permissions with hooks", async () => {
  const broker = await createBroker({
    persistent: false,
    transportConnectors: [{ name: "stomp", uri: "stomp://127.0.0.1:0" }],
    authentication: { users: ["listed", "listed.cmd"].map((username) => ({ username, password: PASSWORD })) },
    authenticate: async ({ userName, password }) => {
      if (userName !== "token") return undefined;
      return password === "valid" && { name: "tenant-1", groups: ["tenants"] };
    },
    authorize: ({ user, kind, levels }) => kind === "queue" && levels[0] === user,
  });
  onTestFinished(() => broker.stop());
  const login = (name: string, passcode: string) => connectStomp(broker.ports.stomp, { login: name, passcode });

  await expect(login("token", "forged")).rejects.toMatchObject({ reason: "bad-credentials" });
  await (await login("listed", PASSWORD)).send("/queue/listed.a");
  const tenant = await login("token", "valid");
  await tenant.send("/queue/tenant-1.a");
  await expect(tenant.send("/queue/tenant-2.a")).rejects.toMatchObject({ reason: "not-authorized" });

  // A dot in a user's name is no step down into another user's names.
  const dotted = await login("listed.cmd", PASSWORD);
  await dotted.send("/queue/listed/cmd.a");
  await expect(dotted.send("/queue/listed.cmd.a")).rejects.toMatchObject({ reason: "not-authorized" });
});

test("a hook's own permissions confine a client, and its session while it is away and after a restart", async () => {
  const options = {
    dataDirectory: temporaryDirectory(),
    transportConnectors: [{ name: "mqtt", uri: "mqtt://127.0.0.1:0" }],
    authenticate: (_credentials, { clientId }) =>
      clientId === "d7" ? { name: "d7", permissions: { read: ["mqtt://cmd/{user}/#"] } } : { name: "service" },
  };
  let broker = await createBroker(options);
  onTestFinished(() => broker.stop());
  const connect = (clientId: string) => connectMqtt(broker.ports.mqtt, { clientId, clean: false, protocolVersion: 4 });
  const first = await connect("d7");
  await first.client.subscribeAsync("cmd/+/run", { qos: 1 });
  await expect(first.client.subscribeAsync("secrets", { qos: 1 })).rejects.toThrow();
  await first.client.endAsync();

  await broker.stop();
  broker = await createBroker(options);
  const { client: service } = await connect("service");
  for (const device of ["d8", "d7"]) await service.publishAsync(`cmd/${device}/run`, `for ${device}`, { qos: 1 });
  expect(await (await connect("d7")).messages.texts(1)).toEqual(["for d7"]);
});
