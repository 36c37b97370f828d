import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { REPOSITORY, temporaryFile } from "../../test-support/files.ts";
import { adminUrl, operate, request } from "../support/admin.ts";
import { connectAmqp } from "../support/amqp.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { launchChromium } from "../support/chromium.ts";
import { Inbox } from "../support/inbox.ts";
import { featuresOf, type JavaProgram, startJava } from "../support/java.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { outputOf, requireProgram, requirePython, runProgram } from "../support/programs.ts";
import { connectStomp } from "../support/stomp.ts";
import { OLDER_MQTT_READERS, READERS, type Seen, withoutOffsets } from "./readers.ts";

const destinationPolicy = [
  { topic: "test.>", history: { maxAge: "1h" } },
  { topic: "short.>", history: { maxMessages: 3, perTopic: true } },
];

let java: JavaProgram;
let broker: BrokerProcess;
beforeAll(async () => {
  [java, broker] = await Promise.all([startJava(), startBroker({ admin: true, config: { destinationPolicy } })]);
});

const openwireUrl = () => `tcp://127.0.0.1:${broker.ports.openwire}`;

test.each(featuresOf("History"))("Java: %s", async (_words, feature) => {
  expect(await java.run(feature, openwireUrl(), broker)).toBe("passed");
});

test("Java: a failover client that is connected takes its rewound messages, under the ids that they had", async () => {
  java.begin("History.beRewound", openwireUrl());
  const clientId = await java.hear();
  expect(await operate(broker, ["rewind", clientId, "--from", "first"])).toMatchObject({ code: 0 });
  java.tell("rewound");
  expect(await java.hear()).toBe("passed");
});

/** From `TEXT TOPIC OFFSET`. */
function seenIn(line: string): Seen {
  const [text, topic, offset] = line.split(" ");
  return { text, topic: topic.replaceAll("/", "."), offset: Number(offset.replace("x-stream-offset:", "")) };
}

const linesOf = (output: string) => output.trim().split("\n");

test("what five protocols sent before a kill -9 is replayed alike over every protocol", async () => {
  const { ports } = broker;
  await (await connectStomp(ports.stomp)).send("/topic/test.all.stomp", "stomp");
  const { client } = await connectMqtt(ports.mqtt, { protocolVersion: 5 });
  await client.publishAsync("test/all/mqtt", "mqtt", { qos: 1, properties: { payloadFormatIndicator: true } });
  await (await connectAmqp(ports.amqp)).send("topic://test.all.amqp", "amqp");
  await request(ports.admin, "/api/message/test.all.rest", { body: "rest" });
  java.begin("History.takePart", openwireUrl());
  java.tell("test.all");
  expect(await java.hear()).toBe("sent");
  const expected = await (await READERS.STOMP(ports, "test.all.>", "first"))(5);
  const sent = ["stomp", "mqtt", "amqp", "rest", "java"].map((text) => ({ text, topic: `test.all.${text}` }));
  expect(expected).toEqual(sent.map((each) => ({ ...each, offset: expect.any(Number) })));

  await broker.crash();

  for (const read of Object.values(READERS))
    expect(await (await read(ports, "test.all.>", "first"))(5)).toEqual(expected);
  for (const read of Object.values(OLDER_MQTT_READERS)) {
    expect(withoutOffsets(await (await read(ports, "test.all.>", "first"))(5))).toEqual(sent);
  }

  java.tell("5");
  for (const each of expected) expect(seenIn(await java.hear())).toEqual(each);
  expect(await java.hear()).toBe("passed");

  const mosquitto = await outputOf(requireProgram("mosquitto_sub", "mosquitto-clients"), [
    ...[
      "-h",
      "127.0.0.1",
      "-p",
      `${ports.mqtt}`,
      "-V",
      "5",
      "-t",
      "$replay/1h/test/all/#",
      "-C",
      "5",
      "-F",
      "%p %t %P",
    ],
  ]);
  expect(linesOf(mosquitto).map(seenIn)).toEqual(expected);

  const script = path.join(import.meta.dirname, "proton_reader.py");
  const python = requirePython("proton", "python3-qpid-proton");
  const proton = await outputOf(python, [script, `${ports.amqp}`, "topic://test.all.>", "5"]);
  expect(linesOf(proton).map(seenIn)).toEqual(expected);

  const { stdout } = await operate(broker, ["receive", "test.all.>", "--from", "first", "--count", "5", "--json"]);
  expect(linesOf(stdout).map((line) => JSON.parse(line))).toMatchObject(
    expected.map(({ text, topic, offset }) => ({ body: { data: text }, destination: `topic://${topic}`, offset })),
  );
});

test("a browser's EventSource goes on by itself after a kill -9, with no gap or repeat", async () => {
  const send = async (text: string) => (await connectStomp(broker.ports.stomp)).send("/topic/test.browser", text);
  await send("past");
  const bodies = new Inbox<string>("the page");
  const page = await (await launchChromium()).newPage();
  await page.exposeFunction("report", bodies.push);
  await page.goto(adminUrl(broker));
  await page.evaluate(() => {
    new EventSource("/api/message/test/browser?from=first").onmessage = ({ data }) => report(JSON.parse(data).body);
  });
  expect(await bodies.next()).toBe("past");

  await broker.crash();
  await send("while away");

  expect(await bodies.next()).toBe("while away");
});

test("the first example of the page prints what it says", async () => {
  const page = fs.readFileSync(path.join(REPOSITORY, "docs/history.md"), "utf8");
  const [yaml, commands, output] = [...page.matchAll(/```\w+\n(.*?)```/gs)].map(([, block]) => block);
  const { ports } = await startBroker({ configFile: temporaryFile("broker.yaml", yaml) });
  requireProgram("mosquitto_sub", "mosquitto-clients");

  const exit = await runProgram("sh", ["-ec", commands.replaceAll("1883", `${ports.mqtt}`)]);

  expect(exit).toMatchObject({ code: 0, stdout: output });
});
