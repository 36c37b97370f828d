import fs from "node:fs";
import path from "node:path";
import { createBroker } from "@ferrymq/app";
import { expect, test } from "vitest";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { REPOSITORY, temporaryDirectory } from "../../test-support/files.ts";
import { connectAmqp } from "../support/amqp.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { Program, runProgram } from "../support/programs.ts";
import { RawStomp } from "../support/raw-stomp.ts";
import { connectStomp } from "../support/stomp.ts";
import { webSocketParties } from "./parties.ts";

const manual = fs.readFileSync(path.join(REPOSITORY, "docs/library.md"), "utf8");
const examples = [...manual.matchAll(/```js\n(.*?)```\s+```text\n(.*?)```/gs)];

test("every example in the manual says what it prints", () => {
  expect(examples).toHaveLength(manual.split("```js\n").length - 1);
});

test.for(examples)("example %$ of the manual prints just that, and leaves nothing open", async ([, code, output]) => {
  const project = temporaryDirectory();
  fs.mkdirSync(path.join(project, "node_modules"));
  fs.symlinkSync(REPOSITORY, path.join(project, "node_modules/ferrymq"));
  fs.writeFileSync(path.join(project, "example.mjs"), code);
  const env = { TMPDIR: temporaryDirectory(), NO_COLOR: "1", FORCE_COLOR: undefined };

  // An open handle would keep the program from ending.
  const exit = await runProgram(process.execPath, ["example.mjs"], { cwd: project, env });

  expect(exit).toMatchObject({ code: 0, stdout: output, stderr: "" });
  expect(fs.readdirSync(env.TMPDIR)).toEqual([]);
});

test("a program ends by itself after stop, whatever its broker's clients were doing", async () => {
  const directory = temporaryDirectory();
  const options = {
    dataDirectory: directory,
    transportConnectors: ["stomp", "mqtt", "amqp", "ws", "tcp", "auto"].map((scheme) => ({
      uri: `${scheme}://127.0.0.1:0`,
      loginTimeout: "1h",
    })),
    log: { auditFile: path.join(directory, "audit.log") },
  };
  const script = path.join(import.meta.dirname, "embedding-program.js");
  const program = new Program(process.execPath, [script, JSON.stringify(options)]);
  const ports: Record<string, number> = JSON.parse(await program.lines.next());
  for (const port of Object.values(ports)) await RawStomp.open(port);
  await webSocketParties("busy", `ws://127.0.0.1:${ports.ws}`);
  await connectStomp(ports.stomp, { "heart-beat": "600000,600000" });
  await connectAmqp(ports.amqp, { idle_time_out: 600_000 });
  await connectMqtt(ports.mqtt, {
    protocolVersion: 5,
    properties: { sessionExpiryInterval: 3600 },
    will: { topic: "gone", payload: Buffer.from("bye"), properties: { willDelayInterval: 600 } },
  });

  program.child.stdin.end();

  expect(await program.exited).toMatchObject({ code: 0, stderr: "" });
});

async function embeddedBroker() {
  const transportConnectors = ["stomp", "mqtt", "amqp"].map((scheme) => ({ uri: `${scheme}://127.0.0.1:0` }));
  const broker = await createBroker({ persistent: false, transportConnectors });
  cleanUpLater(() => broker.stop());
  return { ports: broker.ports, client: await broker.connect() };
}

test("an object sent in process is JSON to STOMP and MQTT, and a map to AMQP", async () => {
  const { ports, client } = await embeddedBroker();
  const byStomp = await (await connectStomp(ports.stomp)).subscribe("/topic/prices.eu");
  const mqtt = await connectMqtt(ports.mqtt);
  await mqtt.client.subscribeAsync("prices/eu");
  const byAmqp = await (await connectAmqp(ports.amqp)).receiver("topic://prices.eu");

  await client.send("topic://prices.eu", { rope: 2.5 }, { properties: { shop: 3 } });

  expect(await byStomp.next()).toMatchObject({ text: '{"rope":2.5}', headers: { shop: "3" } });
  expect((await mqtt.messages.next()).text).toBe('{"rope":2.5}');
  expect((await byAmqp.next()).message).toMatchObject({ body: { rope: 2.5 }, application_properties: { shop: 3 } });
});

test("a request made in process is answered by an MQTT 5 device", async () => {
  const { ports, client } = await embeddedBroker();
  const device = await connectMqtt(ports.mqtt, { protocolVersion: 5 });
  await device.client.subscribeAsync("devices/7/read");

  const reply = client.request("topic://devices.7.read", "temperature");
  const { responseTopic = "", correlationData } = (await device.messages.next()).properties ?? {};
  await device.client.publishAsync(responseTopic, '{"celsius":21}', { properties: { correlationData } });

  expect((await reply).json()).toEqual({ celsius: 21 });
});
