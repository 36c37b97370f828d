import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { temporaryDirectory } from "../../../test-support/files.ts";
import { type BrokerOptions, ConfigError, createBroker, StartError, StoreLockedError } from "../src/index.ts";

const mqttOn = (port: number) => [{ uri: `mqtt://127.0.0.1:${port}` }];

async function start(options: BrokerOptions) {
  const broker = await createBroker({ persistent: options.dataDirectory !== undefined, ...options });
  onTestFinished(() => broker.stop().catch(() => {}));
  return broker;
}

test("it opens no port unless told to, and port 0 takes a free one", async () => {
  expect((await start({})).ports).toEqual({});

  const { ports, urls } = await start({ transportConnectors: mqttOn(0) });
  expect(urls).toEqual({ mqtt: `mqtt://127.0.0.1:${ports.mqtt}` });
  const socket = net.connect(ports.mqtt, "127.0.0.1");
  await once(socket, "connect");
  socket.destroy();
});

test("brokers in one process share nothing", async () => {
  const [one, two] = await Promise.all([start({}), start({})]);
  await (await one.connect()).send("orders", "for one");
  await one.stop();

  const client = await two.connect();
  await client.send("orders", "for two");
  expect((await (await client.consume("orders")).receive()).body).toBe("for two");
});

test("a data directory admits one broker at a time, and hands its messages to the next", async () => {
  const dataDirectory = temporaryDirectory();
  const first = await start({ dataDirectory });
  await (await first.connect()).send("orders", { id: 7 });
  await expect(start({ dataDirectory })).rejects.toThrow(StoreLockedError);
  await Promise.all([first.stop(), first.stop()]);

  const consumer = await (await (await start({ dataDirectory })).connect()).consume("orders");
  expect((await consumer.receive()).body).toEqual({ id: 7 });
});

test("a start that fails leaves its data directory free", async () => {
  const dataDirectory = temporaryDirectory();
  const { ports } = await start({ transportConnectors: mqttOn(0) });
  await expect(start({ dataDirectory, transportConnectors: mqttOn(ports.mqtt) })).rejects.toThrow(StartError);
  await expect(start({ dataDirectory })).resolves.toBeDefined();
});

test("options are checked as a configuration file is", async () => {
  await expect(start({ persistant: false } as BrokerOptions)).rejects.toThrow(ConfigError);
  await expect(start({ transportConnectors: [{ uri: "mqtt://0.0.0.0:0" }] })).rejects.toThrow("no users");
});

test("stopping ends consumers' loops quietly, and refuses what comes later", async () => {
  const broker = await start({});
  const client = await broker.connect();
  const loop = (await client.consume("orders"))[Symbol.asyncIterator]().next();

  await broker.stop();

  expect(await loop).toMatchObject({ done: true });
  await expect(client.send("orders", "late")).rejects.toMatchObject({ reason: "unavailable" });
  await expect(broker.connect()).rejects.toMatchObject({ reason: "unavailable" });
  await client.close();
});

test("a store that fails stops the broker, and `stopped` says why", async () => {
  const dataDirectory = path.join(temporaryDirectory(), "data");
  const broker = await start({ dataDirectory, persistenceAdapter: { journal: { journalMaxFileLength: "64kb" } } });
  const stopped = expect(broker.stopped).rejects.toThrow("ENOENT");
  const client = await broker.connect();
  fs.renameSync(dataDirectory, `${dataDirectory}-gone`);

  const sendMany = async (): Promise<void> => {
    for (let count = 0; count < 100; count++) await client.send("doomed", "x".repeat(64 * 1024));
  };

  await expect(sendMany()).rejects.toThrow();
  await stopped;
});

test("hooks decide who gets in and what they may do", async () => {
  const broker = await start({
    authenticate: async ({ userName, password }) => password === "token" && { name: `${userName}`, groups: ["staff"] },
    authorize: ({ user, groups, destination }) => groups.includes("staff") && destination === `queue://${user}`,
  });

  await expect(broker.connect()).rejects.toMatchObject({ reason: "bad-credentials" });
  const client = await broker.connect({ userName: "billing", password: "token" });
  await client.send("billing", "allowed");
  await expect(client.send("payroll", "denied")).rejects.toMatchObject({ reason: "not-authorized" });
});

test("a new configuration applies to open connections, and a bad one changes nothing", async () => {
  const broker = await start({});
  const client = await broker.connect();
  const consumer = await client.consume("new");

  broker.reconfigure({ compositeDestinations: [{ queue: "old", forwardTo: [{ queue: "new" }] }] });
  expect(() => broker.reconfigure({ systemUsage: { memoryUsage: "plenty" } })).toThrow(ConfigError);

  await client.send("old", "forwarded");
  expect((await consumer.receive()).body).toBe("forwarded");
});

test("the program's own logger gets the log", async () => {
  const messages: string[] = [];
  const record = (_fields: object, message: string) => void messages.push(message);
  await start({ logger: { debug: record, info: record, warn: record, error: record } });
  expect(messages).toContain("FerryMQ is ready");
});

test("a new configuration leaves the broker its name", async () => {
  const broker = await start({ brokerName: "harbour", admin: { port: 0 } });

  broker.reconfigure({});

  const network = await (await fetch(`${broker.urls.admin}/api/v1/network`)).json();
  const bundle = await (await fetch(`${broker.urls.admin}/api/v1/diagnostics`)).json();
  expect([network.brokers[0].name, bundle.configuration.brokerName]).toEqual(["harbour", "harbour"]);
});

test("what plain JavaScript passes in place of a string is refused by name, and changes nothing", async () => {
  const broker = await start({});
  const client = await broker.connect();

  await expect(broker.connect({ clientId: 7 })).rejects.toThrow("clientId must be a string");
  for (const name of ["durable", "shared", "selector"]) {
    await expect(client.consume("topic://a", { [name]: 7 })).rejects.toThrow(`${name} must be a string`);
  }
  for (const name of ["correlationId", "type", "contentType", "groupId"]) {
    await expect(client.send("a", "", { [name]: 7 })).rejects.toThrow(`${name} must be a string`);
  }
  await expect(client.send("a", "", { schedule: { delayMs: "5" } })).rejects.toThrow("delayMs must be a whole number");

  await client.send("a", "first");
  const message = await (await client.consume("a")).receive();
  await expect(message.deadLetter(new Error("failed"))).rejects.toThrow("cause must be a string");
  expect(message.body).toBe("first");
  await message.ack();
});
