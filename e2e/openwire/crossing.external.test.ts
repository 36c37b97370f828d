import rhea from "rhea";
import { beforeAll, describe, expect, test } from "vitest";
import { connectAmqp } from "../support/amqp.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { type JavaProgram, startJava } from "../support/java.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { connectStomp } from "../support/stomp.ts";

let java: JavaProgram;
let broker: BrokerProcess;
beforeAll(async () => {
  [java, broker] = await Promise.all([startJava(), startBroker()]);
});

const begin = (feature) => java.begin(feature, `tcp://127.0.0.1:${broker.ports.openwire}`);
const mqttPath = (name) => name.replaceAll(".", "/");

describe("a Java service answers a request", () => {
  async function startService() {
    const name = begin("Peers.describeAndAnswer");
    expect(await java.hear()).toBe("listening");
    return name;
  }

  test.each([
    ["text", "nul-free 😀", "text nul-free 😀"],
    ["bytes", Buffer.of(0, 255), "bytes [0, -1]"],
  ])("of %s from STOMP", async (_kind, body, described) => {
    const name = await startService();
    const stomp = await connectStomp(broker.ports.stomp);
    const replies = await stomp.subscribe("/temp-queue/replies");
    const request = { "reply-to": "/temp-queue/replies", "correlation-id": "7", type: "ask", face: "😀" };
    await stomp.send(`/topic/${name}`, body, request);

    expect(await java.hear()).toBe(`${described} | ask | {face=String:😀}`);
    expect(await replies.next()).toMatchObject({ text: "reply 😀", headers: { "correlation-id": "7" } });
    expect(await java.hear()).toBe("passed");
  });

  test("from MQTT 5, whose correlation data comes back byte for byte", async () => {
    const name = await startService();
    const mqtt = await RawMqtt.connect(broker.ports.mqtt, { protocolVersion: 5 });
    await mqtt.subscribe("replies/device", { qos: 1 });
    const correlationData = Buffer.of(0, 200, 1);
    const properties = {
      responseTopic: "replies/device",
      correlationData,
      contentType: "image/png",
      userProperties: { unit: "°C" },
    };
    await mqtt.publish(mqttPath(name), Buffer.of(1, 2), { qos: 1, properties });

    expect(await java.hear()).toBe("bytes [1, 2] | null | {content-type=String:image/png, unit=String:°C}");
    expect(await mqtt.receive()).toMatchObject({ text: "reply 😀", properties: { correlationData } });
    expect(await java.hear()).toBe("passed");
  });

  test.each([
    ["text", "nul \0 😀", "text nul \0 😀"],
    ["bytes", rhea.message.data_section(Buffer.of(3)), "bytes [3]"],
    ["a map", { key: rhea.types.wrap_long(5) }, "map Long:5"],
    ["a list", ["😀", rhea.types.wrap_short(2)], "stream String:😀 Short:2"],
  ])("of %s from AMQP", async (_kind, body, described) => {
    const name = await startService();
    const amqp = await connectAmqp(broker.ports.amqp);
    const replies = await amqp.receiver({ dynamic: true });
    await amqp.send(`topic://${name}`, {
      body,
      subject: "ask",
      reply_to: replies.address,
      correlation_id: "7",
      application_properties: { number: rhea.types.wrap_int(1) },
    });

    expect(await java.hear()).toBe(`${described} | ask | {number=Integer:1}`);
    expect((await replies.next()).message).toMatchObject({ body: "reply 😀", correlation_id: "7" });
    expect(await java.hear()).toBe("passed");
  });

  test.each([
    ["a string", "request-1"],
    ["a string that looks like a JMS id", "ID:AMQP_ULONG:1"],
    ["a number", 42],
  ])("from AMQP by its message id, %s", async (_kind, id) => {
    const name = await startService();
    const amqp = await connectAmqp(broker.ports.amqp);
    const replies = await amqp.receiver({ dynamic: true });
    await amqp.send(`topic://${name}`, { body: "ask", message_id: id, reply_to: replies.address });

    expect(await java.hear()).toBe("text ask | null | {}");
    expect((await replies.next()).message.correlation_id).toBe(id);
    expect(await java.hear()).toBe("passed");
  });
});

describe("a Java client's compressed text, bytes, map and stream messages are read and answered", () => {
  const AS_BYTES = [
    Buffer.from("text \0 😀"),
    Buffer.of(0, 255),
    Buffer.from('{"count":3}'),
    Buffer.from('["😀",true]'),
  ];

  test("over STOMP", async () => {
    const stomp = await connectStomp(broker.ports.stomp);
    const requests = await stomp.subscribe(`/topic/${begin("Peers.askWithEveryBodyType")}`);
    java.tell("go");
    const messages = await requests.take(4);

    expect(messages.map((message) => message.body)).toEqual(AS_BYTES);
    const { headers } = messages[0];
    expect(headers).toMatchObject({ type: "kind", number: "7", face: "😀", persistent: "true" });
    await stomp.send(headers["reply-to"], "reply", { "correlation-id": headers["correlation-id"] });
    expect(await java.hear()).toBe("passed");
  });

  test("over MQTT 5", async () => {
    const mqtt = await RawMqtt.connect(broker.ports.mqtt, { protocolVersion: 5 });
    await mqtt.subscribe(mqttPath(begin("Peers.askWithEveryBodyType")), { qos: 1 });
    java.tell("go");
    const messages = await mqtt.messages.take(4);

    expect(messages.map((message) => message.payload)).toEqual(AS_BYTES);
    const { responseTopic, correlationData, userProperties } = messages[0].properties;
    expect(userProperties).toMatchObject({ number: "7", face: "😀" });
    await mqtt.publish(responseTopic, "reply", { qos: 1, properties: { correlationData } });
    expect(await java.hear()).toBe("passed");
  });

  test("over AMQP", async () => {
    const amqp = await connectAmqp(broker.ports.amqp);
    const requests = await amqp.receiver(`topic://${begin("Peers.askWithEveryBodyType")}`);
    java.tell("go");
    const [text, bytes, map, stream] = (await requests.take(4)).map(({ message }) => message);

    expect([text.body, bytes.body.content, map.body, stream.body]).toEqual([
      "text \0 😀",
      Buffer.of(0, 255),
      { count: 3 },
      ["😀", true],
    ]);
    expect(text).toMatchObject({ subject: "kind", durable: true, application_properties: { number: 7, face: "😀" } });
    await amqp.send(text.reply_to, { body: "reply", correlation_id: text.correlation_id });
    expect(await java.hear()).toBe("passed");
  });
});

test.each([
  ["a string", "request-2"],
  ["a number", 42],
])("a Java client selects an AMQP message by the id that it sees, where that was %s", async (_kind, id) => {
  const queue = begin("Peers.takeTheSecondByItsId");
  await (await connectAmqp(broker.ports.amqp)).send(queue, "first", { body: "second", message_id: id });
  java.tell("go");

  expect(await java.hear()).toBe("passed");
});

test("a device that echoes its correlation data answers a Java request by its message id", async () => {
  const device = await RawMqtt.connect(broker.ports.mqtt, { protocolVersion: 5 });
  await device.subscribe(`$queue/${mqttPath(begin("Peers.askAndAwaitTheMessageId"))}`, { qos: 1 });
  const { responseTopic, correlationData } = (await device.receive()).properties;
  await device.publish(responseTopic, "", { qos: 1, properties: { correlationData } });
  expect(await java.hear()).toBe("passed");
});

test("an advisory gives Java the STOMP message that it is about, without its body", async () => {
  const queue = `/queue/${begin("Peers.describeADeadLettersOriginal")}`;
  expect(await java.hear()).toBe("listening");
  const stomp = await connectStomp(broker.ports.stomp);
  await stomp.send(queue, "body", { site: "eu" });
  await (await (await stomp.subscribe(queue, { ack: "client" })).next()).nack();
  expect([await java.hear(), await java.hear()]).toEqual(["text null eu", "passed"]);
});

test.each([
  ["one Java consumer receives from a queue and a topic", "Peers.receiveFromAQueueAndATopicAtOnce"],
  ["a client that announces version 6 is sent Jakarta's exception names", "Peers.passForAJakartaClient"],
])("%s", async (_title, feature) => {
  begin(feature);
  expect(await java.hear()).toBe("passed");
});
