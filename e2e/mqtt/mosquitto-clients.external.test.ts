import { beforeAll, describe, expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { numbered } from "../../test-support/samples.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { mosquittoPub, mosquittoRequest, mosquittoSub, startMosquitto } from "../support/mosquitto.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { connectStomp } from "../support/stomp.ts";
import { unique } from "./helpers.ts";

let broker: BrokerProcess;
let authority: Authority;
beforeAll(async () => {
  authority = new Authority();
  const { keyFile: key, certFile: certificate } = authority.issueServer();
  const transportConnectors = [
    { name: "mqtt", uri: "mqtt://127.0.0.1:0" },
    { name: "stomp", uri: "stomp://127.0.0.1:0" },
    { name: "secure", uri: "mqtt+ssl://127.0.0.1:0" },
  ];
  broker = await startBroker({ config: { transportConnectors, sslContext: { key, certificate } } });
});

const words = (line) => line.split(" ");

async function pub(line, input?) {
  expect(await mosquittoPub(broker.ports.mqtt, words(line), input)).toMatchObject({ code: 0, stderr: "" });
}

function sub(line, format?) {
  return mosquittoSub(broker.ports.mqtt, words(line), format);
}

describe.each(["mqttv31", "mqttv311", "mqttv5"])("with -V %s", (version) => {
  test.each([0, 1, 2])("lines are published in order at QoS %i", async (qos) => {
    const topic = unique();
    const subscriber = await sub(`-V ${version} -t ${topic}/+ -q 2`, "%t %q %p");
    await pub(`-V ${version} -t ${topic}/a -q ${qos} -l`, `${numbered(50).join("\n")}\n`);
    for (const text of numbered(50)) expect(await subscriber.next()).toBe(`${topic}/a ${qos} ${text}`);
  });

  test("a message is retained, and cleared", async () => {
    const topic = unique();
    await pub(`-V ${version} -t ${topic} -q 1 -r -m kept`);
    expect(await (await sub(`-V ${version} -t ${topic}`, "%r %p")).next()).toBe("1 kept");

    await pub(`-V ${version} -t ${topic} -q 1 -r -n`);
    const late = await sub(`-V ${version} -t ${topic}`, "%r %p");
    await pub(`-t ${topic} -m end`);
    expect(await late.next()).toBe("0 end");
  });

  test("a killed client's will is sent", async () => {
    const topic = unique();
    const watcher = await sub(`-t ${topic} -q 1`, "%q %p");
    const dying = await sub(`-V ${version} -t none --will-topic ${topic} --will-payload gone --will-qos 1`);
    await dying.program.end("SIGKILL");
    expect(await watcher.next()).toBe("1 gone");
  });

  test("a kept session collects messages, until its filter is removed", async () => {
    const [topic, session] = [unique(), `-V ${version} -c -i ${unique("id")} -q 2`];
    await (await sub(`${session} -t ${topic} -E`)).program.exited;
    await pub(`-t ${topic} -q 2 -m missed`);

    const resumed = await sub(`${session} -t ${topic}/end -U ${topic}`);
    expect(await resumed.next()).toBe("missed");
    await resumed.program.lines.find((line) => line.includes("received UNSUBACK"));
    await pub(`-t ${topic} -q 2 -m late`);
    await pub(`-t ${topic}/end -q 2 -m end`);
    expect(await resumed.next()).toBe("end");
  });
});

test("every PUBLISH property arrives, with the subscription's identifier and the retain flag as published", async () => {
  const topic = unique();
  const options = "--retain-as-published -D subscribe subscription-identifier 77";
  const subscriber = await sub(`-V 5 -t ${topic} ${options}`, "%r|%S|%F|%C|%R|%D|%P|%E");
  const properties = [
    "payload-format-indicator 1",
    "content-type text/plain",
    "response-topic replies",
    "correlation-data c-1",
    "user-property b 1",
    "user-property a 2",
    "user-property b 3",
    "message-expiry-interval 999",
  ];

  await pub(`-V 5 -t ${topic} -r -m x ${properties.map((property) => `-D publish ${property}`).join(" ")}`);

  expect(await subscriber.next()).toMatch(/^1\|77\|1\|text\/plain\|replies\|c-1\|b:1 a:2 b:3\|9\d\d$/);
});

test("a topic alias stands for the topic in later publishes", async () => {
  const topic = unique();
  const subscriber = await sub(`-t ${topic}`, "%t %p");
  await pub(`-V 5 -t ${topic} -l -D publish topic-alias 3`, "a\nb\n");
  expect([await subscriber.next(), await subscriber.next()]).toEqual([`${topic} a`, `${topic} b`]);
});

test("a client's Receive Maximum and Maximum Packet Size are kept to", async () => {
  const topic = unique();
  const subscriber = await sub(`-V 5 -t ${topic} -q 2 -D connect receive-maximum 1 -D connect maximum-packet-size 99`);
  await pub(`-t ${topic} -q 2 -l`, `${"x".repeat(99)}\n${numbered(20).join("\n")}\n`);
  for (const text of numbered(20)) expect(await subscriber.next()).toBe(text);
});

test("a will keeps its properties, and waits no longer than its session", async () => {
  const topic = unique();
  const watcher = await sub(`-V 5 -t ${topic}`, "%C %p");
  const will = `--will-topic ${topic} --will-payload gone -D will will-delay-interval 999 -D will content-type a/b`;
  await (await sub(`-V 5 -t none -x 1 ${will}`)).program.end("SIGKILL");
  expect(await watcher.next()).toBe("a/b gone");
});

test("a group shares messages, and a queue keeps them", async () => {
  const topic = unique();
  const members = [await sub(`-V 5 -t $share/g/${topic} -q 1`), await sub(`-t $share/g/${topic} -q 1`)];
  await pub(`-t ${topic} -q 1 -l`, "a\nb\n");
  expect([await members[0].next(), await members[1].next()].sort()).toEqual(["a", "b"]);

  await pub(`-t $queue/${topic} -q 1 -m job`);
  expect(await (await sub(`-t $queue/${topic} -q 1`)).next()).toBe("job");
});

test("mosquitto_rr gets its response", async () => {
  const topic = unique();
  const responder = await RawMqtt.connect(broker.ports.mqtt, { protocolVersion: 5 });
  await responder.subscribe(topic);

  const request = mosquittoRequest(broker.ports.mqtt, words(`-t ${topic} -e ${topic}/reply -m ping`));
  await responder.publish((await responder.receive()).properties.responseTopic, "pong");

  expect(await request).toMatchObject({ code: 0, stdout: "pong\n" });
});

test("$SYS gives the broker's counters", async () => {
  expect(Number(await (await sub("-t $SYS/broker/messages/received")).next())).toBeGreaterThanOrEqual(0);
});

test("refusals reach the user in words", async () => {
  const run = (line) => mosquittoPub(broker.ports.mqtt, words(`-V 5 -m x ${line}`));
  expect((await run("-t $SYS/x -q 1")).stderr).toMatch(/not authorized/i);
  expect((await run("-t x -D connect authentication-method none-such")).stderr).toMatch(/bad authentication method/i);
});

test("it works over TLS", async () => {
  const topic = unique();
  const subscriber = await sub(`-t ${topic}`);
  const exit = await mosquittoPub(broker.ports.secure, words(`--cafile ${authority.certFile} -t ${topic} -q 1 -m x`));
  expect(exit).toMatchObject({ code: 0 });
  expect(await subscriber.next()).toBe("x");
});

test("a Mosquitto bridge carries messages both ways, with their retain flag and no loop", async () => {
  const topic = unique();
  const here = await RawMqtt.connect(broker.ports.mqtt);
  await here.publish(`${topic}/ready`, "ready", { qos: 1, retain: true });
  const bridge = ["connection ferrymq", `address 127.0.0.1:${broker.ports.mqtt}`, `topic ${topic}/# both 1`];
  const there = await RawMqtt.connect((await startMosquitto(bridge)).port, { protocolVersion: 5 });
  await there.subscribe(`${topic}/#`, { qos: 1, rap: true });
  await there.receiveUntil("ready");
  await here.subscribe(`${topic}/up`, { qos: 1 });

  await there.publish(`${topic}/up`, "up", { qos: 1 });
  expect((await here.receive()).text).toBe("up");
  await here.publish(`${topic}/down`, "down", { qos: 1, retain: true });

  expect(await there.messages.take(2)).toMatchObject([{ text: "up" }, { text: "down", retain: true }]);
});

test.each([
  ["its destination", "a\tb", {}, "a%09b "],
  ["a header", "a", { trace: "one\ntwo" }, "a trace:one two"],
])("a control character in %s does not make the subscriber hang up on a message", async (_, level, headers, seen) => {
  const topic = unique();
  const subscriber = await sub(`-V 5 -t ${topic}/#`, "%t %P");
  await (await connectStomp(broker.ports.stomp)).send(`/topic/${topic}.${level}`, "x", headers);
  expect(await subscriber.next()).toBe(`${topic}/${seen}`);
});
