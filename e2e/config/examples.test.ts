import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { REPOSITORY, temporaryDirectory, writeFiles } from "../../test-support/files.ts";
import { connectAmqp } from "../support/amqp.ts";
import { type BrokerProcess, runFerrymq, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp, INDIVIDUAL } from "../support/stomp.ts";
import { openStompWebSocket } from "../support/websocket.ts";

const PASSWORD = "tide-table";
const authority = new Authority();
/** A copy of the examples, with the certificates and the user that their comments ask for. */
const folder = temporaryDirectory();
const env: Record<string, string> = { FERRYMQ_HOST: "127.0.0.1" };

beforeAll(async () => {
  fs.cpSync(path.join(REPOSITORY, "configs"), folder, { recursive: true });
  const { cert, key } = authority.issueServer();
  writeFiles(path.join(folder, "tls"), { "broker.pem": cert, "broker.key": key, "devices-ca.pem": authority.cert });
  const { stdout: line } = await runFerrymq(["passwd", "orders-app", "--cost", "10"], { input: PASSWORD });
  fs.appendFileSync(path.join(folder, "activemq/users.properties"), line);
  for (const user of ["SHOP", "WAREHOUSE", "BACKEND", "FEED", "APP"]) {
    env[`${user}_PASSWORD`] = line.trim().split("=")[1];
  }
});

const as = (login: string) => ({ login, passcode: PASSWORD });
const DENIED = { reason: "not-authorized" };

/** What each example promises in its comments. */
const EXAMPLES: Record<string, (broker: BrokerProcess) => Promise<void>> = {
  async "development.yaml"({ ports }) {
    const messages = await (await connectStomp(ports.stomp)).subscribe("/topic/a.b");
    await (await connectMqtt(ports.mqtt)).client.publishAsync("a/b", "hello");
    expect(await messages.texts(1)).toEqual(["hello"]);
  },

  async "in-memory.yaml"({ ports, dataDirectory }) {
    await (await connectAmqp(ports.all)).send("a", "hello");
    expect(await (await (await connectStomp(ports.all)).subscribe("/queue/a")).texts(1)).toEqual(["hello"]);
    expect(fs.existsSync(dataDirectory)).toBe(false);
  },

  async "users.yaml"({ ports }) {
    const shop = await connectStomp(ports.stomp, as("shop"));
    await shop.send("/queue/orders.eu", "order");
    await expect(shop.subscribe("/queue/orders.eu")).rejects.toMatchObject(DENIED);
    const warehouse = await connectAmqp(ports.amqp, { username: "warehouse", password: PASSWORD });
    expect((await (await warehouse.receiver("orders.eu")).next()).text).toBe("order");
  },

  async "device-fleet.yaml"({ ports }) {
    const backend = await connectAmqp(ports.amqp, { username: "backend", password: PASSWORD });
    const readings = await backend.receiver("topic://devices.>");
    const { cert, key } = authority.issueClient("sensor-7");
    const options = { protocolVersion: 5, clientId: "sensor-7", ca: authority.cert, cert, key } as const;
    const { client } = await connectMqtt(`mqtts://127.0.0.1:${ports.mqtt}`, options);
    await expect(client.publishAsync("devices/sensor-8/heat", "0", { qos: 1 })).rejects.toThrow("Not authorized");
    await client.publishAsync("devices/sensor-7/heat", "21", { qos: 1 });
    expect((await readings.next()).message.body).toBe("21");
  },

  async "browsers.yaml"({ ports }) {
    const open = (origin: string) => openStompWebSocket(`wss://127.0.0.1:${ports.wss}`, { ca: authority.cert, origin });
    const page = await connectStomp(await open("https://app.example.com"));
    // Nobody has used this topic since the start, and a page may only read.
    const gold = await page.subscribe("/topic/prices.gold");
    const prices = await page.subscribe("/topic/prices.>");
    await (await connectStomp(ports.stomp, as("feed"))).send("/topic/prices.gold", "7");
    expect([await gold.texts(1), await prices.texts(1)]).toEqual([["7"], ["7"]]);
    await expect(page.send("/topic/prices.gold", "0")).rejects.toMatchObject(DENIED);
    await expect(open("https://other.example.com")).rejects.toThrow("403");
  },

  async "work-queues.yaml"({ ports }) {
    const client = await connectStomp(ports.stomp);
    await client.send("/topic/events.orders", "placed");
    expect(await client.browse("/queue/billing.events.orders")).toHaveLength(1);
    await client.send("/queue/jobs.mail", "job");
    const jobs = await client.subscribe("/queue/jobs.mail", INDIVIDUAL);
    for (let attempt = 0; attempt < 4; attempt++) await (await jobs.next()).nack();
    expect(await (await client.subscribe("/queue/failed.jobs.mail")).texts(1)).toEqual(["job"]);
  },

  async "load-balancer.yaml"(broker) {
    const socket = net.connect(broker.ports.all, "127.0.0.1");
    socket.write("PROXY TCP4 192.0.2.7 192.0.2.1 40000 443\r\n");
    await connectStomp(socket, as("app"));
    expect(await broker.waitForLog(({ event }) => event === "login")).toMatchObject({ address: "192.0.2.7" });
  },

  async "activemq/activemq.xml"({ ports }) {
    const client = await connectStomp(ports.stomp, as("orders-app"));
    await client.send("/queue/orders.eu", "order");
    await expect(client.send("/queue/other")).rejects.toMatchObject(DENIED);
  },
};

/** These need another server, so the tests of their area start them. */
const STARTED_ELSEWHERE = [
  "edge.yaml",
  "shared-database.yaml",
  "ha/etcd.yaml",
  "ha/pair.yaml",
  "ha/shared-directory.yaml",
];

test("every example has a test", () => {
  const files = fs.readdirSync(path.join(REPOSITORY, "configs"), { recursive: true }) as string[];
  // The pairs in network/ are listed and run by e2e/network.
  expect(files.filter((name) => /\.(yaml|xml)$/.test(name) && !name.startsWith("network/")).sort()).toEqual(
    [...Object.keys(EXAMPLES), ...STARTED_ELSEWHERE].sort(),
  );
});

test.each(Object.entries(EXAMPLES))("%s starts and does what it says", async (name, check) => {
  const broker = await startBroker({ configFile: path.join(folder, name), env });
  await check(broker);
  await broker.stop();
});
