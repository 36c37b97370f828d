import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { temporaryDirectory, temporaryFile } from "../../test-support/files.ts";
import { adminClient } from "../support/admin.ts";
import { type BrokerProcess, runFerrymq, startBroker } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";

const LARGE = randomBytes(300_000);

let original: BrokerProcess;
let archive: string;
let firstId: string;

const store = (command: string, data: string, ...args: string[]) =>
  runFerrymq(["store", command, "--data", data, ...args]);
const newData = () => path.join(temporaryDirectory(), "data");

beforeAll(async () => {
  original = await startBroker({ admin: true });
  for (const clientId of ["one", "two"]) {
    const { client } = await connectMqtt(original.ports.mqtt, { clientId, clean: false });
    await client.subscribeAsync("firmware", { qos: 1 });
    await client.endAsync();
  }
  const stomp = await connectStomp(original.ports.stomp);
  await stomp.sendAll("/queue/orders", ["a", "b", "c"], { colour: "red" });
  await stomp.send("/topic/firmware", LARGE);
  await stomp.send("/topic/door", "shut", { "ActiveMQ.Retain": true });
  await stomp.send("/queue/later", "x", { AMQ_SCHEDULED_DELAY: 3_600_000 });
  firstId = (await stomp.browse("/queue/orders"))[0].headers["message-id"];
  archive = path.join(temporaryDirectory(), "backup.gz");
});

test("the store of a running broker is not exported", async () => {
  expect(await store("export", original.dataDirectory, archive)).toMatchObject({ code: 1, stdout: "" });
  expect(fs.existsSync(archive)).toBe(false);
});

test("an imported store holds queues, sessions, retained and scheduled messages, each body once", async () => {
  await original.stop();
  const exported = await store("export", original.dataDirectory, archive, "--json");
  expect(JSON.parse(exported.stdout)).toMatchObject({ messages: 7 });
  expect(fs.statSync(archive).size).toBeLessThan(LARGE.length * 1.5);
  const dataDirectory = newData();
  expect((await store("import", dataDirectory, archive)).stdout).toMatch(/^Imported 7 messages and \d+ records/);
  expect(JSON.parse((await store("verify", dataDirectory, "--json")).stdout)).toMatchObject({ damage: [] });

  const restored = await startBroker({ admin: true, dataDirectory });
  const stats = await adminClient(restored).call("getStats", {});
  expect(stats.scheduledMessages).toBe(1);
  expect(stats.storeBytes).toBeLessThan(LARGE.length * 1.5);
  const stomp = await connectStomp(restored.ports.stomp);
  await stomp.send("/queue/orders", "d");
  const orders = await stomp.browse("/queue/orders");
  expect(texts(orders)).toEqual(["a", "b", "c", "d"]);
  expect(orders[0].headers).toMatchObject({ "message-id": firstId, colour: "red" });
  for (const clientId of ["one", "two"]) {
    const { client, messages } = await connectMqtt(restored.ports.mqtt, { clientId, clean: false });
    expect((await messages.next()).payload.equals(LARGE)).toBe(true);
    await client.subscribeAsync("door");
    expect((await messages.next()).text).toBe("shut");
  }
});

test("nothing is overwritten, and a mistyped folder gives no empty backup", async () => {
  const exits = await Promise.all([
    store("import", original.dataDirectory, archive),
    store("export", original.dataDirectory, archive),
    store("export", newData(), `${archive}.2`),
    store("export", original.dataDirectory, temporaryDirectory(), "--force"),
    store("export", original.dataDirectory, path.join(newData(), "backup.gz")),
    store("import", newData(), temporaryDirectory()),
  ]);
  const causes = ["not empty", "--force", "no journal", "not a regular file", "no directory", "--from-activemq"];
  expect(exits).toMatchObject(causes.map((text) => ({ code: 1, stderr: expect.stringContaining(text) })));
});

test("an archive that is cut short or damaged is refused before a store is made", async () => {
  const bytes = fs.readFileSync(archive);
  const flipped = Buffer.from(bytes);
  flipped[100_000] ^= 1;
  const attempts = [bytes.subarray(0, -1), flipped].map(async (damaged) => {
    const [file, data] = [temporaryFile("bad.gz", damaged), newData()];
    expect(await store("import", data, file)).toMatchObject({ code: 1, stderr: expect.stringContaining("damaged") });
    expect(fs.existsSync(data)).toBe(false);
  });
  await Promise.all(attempts);
});
